"""The recipe made of the user's own build and run commands."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from perftriage.core.errors import InputError
from perftriage.core.lab.protocols import (
    Command,
    Launch,
    Observer,
    Output,
    Platform,
    UnmeasurableError,
    Workspace,
    last_line,
    read_run,
)
from perftriage.core.lab.recipes.samples import (
    ReadResults,
    choose,
    compile_match,
    is_understood,
    last_match,
)
from perftriage.core.model.job import Commands, Request, Run
from perftriage.core.model.reading import Reading
from perftriage.core.text import decode, without_colour
from perftriage.core.units import Quantity, parse_quantity, quantity

_TEST_VARIABLE = "PERFTRIAGE_TEST"


class OwnCommands:
    needs_checkout = True

    def __init__(self, request: Request, read_results: ReadResults) -> None:
        self._request, self._read_results = request, read_results
        self._commands, self._test = request.commands, request.test
        self._files = request.commands.result
        compile_match(request.commands.match)  # a mistake in it is told before anything is built

    @property
    def key(self) -> str:
        build = self._commands.build
        # Tests share a build unless the command says that it builds just one of them.
        return f"sh\0{build}\0{self._test if _TEST_VARIABLE in build else ''}"

    def describe(self) -> list[tuple[str, str]]:
        commands = self._commands
        lines = [
            ("Build", commands.build),
            ("Run", commands.run),
            ("Reads", self._files or _source(commands)),
        ]
        return [(name, text) for name, text in lines if text]

    def why_unsupported(self, platform: Platform) -> str:
        if platform.os == "Windows":
            return "Your commands are run by sh, which Windows lacks. Choose a Linux host."
        return ""

    def prebuilt(self, commits: Sequence[str], observer: Observer) -> Collection[str]:
        return ()

    def build(self, commit: str, workspace: Workspace, observer: Observer) -> None:
        if self._commands.build:
            command = Command(self._commands.build, self._environment(commit))
            workspace.run(command).require_success("the build")

    def command(
        self, commit: str, variables: Mapping[str, str] = {}, *, bad_env: bool = False
    ) -> Command:
        environment = {**self._environment(commit), **variables, **self._request.variables(bad_env)}
        return Command(self._commands.run, environment, self._files)

    def launches(self, places: Sequence[Run], observer: Observer) -> list[Launch]:
        return [Launch(one, self.command(one.commit, bad_env=one.bad_env)) for one in places]

    def read_launch(self, place: Run, output: Output, observer: Observer) -> Run:
        return read_run(self, output, place)

    def read(self, output: Output) -> Quantity:
        output.require_success("the run")
        if self._commands.wall_clock:
            return quantity(output.seconds, "s")
        if self._commands.match:
            return self._matched(output)
        if number := self._last_number(output):
            return number
        own = choose(self._reported(output), self._request)
        if own.value is None:
            raise UnmeasurableError(f"the run says that {own.test} failed")
        return Quantity(own.value, own.unit)

    def readings(self, output: Output) -> tuple[Reading, ...]:
        if self._commands.wall_clock or self._commands.match or self._last_number(output):
            return ()
        reported = self._reported(output)
        own = choose(reported, self._request)
        return (own, *(each for each in reported if each != own))

    def _last_number(self, output: Output) -> Quantity | None:
        number = None if self._files else parse_quantity(last_line(without_colour(output.stdout)))
        if number and number.unit and not is_understood(number.unit):
            with suppress(UnmeasurableError):  # "3 passed" gives way to a tool's result
                self._reported(output)
                return None
        return number

    def _matched(self, output: Output) -> Quantity:
        pattern = compile_match(self._commands.match)
        for text in (output.stdout, output.stderr):
            if sample := last_match(pattern, without_colour(text)):
                return sample
        raise UnmeasurableError(
            f"the run printed no number that matches {self._commands.match}", unclear=True
        )

    def _reported(self, output: Output) -> Sequence[Reading]:
        """The tests in the run's files, or else in what it printed. There is at least one."""
        if self._files and not output.files:
            problem = f"the run wrote no file that matches {self._files}"
            raise UnmeasurableError(problem, unclear=True)
        texts = {name: decode(data) for name, data in output.files.items()}
        try:
            found = self._read_results(texts or {"its output": output.stdout.replace("\r\n", "\n")})
        except InputError as error:
            problem = f"the run's results cannot be read ({str(error).rstrip('.')})"
            raise UnmeasurableError(problem, unclear=True) from error
        if found:
            return found
        if texts:
            problem = f"the run wrote {next(iter(texts))}, which is in no format that `scan` reads"
        else:
            line = last_line(without_colour(output.stdout))
            said = f"its last line was {line[:80]!r}" if line else "it printed nothing"
            problem = f"the run printed no number or results that are understood ({said})"
        raise UnmeasurableError(problem, unclear=True)

    def _environment(self, commit: str) -> dict[str, str]:
        return {"PERFTRIAGE_COMMIT": commit, _TEST_VARIABLE: self._test}


def _source(commands: Commands) -> str:
    if commands.match:
        return f"the last match of {commands.match}"
    return "the wall clock" if commands.wall_clock else "what it prints"
