"""Running Linux perf on a host, and reading what it prints."""

import re
from collections.abc import Mapping
from shlex import join, quote

from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.shell import HostShell
from perftriage.core.lab.profiling import jit_files
from perftriage.core.lab.profiling.recorder import Recorder
from perftriage.core.lab.profiling.recording import FIELDS, Recording, read_recording
from perftriage.core.lab.protocols import Command, Output, Workspace
from perftriage.core.model.profile import Instruction

COUNTERS = ("instructions", "cycles", "branch-misses", "cache-misses")
# In user mode only, which leaves out the sampling's own interrupts.
_STAT = ("perf", "stat", "-x", ";", "-e", ",".join(f"{name}:u" for name in COUNTERS))
# The clock exists on every machine, and its samples are times, which cycles are not.
_RECORD = ("perf", "record", "-e", "cpu-clock", "-g", "-k", "1", "-B", "-N", "--no-bpf-event")
# Left to itself, perf asks servers for symbols and fills a cache in the home folder.
_PRIVATE = 'export DEBUGINFOD_URLS= PERF_BUILDID_DIR="$PWD/ids"\n'
# Reading the kernel's symbols is most of perf's start, and annotating needs none of them.
_NO_KERNEL = "-k /dev/null"
_WANTED_SAMPLES, _MOST_SAMPLES = 20_000, 200_000
_SLOWEST_RATE, _FASTEST_RATE = 11, 3_989
_MOST_INSTRUCTIONS = 5_000
_INSTRUCTION = re.compile(r"\s*(\d+[.,]\d+)\s*:\s*([0-9a-f]+):\s+(\S.*)")
_TARGET = re.compile(r"\b([0-9a-f]+)(?= <[+-]0x)")
_JITTED_FILE = re.compile(r"Disassembly of (jitted-\d+-\d+\.so)")
_MAPPING = re.compile(r"\[0x([0-9a-f]+)\(0x[0-9a-f]+\) @ 0x([0-9a-f]+) ")
_REFUSAL = re.compile(r"paranoid|permission|not permitted|CAP_", re.IGNORECASE)
_PROBE = f"""
[ "$(uname -s)" = Linux ] || {{ echo foreign; exit 0; }}
perf version >/dev/null 2>&1 || {{ echo missing; exit 0; }}
folder=$(mktemp -d) || exit
if said=$({join(_RECORD)} -o "$folder/probe" -- true 2>&1); then
    echo ready
    {join(_STAT)} -- true 2>&1
else
    echo "failed $(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null)"
    echo "$said"
fi
rm -rf "$folder"
"""


class NotLinuxError(LabError):
    pass


def check_perf(shell: HostShell) -> bool:
    """Whether the host has hardware counters. Raises LabError if perf cannot record there."""
    verdict, _, said = shell.ask(_PROBE).decode(errors="replace").strip().partition("\n")
    state, _, level = verdict.partition(" ")
    where = shell.connection.name
    if state == "ready":
        return bool(read_counters(said))
    if state == "foreign":
        raise NotLinuxError(f"perf needs Linux, which {where} does not run. Choose another host.")
    if state == "missing":
        raise LabError(
            f"perf is missing on {where}. Install it: linux-perf on Debian, "
            "linux-tools-$(uname -r) on Ubuntu, perf elsewhere."
        )
    if _REFUSAL.search(said):
        raise LabError(
            f"perf was refused permission on {where}, where perf_event_paranoid is "
            f"{level or 'unknown'}. Run `sudo sysctl kernel.perf_event_paranoid=1` there; a "
            "container also needs CAP_PERFMON."
        )
    raise LabError(
        f"perf cannot record on {where} ({' '.join(said.split())[:200]}). "
        "Install the perf that matches its kernel."
    )


def sampling_rate(seconds: float, kept_seconds: float) -> int:
    """Per second, for a run of which only a part may be kept. Odd, to keep step with no timer."""
    rate = min(_WANTED_SAMPLES / max(kept_seconds, 1e-3), _MOST_SAMPLES / max(seconds, 1e-3))
    return int(min(max(rate, _SLOWEST_RATE), _FASTEST_RATE)) | 1


def read_counters(text: str) -> dict[str, float]:
    """A processor with two kinds of core has a line for each."""
    counts: dict[str, float] = {}
    for line in text.splitlines():
        value, _, event, *_ = (*line.split(";"), "", "")
        for name in COUNTERS:
            if name in event and value.isascii() and value.isdigit():
                counts[name] = counts.get(name, 0.0) + float(value)
    return counts


def read_annotation(text: str) -> tuple[Instruction, ...]:
    found = filter(None, map(_INSTRUCTION.fullmatch, text.splitlines()))
    code = [Instruction(m[2], m[3].expandtabs().rstrip(), _number(m[1])) for m in found]
    hottest = max(range(len(code)), key=lambda at: code[at].percent, default=0)
    first = max(min(hottest - _MOST_INSTRUCTIONS // 2, len(code) - _MOST_INSTRUCTIONS), 0)
    return tuple(code[first : first + _MOST_INSTRUCTIONS])


def relocated(code: tuple[Instruction, ...], mapping: str) -> tuple[Instruction, ...]:
    """Turns offsets in perf's file of a jitted method into the addresses at which it ran."""
    if not (found := _MAPPING.search(mapping)):
        return code
    shift = int(found[1], 16) - int(found[2], 16)

    def moved(offset: str) -> str:
        return f"{(int(offset, 16) + shift) % 2**64:x}"

    return tuple(
        Instruction(moved(i.address), _TARGET.sub(lambda m: moved(m[1]), i.text), i.percent)
        for i in code
    )


def _number(text: str) -> float:
    return float(text.replace(",", "."))


class PerfRecorder(Recorder):
    def __init__(self, shell: HostShell, workspace: Workspace, name: str, counts: bool) -> None:
        super().__init__(shell, workspace, name)
        self._counts = counts

    @property
    def variables(self) -> Mapping[str, str]:
        return jit_files.dotnet_variables(self._folder)

    def _record(self, command: Command, rate: int) -> Output:
        stat = (*_STAT, "-o", f"{self._folder}/counters", "--") if self._counts else ()
        record = (*_RECORD, "-q", "-F", str(rate), "-o", f"{self._folder}/data", "--")
        words = join((*record, *stat, "sh", "-c", command.script))
        script = f": >{quote(self._folder)}/started && exec {words}"
        return self._workspace.run(replace(command, script=script))

    def read(self) -> Recording:
        managed = jit_files.read_processes(self._ask(jit_files.LIST_DUMPS))
        only = f"--pid {','.join(map(str, managed.benchmarks))}" if managed.benchmarks else ""
        script = self._ask(
            f"{jit_files.inject_script(managed.bystanders)}\n"
            f"perf script -i data {only} --no-inline -F {FIELDS} 2>/dev/null || :"
        )
        counters = read_counters(self._ask("cat counters")) if self._counts else {}
        recording = read_recording(script, under_stat=self._counts, left_out=managed.bystanders)
        return replace(recording, counters=counters)

    def annotate(self, symbol: str) -> tuple[Instruction, ...]:
        # perf annotate leaves its copy of the vDSO in /tmp, and names it only when this verbose.
        text = self._ask(
            f"perf annotate -vvv -i data {_NO_KERNEL} --stdio --no-source "
            f"--symbol={quote(symbol)} >listing 2>/dev/null\n"
            "rm -f $(grep -ao '/tmp/perf-vdso\\.so-[[:alnum:]]*' listing)\n"
            "sed -n '/Disassembly of/,$p' listing"
        )
        code = read_annotation(text.replace(f"<{symbol}+", "<+").replace(f"<{symbol}-", "<-"))
        if jitted := _JITTED_FILE.search(text):
            mappings = f"perf script -i data {_NO_KERNEL} -G -F pid --show-mmap-events 2>/dev/null"
            return relocated(code, self._ask(f"{mappings} | grep -F /{jitted[1]} || :"))
        return code

    def _tidying(self) -> str:
        strays = f"(cd {quote(self._folder)} || exit\n{_PRIVATE}{jit_files.REMOVE_STRAYS})"
        return f"{strays}\n{super()._tidying()}"

    def _ask(self, script: str) -> str:
        return super()._ask(_PRIVATE + script)
