"""What was done to each issue, by anyone on the team, and what each open one waits for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perftriage.core.actions.outbox.preview import summarise
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import open_assessments, queue_and_drafts
from perftriage.core.desk.issues.stored import issue_of
from perftriage.core.desk.jobs.reservations import as_it_counts
from perftriage.core.desk.jobs.status import list_jobs, summary_for_others
from perftriage.core.desk.team.activity import snoozed_by
from perftriage.core.desk.team.status import held_issues
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.deed import Deed
from perftriage.core.model.plan import CloseReason, Rule, WriteKind
from perftriage.core.store.facts import EVIDENCE, STAGED
from perftriage.core.units import format_percent

# In the order of the summary: what needs the next person comes before what is done.
TOPICS = {
    "news": "News of what was handed over",
    "reopen": "To reopen",
    "outbox": "Still in the outbox",
    "skipped": "Approved but skipped",
    "ready": "Ready for a decision",
    "running": "Running",
    "waiting": "Waiting",
    "snoozed": "Snoozed",
    "measured": "Measured",
    "transferred": "Transferred",
    "filed": "Filed",
    "reopened": "Reopened",
    "closed": "Closed",
}


class Entry(NamedTuple):
    topic: str
    issue: str  # its key; "" for a job on a bare clone
    text: str
    became: str = ""  # the issue after a transfer or a filing
    by: str = ""  # the GitHub account that did it


def entries(desk: Desk, since: float) -> list[Entry]:
    origin = audit.origin(desk)
    unfinished = [one for one in audit.unfinished(desk) if one.origin == origin]
    approvals = [one for one in audit.entries(desk, since) if one.origin == origin]
    found = [*_skipped(desk, approvals), *_done(audit.deeds_since(desk, since), since)]
    found += (*_jobs(desk, since), *_colleagues_jobs(desk, since))
    found += (Entry("outbox", one.key, _state(one)) for one in unfinished)
    left = ("outbox", "running", "closed", "transferred")
    accounted = {entry.issue for entry in found if entry.topic in left}
    return [*found, *_news(desk), *_queue(desk, accounted)]


def _state(approval: Approval) -> str:
    return f"{summarise(approval.plan)} ({approval.state}). {approval.note}".strip()


def _is_left_undone(desk: Desk, approval: Approval) -> bool:
    """Whether it was skipped, and nobody has closed or moved its issue, then or since."""
    if approval.state is not ApprovalState.SKIPPED or approval.finished_elsewhere:
        return False
    if not approval.was_open or approval.did(WriteKind.TRANSFER):
        return True
    issue = issue_of(desk, approval.key)
    return issue is not None and issue.is_open


def _skipped(desk: Desk, approvals: Sequence[Approval]) -> Iterator[Entry]:
    for approval in {one.key: one for one in approvals}.values():
        if _is_left_undone(desk, approval):
            yield Entry("skipped", approval.key, approval.note)


def _done(deeds: Sequence[Deed], since: float) -> Iterator[Entry]:
    """A close that was undone counts as reopened only."""
    latest: dict[tuple[str, str], Entry] = {}
    for deed in deeds:
        key, reason, became, by = deed.issue, deed.reason, str(deed.became or ""), deed.by
        did = {kind for kind, at in deed.did.items() if at >= since}
        if WriteKind.CLOSE in did:
            how = (deed.close_reason or CloseReason.COMPLETED).replace("_", " ")
            latest[key, "state"] = Entry("closed", key, f"closed as {how}. {reason}", by=by)
        elif WriteKind.REOPEN in did:
            latest[key, "state"] = Entry("reopened", key, reason, by=by)
        if WriteKind.TRANSFER in did:
            latest[key, "location"] = Entry("transferred", key, reason, became, by)
        elif WriteKind.CREATE_ISSUE in did:
            latest[key, "location"] = Entry("filed", became or key, deed.title, by=by)
    yield from latest.values()


def _jobs(desk: Desk, since: float) -> Iterator[Entry]:
    for job in reversed(list_jobs(desk)):
        request = job.request
        what = f"job {job.id}, {request.kind} {request.range}"
        if job.result is None:
            yield Entry("running", request.issue, f"{what}: {job.status}.")
        elif (job.ended_at or job.created_at) >= since:
            shown = as_it_counts(desk, job)
            how = summary_for_others(desk, shown)
            yield Entry("measured", request.issue, f"{what}: {shown.status}. {how}")


def _colleagues_jobs(desk: Desk, since: float) -> Iterator[Entry]:
    jobs = {
        record.job_token: (key, record)
        for key, _, _, record in EVIDENCE.since(desk.journal, since)
        if record.colleague and record.attempt  # not what it settled for other tests
    }
    for key, record in jobs.values():
        what = f"{record.attempt and record.attempt.kind} {record.range}: {record.finding}"
        yield Entry("measured", key, f"{what}. {record.note}", by=record.colleague)
    for key, by in held_issues(desk).items():
        yield Entry("running", key, f"{by}'s investigation is measuring its event.", by=by)


def _news(desk: Desk) -> Iterator[Entry]:
    for key, row in queue_and_drafts(desk).followed.items():
        if row.hand_over and (news := row.hand_over.describe(desk.clock.now())):
            yield Entry("news", key, news)


def _about(assessment: Assessment) -> str:
    worst = assessment.worst_test
    if worst is None or assessment.closable:
        return assessment.verdict
    change = format_percent(worst.change_percent)
    return f"{assessment.platform} {assessment.verdict}, {change}".strip()


def _queue(desk: Desk, accounted: set[str]) -> Iterator[Entry]:
    snoozes, staged = queue_and_drafts(desk).snoozes, STAGED.of_all(desk.journal)
    for assessment in open_assessments(desk):
        key, plan = assessment.key, propose(desk, assessment)
        worst = assessment.worst_test
        missing = snoozes.get(key, 0) - (worst.judgement.later_points if worst else 0)
        about = _about(assessment)
        if plan.has(WriteKind.REOPEN):
            yield Entry("reopen", key, f"{about}. {plan.reason}")
        elif key in accounted or not assessment.is_open:
            continue
        elif key in staged:
            yield Entry("ready", key, f"{about}; staged, not approved: {summarise(staged[key])}.")
        elif missing > 0:
            by = f" Snoozed by {snooze.by}." if (snooze := snoozed_by(desk, key)) else ""
            yield Entry("snoozed", key, f"{about}. Points to wait for: {missing}.{by}")
        elif plan.rule is Rule.WAIT or plan.awaited:
            yield Entry("waiting", key, f"{about}. {plan.reason}")
        else:
            yield Entry("ready", key, f"{about}; proposed: {summarise(plan)}. {plan.reason}")
