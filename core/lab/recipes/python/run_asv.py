"""Runs one asv benchmark by the name in its results, and prints its sample.

This is copied to a host and run by the project's own Python, so it imports nothing of ours.
"""

from __future__ import annotations

import itertools
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NoReturn

_PROFILED_SECONDS = 1.5
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SET_UP_CACHE = "import sys, asv_runner.setup_cache as it; it._setup_cache(sys.argv[1:])"


def answer(**fields: object) -> None:
    print(f"\nperftriage sample: {json.dumps(fields)}", flush=True)


def refuse(problem: str) -> NoReturn:
    answer(problem=problem, is_final=True)
    sys.exit(1)


def names_of(benchmark: Any) -> list[str]:
    """One for each set of parameters. Of two that are spelt alike, the second ends in #2."""
    names = [
        _ADDRESS.sub("", f"{benchmark.name}({', '.join(choice)})") if choice else benchmark.name
        for choice in itertools.product(*benchmark.params)
    ]
    earlier = (names[:at].count(name) for at, name in enumerate(names))
    return [f"{names[at]} #{n + 1}" if n else names[at] for at, n in enumerate(earlier)]


def find(suite: str, wanted: str) -> tuple[Any, str, str]:
    """The benchmark, its name with its parameters, and the runner's id for that."""
    from asv_runner._aux import update_sys_path
    from asv_runner.discovery import disc_benchmarks, get_benchmark_from_name

    if wanted:
        try:
            benchmark = get_benchmark_from_name(suite, wanted.partition("(")[0])
        except ValueError as error:
            if not re.match("Could not find benchmark|Benchmark id", str(error)):
                raise
            refuse(f"the suite has no benchmark named {wanted!r}")
    else:
        update_sys_path(suite)
        benchmark = next(disc_benchmarks(suite), None) or refuse("the suite has no benchmark")
    names = names_of(benchmark)
    name = _ADDRESS.sub("", wanted) or names[0]
    if name not in names:
        refuse(f"the suite has no benchmark named {wanted!r}, only {', '.join(names[:6])}")
    suffix = f"-{names.index(name)}" if benchmark.params else ""
    return benchmark, name, benchmark.name + suffix


def measure(suite: str, identity: str) -> Any:
    from asv_runner.run import _run

    result = Path("result.json").absolute()
    _run((suite, identity, "{}", "None", str(result)))
    found = json.loads(result.read_text())
    return statistics.median(found["samples"]) if isinstance(found, dict) else found


def main() -> None:
    suite = str(Path(os.environ["PERFTRIAGE_SUITE"]).absolute())
    os.environ.update(
        ASV_BUILD_DIR=str(Path.cwd()),
        ASV_COMMIT=os.environ["PERFTRIAGE_COMMIT"],
        ASV_CONF_DIR=str(Path(suite).parent),
        ASV_ENV_DIR=sys.prefix,
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        benchmark, name, identity = find(suite, os.environ["PERFTRIAGE_TEST"])
        if benchmark.setup_cache_key is not None:  # apart, or its memory would count
            subprocess.run([sys.executable, "-c", _SET_UP_CACHE, suite, identity, "{}"], check=True)
        is_profiled = os.environ.get("PERFTRIAGE_PROFILING") and benchmark.type == "time"
        end = time.monotonic() + (_PROFILED_SECONDS if is_profiled else 0)
        values = [measure(suite, identity)]
        while time.monotonic() < end:
            values.append(measure(suite, identity))
    if not all(isinstance(value, (int, float)) and math.isfinite(value) for value in values):
        refuse(f"{name} was skipped, or gave no number")
    answer(test=name, value=float(statistics.median(values)), unit=benchmark.unit)


if __name__ == "__main__":
    main()
