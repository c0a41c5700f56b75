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
_MOST_AT_OTHER_TIERS = 0.05


def find_caveats(
    pairs: Sequence[Pair], functions: Sequence[Function], total: Change, period: float
) -> tuple[ProfileCaveat, ...]:
    sides = [[pair.good for pair in pairs], [pair.bad for pair in pairs]]
    wandering = max(
        _wandering([function.time.good for function in functions], total.good, period),
        _wandering([function.time.bad for function in functions], total.bad, period),
    )
    found = (
        _unstable(wandering),
        _tiers(sides[0] + sides[1]),
        _unresolved(max(sides, key=lambda side: _unnamed(side).total() / _samples(side))),
        _detached(max(sum(one.detached for one in side) / _samples(side) for side in sides)),
        _short(min(_samples(side) / len(side) for side in sides)),
    )
    return tuple(caveat for caveat in found if caveat)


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


def _detached(share: float) -> ProfileCaveat | None:
    if share <= _MOST_DETACHED:
        return None
    return ProfileCaveat(
        Flaw.DETACHED,
        f"{share:.0%} of the stacks are detached from their callers.",
        "Self times hold, but a flame graph will mislead. Build with -fno-omit-frame-pointer, or "
        "set DOTNET_JitFramed=1.",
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
    return ProfileCaveat(
        Flaw.UNRESOLVED,
        f"{share:.0%} of the samples are unresolved, most in {modules.most_common(1)[0][0]}.",
        "Do not strip it, or install its debugging symbols. A JIT must write a perf map, as "
        "DOTNET_PerfMapEnabled=1 makes it.",
    )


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
    short = ".".join(filter(None, symbols.owner_and_name(name)))
    return ProfileCaveat(
        Flaw.TIERS,
        f"{short}{others} ran at several JIT tiers: {seen}.",
        "Tiering had not settled. Run the benchmark for longer, or set DOTNET_TieredCompilation=0.",
    )


def _short(samples: float) -> ProfileCaveat | None:
    if samples >= _FEWEST_SAMPLES:
        return None
    return ProfileCaveat(
        Flaw.SHORT,
        f"A launch gives only {samples:.0f} samples.",
        "Make it compute for a tenth of a second or more. Time spent waiting is not sampled.",
    )
