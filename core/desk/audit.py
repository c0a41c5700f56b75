"""The audit log: who approved what, when, on which evidence, and what came of it."""

from perftriage.core.desk import Desk
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.store import notes, outbox


def origin(desk: Desk) -> str:
    """The API that this desk's approvals are for."""
    return desk.settings.github.api_url.rstrip("/")


def known_login(desk: Desk) -> str:
    """Whose token it was when GitHub was last asked, or ""."""
    return notes.LOGIN.get(desk.cache, origin(desk)) or ""


def entries(desk: Desk, since: float = 0.0) -> list[Approval]:
    """What was approved or made progress since then, oldest first."""
    return outbox.touched_since(desk.journal, since)


def entries_of(desk: Desk, key: str) -> list[Approval]:
    """One issue's approvals, oldest first, without those that were withdrawn."""
    return outbox.of_issue(desk.journal, key, origin(desk))


def former_key(desk: Desk, ref: IssueRef | None) -> str | None:
    """The key under which we transferred or filed this issue."""
    makers = that_made(desk, ref) if ref else []
    return makers[0].key if makers else None


def that_made(desk: Desk, ref: IssueRef) -> list[Approval]:
    """The approvals whose transfer or filing gave the issue its number."""
    return outbox.that_led_to(desk.journal, ref, origin(desk))


def transferred_since(desk: Desk, since: float) -> list[IssueRef]:
    """Where the issues that we transferred went."""
    moves = (one.did(WriteKind.TRANSFER) for one in outbox.with_results(desk.journal, origin(desk)))
    return [move.result for move in moves if move and move.result and (move.at or 0) >= since]


def handed_over(desk: Desk) -> dict[str, IssueRef]:
    """Where the issue is now in which we first handed over each culprit, by its hash."""
    undos = outbox.of_rule(desk.journal, Rule.UNDO, origin(desk))
    undone = {one.undoes for one in undos if one.state is ApprovalState.DONE}
    return {
        sha: one.ref
        for one in reversed(outbox.of_rule(desk.journal, Rule.KNOWN_REGRESSION, origin(desk)))
        if one.ref and one.id not in undone
        if one.did(WriteKind.TRANSFER) or one.state is ApprovalState.DONE
        for sha in one.plan.culprits
    }


def unfinished(desk: Desk) -> list[Approval]:
    """What is still in the outbox, including what failed or waits for a person."""
    return outbox.unfinished(desk.journal)


def has_more_to_run(desk: Desk) -> bool:
    """Whether a run of the outbox has begun, and has a plan left besides the one that it is on."""
    if not outbox.executor(desk.journal).began:
        return False
    return sum(count for state, count in outbox.counts(desk.journal).items() if state.active) > 1


def states(desk: Desk) -> dict[str, ApprovalState]:
    """The state of each issue's latest approval."""
    return outbox.latest_states(desk.journal, origin(desk))


def closed_as_noise(desk: Desk, since: float) -> dict[str, float]:
    """When we closed each issue as noise or recovered, unless we have reopened it."""
    return outbox.closed_as_noise(desk.journal, origin(desk), since)


def filed_as(desk: Desk, draft_key: str) -> IssueRef | None:
    """The issue that a draft became, whether we filed it or found it filed."""
    filings = (a.ref for a in entries_of(desk, draft_key) if a.plan.has(WriteKind.CREATE_ISSUE))
    return next(filter(None, filings), None)
