"""The shapes of the demo's histories."""

import random
from enum import Enum, auto

from msgspec import Struct

from perftriage.core.sandbox.demo.plants import RUNS, slowdown


class SeriesKind(Enum):
    CODE = auto()  # follows the planted commits
    EARLY_ALARM = auto()  # the same, but a blip was filed a few runs before the step
    SPIKE = auto()
    SLOW_SPELL = auto()  # the machine has been slow since the filed run; no commit is to blame
    BIMODAL = auto()
    DRIFT = auto()
    NEW_BENCHMARK = auto()  # steps where the benchmark repository changed
    NO_PAGE = auto()
    ODD_PAGE = auto()
    SIZE = auto()


class DemoSeries(Struct, frozen=True):
    test: str
    level: float
    kind: SeriesKind = SeriesKind.CODE
    counter: str = ""


def values_of(trace: DemoSeries, machine: str, filed: int) -> list[float]:
    """One value a run. The same arguments always give the same values."""
    chance = random.Random(f"{trace.test} on {machine}")
    if trace.kind is SeriesKind.SIZE:
        return [trace.level * (1.125 if run >= filed else 1) for run in range(RUNS)]
    level, noise = trace.level * chance.uniform(0.85, 1.2), chance.uniform(0.005, 0.014)
    factors = _factors(trace, filed, chance)
    return [float(f"{level * factor * chance.gauss(1, noise):.5g}") for factor in factors]


def _factors(trace: DemoSeries, filed: int, chance: random.Random) -> list[float]:
    runs = range(RUNS)
    height = 1 + chance.uniform(0.12, 0.35)
    match trace.kind:
        case SeriesKind.CODE:
            return [slowdown(trace.test, run) for run in runs]
        case SeriesKind.EARLY_ALARM:
            return [1.07 if run == filed else slowdown(trace.test, run) for run in runs]
        case SeriesKind.SPIKE:
            spikes = {filed, *chance.sample(range(filed - 8), chance.randrange(4))}
            return [height if run in spikes else 1 for run in runs]
        case SeriesKind.SLOW_SPELL:
            return [height if run >= filed else 1 for run in runs]
        case SeriesKind.BIMODAL:
            # Two slow runs in every six: coin tosses would now and then shift the modes' shares.
            slow = {start + at for start in runs[::6] for at in chance.sample(range(6), 2)}
            return [height if run in (slow | {filed}) - {filed - 1} else 1 for run in runs]
        case SeriesKind.DRIFT:
            return [1 + 0.003 * run + 0.045 * (run == filed) for run in runs]
        case _:
            return [1.35 if run >= filed else 1 for run in runs]
