"""How both front ends show a profile."""

from collections.abc import Sequence

from rich.text import Text

from perftriage.core.lab.profiling.conclusion import format_growth
from perftriage.core.lab.profiling.symbols import UNKNOWN, brief_name
from perftriage.core.model.profile import (
    Change,
    Function,
    Instruction,
    Profile,
    ProfilerName,
    Spread,
)
from perftriage.core.units import (
    NANOSECONDS,
    display_scale,
    format_value,
)
from perftriage.tui import look
from perftriage.tui.text.cells import fit

LEGEND = "▲ slower and ▼ faster beyond the noise  * in the diff  ± run-to-run spread"
_SPREAD_WIDTH = 15
_CHANGE_WIDTH = 17
_WIDEST_NAME = 90
_HOT_PERCENT, _WARM_PERCENT = 10, 1


def heading(width: int) -> Text:
    name = fit("Self time of", _name_width(width))
    columns = f"{'Good':>9}{'':6}{'Bad':>9}{'':6}{'Change':>10}"
    return Text(f"   {name}{columns}", look.QUIET)


def function_row(function: Function, profile: Profile, width: int) -> Text:
    name = _label(function, profile, _name_width(width))
    return _row(name, function.time, _time_scale(profile), width, function.touched)


def total_row(profile: Profile, width: int) -> Text:
    return _row("all functions", profile.total, _time_scale(profile), width)


def counter_rows(profile: Profile, width: int) -> list[Text]:
    return [
        _row(name, change, _count_scale(max(change.good.mean, change.bad.mean)), width)
        for name, change in profile.counters.items()
    ]


def why_no_counters(profile: Profile) -> str:
    is_perf = profile.profiler is ProfilerName.PERF
    return f"Hardware counters: not supported {'here' if is_perf else 'by py-spy'}."


def counters_line(profile: Profile) -> Text:
    if not profile.counters:
        return Text(why_no_counters(profile), look.QUIET)
    parts = []
    for name, change in profile.counters.items():
        sign, style = _verdict(change)
        parts.append(Text(f"{name} {sign.strip()}{format_growth(change)}", style or look.QUIET))
    return Text(" ").join(parts)


def warnings(profile: Profile, *, remedies: bool) -> list[Text]:
    return [
        Text.assemble((f"! {c.problem}", look.CAUTION), f" {c.remedy}" if remedies else "")
        for c in profile.caveats
    ]


def basis(profile: Profile) -> str:
    times = "for equal work, since it runs for a set time" if profile.equal_work else "per launch"
    return (
        f"CPU time {times}; {profile.recordings} recordings of each commit by {profile.profiler}."
    )


def notes(profile: Profile) -> list[Text]:
    lines = [basis(profile)]
    if sample := profile.sample:
        good, bad = (format_value(s.mean, profile.sample_unit) for s in (sample.good, sample.bad))
        noise = "" if sample.is_real else ", within the noise"
        change = f"{format_growth(sample)}{noise}"
        lines.append(f"Under {profile.profiler} it measured {good}, then {bad} ({change}).")
    if profile.why_unmarked:
        lines.append(f"Nothing is marked as in the diff. {profile.why_unmarked}")
    return [Text(line) for line in lines]


def about(function: Function) -> Text:
    time = function.time
    noise = f"{'beyond' if time.is_real else 'within'} ±{format_value(time.noise, NANOSECONDS)}"
    touched = "; the diff touches it" if function.touched else ""
    return Text.assemble(
        function.name, (f" in {function.module}; {noise} of noise{touched}", look.QUIET)
    )


def instruction_row(instruction: Instruction) -> Text:
    percent = instruction.percent
    is_hot = percent >= _HOT_PERCENT
    style = look.BAD if is_hot else look.CAUTION if percent >= _WARM_PERCENT else ""
    share = f"{percent:5.1f}% {'█' * round(percent / 20 + 0.5 * is_hot)}" if percent else ""
    return Text.assemble(
        (f"{share:12.12} ", style),
        (f"{instruction.address}  ", look.QUIET),
        (instruction.text, look.STRONG if is_hot else ""),
    )


def code_of(function: Function) -> Sequence[tuple[str, Sequence[Instruction]]]:
    return ("good", function.good_code), ("bad", function.bad_code)


def why_no_code(function: Function) -> str:
    return f"{function.name} has no assembly here. {function.why_no_code}"


def _label(function: Function, profile: Profile, room: int) -> str:
    """Its name, shortened to fit, with what tells it from its namesakes."""
    name = function.name
    if name == UNKNOWN:
        return f"[unknown in {function.module.strip('[]')}]"
    start, bracket, signature = name.partition("(")
    namesakes = [other.name for other in profile.functions if other.name.partition("(")[0] == start]
    if name.startswith("<") or namesakes.count(name) > 1:  # Python's <module> and <lambda>
        return f"{name} in {function.module}"
    if len(name) <= room:
        return name
    return brief_name(name) + (bracket + signature if len(namesakes) > 1 else "")


def _row(
    name: str, change: Change, scale: tuple[float, str], width: int, touched: bool = False
) -> Text:
    sign, style = _verdict(change)
    delta = f"{change.delta / scale[0]:+.1f} {scale[1]}".rstrip()
    return Text.assemble(
        (sign, style),
        ("* " if touched else "  ", look.KEY),
        (fit(name, _name_width(width)), look.STRONG if style else ""),
        *_spread(change.good, scale),
        *_spread(change.bad, scale),
        (f"{delta:>10} {format_growth(change):>6}", style or look.QUIET),
    )


def _spread(spread: Spread, scale: tuple[float, str]) -> tuple[str, tuple[str, str]]:
    if not spread.mean:
        return f"{'-':>9}", (" " * 6, look.QUIET)
    value = f"{spread.mean / scale[0]:.1f} {scale[1]}".rstrip()
    return f"{value:>9}", (f" ±{spread.deviation / spread.mean:<4.0%}", look.QUIET)


def _verdict(change: Change) -> tuple[str, str]:
    if not change.is_real:
        return " ", ""
    return ("▲", look.BAD) if change.delta > 0 else ("▼", look.GOOD)


def _name_width(width: int) -> int:
    return min(max(width - 3 - 2 * _SPREAD_WIDTH - _CHANGE_WIDTH, 12), _WIDEST_NAME)


def _time_scale(profile: Profile) -> tuple[float, str]:
    """One unit for the whole table, so that its columns can be compared by eye."""
    largest = max(profile.total.good.mean, profile.total.bad.mean)
    return display_scale(max(largest / 10, 1e6), NANOSECONDS)


def _count_scale(count: float) -> tuple[float, str]:
    scales = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
    return next((scale for scale in scales if count >= scale[0]), (1.0, ""))
