"""An event, with its causes and siblings, as one of its issues sees it."""

from msgspec import Struct

from perftriage.core.model.evidence import (
    Blame,
    Evidence,
)
from perftriage.core.model.filing import (
    CommitRange,
    Config,
)
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict


class Sibling(Struct, frozen=True):
    key: str
    ref: IssueRef | None
    platform: str
    verdict: Verdict
    ruled_out: bool = False  # the lab reproduced none of the tests that keep it open
    configs: tuple[Config, ...] = ()


class RelatedTest(Struct, frozen=True, array_like=True):
    id: str
    verdict: Verdict
    explained: bool
    ruled_out: bool


class RelatedIssue(Struct, frozen=True):
    """Another issue in which a culprit explains some tests."""

    ref: IssueRef | None  # None for a draft, which is then never filed
    platform: str
    tests: tuple[RelatedTest, ...]
    configs: tuple[Config, ...] = ()


class Cause(Struct, frozen=True):
    """A measured or confirmed culprit, as seen from one of its issues."""

    commit: Blame
    tests: tuple[str, ...]  # the ids of those that it explains here
    lead: IssueRef | None = None  # the issue that hands it over, unless that is this one
    related: tuple[RelatedIssue, ...] = ()  # only the lead has these
    lead_draft: str = ""  # the draft that is to be filed with it, unless that is this one
    implausible: str = ""  # the commit's `changes_only`, until a person has looked


class RangeCause(Struct, frozen=True):
    """A regression that no host can explain, as seen from one of its issues."""

    tests: tuple[str, ...]  # the ids of those that step here
    lead: IssueRef | None = None  # the issue that hands it over, unless that is this one
    related: tuple[RelatedIssue, ...] = ()  # only the lead has these


class Doubt(Struct, frozen=True):
    """A host on which lasting steps failed to reproduce, one after another."""

    host: str  # "" once it has shown a step again, or if it is a colleague's
    setup: str
    failures: int  # of steps that were sure by themselves
    at: float  # of the latest


class Event(Struct, frozen=True):
    """One cause as seen from one of its issues. An issue with no siblings is its own event."""

    id: str  # the same for all its issues
    name: str
    lead: str  # an issue's key; "" when all its issues are improvements
    siblings: tuple[Sibling, ...] = ()  # the other issues, the lead first
    range: CommitRange | None = None  # what its issues agree on
    # The lead's measured or confirmed culprits that lie in this issue's range, each with `test`
    # set to the test here that it explains.
    lead_culprits: tuple[Evidence, ...] = ()
    # (test id, sibling's key): closable here, but a lasting step there.
    contradictions: tuple[tuple[str, str], ...] = ()
    causes: tuple[Cause, ...] = ()
    seen_in_lab: str = ""  # the key of a sibling whose measurement shows a change
    largest: str = ""  # the key of the issue with the largest change
    # (test id, sibling's key): unclear on its own, but it shows the step that lasts there.
    corroborations: tuple[tuple[str, str], ...] = ()
    by_range: RangeCause | None = None
    doubts: dict[str, Doubt] = {}  # by the token of each of this issue's jobs that is in doubt
    borrowed: tuple[Evidence, ...] = ()  # for this issue's tests, from other tests and issues
    # (test id, sibling's key): too small to pursue here, but not there.
    larger_elsewhere: tuple[tuple[str, str], ...] = ()
