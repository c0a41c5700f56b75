"""Running py-spy on a host. It names Python's functions, where perf sees only the interpreter."""

import re
import sysconfig
from collections.abc import Iterator
from shlex import join, quote

from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.shell import HostShell
from perftriage.core.lab.profiling.recorder import Recorder
from perftriage.core.lab.profiling.recording import Frame, Recording, StackSample, recording_of
from perftriage.core.lab.protocols import Command, Output, Workspace, last_line

_FASTEST_RATE = 499  # each sample pauses the program
_ATTEMPTS = 3  # py-spy now and then loses a process that is just starting
_FRAME = re.compile(r"(.*?) \((.*)\)")
_STACK_START = re.compile(r'^(?=process \d+:")', re.MULTILINE)
_TIME = re.compile(r"(\d+)m\s*(\d+(?:[.,]\d+)?)s")
_TIMING_LOOPS = (("runner", "fixture.py"), ("benchmark_timing", "time.py"))
_ASV_SET_UP = ("redo_setup", "_base.py")
_ASV_WAITS = "timeraw.py"  # for another process, which is then the benchmark


def find_py_spy(shell: HostShell) -> str:
    """Its path on the host, or "". The extra installs it beside us, which may be off the PATH."""
    beside_us = quote(sysconfig.get_path("scripts"))
    return shell.ask(f'PATH="$PATH":{beside_us}; command -v py-spy || :').decode().strip()


def read_stacks(folded: str, times: str) -> Recording:
    """Reads py-spy's raw format, and shares out the CPU time that the shell's `times` printed.

    py-spy also counts a thread that waits for a core, so its own period would measure the load.
    """
    samples = list(_samples(folded))
    children = _TIME.findall(times)[2:]
    seconds = sum(60 * int(minutes) + float(rest.replace(",", ".")) for minutes, rest in children)
    period = max(seconds, 1e-3) * 1e9 / max(len(samples), 1)
    timed = [own for sample in samples if (own := _timed_part(sample))]
    return replace(
        recording_of(timed or samples), period=period, detached=0, is_excerpt=bool(timed)
    )


def _timed_part(sample: StackSample) -> StackSample | None:
    """What pytest-benchmark or asv was timing, without their start-up, fixtures and reports."""
    for depth, frame in enumerate(sample.frames):
        # From Python 3.11 on, a function's name starts with its class.
        place = frame.symbol.rpartition(".")[2], frame.module.rpartition("/")[2]
        if place == _ASV_SET_UP or place[1] == _ASV_WAITS:
            return None
        if place in _TIMING_LOOPS:
            return sample._replace(frames=sample.frames[: depth + 1])
    return None


def _samples(folded: str) -> Iterator[StackSample]:
    # A stack starts with its processes' command lines, which are quoted and may span lines.
    for entry in _STACK_START.split(folded):
        stack, _, count = entry.rstrip().rpartition(" ")
        processes, _, functions = stack.rpartition('"')
        names = functions.split(";") if '";process ' in processes else []  # the first only waits
        frames = [Frame(m[1], m[2]) for m in map(_FRAME.fullmatch, reversed(names)) if m]
        if frames and count.isdecimal():
            yield from [StackSample("python", 0, 0, frames)] * int(count)


class PySpyRecorder(Recorder):
    def __init__(self, shell: HostShell, workspace: Workspace, name: str, program: str) -> None:
        super().__init__(shell, workspace, name)
        self._program = program

    def _record(self, command: Command, rate: int) -> Output:
        # py-spy talks on the standard streams and drops the exit status, so those go round it.
        folder = quote(self._folder)
        benchmark = (
            f"{join(('sh', '-c', command.script))} >&3 2>&4\n"
            f"status=$?; times >{folder}/times; echo $status >{folder}/status"
        )
        options = ("--subprocesses", "--nolineno", "-f", "raw", "-r", str(min(rate, _FASTEST_RATE)))
        record = (self._program, "record", *options, "-o", f"{self._folder}/stacks", "--")
        # It stops as soon as no Python is running, so an idle one waits for the whole command.
        waiting = ("python3", "-S", "-I", "-c", "import os, sys; os.system(sys.argv[1])")
        script = (
            f"rm -f {folder}/status {folder}/stacks\nRUST_BACKTRACE=0 "
            f"{join((*record, *waiting, benchmark))} 3>&1 4>&2 >{folder}/log 2>&1\n"
            f"exit $(cat {folder}/status 2>/dev/null || echo 0)"
        )
        for _ in range(_ATTEMPTS):
            output = self._workspace.run(replace(command, script=script))
            if output.status is None or self._has_recorded():
                break
        return output

    def _has_recorded(self) -> bool:
        return bool(self._ask("[ -f status ] && [ -f stacks ] && echo recorded || :"))

    def read(self) -> Recording:
        if not self._has_recorded():
            raise LabError(
                f"py-spy could not record on {self._shell.connection.name} "
                f"({last_line(self._ask('cat log'))[:200]}). It needs python3, root on macOS, "
                "and CAP_SYS_PTRACE in a container."
            )
        return read_stacks(self._ask("cat stacks"), self._ask("cat times"))
