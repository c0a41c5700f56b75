"""A ruling in one plain sentence, and what would decide an unclear one."""

from statistics import quantiles

from perftriage.core.analysis.caveats import name_point
from perftriage.core.analysis.changepoints.classify import FEWEST_AT_LEVEL
from perftriage.core.analysis.changepoints.levels import ENOUGH_RUNS, level_of, median
from perftriage.core.analysis.changepoints.patterns import Pattern
from perftriage.core.analysis.changepoints.verdict import PointVerdict
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.series import Series
from perftriage.core.text import counted
from perftriage.core.units import format_percent, format_value, percent_change

_MEASURE = "measuring the two ends of the range"
_LATEST_RUNS = 5
_NOTABLE_MOVE = 0.3  # of the step's height
_LOOKS = {
    Verdict.NOISE: "The filed change looks like noise",
    Verdict.RECOVERED: "It had recovered",
    Verdict.IMPROVEMENT: "It had improved",
}


def would_settle(ruling: PointVerdict, later_points: int) -> str:
    if ruling.verdict is not Verdict.UNCLEAR:
        return ""
    if ruling.held not in (None, Verdict.UNCLEAR):
        return "The next point."
    match ruling.finding.case:
        case Pattern.FEW_BEFORE:
            return f"A longer history before the filed point, or {_MEASURE}."
        case Pattern.CREEP:
            return f"{_MEASURE.capitalize()}."
        case Pattern.DRIFT:
            return "Picking a range that spans the slope, and measuring its two ends."
        case Pattern.LATER_STEP:
            return "Picking the range of the later step, or finding the report that covers it."
        case Pattern.FEW_AFTER if later_points < FEWEST_AT_LEVEL:
            missing = FEWEST_AT_LEVEL - later_points
            return f"At least {counted(missing, 'more point')}, or {_MEASURE}."
    missing = ENOUGH_RUNS + 2 - later_points
    points = f"About {counted(missing, 'more point')}" if missing > 2 else "More points"
    return f"{points}, or {_MEASURE}."


class ReasonWriter:
    def __init__(
        self, series: Series, ruling: PointVerdict, baseline: int | None, filed: int
    ) -> None:
        self._series = series
        self._ruling = ruling
        self._finding = ruling.finding
        self._baseline = filed if baseline is None else baseline
        self._filed = filed
        self._before = series.values[ruling.finding.before]
        self._after = series.values[ruling.finding.after]
        self._since = counted(len(series.values) - filed - 1, "point")

    def __str__(self) -> str:
        held = self._ruling.held
        if held is None:
            return self._pattern()
        usual = median(self._after if held is Verdict.IMPROVEMENT else self._before or self._after)
        newest = (
            f"newest point, {self._against(self._series.values[-1], usual)}, is unusually bad for "
            "this test, so a close waits for the next point."
        )
        if held is Verdict.UNCLEAR:
            return f"{self._pattern()} The {newest}"
        return f"{_LOOKS[held]}, but the {newest}"

    def _pattern(self) -> str:
        case = self._finding.case
        if case is Pattern.FEW_BEFORE:
            return self._few_before()
        if self._finding.divide is not None:
            return self._bimodal()
        if self._finding.step is not None:
            return self._step(self._finding.step)
        return self._no_step()

    def _few_before(self) -> str:
        if not self._before:
            return "The history starts at the filed point, so there is nothing to compare it with."
        return (
            f"The level before the change rests on only {counted(len(self._before), 'point')}, "
            "too few to know what is usual for this test."
        )

    def _step(self, step: int) -> str:
        series, recovery = self._series, self._finding.recovery
        old, new = median(self._before), median(self._after)
        moved = (
            f"{'rose' if new > old else 'fell'} from {self._show(old)} to "
            f"{self._against(new, old)} at {name_point(series, step)}"
        )
        held = counted((recovery or len(series.values)) - step, "point")
        match self._finding.case:
            case Pattern.LATER_STEP:
                distance = counted(step - self._filed, "point")
                return f"Nothing lasted at the filed point, but {distance} later the test {moved}."
            case Pattern.FRESH_STEP:
                return f"It {moved}, but has been there for only {held}."
            case Pattern.FADING_STEP:
                last = self._against(series.values[-1], old)
                return f"It {moved} and may be coming back, but too lately to be sure: now {last}."
            case Pattern.WENT_AWAY if recovery is not None:
                return (
                    f"It {moved}, stayed for {held} and came back at "
                    f"{name_point(series, recovery)}; it is now at "
                    f"{self._against(median(series.values[recovery:][-10:]), old)}."
                )
        now = median(series.values[step:][-_LATEST_RUNS:])
        if abs(now - new) > max(_NOTABLE_MOVE * abs(new - old), 2 * level_of(self._after).noise):
            return f"It {moved} and, {held} on, is at {self._against(now, old)}."
        return f"It {moved} and has stayed there for {held}."

    def _no_step(self) -> str:
        values, usual = self._series.values, median(self._before)
        level, now = self._show(usual), self._against(median(self._after), usual)
        filed = self._against(values[self._filed], usual)
        match self._finding.case:
            case Pattern.SPIKE:
                return (
                    f"The filed point, {filed}, was a spike: {self._since} later the test is at "
                    f"{now}."
                )
            case Pattern.ODD_BASELINE:
                return (
                    f"The baseline point, {self._against(values[self._baseline], usual)}, was "
                    f"the odd one: the test was at {level} before it and is at {now} now."
                )
            case Pattern.FLAT:
                return (
                    f"The filed point, {filed}, is no further out than this test often goes, and "
                    f"{self._since} later it is at {now}."
                )
            case Pattern.DRIFT | Pattern.CREEP:
                return f"It has been drifting, from {level} to {now}, with no single step to blame."
            case Pattern.FEW_AFTER if self._filed + 1 == len(values):
                return f"The filed point, {filed}, is the latest, so it may be a spike or a step."
            case Pattern.FEW_AFTER:
                return (
                    f"The filed point, {filed}, has only {self._since} after it, too few to tell "
                    "a spike from a step."
                )
        latest = values[self._filed + 1 :][-ENOUGH_RUNS:]
        return (
            f"After {self._since} it is neither surely back at {level} nor surely off it: the "
            f"latest lie between {self._show(min(latest))} and {self._show(max(latest))}."
        )

    def _bimodal(self) -> str:
        divide = self._finding.divide or 0.0
        before, after = self._split(self._before, divide), self._split(self._after, divide)
        hops = f"hops between {self._show(median(before[0]))} and {self._show(median(before[1]))}"
        side = 1 if self._ruling.rose else 0
        shares = (
            f"{len(after[side])} of the {counted(len(self._after), 'point')} since are in the "
            f"{'upper' if side else 'lower'} mode, against "
            f"{len(before[side]) / len(self._before):.0%} before"
        )
        match self._finding.case:
            case Pattern.HOP:
                return f"It {hops}, as it did before the filed point: {shares}."
            case Pattern.MODES_MOVED:
                low, *_, high = quantiles(self._after, n=10, method="inclusive")
                return (
                    f"A test that {hops} has moved: most points since the filed point lie between "
                    f"{self._show(low)} and {self._show(high)}."
                )
            case Pattern.MIX_MOVED:
                return f"It {hops}, but the mix has changed: {shares}."
        return f"It {hops}, and it is not yet plain whether that has changed: {shares}."

    @staticmethod
    def _split(points: tuple[float, ...], divide: float) -> tuple[list[float], list[float]]:
        return [v for v in points if v <= divide], [v for v in points if v > divide]

    def _show(self, value: float) -> str:
        return format_value(value, self._series.unit)

    def _against(self, value: float, old: float) -> str:
        percent = percent_change(old, value)
        shown = self._show(value)
        return shown if percent is None else f"{shown} ({format_percent(percent)})"
