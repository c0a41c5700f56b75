"""Fits the weights of `core/analysis/changepoints/chance.py`, and prints them.

python -m tests.benchmarks.fit_chance DATA_FOLDER
"""

from collections import Counter

import numpy as np

from perftriage.core.analysis.changepoints.chance import Features
from perftriage.core.analysis.changepoints.classify import Classifier
from perftriage.core.analysis.changepoints.verdict import FittedSeries
from tests.benchmarks.data import folder_argument
from tests.benchmarks.panels import ALERT_FILES, read_alerts

LENGTHS = (2, 4, 5, 8, 12, 20, 42)
# What noise, real regressions and planted ones weigh in each source, by (real, planted).
SHARES = {(False, False): 1.0, (True, False): 0.4, (True, True): 0.2}
AMPLE = 150  # alerts of a kind; a source with fewer weighs less, and none weighs more


def examples(alerts):
    """Each alert at each length that it has: (alert, features, weight)."""
    counts = Counter((alert.source, alert.real, alert.planted) for alert in alerts)
    rows = []
    for alert in alerts:
        count = counts[alert.source, alert.real, alert.planted]
        weight = SHARES[alert.real, alert.planted] * min(1, AMPLE / count)
        for points in LENGTHS:
            if alert.at + points <= len(alert.values):
                chart = FittedSeries(alert.shown(points), higher_is_better=False)
                classifier = Classifier(chart.values, chart.segments, alert.at, alert.at)
                rows.append((alert, classifier.features, weight))
    return rows


def fit(rows):
    """Logistic regression by Newton's method, with a slight pull of the weights towards zero."""
    alerts, features, weights = zip(*rows, strict=True)
    x, y = np.array(features, float), np.array([alert.real for alert in alerts])
    fitted = np.zeros(x.shape[1])
    for _ in range(12):
        chances = 1 / (1 + np.exp(-x @ fitted))
        curvature = (x.T * (weights * chances * (1 - chances))) @ x + np.eye(len(fitted))
        fitted -= np.linalg.solve(curvature, x.T @ (weights * (chances - y)) + fitted)
    return Features(*fitted.round(2).tolist())


if __name__ == "__main__":
    print("WEIGHTS =", fit(examples(read_alerts(folder_argument(*ALERT_FILES)))))
