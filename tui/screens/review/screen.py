"""Review: every staged write, and the one key that approves them."""

import math
from collections import Counter
from collections.abc import Awaitable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from perftriage.core.clock import format_duration
from perftriage.core.desk.issues.queue import still_staged
from perftriage.core.desk.issues.stored import queued_assessment
from perftriage.core.desk.writes import outbox
from perftriage.core.desk.writes.approve import (
    ApprovalReceipt,
    PlanPreview,
    Preview,
    approve,
    fetch_access,
    knows_access,
    preview,
)
from perftriage.core.desk.writes.stage import unstage
from perftriage.core.errors import InputError
from perftriage.core.model.plan import Plan, Rule
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.dialogs.browse import browse
from perftriage.tui.keys import COMMENT_TEXT, REVIEW
from perftriage.tui.screens.issue.screen import open_issue
from perftriage.tui.screens.review.rows import in_full, plan_line, read_chart
from perftriage.tui.text.cells import rule, spread
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas, Draw
from perftriage.tui.widgets.issue_state import badges
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import Reader, TextView

_INERT_SECONDS = 0.5
_REPEAT_SECONDS = 0.2  # a key that is held comes again sooner than this


class Arming:
    """Refuses the execute key until Review could have been read. Times are the key clock's."""

    def __init__(self) -> None:
        self._armed_at = math.inf
        self._pressed_at = -math.inf

    def disarm(self) -> None:
        self._armed_at = math.inf

    def drawn(self, now: float) -> None:
        self._armed_at = now + _INERT_SECONDS

    def check(self, pressed_at: float) -> None:
        is_repeat = pressed_at - self._pressed_at < _REPEAT_SECONDS
        self._pressed_at = pressed_at
        if pressed_at < self._armed_at or is_repeat:
            raise InputError("Review has only just been drawn. Read it, then press the key again.")


_LIST_SHARE, _WIDE_LIST_SHARE = 0.3, 0.5
_WIDE_FROM = 110  # the chart is beside the writes, not above them
_TALLEST_CHART = 20
_REST_SECONDS = 0.08
_RULE_ORDER = {name: index for index, name in enumerate(Rule)}


class ReviewScreen(Page):
    KEYS = (REVIEW, COMMENT_TEXT)

    def __init__(self) -> None:
        super().__init__()
        self._plans: list[Plan] | None = None  # as staged; the preview of them may be on its way
        self._preview: Preview | None = None
        self._arming = Arming()
        self._was_reading = self._is_exact = False
        self._known: list[Plan] | None = None  # what a person came to review, or was told of
        self._leaving: set[str] = set()  # removed here; the journal follows a moment later
        self._title = Canvas(self._draw_title, classes="bar")
        self._list = LineList[Rule | PlanPreview](self._draw, identify=_identify, moved=self._moved)
        self._divider = Canvas(self._draw_divider, classes="bar")
        self._writes = TextView()
        self._draw_chart: Draw = lambda width, height: []
        self._chart = Canvas(lambda *size: self._draw_chart(*size), name="review-chart")
        self._detail = Container(
            self._chart, Vertical(self._divider, self._writes), id="review-detail"
        )

    def compose(self) -> ComposeResult:
        yield from (self._title, self._list, self._detail, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._list)

    def on_screen_resume(self) -> None:
        self._pause_execute()
        if not self._was_reading:  # elsewhere, this console may have staged more
            self._known = None
            self.shell.reload().add_done_callback(lambda _: self._take_as_known())
        self._was_reading = False

    def on_resize(self) -> None:
        count = len(self._list.items)
        is_wide = self.app.size.width >= _WIDE_FROM
        self._detail.set_class(is_wide, "wide")
        most = int(self.app.size.height * (_WIDE_LIST_SHARE if is_wide else _LIST_SHARE))
        if is_wide:
            most = max(most, self.app.size.height - 2 - _TALLEST_CHART)
        self._list.styles.height = min(count, most) if count else "1fr"

    def stores_changed(self) -> None:
        stored = self.shell.snapshot.queue.staged
        staged = (plan for key, plan in stored.items() if key not in self._leaving)
        plans = sorted(staged, key=lambda plan: (_RULE_ORDER[plan.rule], len(plan.key), plan.key))
        if plans == self._plans:
            return
        self._plans, desk = plans, self.shell.desk
        # At once from what is stored, and again when GitHub has said which labels exist, and
        # what we may do.
        self._show(plans, preview(desk, plans, online=False))
        if plans:
            self.start(self._preview_online(plans))

    def action_execute(self) -> None:
        shell, shown = self.shell, self._preview.plans if self._preview else ()
        if not shown:
            raise InputError("Nothing is staged.")
        self._arming.check(shell.key_time)
        self._point_out_arrivals()
        plans = [one.plan for one in shown if not one.refusal]
        if not plans:
            raise InputError(shown[0].refusal)
        self._arming.disarm()
        if knows_access(shell.desk, plans):
            approving: Awaitable[ApprovalReceipt] = self._approve(plans)
        else:
            shell.say("Checking your rights. If you quit now, the plans stay staged.")
            approving = self._check_and_approve(plans)
        shell.start(self._show_receipt(approving, len(shown)))

    def action_remove(self) -> None:
        shell, key = self.shell, self._chosen().plan.key
        self._leaving.add(key)
        self.stores_changed()

        def remove() -> str:
            unstage(shell.desk, [key])
            return f"Removed {key}."

        shell.record(remove)
        shell.reload().add_done_callback(lambda _: self._leaving.discard(key))

    def action_edit_plan(self) -> None:
        open_issue(self.shell, self._chosen().plan.key, "Actions")

    def action_browse_plan(self) -> None:
        browse(self.shell, queued_assessment(self.shell.desk, self._chosen().plan.key))

    def action_exact_text(self) -> None:
        self._is_exact = not self._is_exact
        self._moved()

    def action_read_all(self) -> None:
        if not self._preview or not self._preview.plans:
            raise InputError("Nothing is staged.")
        lines = []
        for one in self._preview.plans:
            lines += [
                Text(f"{one.plan.key}  {one.plan.rule.traits.title}", look.HEADING),
                *in_full(one, self.size.width, exact=True),
                Text(),
            ]
        self._was_reading = True
        self.shell.open(Reader("Every staged write", lines))

    async def _preview_online(self, plans: Sequence[Plan]) -> None:
        desk = self.shell.desk
        self._show(plans, await self.shell.network(lambda: preview(desk, plans)))

    async def _check_and_approve(self, plans: Sequence[Plan]) -> ApprovalReceipt:
        desk = self.shell.desk
        await self.shell.network(lambda: fetch_access(desk, plans))
        return await self._approve(plans)

    def _approve(self, plans: Sequence[Plan]) -> Awaitable[ApprovalReceipt]:
        shell = self.shell

        def approve_and_start() -> ApprovalReceipt:
            receipt = approve(shell.desk, still_staged(shell.desk, plans), online=False)
            if receipt.approved:
                outbox.start(shell.desk)
            return receipt

        shell.say("Approving…")
        return shell.store(approve_and_start)

    def _show(self, plans: Sequence[Plan], fresh: Preview) -> None:
        if plans is not self._plans:
            return
        seen = {one.plan.key: one for one in self._preview.plans} if self._preview else {}
        self._preview = fresh
        items: list[Rule | PlanPreview] = []
        for one in fresh.plans:
            if not items or _rule_of(items[-1]) is not one.plan.rule:
                items.append(one.plan.rule)
            items.append(one)
        first = None if self._list.items or not plans else plans[0].key
        self._list.show(items, empty=self._why_empty(), at=first)
        self.on_resize()
        self._moved()
        self._title.redraw()
        if any(
            one.plan.key not in seen or seen[one.plan.key].plan != one.plan for one in fresh.plans
        ):
            self._pause_execute()

    def _take_as_known(self) -> None:
        self._known = self._plans

    def _point_out_arrivals(self) -> None:
        """In a long list, what another console has staged meanwhile can be out of sight."""
        known = {plan.key: plan for plan in self._known or ()}
        arrivals = [plan.key for plan in self._plans or () if known.get(plan.key) != plan]
        if self._known is None or not arrivals:
            return
        self._take_as_known()
        self._list.show(self._list.items, at=arrivals[0])
        self._moved()
        self._pause_execute()
        names = ", ".join(arrivals[:3]) + (" and more" if len(arrivals) > 3 else "")
        raise InputError(f"Another console has just staged {names}. Look, then press it again.")

    def _pause_execute(self) -> None:
        """A key that was typed before a person could have read the screen must not approve it."""
        self._arming.disarm()
        self.call_after_refresh(lambda: self._arming.drawn(self.shell.key_clock.now()))

    async def _show_receipt(self, approving: Awaitable[ApprovalReceipt], shown: int) -> None:
        shell = self.shell
        try:
            receipt = await approving
        finally:
            if self.is_attached:
                self._pause_execute()
        accepted = len(receipt.approved) + len(receipt.already)
        sentence = f"Approved {counted(accepted, 'issue')}. " if accepted else ""
        if accepted == shown:
            if self.is_active:
                self.go_back()
            shell.say(
                f"{sentence}Sending goes on if you quit; {shell.keymap.name('outbox')} shows it."
            )
        else:
            rest = "The rest were refused, or changed meanwhile."
            shell.complain(sentence + (receipt.refused[0].text if receipt.refused else rest))
        shell.reload()

    def _chosen(self) -> PlanPreview:
        if not isinstance(self._list.current, PlanPreview):
            raise InputError("Move to an issue first.")
        return self._list.current

    def _why_empty(self) -> str:
        key = self.shell.keymap.name
        return (
            f"Nothing is staged. In the queue, press {key('stage_closable')} to stage all the "
            f"noise, or {key('stage_plan')} to stage an issue's proposed plan. "
            f"Press {key('outbox')} to see what was approved."
        )

    def _moved(self) -> None:
        item = self._list.current
        self._detail.display = item is not None
        self._chart.display = isinstance(item, PlanPreview)
        self.once_cursor_rests(_REST_SECONDS, lambda: self.start(self._load_chart()))
        self._divider.redraw()
        if isinstance(item, PlanPreview):
            width = self.app.size.width // (2 if self._detail.has_class("wide") else 1) - 3
            self._writes.show(list(in_full(item, width, exact=self._is_exact)))
        elif item is not None:
            writes = (write for one in self._under(item) for write in one.writes)
            tally = Counter(write.action for write in writes)
            self._writes.show([Text(f"{count:>4} × {action}") for action, count in tally.items()])

    async def _load_chart(self) -> None:
        desk, item = self.shell.desk, self._list.current
        if isinstance(item, PlanPreview):
            self._draw_chart = await self.shell.store(lambda: read_chart(desk, item.plan.key))
            self._chart.redraw()

    def _under(self, name: Rule) -> list[PlanPreview]:
        return (
            [one for one in self._preview.plans if one.plan.rule is name] if self._preview else []
        )

    def _draw_title(self, width: int, height: int) -> list[Text]:
        title, shown = Text("Review", look.STRONG), self._preview
        if shown and shown.write_count:
            counts = f"{counted(len(shown.plans), 'issue')}, {counted(shown.write_count, 'write')}"
            time = format_duration(max(shown.seconds, 1))
            title.append(f"  {counts}, at least {time} to send", "not bold")
        return [spread(title, Text("  ").join(Text(*b) for b in badges(self.shell)), width)]

    def _draw_divider(self, width: int, height: int) -> list[Text]:
        item = self._list.current
        if not isinstance(item, PlanPreview):
            return [rule(item.traits.title if item else "", width)]
        scrolls = f"; {self.shell.keymap.name('next_pane')} to scroll"
        return [
            rule(Text.assemble(counted(len(item.writes), "write"), (scrolls, look.QUIET)), width)
        ]

    def _draw(self, item: Rule | PlanPreview, width: int) -> Text:
        if not isinstance(item, PlanPreview):
            count = counted(len(self._under(item)), "issue")
            return Text.assemble(
                (item.traits.title.capitalize(), look.HEADING), (f" · {count}", look.QUIET)
            )
        return plan_line(item, self.shell.snapshot.queue.row(item.plan.key), width)


def _identify(item: Rule | PlanPreview) -> str:
    return item.plan.key if isinstance(item, PlanPreview) else item


def _rule_of(item: Rule | PlanPreview) -> Rule:
    return item.plan.rule if isinstance(item, PlanPreview) else item
