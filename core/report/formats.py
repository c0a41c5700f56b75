"""A report as text for a terminal, and as Markdown to post, with all but its verdict folded."""

import textwrap
from collections.abc import Iterator

from perftriage.core.markdown import code, commit_link, fit, folded, paragraphs, plain, prose, table
from perftriage.core.model.assessment import Assessment
from perftriage.core.report.sections import (
    Code,
    CommitLink,
    Figures,
    Line,
    Part,
    Proposal,
    Prose,
    Section,
    compose,
)
from perftriage.core.text import one_line

WIDTH = 80
# These grow with the number of tests. They go last, so that shortening takes from them first.
_LONG_SECTIONS = ("Tests", "Confirmed regressions", "Unclear", "Improvements", "Recovered", "Noise")


def to_text(assessment: Assessment, proposal: Proposal) -> str:
    document = compose(assessment, proposal)
    lines = [wrap(document.title), "", wrap(flatten(document.summary))]
    for section in document.sections:
        lines += ["", section.title, *_section(section)]
    return "\n".join(lines)


def wrap(text: str, first: str = "", rest: str | None = None) -> str:
    """A word longer than the line stays whole, so that a name can be searched for and copied."""
    return textwrap.fill(
        one_line(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def flatten(line: Line) -> str:
    return "".join(map(_part, line))


def _part(part: Part) -> str:
    if isinstance(part, CommitLink):
        return part.sha[:7]
    return part.text if isinstance(part, Code | Prose) else str(part)


def _section(section: Section) -> Iterator[str]:
    if section.figures:
        yield from _figures(section.figures)
    for item in section.items:
        yield wrap(flatten(item.line), "  ", "    ")
        yield from (wrap(flatten(line), "    - ") for line in item.details)
    if section.note:
        yield wrap(section.note, "  ")


def _figures(figures: Figures) -> Iterator[str]:
    """Each test's name on a line of its own, uncut, and its figures below it."""
    table = [figures.header, *(row.figures for row in figures.rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    gap = "  " if 4 + sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "
    header, *aligned = ("    " + gap.join(map(str.rjust, cells, widths)) for cells in table)
    yield header
    for row, line in zip(figures.rows, aligned, strict=True):
        yield f"  {row.verdict}: {one_line(row.test)}"
        yield one_line(line)


def to_markdown(assessment: Assessment, proposal: Proposal, code_repo: str = "") -> str:
    document = compose(assessment, proposal)
    writer = _Writer(code_repo, assessment.url)

    def written(sections: list[Section]) -> str:
        body = paragraphs(*map(writer.section, sections))
        summary = writer.line(document.summary)
        return paragraphs("## Triage analysis", summary, folded("Full analysis", body))

    whole = written(list(document.sections))
    if fit(whole) == whole:
        return whole
    return fit(written(sorted(document.sections, key=lambda s: s.title in _LONG_SECTIONS)))


class _Writer:
    def __init__(self, code_repo: str, issue_url: str) -> None:
        self._code_repo = code_repo
        self._issue_url = issue_url

    def section(self, section: Section) -> str:
        lines = []
        for item in section.items:
            lines.append(f"- {self.line(item.line)}")
            lines += (f"  - {self.line(line)}" for line in item.details)
        if figures := section.figures:
            rows = ((code(r.test), *map(plain, r.figures), r.verdict) for r in figures.rows)
            lines.append(table(("Test", *figures.header, "Verdict"), rows))
        return paragraphs(f"### {section.title}", "\n".join(lines), plain(section.note))

    def line(self, line: Line) -> str:
        return "".join(map(self._part, line))

    def _part(self, part: Part) -> str:
        if isinstance(part, Code):
            return code(part.text)
        if isinstance(part, Prose):
            return prose(part.text)
        if isinstance(part, CommitLink):
            return commit_link(part.sha, self._code_repo, self._issue_url)
        return plain(part) if isinstance(part, str) else str(part)
