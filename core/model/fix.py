"""A change that is meant to undo a regression. These types are stored in the journal."""

from msgspec import Struct

from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.judgement import Effect

FIX_PASSES = 8  # of a round, in each of which every commit runs once
USUAL_FIX_RUNS = 120
_MOST_OF_IT = 0.5


class Fix(Struct, frozen=True):
    range: CommitRange  # the commit that it starts from, and its own last one
    pull: int | None = None

    @property
    def name(self) -> str:
        sha = short_sha(self.range.compare)
        return f"Pull request {self.pull} ({sha})" if self.pull else sha


class Share(Struct, frozen=True):
    """A part of a regression, with its 95% interval. 1.0 is all of it."""

    value: float
    low: float
    high: float

    @property
    def in_words(self) -> str:
        """What a fix does."""
        if self.high < 0:
            return f"adds {-self.value:.0%} to the regression ({-self.high:.0%} to {-self.low:.0%})"
        interval = f"{self.low:z.0%} to {self.high:z.0%}"
        if self.low <= 0:
            share = "an unclear" if self.high > _MOST_OF_IT else "no measurable"
            return f"takes back {share} share of the regression ({interval})"
        return f"takes back {self.value:.0%} of the regression ({interval})"


class Recovery(Struct, frozen=True):
    share: Share  # that the fix takes back
    own: Effect | None  # the fix against the commit that it starts from
    left: Effect | None  # the fix against the last commit before the regression
