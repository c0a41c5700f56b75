"""A report for a terminal."""

import textwrap
from collections.abc import Iterator

from perftriage.core.model.assessment import Assessment
from perftriage.core.report.document import Code, CommitLink, Figures, Line, Part, Proposal, Section
from perftriage.core.report.sections import compose
from perftriage.core.text import one_line

WIDTH = 80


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
    return part.text if isinstance(part, Code) else str(part)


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
