"""What the queue says about its views: their tabs, and why one is empty."""

from rich.text import Text

from perftriage.core.model.view import Sort, View, ViewState
from perftriage.core.queue.views import Arrangement
from perftriage.tui import look
from perftriage.tui.shell import Shell
from perftriage.tui.text.cells import spread, tab_line

_LEAST_NOTES_WIDTH = 12
_HIDDEN_WHEN_EMPTY = (View.READY, View.REOPEN, View.SNOOZED)  # all would not fit in 80 columns


def views_of(arranged: Arrangement, current: View) -> list[View]:
    empty = [view for view in _HIDDEN_WHEN_EMPTY if not arranged.counts.get(view)]
    return [view for view in View if view is current or view not in empty]


def views_line(arranged: Arrangement, view_state: ViewState, marked: int, width: int) -> Text:
    views = views_of(arranged, view_state.view)
    titles = [f"{view} {arranged.counts.get(view, 0):,}" for view in views]
    tabs = tab_line(titles, views.index(view_state.view))
    notes = [view_state.filter] if view_state.filter else []
    if view_state.sort is not Sort.IMPACT:
        notes.append(f"by {view_state.sort}")
    if marked:
        notes.append(f"{marked} marked")
    said, room = "  ".join(notes), max(width - tabs.cell_len - 1, _LEAST_NOTES_WIDTH)
    if len(said) > room:
        said = "…" + said[1 - room :]
    return spread(tabs, Text(said, look.ACCENT), width)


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
