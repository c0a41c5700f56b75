"""The queue's top line: where the data is from, how fresh it is, and what is under way."""

from rich.text import Text

from perftriage.core.clock import HOUR, format_time
from perftriage.core.desk.investigation.status import InvestigationStatus
from perftriage.core.desk.sources.history_health import health_notes
from perftriage.core.model.investigation import Ending, IssueState
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.shell import Shell
from perftriage.tui.text.cells import spread
from perftriage.tui.text.investigation import headline, progress
from perftriage.tui.widgets.issue_state import badges, investigation_note


def status_line(shell: Shell, width: int) -> Text:
    desk, snapshot = shell.desk, shell.snapshot
    is_repository = desk.is_repository(shell.scope)
    left = Text.assemble(
        (shell.scope if is_repository else "opened files", look.STRONG),
        ("" if snapshot.queue.is_glimpse else f"  {len(snapshot.queue.rows):,} open", look.QUIET),
    )
    notes = [_freshness(shell, is_repository)]
    failures = [(note, look.BAD) for note in health_notes(snapshot.histories)]
    notes += failures
    if snapshot.queue.staged:
        notes.append((f"{len(snapshot.queue.staged)} staged", look.STAGED))
    if snapshot.outbox.pending:
        notes.append((f"{snapshot.outbox.pending} to send", look.STAGED))
    if snapshot.stuck:
        notes.append((f"{snapshot.stuck} stuck", look.BAD))
    if night := investigation_note(shell):
        notes.append(night)
    if snapshot.running_jobs and not snapshot.running_investigation:
        notes.append((counted(len(snapshot.running_jobs), "job"), look.ACCENT))
    notes += badges(shell)
    # Where room is short, the time of the last sync goes, and then all failures but the first.
    for spare in [*(note for note in notes if note[1] == look.QUIET), *failures[:0:-1]]:
        if left.cell_len + sum(len(text) + 2 for text, _ in notes) > width:
            notes.remove(spare)
    return spread(left, Text("  ").join(Text(*note) for note in notes if note[0]), width)


def _freshness(shell: Shell, is_repository: bool) -> tuple[str, str]:
    sync = shell.snapshot.sync
    if shell.is_syncing:
        return f"syncing {sync.done:,}/{sync.total:,}" if sync.total else "syncing", look.ACCENT
    if sync.error:
        return "sync failed", look.BAD
    if sync.synced_at is None:
        return "never synced" if is_repository else "", look.QUIET
    # A time of day, not an age: an idle console then has nothing to repaint.
    day, _, time = format_time(sync.synced_at).partition(" ")
    is_recent = shell.desk.clock.now() - sync.synced_at < 12 * HOUR
    return f"synced {time} UTC" if is_recent else f"synced {day}", look.QUIET


def investigation_summary(shell: Shell, status: InvestigationStatus) -> str:
    """How an investigation ended, and what to do next."""
    key, record = shell.keymap.name, status.record
    said = [f"{headline(status)}: {progress(status)}.", *record.problems[-1:]]
    if record.ending is not Ending.DONE:
        said.append(f"{key('investigate')} goes on.")
    if record.count(IssueState.MEASURED):
        said.append(f"{key('stage_closable')} stages the noise, and Ready holds the other plans.")
    return " ".join(said)


def outbox_summary(shell: Shell) -> str:
    status = shell.snapshot.outbox
    counts = {
        "done": status.done,
        "skipped": status.skipped,
        "to send": status.pending,
        "failed": status.failed,
        "in doubt": status.needs_person,
    }
    summary = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if status.waiting_until:
        return f"{summary}; waiting until {format_time(status.waiting_until)[-5:]} UTC"
    if status.pending and not status.running:
        resume = shell.keymap.name("resume_outbox")
        return f"{summary}; {resume} in the outbox goes on. {status.problem}".strip()
    return summary
