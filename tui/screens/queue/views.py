"""What the queue says about its views: their tabs, their keys, and why one is empty."""

from rich.text import Text

from perftriage.core.model.view import Sort, View, ViewState
from perftriage.core.queue.views import Arrangement
from perftriage.tui import look
from perftriage.tui.shell import Shell
from perftriage.tui.text.cells import spread, tab_line

_LEAST_NOTES_WIDTH = 12
_HIDDEN_WHEN_EMPTY = (View.READY, View.REOPEN, View.SNOOZED, View.HANDED_OVER)
# On a narrow screen the tabs lose their counts, in this order.
_LEAST_TELLING_FIRST = (View.ALL, View.SNOOZED, View.HANDED_OVER, View.REOPEN, *reversed(View))
_NOT_OURS = dict.fromkeys(("stage_closable", "wall", "investigate", "close", "bisect"), "")
# The keys that a view's part of the rotation needs.
VIEW_HINTS = {
    View.READY: {"mark_all": "mark all", "stage_plan": "accept", "stage_closable": ""},
    View.UNCLEAR: {"wall": "wall", "investigate": "investigate", "stage_closable": ""},
    View.SNOOZED: {"snooze": "wake", "stage_closable": ""},
    View.HANDED_OVER: {"stage_plan": "acknowledge", "comment": "reply", "ping": "ping"} | _NOT_OURS,
}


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

    def drawn(gap: str) -> Text:
        titles = [
            view + counts.get(view, "") + "!" * (has_news and view is View.HANDED_OVER)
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
