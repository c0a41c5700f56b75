"""What the search is asked and what it answers.

A position is a commit on the first-parent line: 0 is the good end and `Problem.last` the bad end.
"""

from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.job import JobKind, Outcome
from perftriage.core.model.judgement import Effect


class BudgetLeft(Struct, frozen=True):
    """What the job may still spend. None is no limit."""

    runs_left: int | None = None
    builds_left: int | None = None
    out_of_time: bool = False


class Problem(Struct, frozen=True):
    kind: JobKind  # a verify compares position 0 with the last
    last: int  # the bad end, and so the number of candidates
    higher_is_better: bool = False
    filed_percent: float | None = None  # the filed change of the value
    prior: dict[int, float] = {}  # position -> weight from the suspects' ranking, on any scale
    hint: tuple[int, int] | None = None  # the history's last good and first bad position
    cheap: frozenset[int] = frozenset()  # need no build; positions with samples count as such
    unmeasurable: frozenset[int] = frozenset()  # skipped, or failed to build or run
    budget: BudgetLeft = BudgetLeft()
    min_round: int = 1  # runs; raise it where each round is slow or lands on another machine
    cold: frozenset[int] = frozenset()  # will take a warm-up run before their first sample
    step_percent: float | None = None  # to explain, in place of a larger filed change
    of_improvement: bool = False  # `higher_is_better` is then turned over
    least_odds: float = 0.0  # raises those for a claim that rests on one comparison
    timed_out: frozenset[int] = frozenset()  # the unmeasurable ones whose runs do not finish
    # For a commit that may be a step: the later ones that may have undone it, weighing up to 1.
    rewrites: dict[int, dict[int, float]] = {}
    limit_percent: float | None = None  # a verify must also say on which side of it the change is


class Sample(Struct, frozen=True):
    """One process run. The search takes samples in the order in which they were measured."""

    position: int
    value: float
    round: int
    machine: str = ""


class RoundPlan(Struct, frozen=True):
    """A round before its runs are put in order."""

    positions: list[int]  # of one pass
    passes: int
    purpose: str


class NextRound(Struct, frozen=True):
    """Run each position once, in this order, on one machine."""

    number: int  # for Sample.round; never one that was used before
    positions: tuple[int, ...]
    purpose: str  # a few words for the progress line


class CulpritPosition(Struct, frozen=True):
    position: int
    effect: Effect | None  # against its parent; None if the parent measures zero
    share: float | None  # of the filed change, or else of the change between the ends; 1.0 is all


class Conclusion(Struct, frozen=True):
    outcome: Outcome
    sentence: str
    culprits: tuple[CulpritPosition, ...] = ()  # largest first; only for the outcome `culprit`
    narrowed: tuple[int, int] | None = None  # last good, first bad: a step that has no culprit
    effect: Effect | None = None  # between the ends
    share: float | None = None  # of the filed change that the ends show
    detectable_percent: float | None = None  # for `not_reproduced`: what it could have seen
    cleared: tuple[int, ...] = ()  # measured against their parent, and no worse
    out_of_budget: bool = False  # a larger budget would carry on
    undone: tuple[tuple[int, int], ...] = ()  # a step's commit, and one at which it was gone
    spread: tuple[int, int] | None = None  # the commits that share a change, a little each
    timeouts: tuple[int, int] | None = None  # the last that finishes, the first that times out


class Mark(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNKNOWN = ""


class SearchView(Struct, frozen=True):
    """The state of a search, for showing. Both tuples are indexed by position."""

    probabilities: tuple[float, ...]  # of being a culprit
    marks: tuple[Mark, ...]
    runs_left: int  # an estimate
    onset: tuple[int, int] | None = None  # of the timeouts that last to the bad end


class Cost(Struct, frozen=True):
    builds: int
    runs: int
