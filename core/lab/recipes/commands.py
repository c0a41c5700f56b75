"""The recipe made of the user's own build and run commands."""

import re
from collections.abc import Collection, Mapping, Sequence

from perftriage.core.benchmarkdotnet import parse_report
from perftriage.core.errors import InputError
from perftriage.core.lab.protocols import (
    Command,
    Observer,
    Output,
    Platform,
    UnmeasurableError,
    Workspace,
    last_line,
)
from perftriage.core.model.job import Commands
from perftriage.core.text import decode
from perftriage.core.units import NANOSECONDS, Quantity, parse_quantity, quantity

_TEST_VARIABLE = "PERFTRIAGE_TEST"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class OwnCommands:
    needs_checkout = True

    def __init__(self, commands: Commands, test: str) -> None:
        self._commands = commands
        self._test = test

    @property
    def key(self) -> str:
        build = self._commands.build
        # Tests share a build unless the command says that it builds just one of them.
        return f"sh\0{build}\0{self._test if _TEST_VARIABLE in build else ''}"

    def describe(self) -> list[tuple[str, str]]:
        commands = self._commands
        reading = "the wall clock" if commands.wall_clock else "the last line that it prints"
        lines = [
            ("Build", commands.build),
            ("Run", commands.run),
            ("Reads", commands.bdn_json or reading),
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
        self, commit: str, variables: Mapping[str, str] = {}, *, keep_files: bool = False
    ) -> Command:
        environment = {**self._environment(commit), **variables}
        return Command(self._commands.run, environment, self._commands.bdn_json)

    def read(self, output: Output) -> Quantity:
        output.require_success("the run")
        if self._commands.bdn_json:
            return read_bdn_sample(output, self._test)
        if self._commands.wall_clock:
            return quantity(output.seconds, "s")
        line = last_line(_COLOUR.sub("", output.stdout))
        sample = parse_quantity(line)
        if sample is None:
            said = f"its last line was {line[:80]!r}" if line else "it printed nothing"
            raise UnmeasurableError(f"the run printed no number such as 12.3 ms ({said})")
        return sample

    def _environment(self, commit: str) -> dict[str, str]:
        return {"PERFTRIAGE_COMMIT": commit, _TEST_VARIABLE: self._test}


def read_bdn_sample(output: Output, test: str) -> Quantity:
    """The mean of the benchmark with exactly this full name, or of the only one."""
    if not output.files:
        raise UnmeasurableError("the run wrote no BenchmarkDotNet report")
    try:
        benchmarks = [b for data in output.files.values() for b in parse_report(decode(data))]
    except InputError as error:
        raise UnmeasurableError(f"its report cannot be read ({error})") from error
    # A full and a compressed report of one run say the same thing twice.
    found = {benchmark for benchmark in benchmarks if test in ("", benchmark.full_name)}
    if not found:
        raise UnmeasurableError(f"the report has no benchmark named {test!r}", final=True)
    if len(found) > 1:
        remedy = "run it as one job" if test else "name one with --test"
        raise UnmeasurableError(f"the report has {len(found)} results; {remedy}", final=True)
    mean = found.pop().mean
    if mean is None:
        raise UnmeasurableError("the report says that the benchmark failed")
    return Quantity(mean, NANOSECONDS)
