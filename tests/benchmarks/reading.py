"""Loading 10,000 series of 300 points, against merely splitting the same file into cells.

python -m tests.benchmarks.reading
"""

import csv
import json
import random
import resource
import tempfile
import time
from collections import deque
from pathlib import Path

from perftriage.core.clock import format_iso
from perftriage.core.history.files.read import read_results
from perftriage.core.settings.history import FileSettings
from tests.support.results import HEADER, day, sha

SERIES, POINTS = 10_000, 300


def rows():
    noise = random.Random(0)
    runs = [(sha(index), format_iso(day(index))) for index in range(POINTS)]
    for commit, date in runs:
        for test in range(SERIES):
            value = round(noise.gauss(100, 2), 4)
            yield f"Shop.Cart{test // 20}.Total{test}", commit, date, value, "us"


def write_table(file):
    csv.writer(file, lineterminator="\n").writerows([HEADER])
    csv.writer(file, lineterminator="\n").writerows(rows())


def write_lines(file):
    file.writelines(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in rows())


def measure(path, write, split):
    with path.open("w") as file:
        write(file)
    start = time.process_time()
    with path.open() as file:
        deque(split(file), maxlen=0)
    middle = time.process_time()
    results = read_results([path], FileSettings())
    ours, bare = time.process_time() - middle, middle - start
    assert [len(test.series.values) for test in results.tests] == [POINTS] * SERIES
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{path.name}: {path.stat().st_size / 2**20:.0f} MB in {ours:.1f} s of CPU, "
        f"{ours / bare:.1f} times the bare parser's {bare:.1f} s; peak {peak:.0f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder, "results.csv"), write_table, csv.reader)
        measure(Path(folder, "results.jsonl"), write_lines, lambda file: map(json.loads, file))


if __name__ == "__main__":
    main()
