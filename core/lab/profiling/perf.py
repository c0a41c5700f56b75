"""Running Linux perf on a host, and reading what it prints."""

import re
from collections.abc import Mapping
from shlex import join, quote

from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.shell import HostShell
from perftriage.core.lab.profiling.recording import FIELDS, Recording, read_recording
from perftriage.core.lab.protocols import Command, Output, Workspace
from perftriage.core.model.profile import Instruction

COUNTERS = ("instructions", "cycles", "branch-misses", "cache-misses")
# In user mode only, which leaves out the sampling's own interrupts.
_STAT = ("perf", "stat", "-x", ";", "-e", ",".join(f"{name}:u" for name in COUNTERS))
# The clock exists on every machine, and its samples are times, which cycles are not.
_RECORD = ("perf", "record", "-e", "cpu-clock", "-g", "-k", "1", "-B", "-N", "--no-bpf-event")
_WANTED_SAMPLES = 20_000
_SLOWEST_RATE, _FASTEST_RATE = 11, 3_989
_MOST_INSTRUCTIONS = 5_000
_INSTRUCTION = re.compile(r"\s*(\d+[.,]\d+)\s*:\s*([0-9a-f]+):\s+(\S.*)")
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


def sampling_rate(seconds: float) -> int:
    """Per second, for a run of this length. Odd, so that it keeps step with no timer."""
    return int(min(max(_WANTED_SAMPLES / max(seconds, 1e-3), _SLOWEST_RATE), _FASTEST_RATE)) | 1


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


def _number(text: str) -> float:
    return float(text.replace(",", "."))


class Recorder:
    """perf in one commit's workspace. It keeps its latest recording, to annotate from.

    Its files lie beside the builds, out of the benchmark's reach. Use it only during a turn.
    """

    def __init__(self, shell: HostShell, workspace: Workspace, name: str, counts: bool) -> None:
        self._shell = shell
        self._workspace = workspace
        self._folder = f"{workspace.folder.rpartition('/')[0]}/profile-{name}"
        self._counts = counts

    def run(self, command: Command, variables: Mapping[str, str], rate: int | None) -> Output:
        """Runs the command under perf. Without a rate, nothing is recorded."""
        script = command.script
        if rate is not None:
            folder = quote(self._folder)
            stat = (*_STAT, "-o", f"{self._folder}/counters", "--") if self._counts else ()
            record = (*_RECORD, "-q", "-F", str(rate), "-o", f"{self._folder}/data", "--")
            words = join((*record, *stat, "sh", "-c", script))
            script = f"rm -rf {folder} && mkdir {folder} && exec {words}"
        return self._workspace.run(
            replace(command, script=script, env={**command.env, **variables})
        )

    def read(self) -> Recording:
        script = self._ask(f"perf script -i data --no-inline -F {FIELDS} 2>/dev/null || :")
        counters = read_counters(self._ask("cat counters")) if self._counts else {}
        return replace(read_recording(script, under_stat=self._counts), counters=counters)

    def include_jitted_code(self) -> None:
        """A perf map has only names. The code is in the JIT's dump, if it wrote one."""
        self._ask("perf inject --jit -i data -o jitted 2>/dev/null && mv jitted data || :")

    def annotate(self, symbol: str) -> tuple[Instruction, ...]:
        annotate = f"perf annotate -i data --stdio --no-source --symbol={quote(symbol)}"
        text = self._ask(f"{annotate} 2>/dev/null || :")
        return read_annotation(text.replace(f"<{symbol}+", "<+"))

    def tidy(self) -> None:
        self._shell.ask(f"rm -rf {quote(self._folder)}")

    def _ask(self, script: str) -> str:
        # Left to itself, perf asks servers for symbols and fills a cache in the home folder.
        setup = 'export DEBUGINFOD_URLS= PERF_BUILDID_DIR="$PWD/ids"'
        answer = self._shell.ask(f"cd {quote(self._folder)} || exit\n{setup}\n{script}")
        return answer.decode(errors="replace")
