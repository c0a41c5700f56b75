"""The verdict on one point of a bare series."""

from collections.abc import Sequence
from enum import Enum

from msgspec import Struct

from perftriage.core.analysis.levels import level_of, median
from perftriage.core.model.judgement import Shape, Verdict


class Case(Enum):
    """What happened, with the verdict and shape that follow from it."""

    STEP = "step", Verdict.REGRESSION, Shape.STEP
    SPIKE = "spike", Verdict.NOISE, Shape.SPIKE
    WENT_AWAY = "went away", Verdict.RECOVERED, Shape.STEP
    UNSETTLED = "unsettled", Verdict.UNCLEAR, Shape.FLAT
    TOO_EARLY = "too early", Verdict.UNCLEAR, Shape.TOO_FEW_POINTS

    def __init__(self, _: str, verdict: Verdict, shape: Shape) -> None:
        self.verdict = verdict
        self.shape = shape


class Decision(Struct, frozen=True):
    case: Case
    score: float
    before: slice
    after: slice
    step: int | None = None
    recovery: int | None = None


def decide(values: Sequence[float], steps: Sequence[int], filed: int) -> Decision:
    """Higher values are the direction of the filed change."""
    near = [s for s in steps if abs(s - filed) <= 10 and median(values[s : s + 3]) > values[s - 1]]
    step = min(near, key=lambda s: abs(s - filed), default=None)
    start = filed if step is None else step
    before = slice(max([0, start - 20, *(s for s in steps if s < start)]), start)
    after = slice(start, min([len(values), *(s for s in steps if s > start)]))
    if len(values) - filed < 4 or start < 5:
        return Decision(Case.TOO_EARLY, 0.5, before, after)
    old = level_of(values[before])
    rise = median(values[-4:]) - old.value
    if step is not None and rise > max(2.5 * old.noise, 0.01 * abs(old.value)):
        return Decision(Case.STEP, 1.0, before, after, step)
    if rise > max(1.5 * old.noise, 0.01 * abs(old.value)):
        return Decision(Case.UNSETTLED, 0.5, before, after)
    if step is not None and after.stop < len(values):
        return Decision(Case.WENT_AWAY, 0.0, before, after, step, after.stop)
    return Decision(Case.SPIKE, 0.0, before, slice(filed, filed + 1))
