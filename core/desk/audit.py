"""The audit log: who approved what, when, on which evidence, and what came of it.

Approvals are personal. What came of them is a deed, and deeds are the whole team's.
"""

from collections.abc import Iterable

from perftriage.core.desk import Desk
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.deed import Deed, deed_of
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.store import facts, notes, outbox, shared


def origin(desk: Desk) -> str:
    """The API that this desk's approvals are for."""
    return desk.settings.github.api_url.rstrip("/")


def known_login(desk: Desk) -> str:
    """Whose token it was when GitHub was last asked, or ""."""
    return notes.LOGIN.get(desk.cache, origin(desk)) or ""


def own_name(desk: Desk) -> str:
    """For text that may be passed on, where the login on this machine must not stand."""
    return known_login(desk) or "me"


def entries(desk: Desk, since: float = 0.0) -> list[Approval]:
    """What was approved or made progress since then, oldest first."""
    return outbox.touched_since(desk.journal, since)


def entries_of(desk: Desk, key: str) -> list[Approval]:
    """One issue's approvals, oldest first, without those that were withdrawn."""
    return outbox.of_issue(desk.journal, key, origin(desk))


def own_deeds(desk: Desk, approvals: Iterable[Approval]) -> list[Deed]:
    found = (
        deed_of(one, outbox.get(desk.journal, one.undoes).token if one.undoes else "")
        for one in approvals
        if one.origin == origin(desk)
    )
    return [deed for deed in found if deed]


def _with_own(desk: Desk, stored: Iterable[Deed], approvals: Iterable[Approval]) -> list[Deed]:
    """Each deed once, oldest first. Our approvals are newer than the copies that we have shared."""
    own = own_deeds(desk, approvals)
    tokens = {deed.token for deed in own}
    others = {deed.token: deed for deed in stored if deed.token not in tokens}
    return sorted([*others.values(), *own], key=lambda deed: deed.at) if others else own


def deeds_among(
    desk: Desk, key: str, approvals: Iterable[Approval], known: facts.Facts
) -> list[Deed]:
    """As `deeds_of`, for a caller that has read the issue's approvals and facts."""
    stored = facts.DEEDS.among(known).values()
    return _with_own(desk, (deed for deed in stored if deed.issue == key), approvals)


def deeds_of(desk: Desk, key: str) -> list[Deed]:
    """What anyone on the team did to the issue while it had this key, oldest first."""
    return deeds_among(desk, key, entries_of(desk, key), facts.read_facts(desk.journal, key))


def deeds_since(desk: Desk, since: float) -> list[Deed]:
    """The whole team's, oldest first."""
    found = _with_own(desk, _stored_since(desk, since), entries(desk, since))
    return [deed for deed in found if deed.at >= since]


def _stored_since(desk: Desk, since: float) -> list[Deed]:
    return [deed for *_, deed in facts.DEEDS.since(desk.journal, since)]


def former_key(desk: Desk, ref: IssueRef | None) -> str | None:
    """The key under which this issue was transferred or filed."""
    makers = that_made(desk, ref) if ref else []
    return makers[0].issue if makers else None


def that_made(desk: Desk, ref: IssueRef) -> list[Deed]:
    """The deeds whose transfer or filing gave the issue its number."""
    stored = (d for d in facts.DEEDS.of_issue(desk.journal, str(ref)).values() if d.became == ref)
    return _with_own(desk, stored, outbox.that_led_to(desk.journal, ref, origin(desk)))


def sent_since(desk: Desk, since: float) -> list[IssueRef]:
    """Where the issues went that the team transferred, or filed with a culprit."""
    own = outbox.with_results(desk.journal, origin(desk))
    deeds = _with_own(desk, _stored_since(desk, since), own)
    return [deed.became for deed in deeds if deed.became and _sent_at(deed) >= since]


def _sent_at(deed: Deed) -> float:
    is_filing = deed.rule is Rule.FILE and deed.culprits
    return deed.did.get(WriteKind.CREATE_ISSUE if is_filing else WriteKind.TRANSFER, -1)


def handed_over(desk: Desk) -> dict[str, IssueRef]:
    """Where the issue is now in which the team first handed over each culprit, by its hash."""
    journal, rules = desk.journal, (Rule.KNOWN_REGRESSION, Rule.FILE, Rule.UNDO)
    own = (one for rule in rules for one in outbox.of_rule(journal, rule, origin(desk)))
    deeds = _with_own(desk, shared.deeds_with_culprits(journal), own)
    undone = {deed.undoes for deed in deeds if deed.is_done}
    return {
        sha: ref
        for deed in reversed(deeds)
        if deed.rule in (Rule.KNOWN_REGRESSION, Rule.FILE) and deed.token not in undone
        if WriteKind.TRANSFER in deed.did or deed.is_done
        if (ref := deed.became or IssueRef.of_key(deed.issue))
        for sha in deed.culprits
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
    """When the team closed each issue as noise or recovered, unless it has reopened it."""
    closed = outbox.closed_as_noise(desk.journal, origin(desk), since)
    if stored := _stored_since(desk, since):
        for deed in _with_own(desk, stored, entries(desk, since)):
            if deed.watched_since and deed.watched_since >= since:
                closed[deed.issue] = deed.watched_since
            elif WriteKind.REOPEN in deed.did:
                closed.pop(deed.issue, None)
    return closed


def filed_as(desk: Desk, draft_key: str) -> IssueRef | None:
    """The issue that a draft became, whether the team filed it or found it filed."""
    return next((deed.became for deed in deeds_of(desk, draft_key) if deed.became), None)
