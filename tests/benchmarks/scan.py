"""A scan's false alarms, power and speed on real noise.

python -m tests.benchmarks.scan SERIES_FOLDER

The noise is stretches of real histories, shuffled so that they hold no step.
"""

import time

import numpy as np

from perftriage.core.analysis.scan.detect import find_lasting_steps
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.series import Series
from tests.benchmarks.data import folder_argument
from tests.benchmarks.step_peers import installed_peers, read_rows, timed

COUNT = 2000
LENGTHS = (20, 40, 100, 300)
QUIET = 0.03
PLANTED = 1.10
MARGIN = 5
TIMED_COUNT, TIMED_LENGTH = 10_000, 300
PEER_SAMPLE = 300


def stretches(histories, count, length, random):
    long_enough = [values for values in histories if len(values) >= length]
    for pick in random.integers(len(long_enough), size=count):
        start = random.integers(len(long_enough[pick]) - length + 1)
        yield np.array(long_enough[pick][start : start + length])


def scan(arrays):
    return find_lasting_steps([Series(tuple(values.tolist())) for values in arrays])


def robust_scatter(values):
    return 1.4826 * np.median(np.abs(values / np.median(values) - 1))


def found_share(noise, is_quiet, random):
    """Plants a step in the middle half of each quiet series, and scans them among the rest."""
    length = len(noise[0])
    places = {
        at: random.integers(length // 4, length * 3 // 4 + 1)
        for at, values in enumerate(noise)
        if is_quiet(values)
    }
    found = scan(
        values * np.where(np.arange(length) >= places.get(at, length), PLANTED, 1)
        for at, values in enumerate(noise)
    )
    hits = sum(
        any(s.verdict is Verdict.REGRESSION and abs(s.index - place) <= MARGIN for s in found[at])
        for at, place in places.items()
    )
    return f"{hits / len(places):.1%} of {len(places)}"


def main(folder):
    peers = installed_peers()
    histories = [row["values"] for row in read_rows(folder, "asv_histories")]
    random = np.random.default_rng(0)
    print(f"points, series flagged of {COUNT}, steps found where CV < 3%, where robust CV < 3%")
    for length in LENGTHS:
        noise = [random.permutation(s) for s in stretches(histories, COUNT, length, random)]
        flagged = sum(map(bool, scan(noise)))
        by_cv = found_share(noise, lambda v: v.std() / v.mean() < QUIET, random)
        by_mad = found_share(noise, lambda v: robust_scatter(v) < QUIET, random)
        print(f"{length:6} {flagged:4}   {by_cv}   {by_mad}")

    real = list(stretches(histories, TIMED_COUNT, TIMED_LENGTH, random))
    for kind, arrays in (("as measured", real), ("shuffled", map(random.permutation, real))):
        arrays = list(arrays)
        start = time.process_time()
        scan(arrays)
        ours = time.process_time() - start
        print(f"{TIMED_COUNT} series of {TIMED_LENGTH} points, {kind}: {ours:.1f} s")
        for name, find_steps in peers.items():
            _, each = timed(find_steps, [values.tolist() for values in arrays[:PEER_SAMPLE]])
            total = each * TIMED_COUNT
            print(f"  {ours / total:.3f}x {name} ({total:.0f} s, scaled from {PEER_SAMPLE} series)")


if __name__ == "__main__":
    main(folder_argument("asv_histories.jsonl.gz"))
