"""What the search is asked, and the rounds that it asks for.

A position is a commit on the first-parent line: 0 is the good end and `Problem.last` the bad end.
A few positions beyond the ends serve only to show how builds differ.
"""

from msgspec import Struct

from perftriage.core.model.job import JobKind

Span = tuple[int, int]  # an earlier and a later position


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
    hint: Span | None = None  # the history's last good and first bad position
    cheap: frozenset[int] = frozenset()  # need no build; positions with samples count as such
    builds_are_quick: bool = False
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
    apart: bool = False  # there are only the two ends, and the good is not the bad one's parent
    scatter_percent: float | None = None  # of the history's points, each a build of its own
    outside: tuple[int, ...] = ()  # positions beyond the ends, which can show how builds differ
    is_known_cause: bool = False  # of a related test, so that no other builds need to agree
    is_frugal: bool = False  # one of a night's many jobs, which leaves a small change unplaced

    @property
    def measurable(self) -> list[int]:
        wanted = sorted({0, self.last}) if self.kind is JobKind.VERIFY else range(self.last + 1)
        return [at for at in wanted if at not in self.unmeasurable]

    def inside(self, span: Span) -> list[int]:
        """The commits that could still split a span."""
        between = range(span[0] + 1, span[1]) if self.kind is JobKind.BISECT else ()
        return [at for at in between if at not in self.unmeasurable]

    def is_one_commit(self, span: Span) -> bool:
        return span[1] - span[0] == 1 and not self.apart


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
