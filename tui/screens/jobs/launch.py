"""The dialog before a job starts: what will run, where, and at what cost."""

from collections.abc import Awaitable, Callable, Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace
from rich.console import Console
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from perftriage.core.clock import format_duration
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.control import start
from perftriage.core.desk.jobs.fixes import prepare_fix
from perftriage.core.desk.jobs.hosts_and_recipes import host_names
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.desk.jobs.prepare import describe, estimate, prepare_issue
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.lab.recipes.samples import compile_match
from perftriage.core.lab.requirements import recipe_and_commands, why_unsupported
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Estimate, Job, JobKind, JobSpec, spell
from perftriage.core.text import counted, one_line
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Ask, Choice, Pick, required_text
from perftriage.tui.keys import DIALOG, LAUNCHING, SAMPLING
from perftriage.tui.shell import Shell
from perftriage.tui.widgets.bases import Dialog
from perftriage.tui.widgets.canvas import Canvas, wrap

_LABEL_WIDTH = 9
_SAMPLE_SOURCES = (
    Choice("output", "What it prints", "a number, or a known tool's results"),
    Choice("result", "A file that it writes", "in any format that scan reads"),
    Choice("match", "A match in what it prints", "by a regular expression"),
    Choice("wall_clock", "The wall clock", "how long it takes"),
)


class _Offer(NamedTuple):
    plan: JobSpec
    commands: list[tuple[str, str]]
    cost: Estimate


def launch(
    app: Shell,
    assessment: Assessment,
    kind: Literal["verify", "bisect"],
    test_id: str | None = None,
    commit: str | None = None,
    within: CommitRange | None = None,
) -> None:
    """With `commit`, that commit is verified against its parent. `within` replaces the range."""

    def plan() -> JobSpec:
        planned = prepare_issue(app.desk, assessment, JobKind(kind), test_id, commit, within=within)
        if reason := why_unsupported(app.desk.settings, planned.request.config):
            raise InputError(reason)
        return planned

    offer(app, f"{kind.capitalize()} {assessment.label}", plan)


def launch_fix(app: Shell, assessment: Assessment, test_id: str | None) -> None:
    def named(ref: str) -> None:
        title = f"Is {assessment.label} fixed?"
        offer(app, title, lambda: prepare_fix(app.desk, assessment, ref, test_id))

    question = (
        f"What should fix {assessment.label}? Give a commit, a branch, or a pull request as "
        "#NUMBER. Its code will be built and run."
    )
    app.open(Ask(question, named, check=required_text("Name the fix, or cancel.")))


def offer(
    app: Shell,
    title: str,
    plan: Callable[[], JobSpec],
    started: Callable[[Job], object] = lambda job: None,
) -> None:
    """Open the dialog for a job. `plan` is called in a thread, and may use the network."""
    app.open(LaunchDialog(title, plan, started))


def _offer(desk: Desk, plan: JobSpec) -> _Offer:
    return _Offer(plan, describe(desk, plan.request), estimate(desk, plan))


class LaunchDialog(Dialog):
    KEYS = (DIALOG, LAUNCHING, SAMPLING)

    def __init__(
        self, title: str, plan: Callable[[], JobSpec], started: Callable[[Job], object]
    ) -> None:
        super().__init__()
        self._heading, self._plan, self._started = title, plan, started
        self._offer: _Offer | None = None
        self._problem = ""
        self._body = Canvas(self._draw, classes="note")

    def compose(self) -> ComposeResult:
        yield Vertical(self._body, self.footer, classes="dialog")

    def on_mount(self) -> None:
        self.start(self._prepare(self._plan))

    def action_accept(self) -> None:
        shell = self.shell
        if self._problem:
            self.close()
        elif self._offer is None:
            shell.say("Nothing can start until its commands are shown.", look.QUIET)
        else:
            plan = self._offer.plan
            self.close()
            shell.start(
                _announce(shell, shell.store(lambda: start(shell.desk, plan)), self._started)
            )

    def action_choose_machine(self) -> None:
        if self._offer is not None:
            names = [self._offer.plan.request.host, *host_names(self.shell.desk.settings)]
            choices = [Choice(name) for name in dict.fromkeys(names)]
            question = "Measure on which machine? Any ssh destination will do."
            self.shell.open(Pick(question, choices, self._move, open_ended=True))

    def action_choose_sample(self) -> None:
        if self._offer is None:
            return
        if recipe := self._offer.plan.request.recipe:
            raise InputError(f"The {recipe} recipe reads its own results.")
        question = "Where does a run's sample come from?"
        self.shell.open(Pick(question, _SAMPLE_SOURCES, self._ask_for_pattern))

    def _ask_for_pattern(self, chosen: list[str]) -> None:
        if self._offer is None:
            return
        source, old = chosen[0], self._offer.plan.request.commands

        def read_by(pattern: str = "") -> None:
            commands = replace(
                old,
                wall_clock=source == "wall_clock",
                result=pattern if source == "result" else "",
                match=pattern if source == "match" else "",
            )
            by_flags = commands != recipe_and_commands(self.shell.desk.settings)[1]
            self._change(lambda plan: plan.asking(commands=commands, by_flags=by_flags))

        if source == "result":
            question = "Which files? A shell pattern, relative to the checkout."
            self.shell.open(Ask(question, read_by, value=old.result))
        elif source == "match":
            question = "Which regular expression? The first group of its last match is the sample."
            self.shell.open(Ask(question, read_by, value=old.match, check=compile_match))
        else:
            read_by()

    def _move(self, hosts: list[str]) -> None:
        self._change(lambda plan: plan.on(hosts[0]))

    def _change(self, change: Callable[[JobSpec], JobSpec]) -> None:
        if before := self._offer:
            self._offer = None  # until the new offer is shown, enter must not start the old one
            self.start(self._prepare(lambda: change(before.plan), before))

    async def _prepare(self, plan: Callable[[], JobSpec], before: _Offer | None = None) -> None:
        """Show the offer for `plan`. If there can be none, say why, and go back to `before`."""
        desk = self.shell.desk
        try:
            self._offer = await self.shell.network(lambda: _offer(desk, plan()))
        except PerftriageError as error:
            self._offer, self._problem = before, "" if before else str(error)
            if before:
                self.shell.complain(error)
        self._body.redraw()

    def _draw(self, width: int, height: int) -> list[Text]:
        console, lines = self.app.console, [Text(self._heading, look.STRONG)]
        if self._problem:
            problem = Text(f"It cannot run. {self._problem}", look.CAUTION)
            return [*lines, *wrap([problem], width, console)]
        if self._offer is None:
            return [*lines, Text("Reading the range…", look.QUIET)]
        return [*lines, *fact_lines(_facts(self._offer), width, console)]


def fact_lines(facts: list[tuple[str, str]], width: int, console: Console) -> Iterator[Text]:
    """Each value, wrapped beside its label."""
    for label, value in facts:
        parts = wrap([Text(one_line(value))], max(width - _LABEL_WIDTH, 1), console)
        for index, part in enumerate(parts):
            yield Text.assemble((("" if index else label).ljust(_LABEL_WIDTH), look.QUIET), part)


async def _announce(
    shell: Shell, starting: Awaitable[Job], started: Callable[[Job], object]
) -> None:
    started(job := await starting)
    key = shell.keymap.name("all_jobs")
    shell.say(
        f"Job {job.id} runs on {job.request.host}, and outlives this console. {key} shows it."
    )
    shell.reload()


def _facts(offer: _Offer) -> list[tuple[str, str]]:
    request, commits, cost = offer.plan.request, offer.plan.job_commits.commits, offer.cost
    if fix := request.fix:
        where = f"{fix.name} against {fix.range.baseline[:7]}: {commits[-1].title}. "
        where += f"For the regression, {request.range}"
    elif request.range.baseline == request.range.compare:
        where = f"{commits[-1].sha[:7]} on both sides: {commits[-1].title}"
    elif request.of_suspect:
        where = f"{commits[-1].sha[:7]} against its parent: {commits[-1].title}"
    else:
        where = f"{request.range}, {counted(len(commits) - 1, 'commit')}"
        where += "" if KINDS[request.kind].needs_line else "; only its ends are measured"
    filed_on = " ".join(filter(None, (request.config.os, request.config.arch)))
    time = format_duration(max(cost.seconds, 1)) if cost.seconds is not None else ""
    work = f"about {counted(cost.builds, 'build')} and {counted(cost.runs, 'run')}"
    test = request.test_id or request.test
    return [
        *([("Test", test)] if test else []),
        ("Commits", where),
        *offer.commands,
        *([("Env", spell(request.env))] if request.env else []),
        *([("Bad env", spell(request.bad_env))] if request.bad_env else []),
        ("Machine", request.host + (f" (it was filed on {filed_on})" if filed_on else "")),
        ("Cost", f"{work}: {time} at the pace of earlier jobs" if time else work),
    ]
