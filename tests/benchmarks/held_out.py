"""The verdict on alerts that its constants were not chosen on.

python -m tests.benchmarks.held_out SERIES_FOLDER

Every change made after a look at the held-out rows makes them a little less held out.
"""

import sys
from pathlib import Path
from statistics import fmean, median

from tests.benchmarks.fresh_alerts import fresh_alerts
from tests.benchmarks.verdicts import LENGTHS, compare_closing, cut, ours_closes, show_spread

PLANTED = (1.05, 1.10)
STEADY = 0.02


def show_machines(noise):
    """The share of noise that can be closed depends much on the machine."""
    for machine in sorted({row["group"].split(":")[0] for row in noise}):
        rows = [row for row in noise if row["group"].startswith(f"{machine}:")]
        print(f"  {machine}: {fmean(map(ours_closes, rows)):.0%} of {len(rows)} closed")


def is_steady(row):
    values, alert = row["values"], row["alert_index"]
    return abs(median(values[alert + 2 :]) / median(values[alert - 20 : alert]) - 1) < STEADY


def with_step(row, factor):
    values, alert = row["values"], row["alert_index"]
    return row | {"values": values[:alert] + [value * factor for value in values[alert:]]}


def show_planted(noise):
    """Unlike a labelled regression, a planted one is sure to have begun among the shown points."""
    steady = list(filter(is_steady, noise))
    for factor in PLANTED:
        rows = [with_step(row, factor) for row in steady]
        lost = "   ".join(f"{fmean(map(ours_closes, cut(rows, n))):.1%}" for n in LENGTHS)
        print(f"  lost of {len(rows)} planted steps of {factor - 1:.0%}: {lost}")


def main(folder):
    for name, rows in fresh_alerts(folder).items():
        noise = [row for row in rows if row["label"] == "noise"]
        print(f"\n{name}, {len(noise)} noise and {len(rows) - len(noise)} regressions: ", end="")
        compare_closing(rows, {"perftriage": ours_closes})
        show_spread(rows)
        show_planted(noise)
        if name.startswith("asv"):
            show_machines(noise)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
