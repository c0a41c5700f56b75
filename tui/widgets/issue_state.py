"""What the queue and an issue's screen both say of an issue's state."""

import math
from collections.abc import Iterable

from rich.text import Text

from perftriage.core.clock import HOUR, format_date, format_duration, format_time
from perftriage.core.desk.snapshot import Snapshot
from perftriage.core.desk.team.activity import snoozed_by
from perftriage.core.model.investigation import IssueState
from perftriage.core.model.job import JobState
from perftriage.core.model.judgement import Awaited
from perftriage.core.model.plan import Rule
from perftriage.core.model.row import Row
from perftriage.core.model.thread import RemarkKind
from perftriage.core.queue.configurations import Configurations
from perftriage.core.text import counted, one_line
from perftriage.tui import look
from perftriage.tui.shell import Shell


def action_cell(row: Row, snapshot: Snapshot) -> Text:
    """What is under way for the issue, or what is proposed, or else what a person said."""
    if plan := snapshot.queue.staged.get(row.key):
        from perftriage.core.actions.outbox.preview import summarise

        return Text(f"● {summarise(plan)}", look.STAGED)
    if state := snapshot.approvals.get(row.key):
        if state.active:
            return Text("sending…" if snapshot.outbox.running else "approved", look.STAGED)
        if state.stuck:
            return Text(f"! {state}", look.BAD)
    in_lab = snapshot.investigation.state_of(row.key) if snapshot.investigation else None
    if in_lab is IssueState.RUNNING or any(
        job.request.issue == row.key for job in snapshot.running_jobs
    ):
        return Text("measuring…", look.ACCENT)
    if by := snapshot.held.get(row.key):
        return Text(f"{one_line(by)} measuring…", look.ACCENT)
    if in_lab is IssueState.QUEUED:
        return Text("queued", look.ACCENT)
    if said := people_note(row, snapshot):
        return Text(said, look.CAUTION)
    if row.hand_over:
        return Text(f"@{row.assignees[0]}" if row.assignees else "no news", look.QUIET)
    action = Text("" if row.pending else row.action, look.QUIET if row.action == "wait" else "")
    if row.awaited:
        action = Text(f"wait {_time_left(row.awaited, snapshot)}", look.QUIET)
    elif row.is_spent or _lacks_a_host(row, snapshot):
        action = Text("your call", look.CAUTION)
    signs = "@me " * row.is_mine + "✓ " * (row.measured_at is not None)
    return Text.assemble((signs, look.ACCENT), action)


def people_note(row: Row, snapshot: Snapshot) -> str:
    """The news of a hand-over, whose issue it is, or a remark that bears on its plan."""
    if row.hand_over:
        return row.hand_over.describe(snapshot.taken_at)
    if row.claimant:
        return f"{row.claimant} has it"
    if row.remark is None:
        return ""
    if row.rule is Rule.KNOWN_REGRESSION and row.remark.kind is RemarkKind.COMMENTED:
        return f"{row.action.partition(',')[0]}? {row.remark.brief}"
    return row.remark.brief if row.rule is Rule.WAIT else ""


def lab_note(row: Row, shell: Shell) -> str:
    """What an issue without a plan waits for or needs, or else when it was measured."""
    snapshot, key = shell.snapshot, shell.keymap.name
    if hand_over := row.hand_over:
        told = f"{hand_over.by} handed it over on {format_date(hand_over.at)}"
        return people_note(row, snapshot) or told
    if by := snapshot.held.get(row.key):
        return f"{one_line(by)}'s investigation is measuring its event"
    if row.key in snapshot.queue.snoozes and (snooze := snoozed_by(shell.desk, row.key)):
        return f"{snooze.by} {snooze.what} on {format_date(snooze.at)}"
    if row.awaited:
        points = counted(row.awaited.points, "more point")
        return f"{points}, due in {_time_left(row.awaited, snapshot)}"
    if row.is_spent or _lacks_a_host(row, snapshot):
        lack = "no culprit" if row.is_spent else "no host"
        return f"{lack}: {key('transfer')} transfers, {key('close')} closes, {key('wall')} by eye"
    reasons = snapshot.investigation.record.reasons if snapshot.investigation else {}
    if row.key in reasons and _lacks_a_plan(row):
        return one_line(reasons[row.key])
    return "" if row.measured_at is None else f"✓ measured {format_time(row.measured_at)} UTC"


def _time_left(awaited: Awaited, snapshot: Snapshot) -> str:
    hours = math.ceil((awaited.due - snapshot.taken_at) / HOUR)
    return format_duration(hours * HOUR) if hours > 1 else "1h"


def _lacks_a_host(row: Row, snapshot: Snapshot) -> bool:
    in_lab = snapshot.investigation.state_of(row.key) if snapshot.investigation else None
    return (row.no_host or in_lab is IssueState.NO_HOST) and _lacks_a_plan(row) and not row.pending


def _lacks_a_plan(row: Row) -> bool:
    return row.rule in (Rule.WAIT, Rule.NEEDS_MEASUREMENT)


def investigation_note(shell: Shell) -> tuple[str, str] | None:
    """Such as "investigating 12/61, 2h left", until it has ended."""
    status = shell.snapshot.investigation
    if status is None or status.record.ending:
        return None
    record, left = status.record, status.seconds_left
    if status.state is JobState.INTERRUPTED:
        return "investigation interrupted", look.CAUTION
    if record.stopping:
        return "investigation stopping", look.ACCENT
    done = record.count(IssueState.MEASURED, IssueState.UNSETTLED)
    total = done + record.count(IssueState.QUEUED, IssueState.RUNNING)
    count = f" {done:,}/{total:,}" if total else ""
    time = f", {format_duration(max(left, 1))} left" if left else ""
    return f"investigating{count}{time}", look.ACCENT


def configuration_words(snapshot: Snapshot, keys: Iterable[str]) -> dict[str, str]:
    """What tells each issue's configuration from the others on its platform, such as "wasm"."""
    rows = snapshot.queue.rows
    configurations = Configurations(rows.values())
    return {key: " ".join(configurations.words(rows[key])) if key in rows else "" for key in keys}


def badges(shell: Shell) -> list[tuple[str, str]]:
    """What must never be forgotten, on any screen that can lead to a write."""
    modes = (("read-only", shell.desk.read_only), ("simulated data", shell.desk.home.simulated))
    return [(name, look.CAUTION) for name, is_on in modes if is_on]
