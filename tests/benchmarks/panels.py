"""Labelled alerts from whole machines' results, and lasting steps planted in their noise."""

import math
import random
from collections import defaultdict
from statistics import median
from typing import NamedTuple

from tests.benchmarks.step_peers import read_rows

BEFORE, AFTER = 100, 42
PANEL_FILES = ("panels/panels.jsonl.gz", "panels/alerts.jsonl.gz")
ALERT_FILES = (*PANEL_FILES, "series/asv_alerts.jsonl.gz", "series/asv_histories.jsonl.gz")
PLANTED = 300  # steps in each source
NUMPY = "numpy+scipy"
UNPRUNED = f"{NUMPY}, asv_alerts"  # still holds alerts that went back before another step came
_ALERT = 1.05  # two points in a row this far above the median of the previous 20
_STEADY = 0.015


class Alert(NamedTuple):
    run: str  # alerts of one run on one machine share it, where that is known
    source: str
    values: list
    at: int
    real: bool
    planted: bool = False

    @property
    def lab(self):
        """What is left out as a whole."""
        return self.source.split(",")[0]

    def shown(self, points):
        return self.values[: self.at + points]


def read_panels(folder):
    """The sampled alerts that are noise or regressions, and every history of each source."""
    panels = {panel["id"]: panel for panel in read_rows(folder, "panels")}
    alerts = []
    for row in read_rows(folder, "alerts"):
        if row["sampled"] and not row["late"] and row["label"] != "between":
            panel = panels[row["panel"]]
            runs = panel["values"][row["test"]]
            at = sum(value is not None for value in runs[: row["run"]])
            values, at = _around([value for value in runs if value is not None], at)
            real = row["label"] == "regression"
            alerts.append(Alert(row["issue"], panel["source"], values, at, real))
    histories = defaultdict(list)
    for panel in panels.values():
        for runs in panel["values"]:
            values = [value for value in runs if value is not None]
            if len(values) > 40 + AFTER and min(values) > 0:
                histories[panel["source"]].append(values)
    return alerts, histories


def read_series(folder):
    """The alerts and histories of NumPy and SciPy, which share a machine and so are one source.

    The supplied alerts stop at 12 points, so whole histories, read both ways, give more.
    """
    ours = ("numpy", "scipy")
    alerts = [
        Alert(row["id"], UNPRUNED, row["values"], row["alert_index"], row["label"] == "regression")
        for row in read_rows(folder, "asv_alerts")
        if row["group"].startswith(ours)
    ]
    rows = [row for row in read_rows(folder, "asv_histories") if row["id"].startswith(ours)]
    for row in rows:
        for values in (row["values"], row["values"][::-1]):
            for at, real in _alerts_in(values):
                alerts.append(Alert(f"{row['id']}@{at}", NUMPY, *_around(values, at), real))
    return alerts, {NUMPY: [row["values"] for row in rows]}


def read_alerts(data):
    """Every real alert, and the steps planted in each source."""
    alerts, histories = read_panels(data / "panels")
    more_alerts, more_histories = read_series(data / "series")
    planted = (planted_steps(*source, PLANTED) for source in (histories | more_histories).items())
    return alerts + more_alerts + [alert for steps in planted for alert in steps]


def _alerts_in(values):
    """(place, is a regression), by the rules that labelled the panels. The rest are left out."""
    at = 40
    while at + AFTER <= len(values):
        level = median(values[at - 20 : at])
        if min(values[at : at + 2]) <= _ALERT * level:
            at += 1
            continue
        hidden = [value / level for value in values[at + 12 : at + AFTER]]
        if median(hidden) > _ALERT and sum(ratio > 1.025 for ratio in hidden) >= 0.9 * len(hidden):
            yield at, True
        elif median(hidden) < 1 + _STEADY:
            yield at, False
        at += 12


def _around(values, at):
    return values[max(0, at - BEFORE) : at + AFTER], min(at, BEFORE)


def planted_steps(source, histories, count, seed=0):
    """Steps of 5% to 60%, most of them small, in steady stretches where they raise an alert."""
    rng, alerts = random.Random(f"{source} {seed}"), []
    while len(alerts) < count:
        history = rng.choice(histories)
        values, at = _around(history, rng.randint(40, len(history) - AFTER))
        level = median(values[at - 20 : at])
        factor = 1 + 0.05 * math.exp(rng.triangular(0, math.log(12), 0))
        steady = abs(median(values[at + 12 :]) / level - 1) < _STEADY
        if steady and min(values[at : at + 2]) * factor > _ALERT * level:
            values = values[:at] + [value * factor for value in values[at:]]
            alerts.append(Alert(f"{source}+{len(alerts)}", source, values, at, True, True))
    return alerts
