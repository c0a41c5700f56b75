"""What a search answers: a list of findings, from which its outcome follows."""

from enum import Enum, auto

from msgspec import Struct

from perftriage.core.lab.search.model import Problem, Span
from perftriage.core.model.job import JobKind, Outcome
from perftriage.core.model.judgement import Effect


class Found(Enum):
    # Of the ends.
    WORSE = auto()
    NO_WORSE = auto()
    SLIGHTLY_WORSE = auto()  # by too little to be the change that was sought
    FALLS_SHORT = auto()  # clearly worse, but by under half of the lasting change
    BETTER = auto()
    END_MISSING = auto()  # no worse, but a commit stood in for an end that could not be measured
    NEITHER_END = auto()  # could be measured
    TOO_NOISY = auto()
    UNDECIDED = auto()
    # Of a part of the range.
    CULPRIT = auto()
    GAP = auto()  # a step among commits that cannot be told apart
    TOO_SMALL = auto()  # a step of under half the lasting change
    INDISTINCT = auto()  # a step that could not be told from the spread of builds
    BLURRED = auto()  # holds the change, and its builds differ too much to say where
    OFFSETS = auto()  # the ends may differ only as any two builds do
    NARROWED = auto()  # holds most of the change, and the budget went no further
    UNCHECKED = auto()  # a step that was not yet shown to last
    UNDONE = auto()  # its span is the step's commit, and one at which it was gone
    CLEARED = auto()  # no worse than its parent
    SPREAD = auto()  # its commits share a change, a little each
    TIMEOUTS = auto()  # its span is the last commit that finishes, and the first that does not


class SearchFinding(Struct, frozen=True):
    kind: Found
    span: Span
    effect: Effect | None = None  # None if it was not compared, or began at zero
    share: float | None = None  # of the filed change, or else of that between the ends; 1.0 is all
    detectable_percent: float | None = None  # where it is no worse: what would have been seen


class Conclusion(Struct, frozen=True):
    """The first finding speaks of the whole range, and steps come largest first."""

    problem: Problem
    findings: tuple[SearchFinding, ...] = ()  # none if there was nothing to compare
    shortage: str = ""  # what ran out, if a larger budget would carry on
    build_spread: float = 0.0  # the standard deviation of builds' levels, where it was estimated
    half: float = 0.0  # of the lasting change, as a rise in level; 0 if nothing was filed

    def having(self, *kinds: Found) -> list[SearchFinding]:
        return [finding for finding in self.findings if finding.kind in kinds]

    def span_of(self, *kinds: Found) -> Span | None:
        return next((finding.span for finding in self.having(*kinds)), None)

    @property
    def culprits(self) -> list[SearchFinding]:
        return self.having(Found.CULPRIT)

    @property
    def suspects(self) -> list[SearchFinding]:
        return self.having(Found.TOO_SMALL, Found.INDISTINCT)

    @property
    def narrowed(self) -> Span | None:
        """Where a change lies that has no culprit."""
        if self.culprits or self.problem.kind is JobKind.VERIFY:
            return self.span_of(Found.GAP)
        return self.span_of(Found.TIMEOUTS, Found.GAP, Found.BLURRED, Found.NARROWED)

    @property
    def outcome(self) -> Outcome:
        if not self.findings or self.having(Found.NEITHER_END):
            return Outcome.FAILED
        if self.problem.kind is JobKind.VERIFY and self.having(Found.WORSE, Found.TIMEOUTS):
            return Outcome.CONFIRMED
        if self.culprits or self.narrowed:
            return Outcome.CULPRIT if self.culprits else Outcome.NARROWED
        is_absent = self.having(Found.NO_WORSE, Found.SLIGHTLY_WORSE, Found.BETTER)
        return Outcome.NOT_REPRODUCED if is_absent else Outcome.INCONCLUSIVE
