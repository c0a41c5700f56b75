"""The summary for the next person on rotation, issue by issue."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perftriage.core.actions.outbox.preview import summarise
from perftriage.core.clock import format_time
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import load_queue, open_assessments
from perftriage.core.desk.issues.stored import issue_of, queue_repo
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.markdown import bullets, paragraphs, plain
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.job import Job
from perftriage.core.model.plan import CloseReason, Rule, WriteKind
from perftriage.core.privacy import without_private_names
from perftriage.core.store.decisions import STAGED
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
_REFERENCE = re.compile(r"[\w.-]+/[\w.-]+#\d+")
_ALWAYS_SHOWN = ("running", "waiting", "transferred", "closed")


class HandoverEntry(NamedTuple):
    topic: str
    issue: str  # its key; "" for a job on a bare clone
    text: str
    became: str = ""  # the issue after a transfer or a filing


def entries(desk: Desk, since: float) -> list[HandoverEntry]:
    origin = audit.origin(desk)
    unfinished = [one for one in audit.unfinished(desk) if one.origin == origin]
    approvals = [one for one in audit.entries(desk, since) if one.origin == origin]
    found = [*_done(desk, approvals, since), *_jobs(list_jobs(desk), since)]
    found += (HandoverEntry("outbox", one.key, _state(one)) for one in unfinished)
    left = ("outbox", "running", "closed", "transferred")
    accounted = {entry.issue for entry in found if entry.topic in left}
    return [*found, *_news(desk), *_queue(desk, accounted)]


def hand_over(desk: Desk, since: float) -> str:
    """As Markdown."""
    found, repo = entries(desk, since), desk.settings.github.issues
    sections = []
    for topic, title in TOPICS.items():
        if own := [entry for entry in found if entry.topic == topic]:
            sections.append(bullets(f"## {title} ({len(own)})", _items(own, repo)))
        elif topic in _ALWAYS_SHOWN:
            sections.append(f"## {title}\n\nNothing.")
    period = f"From {format_time(since)} to {format_time(desk.clock.now())} UTC."
    text = paragraphs(f"# Summary: {repo}", period, *sections)
    return without_private_names(text, desk.settings, (j.request.host for j in list_jobs(desk)))


def _items(found: Sequence[HandoverEntry], repo: str) -> list[str]:
    """Issues with the same story share a line, since a week holds hundreds that are noise."""
    stories: dict[str, list[str]] = {}
    for entry in found:
        subject = entry.issue if _REFERENCE.fullmatch(entry.issue) else plain(entry.issue)
        subject += f" → {entry.became}" if entry.became else ""
        stories.setdefault(entry.text, []).append(subject)
    return [
        ": ".join(filter(None, (", ".join(filter(None, subjects)), _prose(text, repo))))
        for text, subjects in stories.items()
    ]


def _prose(text: str, repo: str) -> str:
    """Only references to issues of the queue's owner stay links."""
    owner = re.escape(repo.partition("/")[0])
    parts = re.split(rf"(?<!\S)({owner}/[\w.-]+#\d+)", text)
    return "".join(part if index % 2 else plain(part) for index, part in enumerate(parts))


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


def _done(desk: Desk, approvals: Sequence[Approval], since: float) -> Iterator[HandoverEntry]:
    """A close that was undone counts as reopened only."""
    latest: dict[tuple[str, str], HandoverEntry] = {}
    for approval in approvals:
        key, reason = approval.key, approval.plan.override_reason or approval.plan.reason
        if approval.plan.rule is Rule.BY_EYE:  # its reason names the triager's login
            reason = "Noise, judged by eye."
        latest.pop((key, "skipped"), None)
        if _is_left_undone(desk, approval):
            latest[key, "skipped"] = HandoverEntry("skipped", key, approval.note)
        for write, progress in approval.steps():
            if progress is not approval.did(write.kind) or (progress.at or 0) < since:
                continue
            became = str(progress.result or "")
            if write.kind is WriteKind.CLOSE:
                how = (write.close_reason or CloseReason.COMPLETED).replace("_", " ")
                latest[key, "state"] = HandoverEntry("closed", key, f"closed as {how}. {reason}")
            elif write.kind is WriteKind.REOPEN:
                latest[key, "state"] = HandoverEntry("reopened", key, reason)
            elif write.kind is WriteKind.TRANSFER:
                latest[key, "location"] = HandoverEntry("transferred", key, reason, became)
            elif write.kind is WriteKind.CREATE_ISSUE:
                latest[key, "location"] = HandoverEntry("filed", became or key, write.title)
    yield from latest.values()


def _jobs(jobs: Sequence[Job], since: float) -> Iterator[HandoverEntry]:
    for job in reversed(jobs):
        request = job.request
        what = f"job {job.id}, {request.kind} {request.range}"
        if job.result is None:
            yield HandoverEntry(
                "running", request.issue, f"{what}: {job.status}. {job.progress.activity}"
            )
        elif (job.ended_at or job.created_at) >= since:
            yield HandoverEntry(
                "measured", request.issue, f"{what}: {job.status}. {job.result.summary}"
            )


def _news(desk: Desk) -> Iterator[HandoverEntry]:
    for key, row in load_queue(desk, queue_repo(desk)).followed.items():
        if row.hand_over and (news := row.hand_over.describe(desk.clock.now())):
            yield HandoverEntry("news", key, news)


def _about(assessment: Assessment) -> str:
    worst = assessment.worst_test
    if worst is None or assessment.closable:
        return assessment.verdict
    change = format_percent(worst.change_percent)
    return f"{assessment.platform} {assessment.verdict}, {change}".strip()


def _queue(desk: Desk, accounted: set[str]) -> Iterator[HandoverEntry]:
    snoozes, staged = load_queue(desk, queue_repo(desk)).snoozes, STAGED.of_all(desk.journal)
    for assessment in open_assessments(desk):
        key, plan = assessment.key, propose(desk, assessment)
        worst = assessment.worst_test
        missing = snoozes.get(key, 0) - (worst.judgement.later_points if worst else 0)
        about = _about(assessment)
        if plan.has(WriteKind.REOPEN):
            yield HandoverEntry("reopen", key, f"{about}. {plan.reason}")
        elif key in accounted or not assessment.is_open:
            continue
        elif key in staged:
            yield HandoverEntry(
                "ready", key, f"{about}; staged, not approved: {summarise(staged[key])}."
            )
        elif missing > 0:
            yield HandoverEntry("snoozed", key, f"{about}. Points to wait for: {missing}.")
        elif plan.rule is Rule.WAIT:
            yield HandoverEntry("waiting", key, f"{about}. {plan.reason}")
        else:
            yield HandoverEntry(
                "ready", key, f"{about}; proposed: {summarise(plan)}. {plan.reason}"
            )
