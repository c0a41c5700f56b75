"""The level that a test held before a change. Higher values are worse here."""

from collections.abc import Sequence

from msgspec import Struct

from perftriage.core.analysis.changepoints.levels import RobustLevel, level_of, median

BASELINE_RUNS = 20
ENOUGH_RUNS = 10  # to know a level by
LONG_RUNS = 60


class Baseline(Struct, frozen=True):
    level: RobustLevel
    long_level: RobustLevel  # over more runs, where the level held that long
    home: float  # what to be back at: a level too young to be the usual one does not count
    jump: float  # how far the filed point is above the level

    @property
    def scale(self) -> float:
        """What percentages are taken of."""
        return abs(self.level.value) or abs(self.jump) or 1.0


def baseline_of(values: Sequence[float], held: slice, filed: int) -> Baseline:
    """`held` is the whole stretch for which the level before the filed point held."""
    level = level_of(values[max(held.start, held.stop - BASELINE_RUNS) : held.stop])
    return Baseline(
        level,
        level_of(values[max(held.start, held.stop - LONG_RUNS) : held.stop]),
        min(level.value, median(values[max(0, held.stop - BASELINE_RUNS) : held.stop])),
        values[filed] - level.value,
    )
