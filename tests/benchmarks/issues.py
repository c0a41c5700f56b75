"""Verdicts of whole issues, against taking the worst of their tests, on real alerts of one run.

python -m tests.benchmarks.issues DATA_FOLDER
"""

import random
from collections import Counter, defaultdict
from statistics import fmean, median

from perftriage.core.model.filing import CommitRange, FiledTest, Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.judgement import Verdict, worst
from perftriage.core.model.series import Series
from perftriage.core.units import Quantity
from tests.benchmarks.data import folder_argument
from tests.benchmarks.panels import PANEL_FILES
from tests.benchmarks.step_peers import read_rows
from tests.benchmarks.verdicts import WITHOUT
from tests.support.records import assess

POINTS = (5, 8, 12)
MOST_TESTS, BEFORE, AFTER = 40, 100, 12
BANDS = (0.02, 0.1, 0.67, 0.85, 1.01)


def read_issues(folder, labels=("noise", "regression"), points=AFTER):
    """Each issue's label, and for each of its tests the values and the filed index."""
    panels = {panel["id"]: panel["values"] for panel in read_rows(folder, "panels")}
    issues, dice = defaultdict(list), random.Random(0)
    for row in read_rows(folder, "alerts"):
        if row["issue_label"] in labels:
            issues[row["issue"]].append(row)
    for rows in issues.values():
        first, *rest = sorted(rows, key=lambda row: row["label"] != "regression")
        tests = []
        for row in (first, *dice.sample(rest, min(len(rest), MOST_TESTS - 1))):
            runs = panels[row["panel"]][row["test"]]
            before = [value for value in runs[: row["run"]] if value is not None][-BEFORE:]
            after = [value for value in runs[row["run"] :] if value is not None][:points]
            tests.append((before, after))
        yield first["issue_label"], tests


def assessed(tests, points):
    filed, histories = [], {}
    for number, (before, after) in enumerate(tests):
        commits = tuple(f"{n:04}".ljust(40, "a") for n in range(BEFORE - len(before), 999))
        values = (*before, *after[:points])
        ends = CommitRange(*commits[len(before) - 1 : len(before) + 1])
        old, new = Quantity(median(before[-20:]), "ns"), Quantity(after[0], "ns")
        filed.append(FiledTest(f"Test{number}", old, new, ends))
        histories[filed[-1].id] = Series(values, commits=commits[: len(values)])
    return assess(Issue("issue", "", ""), Filing(tests=tuple(filed)), histories)


def worst_test(issue):
    return worst(test.judgement.verdict for test in issue.tests)


def show_row(points, name, results, verdict=lambda issue: issue.verdict):
    noise = [(verdict(one), len(one.tests)) for label, one in results if label == "noise"]
    shares = (
        fmean(found.closable for found, _ in noise),
        fmean(found.closable for found, tests in noise if tests >= 5),
        fmean(found is Verdict.REGRESSION for found, _ in noise),
        fmean(verdict(one).closable for label, one in results if label != "noise"),
    )
    print(f"{points:6}  {name:20}", *(f"{share:13.1%}" for share in shares))


def main():
    issues = list(read_issues(folder_argument(*PANEL_FILES) / "panels"))
    print(Counter(label for label, _ in issues))
    print(
        "points  judged by             noise closed  5+ tests  called regression  regressions lost"
    )
    bands = defaultdict(list)
    for points in POINTS:
        results = [(label, assessed(tests, points)) for label, tests in issues]
        for label, issue in results:
            band = next(top for top in BANDS if issue.chance < top)
            bands[band].append((issue.chance, label == "regression"))
        show_row(points, "worst test", results, worst_test)
        show_row(points, "whole", results)
        for name, without in WITHOUT.items():
            with without():
                show_row(
                    points, name, [(label, assessed(tests, points)) for label, tests in issues]
                )
    print("chance under  issues  mean chance  real")
    for top, found in sorted(bands.items()):
        chances, real = zip(*found, strict=True)
        print(f"{top:12}  {len(found):6}  {fmean(chances):11.1%}  {fmean(real):.1%}")


if __name__ == "__main__":
    main()
