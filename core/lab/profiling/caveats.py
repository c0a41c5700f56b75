"""Reasons to distrust a profile (pure)."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from perftriage.core.lab.profiling import symbols
from perftriage.core.lab.profiling.recording import Pair, Recording
from perftriage.core.model.profile import Change, Flaw, Function, ProfileCaveat, Spread

_MOST_WANDERING = 0.15
_MOST_DETACHED = 0.25
_MOST_UNRESOLVED = 0.10
_FEWEST_SAMPLES = 100
_HOT_SHARE = 0.01
_MOST_AT_OTHER_TIERS = 0.2  # a short benchmark's warm-up always takes some
_PYTHON_SHARE = 0.5
GET_PY_SPY = (
    "Install py-spy on the machine, with `pip install py-spy` or perftriage's `python` extra."
)


def find_caveats(
    pairs: Sequence[Pair], functions: Sequence[Function], total: Change, period: float
) -> tuple[ProfileCaveat, ...]:
    sides = [[pair.good for pair in pairs], [pair.bad for pair in pairs]]
    wandering = max(
        _wandering([function.time.good for function in functions], total.good, period),
        _wandering([function.time.bad for function in functions], total.bad, period),
    )
    is_dotnet = any(symbols.is_dotnet_runtime(function.module) for function in functions)
    found = (
        _interpreter(pairs[-1]),
        _unstable(wandering),
        _tiers(sides[0] + sides[1]),
        _unresolved(max(sides, key=lambda side: _unnamed(side).total() / _samples(side))),
        _detached(
            max(sum(one.detached for one in side) / _samples(side) for side in sides), is_dotnet
        ),
        _short(min(_samples(side) / len(side) for side in sides)),
    )
    return tuple(caveat for caveat in found if caveat)


def is_mostly_python(recording: Recording) -> bool:
    """Whether perf found the time in Python's interpreter, and not in native code that it calls."""
    own = [spent for spent in recording.spent if spent.module != symbols.KERNEL]
    python = sum(spent.samples for spent in own if symbols.is_python(spent.module))
    return python > _PYTHON_SHARE * sum(spent.samples for spent in own)


def _interpreter(pair: Pair) -> ProfileCaveat | None:
    if not any(map(is_mostly_python, pair)):
        return None
    return ProfileCaveat(
        Flaw.INTERPRETER,
        "perf sees Python's interpreter. py-spy would name the Python functions.",
        f"{GET_PY_SPY} Then profile again.",
    )


def _samples(recordings: Sequence[Recording]) -> int:
    return max(sum(recording.samples for recording in recordings), 1)


def _wandering(times: Sequence[Spread], total: Spread, period: float) -> float:
    """The share of the time that comes and goes between runs, beyond what sampling explains."""
    excess = (max(time.deviation**2 - time.mean * period, 0) for time in times)
    return sum(map(math.sqrt, excess)) / total.mean if total.mean else 0.0


def _unstable(share: float) -> ProfileCaveat | None:
    if share <= _MOST_WANDERING:
        return None
    return ProfileCaveat(
        Flaw.UNSTABLE,
        f"Unstable: {share:.0%} of the time comes and goes between runs of one commit.",
        "Small changes are lost in that. Use a quieter machine, or more runs.",
    )


def _detached(share: float, is_dotnet: bool) -> ProfileCaveat | None:
    if share <= _MOST_DETACHED:
        return None
    remedy = (
        "On x64, .NET's JIT gives some methods no frame pointer. On arm64 all have one."
        if is_dotnet
        else "Build with -fno-omit-frame-pointer."
    )
    return ProfileCaveat(
        Flaw.DETACHED,
        f"{share:.0%} of the stacks are detached from their callers.",
        f"Self times hold, but a flame graph will mislead. {remedy}",
    )


def _unnamed(recordings: Sequence[Recording]) -> Counter[str]:
    modules = Counter[str]()
    for recording in recordings:
        for spent in recording.spent:
            if spent.symbol == symbols.UNKNOWN:
                modules[spent.module] += spent.samples
    return modules


def _unresolved(recordings: Sequence[Recording]) -> ProfileCaveat | None:
    modules = _unnamed(recordings)
    share = modules.total() / _samples(recordings)
    if share <= _MOST_UNRESOLVED:
        return None
    module = modules.most_common(1)[0][0]
    problem = f"{share:.0%} of the samples are unresolved, most in {module}."
    return ProfileCaveat(Flaw.UNRESOLVED, problem, _how_to_name(module))


def _how_to_name(module: str) -> str:
    if symbols.is_dotnet_runtime(module):
        return f"That is .NET's own code. `dotnet-symbol` puts its symbols beside {module}."
    if module.startswith("memfd:doublemapper"):
        return (
            "That is .NET's jitted code. The command must hand the DOTNET_PerfMap variables on "
            "to it, and leave DOTNET_EnableWriteXorExecute at 0."
        )
    if module in (symbols.JIT, symbols.UNKNOWN):
        return "If that is jitted code, have its runtime write a perf map or a jitdump file."
    if module == symbols.KERNEL:
        return "Set kernel.kptr_restrict to 0."
    return "Do not strip it, or install its debugging symbols."


def _tiers(recordings: Sequence[Recording]) -> ProfileCaveat | None:
    methods = defaultdict[str, Counter[str]](Counter)
    for recording in recordings:
        for spent in recording.spent:
            if tier := symbols.tier(spent.symbol):
                methods[symbols.function_name(spent.symbol)][tier] += spent.samples
    hot = _HOT_SHARE * _samples(recordings)
    mixed = [
        (tiers.total(), name)
        for name, tiers in methods.items()
        if tiers.total() >= hot and max(tiers.values()) < (1 - _MOST_AT_OTHER_TIERS) * tiers.total()
    ]
    if not mixed:
        return None
    name = max(mixed)[1]
    seen = ", ".join(tier for tier, _ in methods[name].most_common())
    others = f" and {len(mixed) - 1} more" if len(mixed) > 1 else ""
    return ProfileCaveat(
        Flaw.TIERS,
        f"{symbols.brief_name(name)}{others} ran at several JIT tiers: {seen}.",
        "Run the benchmark for longer, so that the final tier outweighs the warm-up.",
    )


def _short(samples: float) -> ProfileCaveat | None:
    if samples >= _FEWEST_SAMPLES:
        return None
    return ProfileCaveat(
        Flaw.SHORT,
        f"A launch gives only {samples:.0f} samples.",
        "Make it compute for a tenth of a second or more. Time spent waiting is not sampled.",
    )
