"""What can have happened at a filed point."""

from enum import Enum

from msgspec import Struct

from perftriage.core.model.judgement import Shape, Verdict


class Pattern(Enum):
    """Each has the verdict and the shape that follow when the filed change was for the worse."""

    STEP = "a new level that still stands", Verdict.REGRESSION, Shape.STEP
    MODES_MOVED = "two modes, no longer where they were", Verdict.REGRESSION, Shape.BIMODAL
    MIX_MOVED = "two modes, now more often in the filed one", Verdict.REGRESSION, Shape.BIMODAL
    WENT_AWAY = "a new level that ended", Verdict.RECOVERED, Shape.STEP
    SPIKE = "a few points off the level", Verdict.NOISE, Shape.SPIKE
    ODD_BASELINE = "the baseline point was the one off the level", Verdict.NOISE, Shape.SPIKE
    FLAT = "nothing beyond the usual scatter", Verdict.NOISE, Shape.FLAT
    HOP = "two modes, as before", Verdict.NOISE, Shape.BIMODAL
    LONG_HOP = "two modes, perhaps in a new mix", Verdict.UNCLEAR, Shape.BIMODAL
    DRIFT = "a slope", Verdict.UNCLEAR, Shape.DRIFT
    CREEP = "a slope that a long range spans", Verdict.UNCLEAR, Shape.DRIFT
    LATER_STEP = "nothing lasting here, but a step long after", Verdict.UNCLEAR, Shape.STEP
    FRESH_STEP = "a step too young to trust", Verdict.UNCLEAR, Shape.STEP
    FADING_STEP = "a step whose end is too young to trust", Verdict.UNCLEAR, Shape.STEP
    UNSETTLED = "neither back nor clearly off", Verdict.UNCLEAR, Shape.FLAT
    FEW_AFTER = "too few points since", Verdict.UNCLEAR, Shape.TOO_FEW_POINTS
    FEW_BEFORE = "too few points at the level before", Verdict.UNCLEAR, Shape.TOO_FEW_POINTS

    def __init__(self, _meaning: str, verdict: Verdict, shape: Shape) -> None:
        self.verdict = verdict
        self.shape = shape


class PatternMatch(Struct, frozen=True):
    """A case, and the stretches of the series that show it."""

    case: Pattern
    before: slice  # the level that is compared with
    after: slice  # the new level; where there is none, the points since the filed point
    step: int | None = None
    recovery: int | None = None  # the first point back at the old level
    divide: float | None = None  # the value between two modes
