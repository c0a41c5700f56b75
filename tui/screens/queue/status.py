"""What the queue says of itself: its top line, its views' tabs, and why one is empty."""

from rich.text import Text

from perftriage.core.clock import HOUR, format_time
from perftriage.core.desk.investigation.status import InvestigationStatus
from perftriage.core.desk.sources.history_health import health_notes
from perftriage.core.model.investigation import Ending, IssueState
from perftriage.core.model.view import Sort, View, ViewState
from perftriage.core.queue.views import Arrangement
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.shell import Shell
from perftriage.tui.text.cells import spread, tab_line
from perftriage.tui.text.investigation import headline, progress
from perftriage.tui.widgets.issue_state import badges, investigation_note

_LEAST_NOTES_WIDTH = 12
_HIDDEN_WHEN_EMPTY = (View.READY, View.REOPEN, View.WAITING, View.SNOOZED, View.HANDED_OVER)
# On a narrow screen the tabs lose their counts, in this order.
_SHORT_NAME = 5
_LEAST_TELLING_FIRST = (View.ALL, View.SNOOZED, View.HANDED_OVER, View.REOPEN, *reversed(View))
_NOT_OURS = dict.fromkeys(("stage_closable", "wall", "investigate", "close", "bisect"), "")
# The keys that a view's part of the rotation needs.
VIEW_HINTS = {
    View.READY: {"mark_all": "mark all", "stage_plan": "accept", "stage_closable": ""},
    View.UNCLEAR: {"wall": "wall", "investigate": "investigate", "stage_closable": ""},
    View.WAITING: {"wall": "wall", "stage_closable": ""},
    View.SNOOZED: {"snooze": "wake", "stage_closable": ""},
    View.HANDED_OVER: {"stage_plan": "acknowledge", "comment": "reply", "ping": "ping"} | _NOT_OURS,
}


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
    if snapshot.record.error:
        notes.append(("record offline", look.CAUTION))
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


def views_of(arranged: Arrangement, current: View) -> list[View]:
    empty = [view for view in _HIDDEN_WHEN_EMPTY if not arranged.counts.get(view)]
    return [view for view in View if view is current or view not in empty]


def views_line(
    arranged: Arrangement, view_state: ViewState, marked: int, has_news: bool, width: int
) -> Text:
    notes = [view_state.filter] if view_state.filter else []
    if view_state.sort is not Sort.IMPACT:
        notes.append(f"by {view_state.sort}")
    if marked:
        notes.append(f"{marked} marked")
    said = "  ".join(notes)
    tabs = _tabs(
        arranged, view_state.view, has_news, width - min(len(said), _LEAST_NOTES_WIDTH) - 1
    )
    room = max(width - tabs.cell_len - 1, 2)
    if len(said) > room:
        said = "…" + said[1 - room :]
    return spread(tabs, Text(said, look.ACCENT), width)


def _tabs(arranged: Arrangement, current: View, has_news: bool, room: int) -> Text:
    views = views_of(arranged, current)
    counts = {view: f" {arranged.counts.get(view, 0):,}" for view in views}
    names = {view: str(view) for view in views}

    def drawn(gap: str) -> Text:
        titles = [
            names[view] + counts.get(view, "") + "!" * (has_news and view is View.HANDED_OVER)
            for view in views
        ]
        line = tab_line(titles, views.index(current), gap)
        line.highlight_words(["!"], look.CAUTION)
        line.rstrip()
        return line

    tabs = drawn(" ")
    tabs = tabs if tabs.cell_len <= room else drawn("")
    for view in _LEAST_TELLING_FIRST:
        if tabs.cell_len > room and view is not current and counts.pop(view, ""):
            tabs = drawn("")
    for view in _LEAST_TELLING_FIRST:
        if tabs.cell_len > room and view is not current and len(names.get(view, "")) > _SHORT_NAME:
            names[view] = f"{view[: _SHORT_NAME - 1]}…"
            tabs = drawn("")
    return tabs


def why_empty(shell: Shell, arranged: Arrangement, view: View) -> str:
    key = shell.keymap.name
    if arranged.counts.get(View.ALL) or arranged.counts.get(View.SNOOZED):
        return f"Nothing under {view}. {key('next_tab')} goes to the next view."
    if rows := shell.snapshot.queue.rows:
        return f"The filter hides all {len(rows):,}. {key('back')} clears it."
    if shell.is_syncing:
        return "Fetching the reports. They appear as they arrive."
    if shell.snapshot.sync.error:
        return (
            f"{shell.snapshot.sync.error}\n\n{key('sync')} tries again. `perftriage doctor` "
            "checks the set-up, and `perftriage demo` needs no network."
        )
    return f"The queue is empty. {key('sync')} looks for new reports."
