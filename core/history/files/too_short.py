"""Why series are too short to judge: a scan of them has failed, and has found nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from perftriage.core.history.files.identity import parts_of, varying
from perftriage.core.history.files.series import TestSeries
from perftriage.core.text import counted, listed, one_line

_NEARLY_ALL = 0.9
_SHOWN = 3
_LONGEST_EXAMPLE = 40


def why_too_short(tests: Sequence[TestSeries], fewest: int) -> str:
    """Says what split the series, if nearly all have fewer points than this. Otherwise ""."""
    if not tests:
        return "The scan failed: no series is left to judge."
    long = {_but_for_branch(test) for test in tests if len(test.series.values) >= fewest}
    # Side branches are short by nature, and take nothing from the branch that they left.
    meant = [t for t in tests if len(t.series.values) >= fewest or _but_for_branch(t) not in long]
    short = [test for test in meant if len(test.series.values) < fewest]
    if len(short) < _NEARLY_ALL * len(meant):
        return ""
    return (
        f"The scan failed: {len(short):,} of {counted(len(tests), 'series', 'series')} "
        f"{'has' if len(short) == 1 else 'have'} under {fewest} points, which is too few to judge. "
        + (_split(short) or _few_runs(short, fewest))
    )


def _but_for_branch(test: TestSeries) -> object:
    return test.id, *(part for part in parts_of(test.config).items() if part[0] != "Branch")


def _split(short: Sequence[TestSeries]) -> str:
    by_test = defaultdict(list)
    for test in short:
        by_test[test.id].append(parts_of(test.config))
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for configs in by_test.values():
        for name in varying(configs):
            labels[name].update(config.get(name) or "none" for config in configs)
    if not labels or len(short) < 2 * len(by_test):
        return ""
    causes = [
        f"{name} ({counted(len(own), 'value')}, such as {_examples(list(own))})"
        for name, own in sorted(labels.items(), key=lambda each: (-len(each[1]), each[0]))
    ]
    return (
        f"They are split by {listed(causes, _SHOWN)}. Set `configuration = []` in "
        "[history.files] to join them, or list there what tells them apart."
    )


def _few_runs(short: Sequence[TestSeries], fewest: int) -> str:
    runs = max(
        len({commit for test in short for commit in test.series.commits}),
        len({date for test in short for date in test.series.dates}),
        *(len(test.series.values) for test in short),
    )
    if runs >= fewest:
        names = _examples([test.id for test in short])
        return (
            f"They are split by their names, such as {names}, which differ between the "
            f"{runs:,} runs. Give a test one name in every run."
        )
    return (
        f"The files have only {counted(runs, 'commit or run', 'commits or runs')}. Add more, or, "
        "if they have more, name the field that has the commit as `commit` in [history.files]."
    )


def _examples(labels: Sequence[str]) -> str:
    return " and ".join(f'"{one_line(label)[:_LONGEST_EXAMPLE]}"' for label in labels[:2])
