"""What an approved plan did on GitHub, as a plain fact. It is stored in the journal."""

from msgspec import Struct

from perftriage.core.model.approval import Approval, ApprovalState, WriteState
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Plan, Rule, Watch, WriteKind


class Deed(Struct, frozen=True, omit_defaults=True):
    """It holds no write, so nothing can be sent from it."""

    token: str  # its approval's
    issue: str  # the key that it had then
    by: str  # the GitHub account
    at: float  # of its last write
    rule: Rule
    verdict: Verdict
    reason: str = ""
    did: dict[WriteKind, float] = {}  # when each kind of write changed something
    is_done: bool = False  # the whole plan
    was_skipped: bool = False  # the rest of the plan
    became: IssueRef | None = None  # after a transfer or a filing
    title: str = ""  # of the issue that was filed
    close_reason: CloseReason | None = None
    duplicate_of: IssueRef | None = None
    culprits: tuple[str, ...] = ()
    is_watched: bool = False  # later points may overturn its close
    watch: Watch | None = None
    worst_test: str = ""
    undoes: str = ""  # a deed's token
    withdraws: tuple[str, ...] = ()  # the culprits that it took back

    @property
    def watched_since(self) -> float | None:
        return self.did.get(WriteKind.CLOSE) if self.is_watched else None

    @property
    def grounds(self) -> Plan:
        """Its plan without the writes."""
        return Plan(
            self.issue,
            None,
            self.rule,
            self.reason,
            verdict=self.verdict,
            culprits=self.culprits,
            watch=self.watch,
        )


def deed_of(approval: Approval, undoes: str = "") -> Deed | None:
    """None while it has neither changed anything nor ended well."""
    plan, is_done = approval.plan, approval.state is ApprovalState.DONE
    done = [(w, p) for w, p in reversed([*approval.steps()]) if p.state is WriteState.DONE]
    became = next((p.result for p in reversed(approval.progress) if p.result), None)
    if not (done or is_done or became):
        return None
    writes = {write.kind: write for write, _ in done}
    close, filing = writes.get(WriteKind.CLOSE), writes.get(WriteKind.CREATE_ISSUE)
    # The reason for a call by eye names the account on this machine.
    by_eye = "Noise, judged by eye." if plan.rule is Rule.BY_EYE else ""
    return Deed(
        approval.token,
        approval.key,
        approval.login,
        max((progress.at or 0 for progress in approval.progress), default=0)
        or approval.approved_at,
        plan.rule,
        plan.verdict,
        reason=by_eye or plan.override_reason or plan.reason,
        did={write.kind: progress.at or approval.approved_at for write, progress in done},
        is_done=is_done,
        was_skipped=approval.state is ApprovalState.SKIPPED,
        became=became,
        title=filing.title if filing else "",
        close_reason=close.close_reason if close else None,
        duplicate_of=close.duplicate_of if close else None,
        culprits=plan.culprits,
        is_watched=approval.closed_as_noise_at is not None,
        watch=plan.watch,
        worst_test=plan.worst_test,
        undoes=undoes,
        withdraws=plan.withdraws,
    )
