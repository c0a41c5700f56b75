"""The lines of the Commits tab."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from perftriage.core.clock import format_time
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.commit import FileChange, RankedCommit, Ranking, SuspectStatus
from perftriage.core.model.evidence import Blame
from perftriage.core.model.explanation import BY_A_MODEL
from perftriage.core.model.job import Measured
from perftriage.core.model.suspects import Relevance, as_sentence
from perftriage.core.text import counted, one_line
from perftriage.core.units import format_value
from perftriage.tui import look
from perftriage.tui.text.cells import fit, rule, spread
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.canvas import paragraphs, wrap
from perftriage.tui.widgets.code_lines import file_line, size_cell

_WIDE = 120
_AUTHOR, _AREAS, _SIZE, _VALUE = 16, 20, 11, 11
_MATCH = "● "
_MARK_STYLES = {
    SuspectStatus.CONFIRMED: f"bold {look.BAD}",
    SuspectStatus.MEASURED: f"bold {look.BAD}",
    SuspectStatus.CLEARED: look.GOOD,
    Relevance.RELEVANT: look.ACCENT,
}
_KNOWN = {
    SuspectStatus.CONFIRMED: "A person confirmed it as the culprit.",
    SuspectStatus.MEASURED: "A measurement found it to be the culprit.",
    SuspectStatus.GUESSED: "Its rank is a guess, for the reasons below.",
    SuspectStatus.OUTSIDE: "It is outside the part of the range where the change lies.",
    SuspectStatus.CLEARED: "It is ruled out.",
}


def _size(files: Sequence[FileChange] | None) -> Text:
    if files is None:
        return Text("…", look.QUIET)
    return size_cell(sum(file.added for file in files), sum(file.deleted for file in files))


def _value(measured: Measured | None) -> str:
    return format_value(median(measured.values), measured.unit) if measured else ""


class Layout(NamedTuple):
    """What all rows share."""

    has_values: bool = False
    usual_mark: str = ""  # it is said once, above the titles, and left out of the rows
    has_marks: bool = True

    @classmethod
    def of(cls, ranking: Ranking | None, has_values: bool) -> "Layout":
        usual = ranking.usual_mark if ranking else ""
        others = any(one.mark != usual for one in ranking.candidates) if ranking else True
        return cls(has_values, usual, others)


def _columns(
    cells: Sequence[str | Text], width: int, layout: Layout, style: str = "", mark_style: str = ""
) -> Text:
    rank, sha, mark, title, author, areas, size, value = cells
    mark_cell = f"{mark:<12}" if layout.has_marks else ""
    left = Text.assemble(f"{rank:>3} ", (f"{sha:<7} ", look.QUIET), (mark_cell, mark_style))
    left.append(one_line(str(title)))
    right = Text()
    if width >= _WIDE:
        right.append(f" {fit(str(author), _AUTHOR)} {fit(str(areas), _AREAS)}", look.QUIET)
    right = Text.assemble(right, " " * (_SIZE - len(size)), size)
    if layout.has_values:
        right.append(f"{value:>{_VALUE}}")
    line = spread(left, right, width)
    line.stylize(style or "none")
    return line


def column_titles(width: int, layout: Layout) -> Text:
    which = "unmarked" if layout.has_marks else "all"
    title = f"title ({which}: {layout.usual_mark})" if layout.usual_mark else "title"
    titles = ("#", "commit", "affects", title, "author", "areas", "size", "measured")
    return Text.assemble(" ", _columns(titles, width, layout, look.QUIET))


def row_line(
    candidate: RankedCommit, rank: int, width: int, measured: Measured | None, layout: Layout
) -> Text:
    commit = candidate.commit
    mark = (
        candidate.relevance if candidate.standing is SuspectStatus.GUESSED else candidate.standing
    )
    shown = "" if candidate.mark == layout.usual_mark else candidate.mark
    cells = (
        *(str(rank), commit.sha[:7], shown, commit.title, commit.login or commit.author),
        *(", ".join(candidate.areas), _size(commit.files), _value(measured)),
    )
    unlikely = mark in (Relevance.IRRELEVANT, SuspectStatus.OUTSIDE, SuspectStatus.CLEARED)
    return _columns(cells, width, layout, look.QUIET * unlikely, _MARK_STYLES.get(mark, ""))


def heading(ranking: Ranking, test: str, by_date: bool, width: int) -> Text:
    order = "date" if by_date else "rank"
    right = f"{counted(len(ranking.candidates), 'commit')} · {ranking.range} · by {order}"
    name = short_name(test, max(width - len(right) - 2, 10))
    return spread(Text(name, look.STRONG), Text(right, look.QUIET), width)


def _matching_first(candidate: RankedCommit) -> list[FileChange]:
    return sorted(candidate.commit.files or (), key=candidate.file_order)


def _facts(candidate: RankedCommit) -> str:
    commit = candidate.commit
    facts = (
        f"#{commit.pull}" if commit.pull else "",
        commit.author,
        format_time(commit.date) if commit.date else "",
        ", ".join(candidate.areas[:3]),
    )
    return one_line(" · ".join(filter(None, facts)))


def _why(candidate: RankedCommit, measured: Measured | None) -> Iterator[Text]:
    yield Text(one_line(as_sentence(candidate.reasons)))
    if measured:
        low, high = (format_value(end(measured.values), measured.unit) for end in (min, max))
        runs = counted(len(measured.values), "run")
        yield Text(f"Measured {_value(measured)}: the median of {runs}, {low} to {high}.")


def _file_lines(candidate: RankedCommit, files: Sequence[FileChange], width: int) -> list[Text]:
    matching = set(candidate.matching)
    return [file_line(f, width, mark=_MATCH if f.path in matching else "  ") for f in files]


def explanation_lines(issue: Assessment, sha: str, *, is_first: bool) -> list[Text]:
    """A commit's own explanation. The first commit shows the others' too, so none is missed."""
    ordered = sorted(issue.explanations, key=lambda one: one.suspect != sha)
    lines: list[Text] = []
    for one in (one for one in ordered if is_first or one.suspect == sha):
        caution = issue.caution_about(one)
        lines += (Text(), Text.assemble((f"{BY_A_MODEL}. ", look.HEADING), (caution, look.CAUTION)))
        lines += paragraphs(one.text, "italic")
    return lines[1:]


def explanation_excerpt(
    lines: Sequence[Text], width: int, room: int, hint: Text, console: Console
) -> list[Text]:
    wrapped = list(wrap((line for line in lines if line), width - 2, console))
    shown = [Text.assemble(("│ ", look.QUIET), line) for line in wrapped[:room]]
    if len(wrapped) > room:
        shown[-1] = spread(Text.assemble(shown[-1], "…"), hint, width)
    return shown


def summary(
    candidate: RankedCommit,
    measured: Measured | None,
    explained: Sequence[Text],
    width: int,
    room: int,
    console: Console,
) -> list[Text]:
    """What stands above the diff. `room` is the lines for a list of its files."""
    title = Text(one_line(candidate.commit.title), look.STRONG)
    lines = [rule(Text(_facts(candidate), look.ACCENT), width)]
    lines += list(wrap([title], width, console))[:2]
    lines += wrap(_why(candidate, measured), width, console)
    lines += explained
    files = _matching_first(candidate)
    if not room or len(files) < 2:
        return lines
    shown = files if len(files) <= room else files[: room - 1]
    lines += _file_lines(candidate, shown, width)
    if len(shown) < len(files):
        lines.append(Text(f"  {counted(len(files) - len(shown), 'more file')}", look.QUIET))
    return lines


def details(
    candidate: RankedCommit,
    measured: Measured | None,
    explained: Sequence[Text],
    blame: Blame,
    width: int,
) -> list[Text]:
    commit, files = candidate.commit, _matching_first(candidate)
    facts = {
        "Commit": commit.sha,
        "From": _facts(candidate),
        "Known": _KNOWN[candidate.standing],
        "Owners": ", ".join(blame.authors) or "none found",
        "Area": " ".join((blame.area_label, *blame.area_owners)).strip() or "none found",
    }
    return [
        *(Text.assemble((f"{name:<10}", look.QUIET), text) for name, text in facts.items()),
        *(Text(), Text("Why", look.HEADING), *_why(candidate, measured)),
        *((Text(), *explained) if explained else ()),
        *(Text(), Text("Message", look.HEADING), *paragraphs(commit.title, look.STRONG)),
        *(paragraphs(commit.body) if commit.body else ()),
        *(Text(), Text(f"{counted(len(files), 'file')}, the matching ones first", look.HEADING)),
        *_file_lines(candidate, files, width),
    ]
