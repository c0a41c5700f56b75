"""The dialogs that start and stop the investigation."""

from collections.abc import Sequence

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from perftriage.core.clock import HOUR, format_duration
from perftriage.core.desk.investigation.backlog import Forecast, fetch_forecast
from perftriage.core.desk.investigation.control import start_investigation, stop_investigation
from perftriage.core.desk.investigation.coverage import QueueCoverage, queue_coverage
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.lab.platforms import configured_hosts
from perftriage.core.model.investigation import Orders
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick
from perftriage.tui.keys import DIALOG, LAUNCHING, LIMITING
from perftriage.tui.screens.jobs.launch import fact_lines
from perftriage.tui.shell import Shell
from perftriage.tui.text import investigation as wording
from perftriage.tui.widgets.bases import Dialog
from perftriage.tui.widgets.canvas import Canvas, wrap

_MOST_LISTED = 6
_MOST_HOURS = 10_000


def ask_to_stop(shell: Shell) -> None:
    status = shell.snapshot.investigation
    if status is None or status.record.ending:
        raise InputError("No investigation is running.")

    def stop() -> str:
        stop_investigation(shell.desk)
        return "The investigation is stopping. Its samples are kept."

    def chosen(answer: list[str]) -> None:
        if answer == ["stop"]:
            shell.record(stop)

    question = f"Stop the investigation? {wording.progress(status)}. Its samples are kept."
    shell.open(Pick(question, [Choice("stop"), Choice("go on")], chosen))


class InvestigateDialog(Dialog):
    """The plan and its cost. Nothing starts until they are shown."""

    KEYS = (DIALOG, LIMITING, LAUNCHING)

    def __init__(self, subject: str, orders: Orders) -> None:
        super().__init__()
        self._subject, self._orders = subject, orders
        self._forecast: Forecast | None = None
        self._coverage = QueueCoverage(0, {})
        self._problem = ""
        self._body = Canvas(self._draw, classes="note")

    def compose(self) -> ComposeResult:
        yield Vertical(self._body, self.footer, classes="dialog")

    def on_mount(self) -> None:
        self.start(self._plan())

    def action_accept(self) -> None:
        shell, orders = self.shell, self._orders
        if self._forecast is None and not self._problem:
            shell.say("Nothing can start until its plan is shown.", look.QUIET)
            return

        def start() -> str:
            is_new, key = start_investigation(shell.desk, orders), shell.keymap.name
            show, stop = key("all_jobs"), key("stop_investigation")
            began = "outlives this console" if is_new else "takes them on"
            return f"The investigation {began}. {show} shows it, and {stop} stops it."

        self.close()
        if self._forecast and self._forecast.issues:
            shell.record(start)

    def action_limit_hours(self) -> None:
        def chosen(text: str) -> None:
            self._orders = replace(self._orders, hours=_hours(text))
            self._body.redraw()

        question = "Stop after how many hours? Leave it empty for no limit."
        self.shell.open(Ask(question, chosen, check=_hours))

    def action_choose_machine(self) -> None:
        def chosen(hosts: list[str]) -> None:
            self._orders = replace(self._orders, hosts=tuple(hosts))
            self._forecast, self._problem = None, ""
            self.start(self._plan())

        choices = [Choice(name) for name in configured_hosts(self.shell.desk.settings)]
        self.shell.open(Pick("Measure on which machines?", choices, chosen, several=True))

    async def _plan(self) -> None:
        desk, orders = self.shell.desk, self._orders
        rows = list(self.shell.snapshot.queue.rows.values())
        try:
            coverage = await self.shell.network(lambda: queue_coverage(desk, rows, orders.hosts))
            forecast = await self.shell.network(lambda: fetch_forecast(desk, orders))
            if orders.hosts == self._orders.hosts:
                self._forecast, self._coverage = forecast, coverage
        except PerftriageError as error:
            self._problem = str(error)
        self._body.redraw()

    def _draw(self, width: int, height: int) -> list[Text]:
        console, title = self.app.console, Text(f"Investigate {self._subject}", look.STRONG)
        if self._problem:
            problem = Text(f"It cannot run. {self._problem}", look.CAUTION)
            return [title, *wrap([problem], width, console)]
        if self._forecast is None:
            return [title, Text("Planning…", look.QUIET)]
        return [title, *fact_lines(self._facts(self._forecast), width, console)]

    def _facts(self, forecast: Forecast) -> list[tuple[str, str]]:
        facts = [("Measure", "nothing")]
        if forecast.issues:
            hours, count = self._orders.hours, counted(len(forecast.issues), "issue")
            untimed = "" if forecast.workload.seconds else ". The first job will show the time"
            facts = [
                ("Measure", f"{count}: {self._listed(forecast.issues)}"),
                ("Cost", wording.cost(forecast.workload) + untimed),
                ("Machine", ", ".join(forecast.hosts)),
                ("Limit", format_duration(hours * HOUR) if hours else "none"),
            ]
        if forecast.needless:
            count = counted(forecast.needless, "issue")
            facts.append(("Skip", f"{count} that a measurement would not help"))
        if no_host := forecast.no_host:
            why, *others = dict.fromkeys(no_host.values())
            facts.append(("No host", self._listed(list(no_host)) + ("" if others else f". {why}")))
        if self._coverage.missing:
            facts.append(("Covers", str(self._coverage)))
        if forecast.issues and (status := self.shell.snapshot.running_investigation):
            facts.append(("Running", f"{wording.progress(status)}. These will be added"))
        return facts

    def _listed(self, keys: Sequence[str]) -> str:
        rows = self.shell.snapshot.queue.rows
        labels = ", ".join(rows[key].label if key in rows else key for key in keys[:_MOST_LISTED])
        more = len(keys) - _MOST_LISTED
        return f"{labels} and {more:,} more" if more > 0 else labels


def _hours(text: str) -> float | None:
    try:
        if not text or 0 < float(text) < _MOST_HOURS:
            return float(text) if text else None
    except ValueError:
        pass
    raise InputError("Give a number of hours above 0, such as 8 or 0.5.")
