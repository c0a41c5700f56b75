"""A job's commits, a line each, with their samples as dots on one scale."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import median

from rich.text import Text

from perftriage.core.model.job import Measured, Request, Side
from perftriage.core.text import counted
from perftriage.core.units import format_value
from perftriage.tui import look
from perftriage.tui.text.cells import fit

Stretch = tuple[Measured, ...]  # one commit, or several in a row that were not measured

_MARKS = {
    Side.GOOD: ("✓ good", look.GOOD),
    Side.BAD: ("✗ bad", look.BAD),
    Side.CULPRIT: ("▲ culprit", f"{look.STRONG} {look.BAD}"),
    Side.SKIPPED: ("- skipped", look.CAUTION),
    None: ("", ""),
}
_WITH_BAD_ENV = ("+ bad env", look.ACCENT)
_DOTS = "○●"  # one sample, and several
_MARK_WIDTH = 10
_SHA_WIDTH = 8
_FIGURES_WIDTH = 22


def fold(commits: Sequence[Measured]) -> list[Stretch]:
    def stands_alone(commit: Measured) -> bool:
        is_end = commit is commits[0] or commit is commits[-1]
        return is_end or bool(commit.values or commit.problem)

    stretches: list[Stretch] = []
    for alone, group in groupby(commits, stands_alone):
        run = tuple(group)
        stretches += [(commit,) for commit in run] if alone else [run]
    return stretches


class DotPlot:
    def __init__(self, commits: Sequence[Measured] = (), request: Request | None = None) -> None:
        self._roles = _roles(request) if request else {}
        values = [value for commit in commits for value in commit.values]
        self._low, self._high = min(values, default=0.0), max(values, default=0.0)
        self._unit = commits[0].unit if commits else None
        self._has_values = bool(values)
        self._has_allocations = any(commit.allocation for commit in commits)
        self._has_odds = any(commit.standing.probability is not None for commit in commits)

    def heading(self, width: int) -> Text:
        room = _plot_width(width)
        low, high = (format_value(value, self._unit) for value in (self._low, self._high))
        axis = f"{low} {f' {high}'.rjust(room - len(low) - 1, '─')}" if self._has_values else ""
        figures = _figures("median", "runs", "odds" if self._has_odds else "")
        figures += self._allocated("allocates")
        return Text(f"{'':{_MARK_WIDTH}}{'commit':{_SHA_WIDTH}}{fit(axis, room)}{figures}", "dim")

    def line(self, stretch: Stretch, width: int) -> Text:
        room, first = _plot_width(width), stretch[0]
        known = [c.standing.probability for c in stretch if c.standing.probability is not None]
        odds = _percent(min(sum(known), 1.0)) if known else ""
        if len(stretch) > 1:
            note = fit(f"┊ {counted(len(stretch), 'commit')} not measured", _SHA_WIDTH + room)
            return Text(f"{'':{_MARK_WIDTH}}{note}{_figures('', '', odds)}", look.QUIET)
        mark, style = _WITH_BAD_ENV if first.bad_env else _MARKS[first.standing.side]
        mark, style = self._roles.get(first.commit.sha, (mark, style))
        line = Text.assemble(
            (mark.ljust(_MARK_WIDTH), style), first.commit.sha[:7].ljust(_SHA_WIDTH)
        )
        if first.problem and not first.values:
            line.append(fit(first.problem, width - line.cell_len), look.CAUTION)
            return line
        middle = format_value(median(first.values), self._unit) if first.values else ""
        line.append(self._dots(first.values, room), style)
        line.append(_figures(middle, str(len(first.values) or ""), odds))
        line.append(self._allocated(first.allocation.size if first.allocation else ""))
        is_culprit = first.standing.side is Side.CULPRIT
        title = fit(first.commit.title, width - line.cell_len)
        line.append(title, look.STRONG if is_culprit else look.QUIET)
        return line

    def _allocated(self, text: str) -> str:
        return f"{text:>9} " if self._has_allocations else ""

    def _dots(self, values: Sequence[float], room: int) -> str:
        span = self._high - self._low
        cells = Counter(
            round((value - self._low) / span * (room - 1)) if span else room // 2
            for value in values
        )
        return "".join(_DOTS[cells[x] > 1] if x in cells else " " for x in range(room))


def _roles(request: Request) -> dict[str, tuple[str, str]]:
    """The marks of the commits against which a fix is measured. No search decides them."""
    if (fix := request.fix) is None:
        return {}
    return {
        fix.range.baseline: ("  its base", look.QUIET),
        fix.range.compare: ("= the fix", look.ACCENT),
        request.range.baseline: _MARKS[Side.GOOD],
        request.range.compare: _MARKS[Side.BAD],
    }


def _plot_width(width: int) -> int:
    return max((width - _MARK_WIDTH - _SHA_WIDTH - _FIGURES_WIDTH) * 3 // 5, 8)


def _figures(middle: str, runs: str, odds: str) -> str:
    return f" {middle:>10}{runs:>5}{odds:>5} "


def _percent(probability: float) -> str:
    return f"{probability:.0%}" if probability >= 0.005 else "·"
