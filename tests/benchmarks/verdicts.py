"""Noise closed, regressions lost, steps located and time taken, beside other methods.

python -m tests.benchmarks.verdicts SERIES_FOLDER
"""

import math
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import numpy as np

from perftriage.core.analysis.changepoints import chance, verdict
from perftriage.core.analysis.judge import classic_figures
from perftriage.core.analysis.raw_series import judge_values
from tests.benchmarks.data import folder_argument
from tests.benchmarks.step_peers import installed_peers, read_rows, timed

LENGTHS = (5, 8, 12)
MARGIN = 5
HALF_AN_ALERT = 1.025


def no_hold():
    return patch.object(verdict, "stands_out", lambda *_: False)


@contextmanager
def no_hold_and_any_scatter():
    with no_hold(), patch.object(chance, "_QUIET", math.inf):
        yield


# To show what the hold for the newest point, and the lower risk of a scattered test, cost.
NEITHER = "no hold, any scatter"
WITHOUT = {"no hold": no_hold, NEITHER: no_hold_and_any_scatter}


def ours_closes(row):
    return judge_values(row["values"], row["alert_index"]).verdict.closable


def old_rule_closes(row):
    values, alert = row["values"], row["alert_index"]
    change = (values[alert] / median(values[alert - 20 : alert]) - 1) * 100
    return change < classic_figures(values[:alert], values[alert]).threshold_percent


def peer_closes(find_steps, row):
    """A detector gives no verdict. It closes unless its last level is above the alert's old one."""
    values, alert = row["values"], row["alert_index"]
    edges = [0, *find_steps(values), len(values)]
    old = max(at for at, edge in enumerate(edges) if edge < alert - MARGIN)
    before = median(values[edges[old] : edges[old + 1]])
    return median(values[edges[-2] :]) < HALF_AN_ALERT * before


def cut(rows, length):
    return [row | {"values": row["values"][: row["alert_index"] + length]} for row in rows]


def compare_closing(rows, methods):
    real = np.array([row["label"] == "regression" for row in rows])
    seconds = {}
    print(f"noise closed / regressions lost at {LENGTHS} points from the alert")
    for name, closes in methods.items():
        cells = []
        for length in LENGTHS:
            closed, seconds[name] = timed(closes, cut(rows, length))
            closed = np.array(closed)
            cells.append(f"{closed[~real].mean():5.1%} / {closed[real].mean():5.1%}")
        print(f"  {name:<11}" + "   ".join(cells))
    for name, each in seconds.items():
        ratio = f", {each / seconds['Otava']:.3f}x Otava" if "Otava" in seconds else ""
        print(f"  {name:<11}{each * 1000:.2f} ms a verdict{ratio}")
    return seconds


def time_command(path, count, seconds):
    command = [Path(sys.executable).with_name("perftriage"), "judge", path]
    start = os.times()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    end = os.times()
    each = end.children_user + end.children_system - start.children_user - start.children_system
    each /= count
    ratio = f", {each / seconds['Otava']:.3f}x Otava" if "Otava" in seconds else ""
    print(f"  the command, with its start-up: {each * 1000:.2f} ms a verdict{ratio}")


def matches(marked, found):
    """Pairs within the margin; each mark and each step counts once."""
    unused, count = sorted(found), 0
    for mark in sorted(marked):
        step = next((step for step in unused if abs(step - mark) <= MARGIN), None)
        if step is not None:
            unused.remove(step)
            count += 1
    return count


def compare_locating(rows, methods):
    print(f"\nrtt_series: step location F1 within {MARGIN}")
    for name, find_steps in methods.items():
        pairs = [(row["change_points"], find_steps(row["values"])) for row in rows]
        hits = [2 * matches(marked, found) for marked, found in pairs]
        sizes = [len(marked) + len(found) for marked, found in pairs]
        mean = fmean(hit / size for hit, size in zip(hits, sizes, strict=True))
        print(f"  {name:<11}{mean:.3f} mean of series, {sum(hits) / sum(sizes):.3f} pooled")


def main(folder):
    peers = installed_peers()
    closers = {"perftriage": ours_closes, "old rule": old_rule_closes}
    closers |= {name: partial(peer_closes, steps) for name, steps in peers.items()}
    for name in ("asv_alerts", "rtt_alerts"):
        rows = read_rows(folder, name)
        print(f"\n{name}: ", end="")
        time_command(folder / f"{name}.jsonl.gz", len(rows), compare_closing(rows, closers))
    finders = {"perftriage": lambda values: judge_values(values).steps} | peers
    compare_locating(read_rows(folder, "rtt_series"), finders)


if __name__ == "__main__":
    main(folder_argument("asv_alerts.jsonl.gz", "rtt_alerts.jsonl.gz", "rtt_series.jsonl.gz"))
