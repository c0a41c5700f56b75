"""A report that is ready to post: the verdict in the open, and the rest folded."""

from perftriage.core.markdown import code, commit_link, fit, folded, paragraphs, plain, table
from perftriage.core.model.assessment import Assessment
from perftriage.core.report.document import Code, CommitLink, Line, Part, Proposal, Section
from perftriage.core.report.sections import compose

# These grow with the number of tests. They go last, so that shortening takes from them first.
_LONG_SECTIONS = ("Tests", "Confirmed regressions", "Unclear", "Improvements", "Recovered", "Noise")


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
        if isinstance(part, CommitLink):
            return commit_link(part.sha, self._code_repo, self._issue_url)
        return plain(part) if isinstance(part, str) else str(part)
