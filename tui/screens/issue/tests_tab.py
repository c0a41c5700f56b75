"""The Tests tab: a row for each test, and the chart of the chosen one."""

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from perftriage.core.desk.issues.stored import queued_assessment
from perftriage.core.desk.triage.calls import EyeCall, call_on_test, call_tests, take_back_tests
from perftriage.core.desk.triage.decisions import pick_point, reset_range
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.tui import look
from perftriage.tui.keys import TESTS
from perftriage.tui.screens.issue import tests_rows
from perftriage.tui.screens.issue.chart import Chart, Mode
from perftriage.tui.screens.wall.calls import (
    SeenGuard,
    after_last_call,
    ask_override,
    confirm_noise,
    regressions_in,
)
from perftriage.tui.widgets.bases import Pane
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.plots import MOST_ROWS
from perftriage.tui.widgets.text_view import Reader

_LIST_SHARE = 0.4
_TALLEST_CHART = MOST_ROWS + 5  # with its title, its cursor's line and its reason
_REST_SECONDS = 0.08
_NO_TESTS = "No test could be read. Open the issue on GitHub to see what it holds."


class TestsPane(Pane):
    __test__ = False
    KEYS = (TESTS,)

    def __init__(self, assessment: Assessment) -> None:
        super().__init__()
        self._assessment = assessment
        self._names: list[str] = []
        self._list = LineList[TestAssessment](
            lambda test, width: tests_rows.row_line(test, width, self._names),
            identify=lambda test: test.filed.id,
            moved=self._moved,
        )
        self._figures = Canvas(self._draw_figures, classes="bar")
        self._chart = Chart()
        self._remarks = Canvas(self._draw_remarks, classes="note")
        self._is_enlarged = False
        self._guard = SeenGuard()
        self._charted: str | None = None
        self._called: list[str] = []  # the tests that were called here, the latest last

    @property
    def focus_target(self) -> Widget:
        return self._list

    @property
    def chosen(self) -> str | None:
        return self._list.current.filed.id if self._list.current else None

    def compose(self) -> ComposeResult:
        yield self._remarks
        yield Canvas(lambda width, _: [tests_rows.column_titles(width - 2)], name="titles")
        yield self._list
        yield self._figures
        yield self._chart

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        if assessment == self._assessment and self._list.items:
            return
        self._assessment = assessment
        self._names = [test.filed.id for test in assessment.tests]
        tests = assessment.ranked_tests
        self._fit_list(len(tests))
        self._list.show(tests, empty=_NO_TESTS)
        self._remarks.display = bool(assessment.problems or assessment.notes)
        self._remarks.redraw()
        self._show_chart()

    def choose(self, test_id: str) -> None:
        self._list.show(self._list.items, empty=_NO_TESTS, at=test_id)
        self._show_chart()

    def on_resize(self) -> None:
        self._fit_list(len(self._list.items))
        self._list.show(self._list.items, empty=_NO_TESTS)

    def action_test_details(self) -> None:
        lines = tests_rows.details(self._assessment, self._test(), self.shell.desk.settings)
        self.shell.open(Reader(f"{self._assessment.label}  {self._assessment.title}", lines))

    def action_earlier_point(self) -> None:
        self._show_chart().move(-1)

    def action_later_point(self) -> None:
        self._show_chart().move(1)

    def action_much_earlier(self) -> None:
        self._show_chart().move(-10)

    def action_much_later(self) -> None:
        self._show_chart().move(10)

    def action_zoom_in(self) -> None:
        self._show_chart().zoom(2)

    def action_zoom_out(self) -> None:
        self._show_chart().zoom(0.5)

    def action_histogram(self) -> None:
        self._show_chart().toggle(Mode.HISTOGRAM)

    def action_configurations(self) -> None:
        self._show_chart().toggle(Mode.CONFIGURATIONS)

    def action_enlarge(self) -> None:
        self._is_enlarged = not self._is_enlarged
        self._fit_list(len(self._list.items))

    def action_pick_baseline(self) -> None:
        self._pick(as_baseline=True)

    def action_pick_compare(self) -> None:
        self._pick(as_baseline=False)

    def action_reset_range(self) -> None:
        self.shell.record(lambda: reset_range(self.shell.desk, self._assessment.key))

    def action_override(self) -> None:
        ask_override(self.shell, self._assessment.key, [self._test()])

    async def call(self, call: EyeCall) -> None:
        """Give the chosen test a call, as on the wall, and go to the next that has none."""
        test, key = self._test(), self._assessment.key
        self._show_chart()  # it may still be that of the test before
        self._guard.check(self.shell.key_time)

        async def record() -> None:
            await self.shell.store(lambda: call_tests(self.shell.desk, key, [test.filed.id], call))
            self._called.append(test.filed.id)
            tests, at = self._list.items, self._list.cursor
            onwards = (*tests[at + 1 :], *tests[:at])
            following = next((one for one in onwards if not call_on_test(one)), None)
            await self._show_stored((following or test).filed.id)
            if following is None:
                self.shell.say(after_last_call(self.shell, self._assessment))

        warning = regressions_in([test]) if call is EyeCall.NOISE else ""
        await confirm_noise(self.shell, warning, record)

    async def take_back(self) -> bool:
        """Undo the call on the chosen test, or else the latest. Says whether there was one."""
        called = {test.filed.id for test in self._assessment.tests if call_on_test(test)}
        found = (name for name in (self.chosen, *reversed(self._called)) if name in called)
        if (test_id := next(found, None)) is None:
            return False
        key = self._assessment.key
        await self.shell.store(lambda: take_back_tests(self.shell.desk, key, [test_id]))
        await self._show_stored(test_id)
        return True

    async def _show_stored(self, test_id: str) -> None:
        stored = await self.shell.store(
            lambda: queued_assessment(self.shell.desk, self._assessment.key)
        )
        self.show(stored, None)
        self.choose(test_id)
        self.shell.reload()

    def _pick(self, *, as_baseline: bool) -> None:
        desk, key, test_id = self.shell.desk, self._assessment.key, self._test().filed.id
        index = self._show_chart().cursor
        self.shell.record(lambda: pick_point(desk, key, test_id, index, as_baseline=as_baseline))

    def _test(self) -> TestAssessment:
        if self._list.current is None:
            raise InputError("This issue has no test that could be read.")
        return self._list.current

    def _fit_list(self, count: int) -> None:
        width, height = self.app.size
        has_chart = any(test.points for test in self._assessment.tests)
        self._figures.display = bool(count) and not tests_rows.has_every_figure(width - 2)
        room = int((height - 4) * (_LIST_SHARE if has_chart else 1 - _LIST_SHARE))
        room = max(room, height - 4 - _TALLEST_CHART)
        most = 1 if self._is_enlarged else max(room - self._figures.display, 1)
        self._list.styles.height = min(count, most) if count else "1fr"

    def _draw_figures(self, width: int, height: int) -> list[Text]:
        return [tests_rows.figures_line(self._list.current, width)] if self._list.current else []

    def _draw_remarks(self, width: int, height: int) -> list[Text]:
        first, *more = (*self._assessment.problems, *self._assessment.notes) or ("",)
        rest = f" The Thread tab has {len(more)} more." if more else ""
        return list(wrap([Text(f"! {first}{rest}", look.CAUTION)], width, self.app.console))[:2]

    def _moved(self) -> None:
        """While a key is held, only the rows move: a chart is ten times their bytes."""
        self.once_cursor_rests(_REST_SECONDS, self._show_chart)

    def _show_chart(self) -> Chart:
        if self._charted != self.chosen:
            self._charted = self.chosen
            self._guard.tiles_changed()
            self.call_after_refresh(lambda: self._guard.drawn(self.shell.key_clock.now()))
        self._figures.redraw()
        self._chart.show(self._assessment.key, self._list.current)
        return self._chart
