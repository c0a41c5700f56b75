"""What closing as too small adds to closing noise, and the regressions that both lose.

python -m tests.benchmarks.too_small DATA_FOLDER
"""

from collections import defaultdict
from statistics import fmean

from perftriage.core.analysis.remainder import with_too_small
from perftriage.core.model.judgement import Verdict
from tests.benchmarks.data import folder_argument
from tests.benchmarks.issues import assessed, read_issues
from tests.benchmarks.panels import AFTER, ALERT_FILES, read_alerts

POINTS = (5, 8, 12, 20, 36)
SMALLEST = 5.0


def closes(tests, points):
    """Whether it closes as noise, and whether it closes at all."""
    issue = assessed(tests, points)
    left = (test for test in with_too_small(issue.tests, SMALLEST) if not test.too_small)
    is_done = all(test.verdict.closable or test.verdict is Verdict.IMPROVEMENT for test in left)
    return issue.verdict.closable, is_done and issue.verdict is not Verdict.IMPROVEMENT


def show(groups):
    for name, issues in sorted(groups.items()):
        cells = []
        for points in POINTS:
            before, after = zip(*(closes(tests, points) for tests in issues), strict=True)
            cells.append(f"{fmean(before):6.1%} >{fmean(after):6.1%}")
        print(f"{name:36}{len(issues):5}", *cells, sep="  ")


def main():
    data = folder_argument(*ALERT_FILES)
    print(f"{'closed without it > with it':41}", *(f"{n:7} points" for n in POINTS), sep="  ")
    issues, alerts = defaultdict(list), defaultdict(list)
    for label, tests in read_issues(data / "panels", ("noise", "between", "regression"), AFTER):
        issues[f"issues: {label}"].append(tests)
    show(issues)
    for alert in read_alerts(data):
        if alert.real and len(alert.values) - alert.at >= POINTS[-1]:
            test = alert.values[: alert.at], alert.values[alert.at :]
            alerts[f"{'planted steps' if alert.planted else 'regressions'}: {alert.lab}"].append(
                [test]
            )
    show(alerts)


if __name__ == "__main__":
    main()
