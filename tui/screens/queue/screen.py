"""The queue: every issue, folded by event."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from perftriage.core.desk.issues.queue import Queue, remember_view, set_marks
from perftriage.core.errors import InputError
from perftriage.core.model.view import Sort, ViewState
from perftriage.core.queue.configurations import Configurations
from perftriage.core.queue.filters import parse_filter
from perftriage.core.queue.selection import Marks, is_ours_to_decide, to_close, to_investigate
from perftriage.core.queue.views import Arrangement, Fold, Line, arrange, has_news, largest
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.keys import INVESTIGATING, QUEUE, TABS, TO_WALL, TRIAGE
from perftriage.tui.screens.queue import rows as queue_rows
from perftriage.tui.screens.queue.status import (
    VIEW_HINTS,
    status_line,
    views_line,
    views_of,
    why_empty,
)
from perftriage.tui.screens.triage import TriagePage
from perftriage.tui.widgets import issue_state
from perftriage.tui.widgets.canvas import Canvas, Draw
from perftriage.tui.widgets.line_list import LineList

if TYPE_CHECKING:
    from perftriage.tui.screens.verbs import Verbs

_PREVIEW_FROM_WIDTH = 130
_REST_SECONDS = 0.15
_BY_VERDICT = (Sort.IMPACT, Sort.PLATFORM)
_TOP = ""  # no line has this key


class QueueScreen(TriagePage):
    KEYS = (QUEUE, TO_WALL, INVESTIGATING, TRIAGE, TABS)

    def __init__(self, view_state: ViewState) -> None:
        super().__init__()
        self.view_state = view_state
        self._list = LineList[Line](self._draw, identify=lambda line: line.key, moved=self._moved)
        self._status = Canvas(lambda width, _: [status_line(self.shell, width)], classes="bar")
        self._views = Canvas(self._draw_views, classes="bar")
        self._detail = Canvas(self._draw_detail, classes="bar")
        self._draw_preview: Draw = lambda width, height: []
        self._preview = Canvas(lambda *size: self._draw_preview(*size), name="preview")
        self._preview.display = False
        self._marks = Marks()
        self._shown = Queue()
        self._arranged = Arrangement([], [], {}, {})
        self._activity: object = None  # what the action column last showed
        self._has_moved = False
        self._configurations = Configurations(())
        self._widest = queue_rows.Widest()
        self._deciding: set[str] = set()  # the issues acted on since the cursor last moved
        self._titles = Canvas(self._draw_titles, name="titles")

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._views
        yield Horizontal(
            Vertical(self._titles, self._list, id="queue-rows"), self._preview, id="queue-body"
        )
        yield self._detail
        yield self.footer

    def on_mount(self) -> None:
        self._has_moved = bool(self.view_state.cursor)
        self._marks.stored(self.shell.snapshot.queue.marks)
        self._arrange(at=self.view_state.cursor)
        self.set_focus(self._list)
        self.on_resize()
        if self._shown.row(self.view_state.open_issue):
            self.call_after_refresh(self._open, self.view_state.open_issue, self.view_state.tab)

    def on_resize(self) -> None:
        self._preview.display = self.app.size.width >= _PREVIEW_FROM_WIDTH
        self._detail.display = not self._preview.display
        self._cursor_changed()

    def stores_changed(self) -> None:
        snapshot, queue, shown = self.shell.snapshot, self.shell.snapshot.queue, self._shown
        running = [job.id for job in snapshot.running_jobs]
        night = snapshot.investigation
        in_lab = running, night and (night.state, night.record.issues)
        activity = queue.staged, snapshot.approvals, snapshot.outbox.running, in_lab
        marks_changed = self._marks.stored(queue.marks)
        are_new = queue.rows is not shown.rows or queue.followed != shown.followed
        if are_new or queue.snoozes != shown.snoozes:
            # Until the first key, the top is the place to be while rows pour in.
            self._arrange(at=None if self._has_moved or self.shell.key_time else _TOP)
        elif marks_changed or activity != self._activity:
            self._views.redraw()
            self._list.redraw()
            self._detail.redraw()
        elif not self._list.items:
            self._list.show([], empty=why_empty(self.shell, self._arranged, self.view_state.view))
        self._shown, self._activity = queue, activity
        self._status.redraw()

    def first_hints(self) -> Mapping[str, str]:
        return VIEW_HINTS.get(self.view_state.view, {})

    def targets(self) -> list[str]:
        """Marks that the filter hides are left alone: nobody can see what they would stage."""
        return self._marked_in_view() or [row.key for row in Marks.rows_of(self._list.current)]

    def targets_are_marked(self) -> bool:
        return bool(self._marked_in_view())

    def verbs(self) -> "Verbs":
        self._deciding.update(self.targets())
        return super().verbs()

    def before_staging(self) -> None:
        self._end_range()

    def go_back(self) -> None:
        if self._marks.anchor is not None:
            self._marks.anchor = None
            self._list.redraw()
        elif self._marks.keys:
            self._mark(list(self._marks.keys), False)
        elif self.view_state.filter:
            self._filter("")
        else:
            self.shell.say(f"{self.shell.keymap.name('leave')} quits.", look.QUIET)

    def remember_view(self, **changes: object) -> None:
        cursor = self._list.current.key if self._list.current and self._has_moved else ""
        self.view_state = view_state = replace(self.view_state, cursor=cursor, **changes)
        shell, visible = self.shell, [line.key for line in self._list.visible_items]
        shell.start(
            shell.store(lambda: remember_view(shell.desk, shell.scope, view_state, visible))
        )

    def action_open(self) -> None:
        if isinstance(line := self._current(), Fold):
            self.action_fold()
        else:
            self._open(line.key, "Thread" if line.hand_over and line.hand_over.reply else "Tests")

    def action_filter(self) -> None:
        from perftriage.tui.dialogs.prompts import Ask

        example = "verdict:noise os:linux queue:viper delta>10 points<5 Json"
        current = f"{self.view_state.filter} " if self.view_state.filter else ""
        apply = self._filter
        self.shell.open(
            Ask(
                "Filter", apply, value=current, placeholder=example, check=parse_filter, typed=apply
            )
        )

    def action_sort(self) -> None:
        orders = list(Sort)
        self._rearrange(sort=orders[(orders.index(self.view_state.sort) + 1) % len(orders)])
        self.shell.say(f"Sorted by {self.view_state.sort}.")

    def action_next_tab(self) -> None:
        self._change_view(1)

    def action_previous_tab(self) -> None:
        self._change_view(-1)

    def action_fold(self) -> None:
        lead = Marks.rows_of(self._current())[0]
        if lead.event not in self._arranged.folded_events:
            raise InputError("This issue is not under an event's heading.")
        self._has_moved = True
        self._rearrange(
            Fold((lead,), False).key, closed_folds=self.view_state.closed_folds ^ {lead.event}
        )

    def action_fold_all(self) -> None:
        events = frozenset(self._arranged.folded_events)
        if not events:
            raise InputError("No event here has more than one issue.")
        self._rearrange(
            closed_folds=frozenset() if events <= self.view_state.closed_folds else events
        )

    def action_mark(self) -> None:
        if self._marks.anchor is not None:
            self._end_range()
            return
        keys = [row.key for row in Marks.rows_of(self._current())]
        self._mark(keys, not self._marks.keys.issuperset(keys))
        self._list.action_down()

    def action_mark_range(self) -> None:
        if self._marks.anchor is None:
            self._marks.anchor = self._current().key
            self._list.redraw()
            self.shell.say("Move to the other end of the range, and press a key for all of it.")
        else:
            self._end_range()

    def action_mark_all(self) -> None:
        keys = [row.key for row in self._arranged.rows]
        self._mark(keys, not self._marks.keys.issuperset(keys))

    def action_stage_closable(self) -> None:
        shell, queue = self.shell, self.shell.snapshot.queue
        if shell.is_syncing and any(row.pending for row in queue.rows.values()):
            raise InputError("Some issues are not judged yet, and one may contradict a close.")
        matches = parse_filter(self.view_state.filter)
        keys, left = to_close(
            queue.rows.values(), matches, queue.snoozes, shell.snapshot.is_approved
        )
        self.verbs().stage_closable(keys, left)

    def action_investigate(self) -> None:
        self._end_range()
        if marked := self._marked_in_view():
            self.investigate(counted(len(marked), "marked issue"), marked)
            return
        snapshot, rows = self.shell.snapshot, self._arranged.rows
        if self.shell.is_syncing and any(row.pending for row in rows):
            raise InputError("Some issues are not judged yet, and may be noise. Wait for the sync.")
        keys = to_investigate(rows, snapshot.is_decided)
        self.investigate(f"{counted(len(keys), 'issue')} in view", keys)

    def action_wall(self) -> None:
        from perftriage.tui.screens.queue.wall import open_wall

        self._end_range()
        marked = set(self._marked_in_view())
        shown = self._arranged.rows
        rows = [row for row in shown if (row.key in marked if marked else is_ours_to_decide(row))]
        self._deciding.update(row.key for row in rows)
        open_wall(self.shell, "Marked" if marked else self.view_state.view, rows)

    def action_split(self) -> None:
        if isinstance(line := self._current(), Fold):
            raise InputError("Move to the issue that does not belong in this event.")
        self._has_moved = True
        self.verbs().split_off(line.key)

    def _marked_in_view(self) -> list[str]:
        marked = self._marks.all(self._list.items, self._list.cursor)
        return [row.key for row in self._arranged.rows if row.key in marked] if marked else []

    def _current(self) -> Line:
        if self._list.current is None:
            raise InputError("There is no issue here to act on.")
        return self._list.current

    def _open(self, key: str, tab: str = "Tests") -> None:
        from perftriage.tui.screens.issue.screen import open_issue

        def remember(open_key: str, open_tab: str) -> None:
            keys = [line.key for line in self._list.items]
            if open_key in keys and open_key != self.view_state.open_issue:
                self._list.move_to(keys.index(open_key))
            self._deciding.add(open_key)
            self.remember_view(open_issue=open_key, tab=open_tab)

        self._has_moved = True
        order = [line.key for line in self._list.items if not isinstance(line, Fold)]
        open_issue(self.shell, key, tab, remember, order=order)

    def _filter(self, text: str) -> None:
        try:
            parse_filter(text)
        except InputError:
            return  # half typed; enter will say what is wrong
        if text.strip() != self.view_state.filter:
            self._rearrange(
                self._list.current.key if self._list.current else _TOP, filter=text.strip()
            )

    def _change_view(self, step: int) -> None:
        views = views_of(self._arranged, self.view_state.view)
        self._rearrange(_TOP, view=views[(views.index(self.view_state.view) + step) % len(views)])
        self.footer.redraw()

    def _rearrange(self, at: str | None = None, **changes: object) -> None:
        self.view_state = replace(self.view_state, **changes)
        self._arrange(at)

    def _arrange(self, at: str | None) -> None:
        self._shown, view_state = self.shell.snapshot.queue, self.view_state
        rows = [*self._shown.rows.values(), *self._shown.followed.values()]
        self._configurations = Configurations(rows)
        self._widest = queue_rows.widest_of(rows, self._configurations)
        self._arranged = arrange(
            rows,
            matches=parse_filter(view_state.filter),
            view=view_state.view,
            sort=view_state.sort,
            snoozes=self._shown.snoozes,
            closed_folds=view_state.closed_folds,
            now=self.shell.desk.clock.now(),
        )
        self._list.show(
            self._arranged.lines,
            empty=why_empty(self.shell, self._arranged, self.view_state.view),
            at=at,
            passing=self._was_decided,
        )
        self._titles.redraw()
        self._views.redraw()
        self._cursor_changed()

    def _was_decided(self, line: Line) -> bool:
        """Whether the triager changed its verdict. It sorts elsewhere, and the cursor stays."""
        if isinstance(line, Fold) or line.pending or line.key not in self._deciding:
            return False
        now = self._shown.rows.get(line.key, line)
        return self.view_state.sort in _BY_VERDICT and now.verdict is not line.verdict

    def _mark(self, keys: list[str], marked: bool) -> None:
        shell = self.shell
        self._marks.change(keys, marked)
        shell.start(shell.store(lambda: set_marks(shell.desk, keys, marked)))
        shell.reload().add_done_callback(lambda _: self._marks.confirmed())
        self._list.redraw()
        self._views.redraw()

    def _end_range(self) -> None:
        if self._marks.anchor is not None:
            keys = self._marks.all(self._list.items, self._list.cursor)
            self._marks.anchor = None
            self._mark(list(keys), True)

    def _moved(self) -> None:
        self._deciding.clear()
        self._has_moved = True
        if self._marks.anchor is not None:
            self._list.redraw()
        self._cursor_changed()

    def _cursor_changed(self) -> None:
        if self._detail.display:
            self._detail.redraw()
        self.once_cursor_rests(_REST_SECONDS, self._rested)

    def _rested(self) -> None:
        self.remember_view()
        if self._preview.display:
            self.start(self._load_preview())

    async def _load_preview(self) -> None:
        from perftriage.tui.screens.queue.preview import read_preview

        shell, rows = self.shell, Marks.rows_of(self._list.current)
        key = largest(rows).key if rows else ""
        note = issue_state.lab_note(rows[0], shell) if rows and not rows[0].awaited else ""
        self._draw_preview = await shell.store(
            lambda: read_preview(shell.desk, key, note, shell.console)
        )
        self._preview.redraw()

    def _draw(self, line: Line, width: int) -> Text:
        marked = self._marks.all(self._list.items, self._list.cursor)
        if isinstance(line, Fold):
            return queue_rows.fold_line(line, width, marked=sum(r.key in marked for r in line.rows))
        last = self._arranged.folded_events.get(line.event)
        return queue_rows.issue_line(
            line,
            queue_rows.columns_for(width, self._widest),
            marked=line.key in marked,
            branch="" if last is None else "╰" if last == line.key else "│",
            words=self._configurations.words(line),
            now=self.shell.desk.clock.now(),
            action=issue_state.action_cell(line, self.shell.snapshot),
            said=issue_state.people_note(line, self.shell.snapshot),
        )

    def _draw_titles(self, width: int, height: int) -> list[Text]:
        return [queue_rows.column_titles(queue_rows.columns_for(width - 2, self._widest))]

    def _draw_views(self, width: int, height: int) -> list[Text]:
        if self._shown.is_glimpse:
            return [Text()]  # its counts would be wrong
        now = self.shell.desk.clock.now()
        news = any(has_news(row, now) for row in self._shown.followed.values())
        return [views_line(self._arranged, self.view_state, len(self._marks.keys), news, width)]

    def _draw_detail(self, width: int, height: int) -> list[Text]:
        rows = Marks.rows_of(self._list.current)
        if not rows:
            return []
        note = Text(issue_state.lab_note(rows[0], self.shell), look.ACCENT)
        return [queue_rows.detail_line(largest(rows), note, width)]
