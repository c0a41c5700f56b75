"""The files in which a JIT tells perf its functions: perf maps and jitdump files."""

import re
from typing import NamedTuple

from perftriage.core.lab.profiling.recording import WORKLOAD

_SDK_TOOLS = r"\[(dotnet|MSBuild|csc|VBCSCompiler)\] "
_DUMP = re.compile(r"jit-(\d+)\.dump")
_HEADER_BYTES = 40

LIST_DUMPS = f"""
echo jit-*.dump
echo $(grep -lsaE '{_SDK_TOOLS}' jit-*.dump)
echo $(grep -lsaF '{WORKLOAD}' jit-*.dump)
"""
# Other JITs and older runtimes write in /tmp whatever they are told, and a killed .NET process
# leaves its pipes. A file is ours if it is newer than the run, and named after a process of it.
REMOVE_STRAYS = r"""
fresh=$(find /tmp/ "${TMPDIR:-/tmp}/" -maxdepth 1 -newer started -user "$(id -u)" 2>/dev/null |
    grep -E -e '/(perf|perfinfo)-[0-9]+\.map$' -e '/jit-[0-9]+\.dump$' \
        -e '/(jitted|clr-debug-pipe|dotnet-diagnostic)-[0-9]+-[^/]*$')
[ -z "$fresh" ] || for pid in $({
    perf script -i data -k /dev/null -G -F pid --show-task-events | awk '{ print $1 }'
    ls perf-*.map | tr -cd '0-9\n'
} 2>/dev/null | grep -x '[0-9][0-9]*' | sort -u); do
    grep -qs . /proc/$pid/cmdline || printf '%s\n' "$fresh" | grep -E "/[a-z-]+-$pid[-.][^/]*$"
done | tr '\n' '\0' | xargs -0 rm -f
"""


def dotnet_variables(folder: str) -> dict[str, str]:
    """Makes .NET write its files in `folder`. Other programs ignore these."""
    return {
        "DOTNET_PerfMapEnabled": "1",
        "DOTNET_PerfMapJitDumpPath": folder,
        "DOTNET_PerfMapShowOptimizationTiers": "1",
        # With stubs logged by the block, .NET 10's jitdump ends after the first of them.
        "DOTNET_PerfMapStubGranularity": "2",
        "DOTNET_EnableWriteXorExecute": "0",
    }


class ManagedProcesses(NamedTuple):
    benchmarks: set[int]  # those in which BenchmarkDotNet ran a benchmark
    bystanders: set[int]  # build tools, or the harness that started such a process


def read_processes(listing: str) -> ManagedProcesses:
    """Reads the output of LIST_DUMPS. Where only build tools ran, they are the benchmark."""
    lines = listing.split("\n")[:3]
    every, tools, benchmarks = (set(map(int, _DUMP.findall(line))) for line in lines)
    return ManagedProcesses(benchmarks, every - (benchmarks or every - tools or every))


def inject_script(bystanders: set[int]) -> str:
    """Puts the jitted code into the recording, which also names precompiled methods.

    perf writes a file for each method. A build tool has 100,000, so its dump is emptied first.
    """
    emptied = "".join(f"truncate -s {_HEADER_BYTES} jit-{pid}.dump\n" for pid in bystanders)
    return (
        f"{emptied}grep -qaE 'jit-[0-9]+\\.dump' data &&"
        " perf inject --jit -i data -o jitted 2>/dev/null && mv jitted data || :"
    )
