"""The verdict on each source, with weights that were fitted on the other sources alone.

python -m tests.benchmarks.held_out DATA_FOLDER
"""

from collections import Counter, defaultdict
from functools import partial
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from perftriage.core.analysis.changepoints import chance
from perftriage.core.analysis.raw_series import judge_values
from perftriage.core.model.judgement import RISK, Verdict
from tests.benchmarks.data import folder_argument
from tests.benchmarks.fit_chance import examples, fit
from tests.benchmarks.panels import ALERT_FILES, UNPRUNED, Alert, read_alerts
from tests.benchmarks.step_peers import read_rows
from tests.benchmarks.verdicts import NEITHER, WITHOUT

LENGTHS = (5, 8, 12, 42)
RISKS = (RISK / 2, RISK * 2)
FURTHER = (("series", "rtt_alerts"), ("mozilla", "alerts"), ("mozilla", "alerts_by_rule"))
BINS = (0, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 1.01)


class Outcome(NamedTuple):
    alert: Alert
    points: int
    verdict: Verdict
    chance: float
    closes: dict  # under each other setting


def outcomes_of(alert):
    for points in (n for n in LENGTHS if alert.at + n <= len(alert.values)):
        judge = partial(judge_values, alert.shown(points), alert.at)
        closes = {f"at a risk of {risk}": judge(risk=risk).verdict.closable for risk in RISKS}
        for setting, without in WITHOUT.items():
            with without():
                closes[setting] = judge().verdict.closable
        judged = judge()
        yield Outcome(alert, points, judged.verdict, judged.chance, closes)


def left_out(alerts):
    rows = examples(alerts)
    for lab in dict.fromkeys(alert.lab for alert in alerts):
        weights = fit([row for row in rows if row[0].lab != lab])
        with patch.object(chance, "WEIGHTS", weights):
            for alert in (alert for alert in alerts if alert.lab == lab):
                yield from outcomes_of(alert)


def never_fitted(data):
    """Alerts that are in no fit, judged with the program's own weights."""
    for folder, name in FURTHER:
        for row in read_rows(data / folder, name):
            real, source = row["label"] == "regression", f"{folder}/{name}"
            yield from outcomes_of(
                Alert(row["id"], source, row["values"], row["alert_index"], real)
            )


def show_source(name, outcomes, settings):
    show_row(name, outcomes, lambda one: one.verdict.closable)
    for setting in settings:
        show_row(f"  {setting}", outcomes, lambda one, setting=setting: one.closes[setting])


def show_row(name, outcomes, holds):
    """At each length, the shares of noise, regressions and planted steps for which it holds."""
    cells = []
    for points in LENGTHS:
        kinds = {(False, False): [], (True, False): [], (True, True): []}
        for one in (one for one in outcomes if one.points == points):
            kinds[one.alert.real, one.alert.planted].append(holds(one))
        cells.append(" /".join(f"{100 * fmean(k):5.1f}" if k else "    -" for k in kinds.values()))
    print(f"  {name:<24}" + "  |".join(cells))


def show_spread(outcomes):
    """Alerts of one run share their fate, so the uncertainty comes from resampling whole runs."""
    rng = np.random.default_rng(0)
    print("\n90% of resampled runs: noise closed, regressions lost")
    for points in LENGTHS:
        tallies = defaultdict(lambda: np.zeros((2, 2)))
        for one in (one for one in outcomes if one.points == points):
            tallies[one.alert.run][int(one.alert.real)] += (one.verdict.closable, 1)
        runs = np.array(list(tallies.values()))
        sums = runs[rng.integers(len(runs), size=(1000, len(runs)))].sum(axis=1)
        ends = np.quantile(sums[..., 0] / sums[..., 1], (0.05, 0.95), axis=0).T
        print(f"  {points:2}", *(f"  {low:.1%} to {high:.1%}" for low, high in ends))


def show_calibration(outcomes):
    print("\nchance at 5, 8 and 12 points: real alerts, mean chance, share that lasted")
    for low, high in pairwise(BINS):
        some = [one for one in outcomes if low <= one.chance < high]
        said, seen = fmean(one.chance for one in some), fmean(one.alert.real for one in some)
        print(f"  {low:4.0%} to {min(high, 1):4.0%} {len(some):6} {said:7.1%} {seen:7.1%}")


def main(data):
    alerts = read_alerts(data)
    counts = Counter((alert.source, alert.real) for alert in alerts if not alert.planted)
    for source in dict.fromkeys(alert.source for alert in alerts):
        print(f"{source}: {counts[source, False]} noise, {counts[source, True]} regressions")
    outcomes = list(left_out(alerts))
    pooled = [one for one in outcomes if one.alert.source != UNPRUNED]
    print(f"% of noise / regressions / planted steps closed at {LENGTHS} points from the alert")
    outcomes += never_fitted(data)
    for source in dict.fromkeys(one.alert.source for one in outcomes):
        own = [one for one in outcomes if one.alert.source == source]
        show_source(source, own, [NEITHER])
    show_source("the five labs", pooled, pooled[0].closes)
    show_row("called regression", pooled, lambda one: one.verdict is Verdict.REGRESSION)
    unplanted = [one for one in pooled if not one.alert.planted]
    show_spread(unplanted)
    show_calibration([one for one in unplanted if one.points <= 12])


if __name__ == "__main__":
    further = (f"{folder}/{name}.jsonl.gz" for folder, name in FURTHER)
    main(folder_argument(*ALERT_FILES, *further))
