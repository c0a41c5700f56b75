"""The whole `scan` command on a table of 10,000 real series, against Otava's detection alone.

python -m tests.benchmarks.scan_command SERIES_FOLDER
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from perftriage.core.clock import format_iso
from tests.benchmarks.data import folder_argument
from tests.benchmarks.scan import PEER_SAMPLE, TIMED_COUNT, TIMED_LENGTH, stretches
from tests.benchmarks.step_peers import installed_peers, read_rows, timed
from tests.support.results import HEADER, day, sha, write

COMMAND = "import sys; from perftriage.tui.cli import main; sys.exit(main())"


def write_table(path, series):
    runs = [f"{sha(index)},{format_iso(day(index))}" for index in range(TIMED_LENGTH)]
    with path.open("w") as file:
        print(*HEADER, sep=",", file=file)
        for test, values in enumerate(series):
            name, points = f"Shop.Cart{test // 20}.Total{test}", zip(runs, values, strict=True)
            file.writelines(f"{name},{run},{value},ns\n" for run, value in points)


def scan(series):
    """What it found, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        write_table(path, series)
        output = subprocess.check_output(
            [sys.executable, "-c", COMMAND, "scan", path, "--json"],
            env={**os.environ, "PERFTRIAGE_HOME": folder},
        )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(output), usage.ru_utime + usage.ru_stime


def cpu_seconds(folder, *arguments):
    """`open` stops when it finds no terminal, which is after all its reading."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-c", COMMAND, *arguments],
        env={**os.environ, "PERFTRIAGE_HOME": folder},
        capture_output=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def rescan(series):
    """The same series as asv keeps them, a file for each commit."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results")

        def add(index):
            values = {
                f"cart{n // 20}.time_{n}": [one[index] * 1e-9] for n, one in enumerate(series)
            }
            run = {"commit_hash": sha(index), "date": day(index) * 1000, "env_name": "py3"}
            document = run | {"result_columns": ["result"], "results": values}
            write(results / "box" / f"{sha(index)[:8]}.json", document)

        for index in range(TIMED_LENGTH - 1):
            add(index)
        first = cpu_seconds(folder, "scan", results)
        print(f"open after scan: {cpu_seconds(folder, 'open', results) / first:.3f}x the scan")
        add(TIMED_LENGTH - 1)
        print(f"scan with one new file: {cpu_seconds(folder, 'scan', results) / first:.2f}x")


def main(folder):
    histories = [row["values"] for row in read_rows(folder, "asv_histories")]
    real = stretches(histories, TIMED_COUNT, TIMED_LENGTH, np.random.default_rng(0))
    series = [values.tolist() for values in real]
    found, ours = scan(series)
    drafts = {step["draft"] for step in found}
    print(f"{len(found):,} steps in {len(drafts):,} drafts: {ours:.1f} s of CPU")
    if otava := installed_peers().get("Otava"):
        total = timed(otava, series[:PEER_SAMPLE])[1] * TIMED_COUNT
        print(f"{ours / total:.2f}x Otava ({total:.0f} s, scaled from {PEER_SAMPLE} series)")
    rescan(series[:3000])


if __name__ == "__main__":
    main(folder_argument("asv_histories.jsonl.gz"))
