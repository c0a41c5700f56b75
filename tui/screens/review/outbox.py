"""The outbox and audit log: what was approved, how it went, and what needs a person."""

from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.actions.outbox.preview import describe, summarise
from perftriage.core.clock import DAY, format_time
from perftriage.core.desk import audit
from perftriage.core.desk.writes import outbox
from perftriage.core.desk.writes.outbox import Answer
from perftriage.core.desk.writes.undo import stage_undo
from perftriage.core.errors import InputError
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.keys import OUTBOX
from perftriage.tui.screens.queue.status import outbox_summary
from perftriage.tui.text.cells import fit, rule, spread
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.bases import Page
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import TextView

_SHOWN_FOR = 30 * DAY
_RULE_WIDTH = 21
_STYLES = {
    ApprovalState.PENDING: look.STAGED,
    ApprovalState.STARTED: look.STAGED,
    ApprovalState.FAILED: look.BAD,
    ApprovalState.UNKNOWN: look.BAD,
    ApprovalState.DONE: look.GOOD,
    ApprovalState.SKIPPED: look.CAUTION,
}
_ANSWERS = {
    Answer.RETRY: "Send it again, unless it shows on GitHub by now",
    Answer.LANDED: "I looked, and it is on GitHub: go on after it",
    Answer.GIVE_UP: "Give up the rest of this plan",
}


class OutboxScreen(Page):
    KEYS = (OUTBOX,)

    def __init__(self) -> None:
        super().__init__()
        self._title = Canvas(self._draw_title, classes="bar")
        self._list = LineList[Approval](_row, identify=lambda one: one.id, moved=self._moved)
        self._details = TextView(name="outbox-details")

    def compose(self) -> ComposeResult:
        divider = Canvas(lambda width, _: [rule("", width)], classes="bar")
        yield from (self._title, self._list, divider, self._details, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._list)
        self.stores_changed()

    def stores_changed(self) -> None:
        desk = self.shell.desk
        recent = (*audit.entries(desk, desk.clock.now() - _SHOWN_FOR), *audit.unfinished(desk))
        approvals = sorted(
            {one.id: one for one in recent}.values(), key=lambda one: (not one.state.stuck, -one.id)
        )
        if approvals != self._list.items:
            review = self.shell.keymap.name("review")
            self._list.show(approvals, empty=f"Nothing was approved lately. {review} opens Review.")
            self._moved()
        self._title.redraw()

    def action_settle(self) -> None:
        shell, approval = self.shell, self._chosen()
        if not approval.state.stuck:
            raise InputError(f"This plan is {approval.state}, and needs no answer.")

        def answer(word: Answer) -> str:
            answered = outbox.answer(shell.desk, approval.key, word)
            if answered.state.ended:
                return f"Gave up on {approval.key}. {outbox.left_off(answered)}".rstrip()
            outbox.start(shell.desk)
            if answered.is_given_up:
                return f"Gave up on {approval.key}. Putting its labels back."
            return f"Going on with {approval.key}."

        choices = [
            Choice(word, label)
            for word, label in _ANSWERS.items()
            if word is not Answer.LANDED or approval.state is ApprovalState.UNKNOWN
        ]
        question = f"{approval.key}: {approval.note}"
        shell.open(
            Pick(question, choices, lambda said: shell.record(lambda: answer(Answer(said[0]))))
        )

    def action_undo(self) -> None:
        shell, approval = self.shell, self._chosen()
        shell.record(lambda: stage_undo(shell.desk, [approval.key], approval.id))

    def action_resume_outbox(self) -> None:
        if not self.shell.snapshot.outbox.pending:
            raise InputError("No approved write is waiting.")
        outbox.start(self.shell.desk)
        self.shell.say("Sending the approved writes.")

    def _chosen(self) -> Approval:
        if self._list.current is None:
            raise InputError("Nothing was approved lately.")
        return self._list.current

    def _moved(self) -> None:
        self._details.show(list(_details(self._list.current)) if self._list.current else [])

    def _draw_title(self, width: int, height: int) -> list[Text]:
        summary = Text(outbox_summary(self.shell), look.QUIET)
        summary.truncate(width - 8, overflow="ellipsis")
        return [spread(Text("Outbox", look.STRONG), summary, width)]


def _style(approval: Approval) -> str:
    finished = approval.finished_elsewhere and approval.state.ended
    return _STYLES.get(ApprovalState.DONE if finished else approval.state, "")


def _row(approval: Approval, width: int) -> Text:
    plan = approval.plan
    line = Text.assemble(
        (fit(approval.outcome, 10), _style(approval) or look.QUIET),
        (format_time(approval.approved_at)[5:] + "  ", look.QUIET),
        fit(f"#{plan.issue.number}", 8) if plan.issue else f"{plan.key} ",
        fit(summarise(plan), 17),
    )
    room = width - line.cell_len
    if approval.note or not plan.worst_test or room < 2 * _RULE_WIDTH:
        line.append(fit(approval.note or plan.rule.traits.title, room), look.QUIET)
    else:
        line.append(fit(plan.rule.traits.title, _RULE_WIDTH), look.QUIET)
        line.append(short_name(plan.worst_test, room - _RULE_WIDTH))
    return line


def _details(approval: Approval) -> Iterator[Text]:
    plan = approval.plan
    why = f"  {plan.rule.traits.title}, approved by {approval.login}"
    yield Text.assemble((plan.key, look.STRONG), why)
    if approval.note:
        yield Text(approval.note, _style(approval))
    for write, progress in approval.steps():
        state = approval.state_of(progress)
        result = f" → {progress.result}" if progress.result else ""
        yield Text.assemble(
            (f"{state:<9}", look.QUIET), f"{describe(write)}{result} {progress.note}"
        )
    override = plan.override_reason if plan.override_reason != plan.reason else ""
    facts = {
        "Test": plan.worst_test,
        "Reason": plan.reason,
        "Evidence": plan.evidence,
        "Override": override,
    }
    yield from (Text.assemble((f"{k}: ", look.QUIET), v) for k, v in facts.items() if v)
