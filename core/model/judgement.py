"""What a history says about one filed point."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.filing import CommitRange
from perftriage.core.units import format_percent

EVEN_CHANCE = 0.5
RISK = 0.08  # by default, a test is closable when its chance is under this


class Verdict(StrEnum):
    """In order, the worst first."""

    REGRESSION = "regression"
    UNCLEAR = "unclear"
    IMPROVEMENT = "improvement"
    RECOVERED = "recovered"
    NOISE = "noise"

    @property
    def closable(self) -> bool:
        return self in (Verdict.NOISE, Verdict.RECOVERED)

    @property
    def rank(self) -> int:
        return _RANKS[self]


CLOSABLE = frozenset(verdict for verdict in Verdict if verdict.closable)
MAY_BE_WORSE = (Verdict.REGRESSION, Verdict.UNCLEAR)
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_RANKS.__getitem__, default=Verdict.UNCLEAR)


class Shape(StrEnum):
    STEP = "step"
    SPIKE = "spike"
    BIMODAL = "bimodal"
    DRIFT = "drift"
    FLAT = "flat"
    TOO_FEW_POINTS = "too few points"


class Effect(Struct, frozen=True):
    """A change of the value in percent, with its 95% interval. Positive means a larger value."""

    percent: float
    low: float
    high: float


def with_interval(effect: Effect | None) -> str:
    if effect is None:
        return "a move away from zero"
    percent, low, high = map(format_percent, (effect.percent, effect.low, effect.high))
    return percent if low == high else f"{percent} ({low} to {high})"


class Remainder(Struct, frozen=True):
    """The level that a test holds today, against the one before the filed change."""

    size: Effect
    points: int  # that `size` rests on
    at_least: float  # how much worse it is, in percent
    at_most: float
    may_be_rising: bool = False  # its newest point stands out


class Pace(Struct, frozen=True):
    """When a history's points have come. All are in seconds."""

    gap: float  # from one point to the next, on average
    filed_at: float
    newest_at: float
    seen_at: float  # when the history was fetched
    has_stopped: bool

    def due(self, points: int) -> float:
        """When that many more points are expected. One that is overdue is expected next."""
        return max(self.newest_at + self.gap, self.seen_at) + (points - 1) * self.gap


class Awaited(Struct, frozen=True, array_like=True):
    """The points that an issue waits for."""

    points: int
    due: float


class Extent(Struct, frozen=True):
    """How far the filed change reaches in its history."""

    newest: str  # the commit of the newest point
    now: tuple[float, ...]  # percent from the earlier level: that point, and the latest few
    is_sharp: bool  # no point near the step is in doubt
    wider: CommitRange | None = None  # where else the step could lie
    # The points that show least of it, if a later one has under half. Neither is the baseline or
    # the newest, as those builds may have offsets of their own.
    weakest: CommitRange | None = None


class Segment(Struct, frozen=True):
    start: int
    stop: int  # exclusive
    level: float


class ClassicFigures(Struct, frozen=True):
    """The earlier agent's figures, over all prior runs. Shown; they decide nothing."""

    mean: float | None = None
    deviation: float | None = None
    count: int = 0
    z: float | None = None
    threshold_percent: float = 5.0


class CaveatKind(StrEnum):
    OUTSIDE_FILED_RANGE = "outside filed range"
    HARNESS_CHANGED = "benchmark changed"
    MACHINE_CHANGED = "machine changed"
    DATA_GAP = "gap in the data"
    SEEN_BEFORE = "seen before"
    UNIT_MISMATCH = "unit mismatch"


# What can make a step without any change to the code that is measured.
OUTSIDE_CAUSES = (CaveatKind.HARNESS_CHANGED, CaveatKind.MACHINE_CHANGED, CaveatKind.DATA_GAP)


class Caveat(Struct, frozen=True):
    kind: CaveatKind
    text: str
    range: CommitRange | None = None  # for HARNESS_CHANGED, in the benchmark repository


class Judgement(Struct, frozen=True):
    """Indices point into the series that was judged."""

    verdict: Verdict
    shape: Shape
    reason: str  # one plain sentence
    score: float = 0.0  # higher: likelier a real regression
    chance: float = EVEN_CHANCE  # of a lasting change, for the worse or for the better
    size: Effect | None = None
    would_settle: str = ""  # for an unclear verdict
    classic: ClassicFigures = ClassicFigures()
    segments: tuple[Segment, ...] = ()
    baseline_index: int | None = None
    filed_index: int | None = None
    step_index: int | None = None  # the first point of the new level
    later_points: int = 0  # from the filed point on
    range: CommitRange | None = None  # narrowed or corrected from the history's own commits
    span: tuple[float, float] | None = None  # the dates at the ends of that range, or the filed one
    recovered_at: float | None = None
    recovered_commit: str = ""
    caveats: tuple[Caveat, ...] = ()
    scatter: float = 0.0  # of one point before the change, in least changes that count
    # While an unusually bad newest point makes it unclear: the verdict that it would have had.
    held: Verdict | None = None
    remains: Remainder | None = None
    pace: Pace | None = None  # only where more points could change the verdict or settle the size
    extent: Extent | None = None

    @property
    def has_chance(self) -> bool:
        """False when no point could be judged, so that `chance` says nothing."""
        return self.filed_index is not None
