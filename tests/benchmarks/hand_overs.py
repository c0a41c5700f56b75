"""How much noise each threshold would hand over by range, on real alerts of one run.

python -m tests.benchmarks.hand_overs DATA_FOLDER
"""

from collections import Counter
from statistics import fmean

from perftriage.core.analysis.events import digests
from tests.benchmarks.data import folder_argument
from tests.benchmarks.issues import assessed, read_issues
from tests.benchmarks.panels import PANEL_FILES

POINTS = (5, 8, 35)
LABELS = ("regression", "between", "noise")
THRESHOLDS = {
    "ours": digests.CLEAR_STEPS,
    "any regression": ((0, 0.0, 0.0),),
    **{f"{size}%, chance 0.8": ((5, size, 0.8),) for size in (3, 5, 10)},
}


def is_sent(issue):
    clear = (test for test in issue.tests if digests.clarity_of(test, 5.0) is digests.Clarity.CLEAR)
    return any(test.verdict == "regression" and not test.too_small for test in clear)


def main():
    folder = folder_argument(*PANEL_FILES) / "panels"
    issues = list(read_issues(folder, LABELS, max(POINTS)))
    print(Counter(label for label, _ in issues))
    print(f"points  {'threshold':18}", *(f"{label:>11}" for label in LABELS))
    for points in POINTS:
        results = [(label, assessed(tests, points)) for label, tests in issues]
        for name, threshold in THRESHOLDS.items():
            digests.CLEAR_STEPS = threshold
            sent = (fmean(is_sent(one) for its, one in results if its == label) for label in LABELS)
            print(f"{points:6}  {name:18}", *(f"{share:11.1%}" for share in sent))


if __name__ == "__main__":
    main()
