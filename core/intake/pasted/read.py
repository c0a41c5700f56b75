"""Pasted tables as the groups of a report: which of a test's results is compared with which."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from perftriage.core.benchmarkdotnet import JOB_SETTINGS
from perftriage.core.errors import InputError
from perftriage.core.intake.markup import escape, excerpt
from perftriage.core.intake.pasted.alerts import read_alerts
from perftriage.core.intake.pasted.captions import (
    Caption,
    names_a_release,
    of_job,
    of_table,
    ranks_of,
    version_ranks,
)
from perftriage.core.intake.pasted.releases import read_comparisons
from perftriage.core.intake.pasted.tables import Table, find_tables
from perftriage.core.intake.rows import result_row
from perftriage.core.intake.runs import COMPARISON_LINK
from perftriage.core.intake.sections import MOST_ROWS, ReportSection
from perftriage.core.text import listed

_ASSUMED = "The table marks no baseline, so {} is taken for it."
_BY_VERSION = "Each version is compared with the one before it: {}."
_UNTOLD = (
    "The results of {} were not compared: nothing says which is the baseline of which. "
    "Label them Before and After."
)
_NAME_COLUMNS = ("Namespace", "Type", "Method")
_EITHER = ("Arguments", "Version", "Build", "Commit")  # a job's, or a parameter
_JOB_COLUMNS = (*JOB_SETTINGS, *_EITHER, "Job")
_RATIOS = ("Ratio", "Scaled")

_Row = dict[str, str]
_MISALIGNED = (
    "The row {} was not read: its cells do not fit the columns. Write a pipe in it as \\|."
)


class PastedResult(NamedTuple):
    value: str
    caption: Caption  # of its job, or else of its table
    is_baseline: bool = False  # by the table's ratios
    is_table: bool = False  # so its place is a person's choice, and not the tool's sorting


class _Pair(NamedTuple):
    baseline: PastedResult
    compare: PastedResult
    label: str = ""  # tells it from the test's other pairs


def compared(results: Mapping[str, Sequence[PastedResult]], facts: dict[str, str]) -> ReportSection:
    group = ReportSection(facts)
    for test, own in results.items():
        if len(own) == 1:
            group.rows.append(result_row(test, own[0].value, ""))  # reported as unreadable
            continue
        steps = _version_steps(own)
        pairs = steps or list(_pairs(own))
        # A job without a version, such as Mono's, does not turn the releases round.
        releases = [r for r in own if r.caption.version and names_a_release(r.caption)]
        if pairs and not steps and not _has_sides(own) and (steps := _version_steps(releases)):
            pairs = steps + [p for p in pairs if not (p[0] in releases and p[1] in releases)]
        if not pairs or any(_are_unlike(pair.baseline, pair.compare) for pair in pairs):
            group.problems.append(untold(test))
            continue
        notes = [_steps_note(steps)] if steps else [_note(*pair[:2]) for pair in pairs]
        group.note = next(filter(None, reversed(notes)), group.note)
        for baseline, compare, label in pairs:
            name = f"{test} [{label}]" if label and len(pairs) > 1 else test
            group.rows.append(result_row(name, baseline.value, compare.value))
    return group


def untold(test: str) -> str:
    return _UNTOLD.format(excerpt(test))


def _has_sides(results: Sequence[PastedResult]) -> bool:
    return any(result.caption.age for result in results)


def _version_steps(results: Sequence[PastedResult]) -> list[_Pair]:
    """Each version with the one before it. Ratios count for nothing: any job may be given them."""
    captions = [result.caption for result in results]
    ranks = version_ranks(captions)
    if (
        ranks is None
        or any(r.is_baseline for r in results)
        and not all(map(names_a_release, captions))
    ):
        return []
    shared = set.intersection(*(set(caption.context) for caption in captions))
    lines: dict[str, dict[int, PastedResult]] = defaultdict(dict)
    for rank, result in sorted(zip(ranks, results, strict=True), key=lambda each: each[0]):
        lines[_context(result, shared)][rank] = result
    if min(map(len, lines.values())) < 2 or sum(map(len, lines.values())) < len(results):
        if len(set(ranks)) < len(results):
            return _against_earlier(results, ranks)
        lines = {"": {rank: results[ranks.index(rank)] for rank in sorted(ranks)}}
    return [
        _Pair(old, new, _label(context if len(lines) > 1 else "", new, len(line) > 2))
        for context, line in lines.items()
        for old, new in pairwise(line.values())
    ]


def _against_earlier(results: Sequence[PastedResult], ranks: Sequence[int]) -> list[_Pair]:
    """Several jobs may share the newest version, if each version before it has only one."""
    earlier = dict(zip(ranks, results, strict=True))
    if any(ranks.count(rank) > 1 for rank in range(max(ranks))):
        return []
    in_order = sorted(zip(ranks, results, strict=True), key=lambda each: each[0])
    return [_Pair(earlier[rank - 1], new, new.caption.text) for rank, new in in_order if rank]


def _label(context: str, new: PastedResult, is_one_of_many: bool) -> str:
    return ", ".join(filter(None, (context, new.caption.text if is_one_of_many else "")))


def _steps_note(steps: Sequence[_Pair]) -> str:
    names = dict.fromkeys(
        f"{excerpt(old.caption.text)} to {excerpt(new.caption.text)}"
        for old, new, _ in steps
        if old.caption.text and new.caption.text
    )
    return _BY_VERSION.format(listed(list(names), 4) if names else "the oldest is the baseline")


def _context(result: PastedResult, shared: set[str]) -> str:
    return ", ".join(part for part in result.caption.context if part not in shared)


def _pairs(results: Sequence[PastedResult]) -> Iterator[_Pair]:
    ranks = _ranks(results)
    if ranks is None:
        return
    lowest = min(ranks)
    olds = [result for result, rank in zip(results, ranks, strict=True) if rank == lowest]
    news = [result for result, rank in zip(results, ranks, strict=True) if rank != lowest]
    shared = set.intersection(*(set(result.caption.context) for result in results))
    context = partial(_context, shared=shared)
    by_context = {context(old): old for old in olds}
    if len(olds) == 1:
        yield from (_Pair(olds[0], new, new.caption.text) for new in news)
    elif len(by_context) == len(olds) and by_context.keys() == set(map(context, news)):
        for new in news:
            label = (
                context(new) if len(news) == len(olds) else f"{context(new)}, {new.caption.text}"
            )
            yield _Pair(by_context[context(new)], new, label)
    elif results[0].is_table and ranks[0] != ranks[1] and ranks == ranks[:2] * len(olds):
        for old, new, first in zip(olds, news, results[::2], strict=True):
            yield _Pair(old, new, context(first))


def _ranks(results: Sequence[PastedResult]) -> list[int] | None:
    if any(result.is_baseline for result in results):
        return [not result.is_baseline for result in results]
    ranks = ranks_of([result.caption for result in results])
    if ranks is None and len(results) == 2 and results[0].is_table:
        # People put before above after, unless a caption that was not understood says otherwise.
        first, second = (result.caption for result in results)
        is_usual = first.hint < second.hint or first.hint <= 0 and not second.text
        return [0, 1] if is_usual else None
    return ranks


def _are_unlike(one: PastedResult, two: PastedResult) -> bool:
    ours, theirs = one.caption.platform, two.caption.platform
    return not (ours <= theirs or theirs <= ours)


def _note(baseline: PastedResult, compare: PastedResult) -> str:
    ranks = ranks_of([baseline.caption, compare.caption])
    name = excerpt(baseline.caption.text)
    if baseline.is_baseline:
        return f"The ratios mark {name} as the baseline, though it looks newer." * (ranks == [1, 0])
    return _ASSUMED.format(name if ranks and baseline.caption.text else "each test's first result")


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


def read_pasted_tables(text: str) -> list[ReportSection]:
    """A link that compares two commits gives their range."""
    links = set(COMPARISON_LINK.findall(text))
    facts = {"diff": links.pop()} if len(links) == 1 else {}
    tables = find_tables(text)
    if sum(len(table.rows) for table in tables) > 2 * MOST_ROWS:
        raise _too_long()
    groups, summaries = [*read_comparisons(text), *read_alerts(text)], []
    for table in tables:
        if {"Base Median", "Diff Median"} <= set(table.columns):
            name = table.columns[0]
            rows = [result_row(r[name], r["Base Median"], r["Diff Median"]) for r in table.rows]
            groups.append(ReportSection(facts, rows=rows))
        elif {"Base", "Diff", "Operating System"} <= set(table.columns):
            groups += _by_machine(table, facts)
        elif "Method" in table.columns:
            summaries.append(table)
    groups += read_summaries(summaries, facts)
    unread = [_MISALIGNED.format(excerpt(line)) for table in tables for line in table.unread]
    groups.append(ReportSection(facts, problems=unread))
    if sum(len(group.rows) for group in groups) > MOST_ROWS:
        raise _too_long()
    return [group for group in groups if group.problems or any(row.compare for row in group.rows)]


def _too_long() -> InputError:
    return InputError(f"The report is over the limit of {MOST_ROWS:,} rows. Split it.")


def _by_machine(table: Table, facts: dict[str, str]) -> Iterator[ReportSection]:
    """ResultsComparer's matrix: one test, which its heading names, in ns on many machines."""
    for row in table.rows:
        if table.headings and row[table.columns[0]] not in ("Same", "Noise"):
            machine = {
                "os": row["Operating System"],
                "architecture": (row.get("Bit") or row.get("Arch", "")).lower(),
                "queue": row.get("Processor Name", ""),
            }
            values = (re.sub(r"(?<=\d)$", " ns", row[side]) for side in ("Base", "Diff"))
            own = {name: escape(value) for name, value in machine.items()}
            yield ReportSection(facts | own, rows=[result_row(table.headings[-1], *values)])
