#!/usr/bin/env python3
"""Keeps the programs that BenchmarkDotNet builds, and starts them on any commit's runtime.

BenchmarkDotNet is given this file as its `corerun`. That runs nothing, and only notes how each
benchmark's program was started. steps.sh calls the other actions.

It runs on the host, from a folder beside plan.json, so it needs nothing but Python 3.9.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

# Every run starts this anew, so it imports typing, shutil and tempfile only where it must.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

_SCRATCH = Path(__file__).parent.parent
_MOST_KEPT = 4  # each holds a copy of every benchmark's data
# Without these options and their values, a program prints what it would send to its parent.
_CHANNELS = {"--ipcPort": 1, "--anonymousPipes": 2}
_SETTLING_SECONDS = 0.2  # a process gets its priority and processors just after its start
_EXIT_SECONDS = 2.0  # BenchmarkDotNet's own patience with a process that has finished
_NOT_KEPT = 3  # an exit status
_OUTPUT_BYTES = 1024 * 1024


def note_start(arguments: list[str]) -> None:
    time.sleep(_SETTLING_SECONDS)
    for option, count in _CHANNELS.items():
        if option in arguments:
            at = arguments.index(option)
            del arguments[at : at + 1 + count]
    own, parent = _scheduling(0), _scheduling(os.getppid())
    start = {
        "name": arguments[arguments.index("--benchmarkName") + 1],
        "arguments": arguments,
        "folder": str(Path.cwd()),
        "variables": dict(os.environ),
        "scheduling": {key: value for key, value in own.items() if value != parent[key]},
    }
    with (_SCRATCH / "starts.json").open("a", encoding="utf-8") as starts:
        print(json.dumps(start), file=starts)


def _scheduling(process: int) -> dict[str, Any]:
    found: dict[str, Any] = {"priority": os.getpriority(os.PRIO_PROCESS, process)}
    if sys.platform == "linux":
        found["processors"] = sorted(os.sched_getaffinity(process))
    return found


def framework(plan: dict[str, Any], workspaces: str) -> int:
    """Prints the newest framework of standard input's that all of the plan's runtimes can run."""
    runtimes = [Path(workspaces + commit, "Core_Root") for commit in plan["commits"]]
    majors = [major for major in map(_major_version, runtimes) if major]
    if not majors:
        sys.exit("The runtime does not say which .NET it is. Set [lab.dotnet] framework.")
    limit = min([*majors, *plan["sdk_major"]])
    offered = map(int, re.findall(r"""['"]net(\d+)\.0['"]""", sys.stdin.read()))
    print(f"net{max((major for major in offered if major <= limit), default=limit)}.0")
    return 0


def _major_version(runtime: Path) -> int | None:
    """As the attribute in its System.Runtime.dll says, for a compiled runtime too."""
    with suppress(FileNotFoundError):
        library = (runtime / "System.Runtime.dll").read_bytes()
        if found := re.search(rb"\.NETCoreApp,Version=v(\d+)\.", library):
            return int(found[1])
    return None


def _find(plan: dict[str, Any], store: str) -> Path | None:
    for index in sorted(Path(store).glob("*/index.json")):
        kept = json.loads(index.read_bytes())
        has_tests = plan["test"] in kept["starts"] and set(plan["others"]) <= set(kept["asked"])
        if has_tests and kept["arguments"] == plan["arguments"]:
            return index
    return None


def keep(plan: dict[str, Any], store: str) -> int:
    """Moves the programs that were just started into the store, if the plan's test is in one."""
    import shutil

    noted = _SCRATCH / "starts.json"
    starts = list(map(json.loads, noted.read_bytes().splitlines())) if noted.exists() else []
    noted.unlink(missing_ok=True)
    _restore_long_name(starts)
    names = [start["name"] for start in starts]
    (_SCRATCH / "results/found.json").write_text(json.dumps(names))
    projects = set(map(_project, (Path(start["folder"]) for start in starts)))
    is_found = names.count(plan["test"]) == 1
    if is_found:
        _store([start for start in starts if names.count(start["name"]) == 1], plan, Path(store))
    for project in filter(None, projects):
        shutil.rmtree(project, ignore_errors=True)
    return 0 if is_found else 1


def _restore_long_name(starts: list[dict[str, Any]]) -> None:
    """A program is told only the hash of a long name. One such name can be had from the report."""
    hashed = [start for start in starts if re.search(r"\(paramsHash_\d+\)$", start["name"])]
    reports = _SCRATCH.glob("artifacts/results/*-report-full*.json") if len(hashed) == 1 else ()
    reported = {
        benchmark["FullName"]
        for report in reports
        for benchmark in json.loads(report.read_bytes())["Benchmarks"]
    }
    if len(untold := reported - {start["name"] for start in starts}) == 1:
        hashed[0]["name"] = untold.pop()


def _project(folder: Path) -> Path | None:
    """The generated project that a program was built in."""
    name = "BenchmarkDotNet.Autogenerated.csproj"
    return next((parent for parent in folder.parents if (parent / name).exists()), None)


def _store(starts: list[dict[str, Any]], plan: dict[str, Any], store: Path) -> None:
    import shutil
    import tempfile

    store.mkdir(exist_ok=True)
    last_used_first = sorted(store.iterdir(), key=lambda kept: -kept.stat().st_mtime)
    for old in last_used_first[_MOST_KEPT - 1 :]:
        (old / "index.json").unlink(missing_ok=True)
        shutil.rmtree(old)
    folder = Path(tempfile.mkdtemp(dir=store))
    programs = sorted({start["folder"] for start in starts})
    for number, program in enumerate(programs):
        shutil.move(program, folder / str(number))
    for start in starts:
        start["folder"] = str(programs.index(start["folder"]))
        # Only what the harness set. The rest is the job's, and may be private.
        start["variables"] = dict(start["variables"].items() - os.environ.items())
    index = {
        "asked": [plan["test"], *plan["others"]],
        "arguments": plan["arguments"],
        "starts": {start["name"]: start for start in starts},
    }
    (folder / "unfinished").write_text(json.dumps(index))
    (folder / "unfinished").rename(folder / "index.json")


def run(plan: dict[str, Any], store: str, corerun: str) -> int:
    """Starts the plan's test, and then the others that have a deadline. 0 if it gave results."""
    if (index := _find(plan, store)) is None:
        return _NOT_KEPT
    index.parent.touch()
    starts = json.loads(index.read_bytes())["starts"]

    def process(test: str, seconds: float) -> dict[str, Any]:
        if test not in starts:
            return {"test": test, "status": 1}
        start = starts[test]
        variables = {**os.environ, **start["variables"], **plan["variables"]}
        ended = _run_process(corerun, start, index.parent / start["folder"], variables, seconds)
        return {"test": test, **ended}

    processes = [process(plan["test"], plan["seconds"])]
    has_results = "\nWorkloadResult" in processes[0]["output"]
    began, deadlines = time.monotonic(), plan["deadlines"] if has_results else []
    for number, (test, deadline) in enumerate(deadlines, 1):
        if (left := began + deadline - time.monotonic()) > 0:
            print(f"{plan['mark']}other test {number} of {len(deadlines)}", flush=True)
            processes.append(process(test, left))
    (_SCRATCH / "results/processes.json").write_text(json.dumps(processes))
    return 0 if has_results else 1


def _run_process(
    corerun: str, start: dict[str, Any], folder: Path, variables: dict[str, str], seconds: float
) -> dict[str, Any]:
    """Its status, which is None if its time ran out, and the end of its output."""
    began = time.monotonic()
    deadline, has_finished = began + seconds, False
    # Unlike a pipe, a file needs no reader to wake up beside the benchmark.
    with (_SCRATCH / "output").open("w+b") as output:
        Path(output.name).unlink()
        try:
            words = [corerun, *start["arguments"]]
            process = subprocess.Popen(
                words, cwd=folder, env=variables, stdout=output, stderr=output
            )
        except OSError as error:  # the commit's build is at fault
            return {"status": 126, "output": f"its corerun cannot start: {error.strerror}"}
        _schedule(process.pid, start["scheduling"])
        while process.poll() is None and (left := deadline - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(left, 1))
            if not has_finished and "// AfterAll" in _ending(output, 4096):
                has_finished, deadline = True, time.monotonic() + _EXIT_SECONDS
        status = process.poll()
        process.kill()
        process.wait()
        said = _ending(output, _OUTPUT_BYTES)
    took = f"{start['name'][:200]} took {time.monotonic() - began:.1f}s"
    sys.stdout.buffer.write(f"{said}\n{took}\n".encode())
    sys.stdout.flush()
    return {"status": 0 if status is None and has_finished else status, "output": said}


def _schedule(process: int, scheduling: dict[str, Any]) -> None:
    with suppress(OSError):  # BenchmarkDotNet goes on without them too
        if sys.platform == "linux" and "processors" in scheduling:
            os.sched_setaffinity(process, scheduling["processors"])
        if "priority" in scheduling:
            os.setpriority(os.PRIO_PROCESS, process, scheduling["priority"])


def _ending(file: IO[bytes], size: int) -> str:
    """Without moving the position, which the process shares."""
    start = max(os.fstat(file.fileno()).st_size - size, 0)
    return os.pread(file.fileno(), size, start).decode(errors="replace")


def main(arguments: list[str]) -> int:
    if "--benchmarkName" in arguments:
        note_start(arguments)
        return 0
    plan = json.loads((_SCRATCH / "plan.json").read_bytes())
    actions: dict[str, Any] = {"framework": framework, "keep": keep, "run": run}
    return int(actions[arguments[0]](plan, *arguments[1:]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
