"""The chart under the tests: the history with a cursor, its histogram, or other configurations."""

from enum import Enum, auto

from rich.text import Text

from perftriage.core.clock import format_duration, format_time
from perftriage.core.desk.issues.elsewhere import Elsewhere, fetch_elsewhere, filed_elsewhere
from perftriage.core.desk.issues.stored import history_of
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.series import History, NoHistory, Series
from perftriage.core.units import format_value
from perftriage.tui import look
from perftriage.tui.screens.issue.elsewhere import elsewhere_lines
from perftriage.tui.screens.issue.tests_rows import explanation, size_of
from perftriage.tui.shell import shell_of
from perftriage.tui.text.cells import rule
from perftriage.tui.widgets.canvas import Canvas, wrap
from perftriage.tui.widgets.plots import LEGEND, MOST_ROWS, histogram, history_plot, recent_window

_FEWEST_POINTS = 8
_LEAST_PLOT_HEIGHT = 5
_HISTOGRAM_HEIGHTS = range(7, 14)


class Mode(Enum):
    HISTORY = auto()
    HISTOGRAM = auto()
    CONFIGURATIONS = auto()


class Chart(Canvas):
    def __init__(self) -> None:
        super().__init__(self._lines_for, name="chart")
        self._mode = Mode.HISTORY
        self._key = ""
        self._test: TestAssessment | None = None
        self._history: History = NoHistory("")
        self._others: list[Elsewhere] = []
        self._note, self._fetches = "", 0
        self._zoomed: range | None = None
        self._cursor = 0

    @property
    def cursor(self) -> int:
        self._series()
        return self._cursor

    def show(self, key: str, test: TestAssessment | None) -> None:
        before, old_history = self._test, self._history
        if (key, test) == (self._key, before):
            return
        self._key, self._test = key, test
        self._history = (
            history_of(shell_of(self).desk, key, test.filed.id) if test else NoHistory("")
        )
        if test and isinstance(self._history, Series) and self._history != old_history:
            count, filed = len(self._history.values), test.judgement.filed_index
            self._zoomed, self._cursor = None, count - 1 if filed is None else filed
        self._read_others()
        self.redraw()

    def toggle(self, mode: Mode) -> None:
        if mode is Mode.HISTOGRAM:
            self._series()
        self._mode = Mode.HISTORY if self._mode is mode else mode
        self._read_others()
        self.redraw()

    def move(self, points: int) -> None:
        self._cursor = min(max(self._cursor + points, 0), len(self._series().values) - 1)
        self._frame(len(self._window()), recentre=self._cursor not in self._window())

    def zoom(self, factor: float) -> None:
        count = len(self._series().values)
        span = min(max(round(len(self._window()) / factor), _FEWEST_POINTS), count)
        if span == len(self._window()):
            raise InputError("That is the whole history." if factor < 1 else "That is the closest.")
        self._frame(span, recentre=True)

    def _frame(self, span: int, *, recentre: bool) -> None:
        if recentre:
            start = min(max(self._cursor - span // 2, 0), len(self._series().values) - span)
            self._zoomed = range(start, start + span)
        self._mode = Mode.HISTORY
        self.redraw()

    def _window(self) -> range:
        assert self._test is not None  # there is a series
        return self._zoomed or recent_window(self._series(), self._test, self.size.width)

    def _series(self) -> Series:
        if not isinstance(self._history, Series) or not self._history.values:
            raise InputError("This test has no history to look at.")
        return self._history

    def _lines_for(self, width: int, height: int) -> list[Text]:
        test, series = self._test, self._history
        if test is None:
            return []
        if self._mode is Mode.CONFIGURATIONS:
            size, console = (width, height - 1), self.app.console
            others = elsewhere_lines(test, self._others, self._note, size, console)
            return [rule("on other configurations", width), *others]
        words = list(wrap(explanation(test), width, self.app.console))
        if not isinstance(series, Series) or not series.values:
            return [rule("no history", width), *words]
        room = max(height - 2 - _LEAST_PLOT_HEIGHT, 2)
        if len(words) > room:
            more = f"… {shell_of(self).keymap.name('test_details')} shows the rest"
            words = [*words[: room - 1], Text(more, look.QUIET)]
        about = Text.assemble(size_of(test), (f" · {series.source}", look.QUIET))
        if series.kept_because:
            age = format_duration(shell_of(self).desk.clock.now() - series.fetched_at)
            about.append(f", {age} old", look.CAUTION)
        has_legend = self._mode is Mode.HISTORY and about.cell_len + LEGEND.cell_len + 7 <= width
        title = rule(about, width - LEGEND.cell_len) + LEGEND if has_legend else rule(about, width)
        if self._mode is Mode.HISTOGRAM:
            rows = min(height - 1 - len(words), MOST_ROWS + 1)
            return [title, *histogram(series, test, width, rows), *words]
        rows = height - 2 - len(words)
        plot = history_plot(series, test, width, rows, window=self._zoomed, cursor=self._cursor)
        lines = [title, *plot, self._readout(series, test), *words]
        if (spare := min(height - len(lines) - 2, _HISTOGRAM_HEIGHTS[-1])) in _HISTOGRAM_HEIGHTS:
            lines += [Text(), rule("distribution", width), *histogram(series, test, width, spare)]
        return lines

    def _readout(self, series: Series, test: TestAssessment) -> Text:
        index, judgement = self._cursor, test.judgement
        roles = {
            "baseline": judgement.baseline_index,
            "compare": judgement.filed_index,
            "step": judgement.step_index,
        }
        parts = [
            format_time(series.dates[index]) if series.dates else f"point {index + 1}",
            format_value(series.values[index], series.unit),
            series.commits[index][:10] if series.commits else "",
            ", ".join(role for role, at in roles.items() if at == index),
        ]
        return Text("         ◆ " + "  ".join(filter(None, parts)), look.ACCENT)

    def _read_others(self) -> None:
        """Show what is stored of other configurations at once, and fetch the rest behind it."""
        if not (self._test and self._mode is Mode.CONFIGURATIONS):
            return
        shell, asked = shell_of(self), (self._key, self._test)
        rows = shell.snapshot.queue.rows.values()
        self._others = filed_elsewhere(shell.desk, rows, *asked)
        self._note = "Fetching the other configurations…"
        self._fetches += 1
        shell.start(self._fetch_others(*asked, self._fetches))

    async def _fetch_others(self, key: str, test: TestAssessment, turn: int) -> None:
        shell, known, note = shell_of(self), self._others, ""

        def fetch() -> list[Elsewhere]:
            """The cursor may have moved on while this waited for a thread."""
            return fetch_elsewhere(shell.desk, key, test, known) if turn == self._fetches else []

        try:
            more = await shell.network(fetch)
        except PerftriageError as error:
            more, note = [], str(error)
        if turn == self._fetches and self.is_attached:
            self._others, self._note = [*known, *more], note
            self.redraw()
