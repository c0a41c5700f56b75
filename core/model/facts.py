"""What the journal holds about one issue, as the derivation reads it."""

from msgspec import Struct

from perftriage.core.model.approval import Approval
from perftriage.core.model.deed import Deed
from perftriage.core.model.diagnosis import Diagnosis
from perftriage.core.model.evidence import Evidence, Override
from perftriage.core.model.explanation import Explanation
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.hand_over import Acknowledgement
from perftriage.core.model.issue import Comment
from perftriage.core.model.plan import Plan
from perftriage.core.model.suspects import Shortlist


class IssueFacts(Struct, frozen=True):
    evidence: tuple[Evidence, ...] = ()  # oldest first
    diagnoses: tuple[Diagnosis, ...] = ()
    overrides: dict[str, Override] = {}  # by test
    picked: CommitRange | None = None
    joined_to: str | None = None  # an issue's key; "" when it was split off
    shortlists: tuple[Shortlist, ...] = ()
    explanations: tuple[Explanation, ...] = ()  # the newest first
    acknowledged: Acknowledgement | None = None
    was_edited: bool = False  # while its close was pending
    staged: Plan | None = None
    approvals: tuple[Approval, ...] = ()  # oldest first, without the withdrawn
    deeds: tuple[Deed, ...] = ()  # ours and the team's, oldest first
    former_key: str = ""  # under which it was transferred or filed
    former_deeds: tuple[Deed, ...] = ()
    makers: tuple[Deed, ...] = ()  # those whose transfer or filing gave it its number
    pull_comments: dict[int, list[Comment]] = {}  # on its culprits' pull requests; the cache's
    vouched: frozenset[str] = frozenset()  # setups of the lab
    retired: frozenset[str] = frozenset()  # those that colleagues gave up, by `account_setup`
    login: str = ""  # the triager's
