"""The Actions tab: the staged or proposed plan, a write at a time, editable."""

from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from perftriage.core.actions import manual
from perftriage.core.actions.outbox.preview import describe
from perftriage.core.desk.issues.proposals import people_to_ping
from perftriage.core.desk.writes.stage import current_plan, edit_plan
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.explanation import BY_A_MODEL
from perftriage.core.model.plan import Plan, Write, WriteKind
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.dialogs.writes import CommentDialog, LabelPick
from perftriage.tui.keys import COMMENT_TEXT, PLAN
from perftriage.tui.screens.jobs.launch import launch
from perftriage.tui.text.cells import fit, rule
from perftriage.tui.text.names import with_short_names
from perftriage.tui.widgets.bases import Pane
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.comment_lines import comment_lines
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import TextView

_MOST_WRITES_SHOWN = 8


class ActionsPane(Pane):
    KEYS = (PLAN, COMMENT_TEXT)

    def __init__(self, assessment: Assessment) -> None:
        super().__init__()
        self._assessment = assessment
        self._plan: Plan | None = None
        self._is_staged = self._is_exact = False
        self._heading = Canvas(self._draw_heading, classes="note")
        self._writes = LineList[tuple[int, Write]](
            lambda item, width: Text(fit(f"{item[0] + 1}. {describe(item[1])}", width)),
            identify=lambda item: item[0],
            moved=self._show_text,
        )
        self._divider = Canvas(self._draw_divider, classes="bar")
        self._text = TextView()

    @property
    def focus_target(self) -> Widget:
        return self._writes

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._writes, self._divider, self._text)

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        self._assessment = assessment
        plan, is_staged = current_plan(self.shell.desk, assessment)
        if (plan, is_staged) != (self._plan, self._is_staged):
            had_quote = self._plan and any(write.quotes_model for write in self._plan.steps)
            quotes = (at for at, write in enumerate(plan.steps) if write.quotes_model)
            at = None if had_quote else next(quotes, None)  # a model's words must be read
            self._plan, self._is_staged = plan, is_staged
            self._writes.styles.height = min(len(plan.steps), _MOST_WRITES_SHOWN) or 3
            self._writes.show(list(enumerate(plan.steps)), empty=self._next_move(plan), at=at)
            self._show_text()
            if at is not None:
                self._text.reveal(BY_A_MODEL)
        self._heading.redraw()

    def on_resize(self) -> None:
        self._show_text()

    def action_exact_text(self) -> None:
        self._is_exact = not self._is_exact
        self._show_text()

    def action_drop_step(self) -> None:
        shown, index, _ = self._chosen()
        self._edit(shown, lambda plan: manual.drop_step(plan, index))

    def action_edit_step(self) -> None:
        if self._plan and self._plan.measurement and not self._plan.steps:
            job = self._plan.measurement
            launch(self.shell, self._assessment, job.kind, job.test, job.commit)
            return
        shown, index, write = self._chosen()

        def chosen(ticked: list[str]) -> None:
            self._edit(shown, lambda plan: manual.replace_names(plan, index, ticked))

        def pick(question: str, names: Sequence[str], open_ended: bool = False) -> None:
            choices = [Choice(name) for name in dict.fromkeys([*write.names, *names])]
            ask = partial(Pick, several=True, ticked=write.names, open_ended=open_ended)
            self.shell.open(ask(question, choices, chosen))

        if write.text:
            self._edit_text(shown, index, write)
        elif write.kind in (WriteKind.ASSIGN, WriteKind.UNASSIGN):
            pick("Which people?", people_to_ping(self._assessment), open_ended=True)
        elif write.kind is WriteKind.REMOVE_LABEL:
            pick("Remove which labels?", self._assessment.labels)
        elif write.kind is WriteKind.ADD_LABELS:
            repo = next((s.repo for s in shown.steps[:index] if s.repo), self._assessment.repo)
            self.shell.open(LabelPick(f"Add which labels of {repo}?", repo, write.names, chosen))
        else:
            raise InputError("This write has nothing to change. It can be dropped.")

    def _edit_text(self, shown: Plan, index: int, write: Write) -> None:
        def written(text: str) -> None:
            self._edit(shown, lambda plan: manual.replace_text(plan, index, text))

        purpose = f"{shown.rule} step {index}"
        title = f"Write {index + 1} of {self._assessment.label}"
        self.shell.open(
            CommentDialog(title, written, key=shown.key, purpose=purpose, text=write.text)
        )

    def _edit(self, shown: Plan, edit: Callable[[Plan], Plan]) -> None:
        self.shell.record(lambda: edit_plan(self.shell.desk, shown.key, shown, edit))

    def _chosen(self) -> tuple[Plan, int, Write]:
        if self._plan is None or self._writes.current is None:
            raise InputError("The plan has no writes.")
        return self._plan, *self._writes.current

    def _next_move(self, plan: Plan) -> str:
        key = self.shell.keymap.name
        if plan.measurement:
            return f"No writes yet. {key('edit_step')} starts this measurement."
        return f"No writes are proposed. {key('help')} lists what you can stage by hand."

    def _show_text(self) -> None:
        write = self._writes.current[1] if self._writes.current else None
        text = write.exact_text if write else ""
        self._divider.display = self._text.display = bool(text)
        self._divider.redraw()
        self._text.show(comment_lines(text, self.app.size.width - 3, exact=self._is_exact))

    def _draw_divider(self, width: int, height: int) -> list[Text]:
        return [rule("exact text" if self._is_exact else "as it will read", width)]

    def _draw_heading(self, width: int, height: int) -> list[Text]:
        plan, key = self._plan, self.shell.keymap.name
        if plan is None:
            return []
        state = f"proposed; {key('stage_plan')} stages it" if plan.steps else "", look.QUIET
        if self.shell.snapshot.is_approved(plan.key):
            state = f"approved; {key('outbox')} shows how it goes", look.STAGED
        elif self._is_staged:
            state = f"● staged; {key('review')} reviews, {key('unstage')} unstages", look.STAGED
        names = [test.filed.id for test in self._assessment.tests]
        reason = with_short_names(plan.reason, names, width - 1)
        lines = [
            Text.assemble((plan.rule.traits.title.capitalize(), look.HEADING), "  ", state),
            Text(reason),
        ]
        if plan.override_reason:
            lines.append(Text(f"Override: {plan.override_reason}", look.CAUTION))
        return [*wrap(lines, width, self.app.console), Text()]
