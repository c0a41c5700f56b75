"""The summary for the next person on rotation: issue by issue, or on one screen."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perftriage.core.actions.outbox.preview import summarise
from perftriage.core.clock import format_date, format_time
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import Queue, load_queue, open_assessments
from perftriage.core.desk.issues.stored import issue_of, queue_repo
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.writes import outbox
from perftriage.core.markdown import bullets, paragraphs, plain
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.hand_over import News
from perftriage.core.model.job import Job
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Rule, WriteKind
from perftriage.core.model.row import Row
from perftriage.core.model.view import View
from perftriage.core.privacy import without_private_names
from perftriage.core.queue.views import largest, view_of
from perftriage.core.store.facts import STAGED
from perftriage.core.text import counted, one_line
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
_WIDTH = 75  # of an item, in 80 columns
_STATE_WIDTH = len("#12345 ready:")
_ITEMS = 12  # of the events and the needs together, in 24 lines


class Entry(NamedTuple):
    topic: str
    issue: str  # its key; "" for a job on a bare clone
    text: str
    became: str = ""  # the issue after a transfer or a filing


def entries(desk: Desk, since: float) -> list[Entry]:
    origin = audit.origin(desk)
    unfinished = [one for one in audit.unfinished(desk) if one.origin == origin]
    approvals = [one for one in audit.entries(desk, since) if one.origin == origin]
    found = [*_done(desk, approvals, since), *_jobs(list_jobs(desk), since)]
    found += (Entry("outbox", one.key, _state(one)) for one in unfinished)
    left = ("outbox", "running", "closed", "transferred")
    accounted = {entry.issue for entry in found if entry.topic in left}
    return [*found, *_news(desk), *_queue(desk, accounted)]


def full_summary(desk: Desk, since: float) -> str:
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


def _items(found: Sequence[Entry], repo: str) -> list[str]:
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


def _done(desk: Desk, approvals: Sequence[Approval], since: float) -> Iterator[Entry]:
    """A close that was undone counts as reopened only."""
    latest: dict[tuple[str, str], Entry] = {}
    for approval in approvals:
        key, reason = approval.key, approval.plan.override_reason or approval.plan.reason
        if approval.plan.rule is Rule.BY_EYE:  # its reason names the triager's login
            reason = "Noise, judged by eye."
        latest.pop((key, "skipped"), None)
        if _is_left_undone(desk, approval):
            latest[key, "skipped"] = Entry("skipped", key, approval.note)
        for write, progress in approval.steps():
            if progress is not approval.did(write.kind) or (progress.at or 0) < since:
                continue
            became = str(progress.result or "")
            if write.kind is WriteKind.CLOSE:
                how = (write.close_reason or CloseReason.COMPLETED).replace("_", " ")
                latest[key, "state"] = Entry("closed", key, f"closed as {how}. {reason}")
            elif write.kind is WriteKind.REOPEN:
                latest[key, "state"] = Entry("reopened", key, reason)
            elif write.kind is WriteKind.TRANSFER:
                latest[key, "location"] = Entry("transferred", key, reason, became)
            elif write.kind is WriteKind.CREATE_ISSUE:
                latest[key, "location"] = Entry("filed", became or key, write.title)
    yield from latest.values()


def _jobs(jobs: Sequence[Job], since: float) -> Iterator[Entry]:
    for job in reversed(jobs):
        request = job.request
        what = f"job {job.id}, {request.kind} {request.range}"
        if job.result is None:
            yield Entry("running", request.issue, f"{what}: {job.status}. {job.progress.activity}")
        elif (job.ended_at or job.created_at) >= since:
            yield Entry("measured", request.issue, f"{what}: {job.status}. {job.result.summary}")


def _news(desk: Desk) -> Iterator[Entry]:
    for key, row in load_queue(desk, queue_repo(desk)).followed.items():
        if row.hand_over and (news := row.hand_over.describe(desk.clock.now())):
            yield Entry("news", key, news)


def _about(assessment: Assessment) -> str:
    worst = assessment.worst_test
    if worst is None or assessment.closable:
        return assessment.verdict
    change = format_percent(worst.change_percent)
    return f"{assessment.platform} {assessment.verdict}, {change}".strip()


def _queue(desk: Desk, accounted: set[str]) -> Iterator[Entry]:
    snoozes, staged = load_queue(desk, queue_repo(desk)).snoozes, STAGED.of_all(desk.journal)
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
            yield Entry("snoozed", key, f"{about}. Points to wait for: {missing}.")
        elif plan.rule is Rule.WAIT or plan.awaited:
            yield Entry("waiting", key, f"{about}. {plan.reason}")
        else:
            yield Entry("ready", key, f"{about}; proposed: {summarise(plan)}. {plan.reason}")


class Bullet(NamedTuple):
    text: str
    quoted: str = ""  # outside text, which follows it


class OverviewPart(NamedTuple):
    title: str
    items: list[Bullet]


def overview(desk: Desk, since: float) -> list[OverviewPart]:
    repo, now = queue_repo(desk), desk.clock.now()
    queue = load_queue(desk, repo)
    by_topic: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries(desk, since):
        by_topic[entry.topic].append(entry)
    sending = _being_sent(desk)
    needs = list(_needs(desk, queue, by_topic, sending)) or [Bullet("Nothing.")]
    return [
        OverviewPart(
            f"Summary: {repo}, {format_date(since)} to {format_date(now)}",
            _totals(queue, by_topic, len(sending)),
        ),
        _events(desk, queue, since, _ITEMS - len(needs)),
        OverviewPart("Needs a person", needs),
    ]


def overview_in_markdown(sections: Sequence[OverviewPart]) -> str:
    blocks = (
        "\n".join([f"## {title}", *(f"- {item.text}{plain(item.quoted)}" for item in items)])
        for title, items in sections
    )
    return paragraphs(*blocks, "`perftriage summary --all` lists every issue.").removeprefix("#")


def _totals(queue: Queue, by_topic: dict[str, list[Entry]], sending: int) -> list[Bullet]:
    count = Counter({topic: len(found) for topic, found in by_topic.items()})
    done = [f"{count[topic]:,} {topic}" for topic in ("closed", "transferred")]
    done += (f"{count[topic]:,} {topic}" for topic in ("filed", "reopened") if count[topic])
    verdicts = Counter(row.verdict for row in queue.rows.values())
    worse, unclear = verdicts[Verdict.REGRESSION], verdicts[Verdict.UNCLEAR]
    rest = f"{len(queue.rows) - worse - unclear:,} noise, recovered or improved"
    aside = {
        "being sent": sending,
        "with colleagues": sum(bool(row.claimant) for row in queue.rows.values()),
        "waiting for points": sum(bool(row.awaited) for row in queue.rows.values()),
        "snoozed": count["snoozed"],
        "followed": len(queue.followed),
    }
    jobs = f"{counted(count['measured'], 'job')} done, {count['running']} running"
    return [
        Bullet(f"Done: {', '.join(done)}"),
        Bullet(f"Left: {counted(worse, 'regression')}, {unclear:,} unclear, {rest}"),
        Bullet(
            "; ".join([jobs, *(f"{number:,} {what}" for what, number in aside.items() if number)])
        ),
    ]


def _events(desk: Desk, queue: Queue, since: float, room: int) -> OverviewPart:
    """The regressions that were handed over in the period, or are still open, largest first."""
    events: dict[str, list[Row]] = defaultdict(list)
    for row in queue.followed.values():
        if row.hand_over and row.hand_over.at >= since:
            events[row.event].append(row)
    handed_over = len(events)
    for row in queue.rows.values():
        if row.verdict is Verdict.REGRESSION:
            events[row.event].append(row)
    ordered = sorted(events.values(), key=lambda rows: -max(row.impact for row in rows))
    shown = ordered if len(ordered) <= room else ordered[: room - 1]
    duplicates = _duplicates(desk, since)
    cells = [_event(rows, duplicates) for rows in shown]
    # A hand-over's address is long, so it does not widen the column for the rest.
    widths = [*(max((len(row[at]) for row in cells), default=0) for at in (0, 1)), _STATE_WIDTH]
    items = [
        _item("".join(f"{cell:<{width}} " for cell, width in zip(row, widths, strict=True)), name)
        for *row, name in cells
    ]
    if len(shown) < len(ordered):
        items.append(Bullet(f"and {len(ordered) - len(shown):,} smaller"))
    title = f"Events: {handed_over:,} handed over, {len(events) - handed_over:,} open"
    return OverviewPart(title, items)


def _duplicates(desk: Desk, since: float) -> Counter[str]:
    """How many issues we closed as duplicates of each, by its present key."""
    approvals = audit.entries(desk, since)
    moved = {one.key: str(one.ref) for one in approvals if one.did(WriteKind.TRANSFER)}
    closes = (w for one in approvals if one.did(WriteKind.CLOSE) for w in one.plan.steps)
    originals = (str(write.duplicate_of) for write in closes if write.duplicate_of)
    return Counter(moved.get(key, key) for key in originals)


def _event(rows: Sequence[Row], duplicates: Counter[str]) -> tuple[str, str, str, str]:
    """Its change, its size, how it stands, and its name."""
    lead = min(rows, key=lambda row: (row.hand_over is None, not row.is_lead))
    issues = counted(len(rows) + duplicates[lead.key], "issue")
    if lead.hand_over:
        state = " ".join(["→", lead.key, *(sha[:7] for sha in lead.hand_over.culprits[:1])])
    elif lead.claimant:
        state = f"{lead.label} with {lead.claimant}"
    else:
        state = f"{lead.label} {'ready' if view_of(lead, {}) is View.READY else 'open'}"
    return f"{format_percent(largest(rows).change)},", f"{issues},", f"{state}:", lead.event_name


def _needs(
    desk: Desk, queue: Queue, by_topic: dict[str, list[Entry]], sending: set[str]
) -> Iterator[Bullet]:
    """A line for each kind of need, with its first issues."""
    repo, now = queue_repo(desk), desk.clock.now()
    news = {key: row.hand_over.news(now) for key, row in queue.followed.items() if row.hand_over}
    replied = [key for key, kinds in news.items() if News.REPLY in kinds]
    other = [f"{key} {kinds[0]}" for key, kinds in news.items() if kinds and key not in replied]
    keys = {topic: [entry.issue for entry in found] for topic, found in by_topic.items()}
    undecided = (queue.rows.get(key) for key in (*keys.get("ready", ()), *keys.get("waiting", ())))
    rows = [row for row in undecided if row and not row.claimant and row.key not in queue.staged]
    lacks_plan = (Rule.WAIT, Rule.NEEDS_MEASUREMENT)
    waiting = [row for row in rows if row.rule in lacks_plan and not row.awaited]
    held = [key for key in keys.get("outbox", ()) if key not in sending]
    needs = {
        "Replies after a hand-over": replied,
        "Other news of hand-overs": other,
        "To reopen": keys.get("reopen", []),
        "In the outbox, or skipped": [*held, *keys.get("skipped", ())],
        "Staged, not approved": [key for key in queue.staged if key in queue.rows],
        "Proposals to accept": [row.key for row in rows if row.rule not in lacks_plan],
        "Someone has had a say": [row.key for row in waiting if row.remark],
        "To measure or judge by eye": [row.key for row in waiting if not row.remark],
    }
    for title, found in needs.items():
        if found:
            names = [name.replace(f"{repo}#", "#") for name in found]
            yield _listed(f"{title} ({len(found):,}): ", names)


def _being_sent(desk: Desk) -> set[str]:
    """The issues whose writes the outbox is working through, with no person's help."""
    running = outbox.status(desk).running
    return {key for key, state in audit.states(desk).items() if running and state.active}


def _listed(opening: str, names: Sequence[str]) -> Bullet:
    text = opening + names[0]
    for name in names[1:]:
        if len(f"{text}, {name}, …") > _WIDTH:
            return Bullet(f"{text}, …")
        text += f", {name}"
    return Bullet(text)


def _item(text: str, quoted: str) -> Bullet:
    room, quoted = max(_WIDTH - len(text), 1), one_line(quoted)
    return Bullet(text, quoted if len(quoted) <= room else f"{quoted[: room - 1]}…")
