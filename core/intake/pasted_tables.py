"""Tables that people paste into an issue: BenchmarkDotNet's summary, and ResultsComparer's."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from perftriage.core.errors import InputError
from perftriage.core.intake.markup import escape, is_rule, split_cells, unescape
from perftriage.core.intake.rows import DEFAULT_COUNTER, ResultRow
from perftriage.core.intake.sections import MOST_ROWS, ReportSection

_NAME_COLUMNS = ("Namespace", "Type", "Method")
# What a job of BenchmarkDotNet can set. Any other column before the figures is a parameter.
_JOB_COLUMNS = (
    *("Job", "Toolchain", "Runtime", "Branch", "Jit", "Platform", "BuildConfiguration", "Server"),
    *("NuGetReferences", "Arguments", "EnvironmentVariables", "Concurrent", "IterationTime"),
    *("IterationCount", "LaunchCount", "WarmupCount", "InvocationCount", "UnrollFactor"),
)
_COLUMN_UNIT = re.compile(r"(.{1,40}?) ?[(\[](\w{1,5})[)\]]")
_COMPARISON_LINK = re.compile(r"/[\w.-]{1,100}/[\w.-]{1,100}/compare/[0-9a-f]{7,64}\.{2,3}\w{7,64}")
_FIRST_IS_BASELINE = "The table marks no baseline, so each test's first result is taken for it."


class _Table(Struct, frozen=True):
    columns: list[str]  # without their units
    rows: list[dict[str, str]]  # a column's unit is in its cells


class _Result(Struct, frozen=True):
    job: str
    value: str
    is_baseline: bool


def read_pasted_tables(text: str) -> list[ReportSection]:
    """The tables as groups of a report. A link that compares two commits gives their range."""
    links = set(_COMPARISON_LINK.findall(text))
    facts = {"diff": links.pop()} if len(links) == 1 else {}
    groups = []
    one_job: dict[str, list[_Result]] = defaultdict(list)  # a table before, and a table after
    for number, table in enumerate(_tables(text), 1):
        if {"Base Median", "Diff Median"} <= set(table.columns):
            name = table.columns[0]
            rows = [_row(r[name], r["Base Median"], r["Diff Median"]) for r in table.rows]
            groups.append(ReportSection(facts, rows=rows))
        elif results := _results_by_test(table, f"table {number}"):
            if any(len(of_test) > 1 for of_test in results.values()):
                groups.append(_compared(results, facts))
            else:
                for test, of_test in results.items():
                    one_job[test] += of_test
    groups.append(_compared(one_job, facts))
    if sum(len(group.rows) for group in groups) > MOST_ROWS:
        raise InputError(f"The report is over the limit of {MOST_ROWS:,} rows. Split it.")
    return [group for group in groups if any(row.compare for row in group.rows)]


def _tables(text: str) -> Iterator[_Table]:
    """People often fence a table, so fenced ones count. Quoted ones do not."""
    header: list[tuple[str, str]] = []
    rows: list[dict[str, str]] = []
    for line in (*(line.strip() for line in text.split("\n")), ""):
        cells = [unescape(cell).strip("*` ") for cell in split_cells(line)]
        if len(cells) < 2 or line.startswith(">") or _is_header(cells):
            if rows:
                yield _Table([name for name, _ in header], rows)
            is_header = _is_header(cells) and not line.startswith(">")
            header, rows = list(map(_name_and_unit, cells)) if is_header else [], []
        elif header and any(cells) and not is_rule(line):
            cells += [""] * (len(header) - len(cells))
            pairs = zip(header, cells, strict=False)
            rows.append({name: f"{cell} {unit}".strip() for (name, unit), cell in pairs})


def _is_header(cells: list[str]) -> bool:
    names = {_name_and_unit(cell)[0] for cell in cells}
    return "Base Median" in names or "Method" in names and bool(names & {"Mean", "Median"})


def _name_and_unit(cell: str) -> tuple[str, str]:
    match = _COLUMN_UNIT.fullmatch(cell)
    return (match[1], match[2]) if match else (cell, "")


def _results_by_test(table: _Table, otherwise: str) -> dict[str, list[_Result]]:
    figure = next((name for name in ("Mean", "Median") if name in table.columns), None)
    if figure is None:
        return {}
    described = table.columns[: table.columns.index(figure)]
    parameters = [name for name in described if name not in (*_NAME_COLUMNS, *_JOB_COLUMNS)]
    results = defaultdict(list)
    for row in table.rows:
        name = ".".join(row[column].strip("'") for column in _NAME_COLUMNS if row.get(column))
        given = ", ".join(f"{column}: {row[column]}" for column in parameters if row[column] != "?")
        job = next((row[c] for c in ("Runtime", "Toolchain", "Job") if _varies(table, c)), "")
        is_baseline = row.get("Ratio") in ("1.00", "1.000", "baseline")
        result = _Result(job or otherwise, row[figure], is_baseline)
        results[f"{name}({given})" if given else name].append(result)
    return results


def _varies(table: _Table, column: str) -> bool:
    return any(row.get(column) != table.rows[0].get(column) for row in table.rows[1:20])


def _compared(results: dict[str, list[_Result]], facts: dict[str, str]) -> ReportSection:
    group = ReportSection(facts)
    for test, of_test in results.items():
        marked = [result for result in of_test if result.is_baseline]
        baseline = marked[0] if marked else of_test[0]
        others = [result for result in of_test if result is not baseline]
        if others and not marked:
            group.note = _FIRST_IS_BASELINE
        for other in others:
            name = f"{test} [{other.job}]" if len(others) > 1 else test
            group.rows.append(_row(name, baseline.value, other.value))
        if not others:
            group.rows.append(_row(test, baseline.value, ""))  # reported as unreadable
    return group


def _row(name: str, baseline: str, compare: str) -> ResultRow:
    return ResultRow(f"{escape(name)} - {DEFAULT_COUNTER}", baseline, compare)
