"""BenchmarkDotNet's summaries: a table compares its own jobs, or is one side of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from perftriage.core.intake.pasted.captions import of_job, of_table, ranks_of
from perftriage.core.intake.pasted.pairs import PastedResult, compared, untold
from perftriage.core.intake.pasted.tables import Table
from perftriage.core.intake.sections import ReportSection

_NAME_COLUMNS = ("Namespace", "Type", "Method")
# What a job of BenchmarkDotNet can set, the best names for a job first. Any other column before
# the figures is a parameter.
_SETTINGS = (
    *("Runtime", "Toolchain", "Branch", "NuGetReferences", "BuildConfiguration", "Jit"),
    *("Platform", "Server", "EnvironmentVariables", "Concurrent", "IterationTime"),
    *("IterationCount", "LaunchCount", "WarmupCount", "InvocationCount", "UnrollFactor", "Force"),
    *("MinIterationCount", "MaxIterationCount", "PowerPlanMode", "RunStrategy", "Affinity"),
)
_EITHER = ("Arguments", "Version", "Build", "Commit")  # a job's, or a parameter
_JOB_COLUMNS = (*_SETTINGS, *_EITHER, "Job")
_RATIOS = ("Ratio", "Scaled")

_Row = dict[str, str]


class _Summary:
    def __init__(self, table: Table) -> None:
        self._rows, figures = table.rows, table.figures
        self._figure = "Mean" if "Mean" in figures else figures[0]
        described = [column for column in table.columns if column not in figures]
        known = (*_NAME_COLUMNS, *_JOB_COLUMNS, "Categories")
        self._parameters = [column for column in described if column not in known]
        jobs = [column for column in _JOB_COLUMNS if column in described]
        self.varying = [column for column in jobs if len({row[column] for row in self._rows}) > 1]
        names = [self._rows[0][column] for column in jobs if column not in self.varying]
        names += filter(None, [table.runtime])
        self.caption = of_table(table.headings, table.lines, names)
        self.is_bare = not table.lines
        self.tests = {self._name(row) for row in self._rows}

    def axis(self) -> str:
        """The column that tells old code from new, by the surest sign that any column has."""
        signs = {}
        for column in self.varying:
            captions = [of_job(job) for job in {row[column] for row in self._rows}]
            is_ranked = ranks_of(captions) is not None
            is_named = is_ranked and any(caption.age for caption in captions)
            is_marked = self._marked_job(column) is not None
            signs[column] = (is_ranked and is_marked, is_named, is_ranked, is_marked)
        return max((c for c in signs if any(signs[c])), key=signs.__getitem__, default="")

    def results(self, axis: str) -> dict[str, list[PastedResult]]:
        """By test. A job's other settings are part of the test, where they tell rows apart."""
        settings = self._settings(axis)
        marked = self._marked_job(axis) if axis else None
        results = defaultdict(list)
        seen: Counter[tuple[str, str]] = Counter()
        for row in self._rows:
            name, job = self._name(row, settings), row[axis] if axis else ""
            # Long parameters are cut short, so two tests of one job can look alike.
            seen[name, job] += 1
            name += f" #{seen[name, job]}" if seen[name, job] > 1 else ""
            caption = of_job(job) if axis else self.caption
            results[name].append(PastedResult(row[self._figure], caption, job == marked, not axis))
        return results

    def _settings(self, axis: str) -> list[str]:
        columns, count = [axis] if axis else [], 0
        for column in (None, *self.varying):
            tried = [*columns, column] if column else columns
            rows = {(self._name(row), *(row[each] for each in tried)) for row in self._rows}
            if len(rows) > count:
                columns, count = tried, len(rows)
        return [column for column in columns if column != axis]

    def _name(self, row: _Row, settings: Sequence[str] = ()) -> str:
        name = ".".join(row[column].strip("'") for column in _NAME_COLUMNS if row.get(column))
        parameters = (*self._parameters, *(column for column in settings if column in _EITHER))
        given = ", ".join(f"{column}: {row[column]}" for column in parameters if row[column] != "?")
        job = ", ".join(row[column] for column in settings if column not in _EITHER)
        return name + (f"({given})" if given else "") + (f" [{job}]" if job else "")

    def _marked_job(self, column: str) -> str | None:
        """A ratio may instead compare methods, and then it marks a row of every job."""
        by_test = defaultdict(list)
        for row in self._rows:
            by_test[self._name(row)].append(row)
        tests = [rows for rows in by_test.values() if len(rows) > 1]
        marked = [{row[column] for row in rows if _is_marked(row)} for rows in tests]
        some, every = set().union(*marked), set.intersection(*marked) if marked else set()
        return next((jobs.pop() for jobs in (some, every) if len(jobs) == 1), None)


def _is_marked(row: _Row) -> bool:
    return any(row.get(column) in ("1.00", "1.000", "baseline") for column in _RATIOS)


def read_summaries(tables: Sequence[Table], facts: dict[str, str]) -> Iterator[ReportSection]:
    summaries = [_Summary(table) for table in tables if table.rows]
    for above, below in pairwise(summaries):
        if below.is_bare and below.tests.isdisjoint(above.tests):
            below.caption = above.caption  # the next class of the same run
    ages = {(test, each.caption.age) for each in summaries for test in each.tests}
    sides: dict[str, list[PastedResult]] = defaultdict(list)  # a table before, and a table after
    of_jobs: set[str] = set()
    for summary in summaries:
        age = summary.caption.age
        is_side = age and any((test, -age) in ages for test in summary.tests)
        axis = "" if is_side else summary.axis()
        results = summary.results(axis)
        if any(len(own) > 1 for own in results.values()):
            yield compared(results, facts)
            continue
        for test, own in summary.results("").items():
            sides[test] += own
            if len(results) > len(summary.tests):
                of_jobs.add(test)
    # Jobs that no other table has were meant to be compared with each other.
    lone = [test for test, own in sides.items() if len(own) == 1 and test in of_jobs]
    yield ReportSection(facts, problems=list(map(untold, lone)))
    yield compared({t: own for t, own in sides.items() if len(own) > 1 or t not in of_jobs}, facts)
