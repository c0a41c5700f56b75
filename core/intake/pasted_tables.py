"""Tables that people paste into an issue: BenchmarkDotNet's summary, and ResultsComparer's."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from perftriage.core.errors import InputError
from perftriage.core.intake.markup import escape, is_rule, split_cells, unescape
from perftriage.core.intake.rows import DEFAULT_COUNTER, ResultRow
from perftriage.core.intake.sections import MOST_ROWS, ReportSection

_NAME_COLUMNS = ("Namespace", "Type", "Method")
# What a job of BenchmarkDotNet can set, the best names for a job first. Any other column before
# the figures is a parameter.
_JOB_COLUMNS = (
    *("Runtime", "Toolchain", "Branch", "NuGetReferences", "BuildConfiguration", "Job", "Jit"),
    *("Platform", "Server", "Arguments", "EnvironmentVariables", "Concurrent", "IterationTime"),
    *("IterationCount", "LaunchCount", "WarmupCount", "InvocationCount", "UnrollFactor", "Force"),
    *("MinIterationCount", "MaxIterationCount", "PowerPlanMode", "RunStrategy", "Affinity"),
)
_OWN_JOB_COLUMNS = ("Version", "Build", "Commit")  # which people add by hand
_OLDER = re.compile(r"(?<![a-z])(?:before|base(?:line)?|old|main|master)(?![a-z])", re.IGNORECASE)
_NEWER = re.compile(r"(?<![a-z])(?:after|new|pr|diff)(?![a-z])", re.IGNORECASE)
_VERSION = re.compile(r"(?<![\w.])(?:v|net(?:coreapp)?)?(\d{1,4}(?:\.\d{1,6}){1,3})", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\d,(?:\d\d?|\d{4})(?![\d,.])")
_CAPTION_WORDS = 4
_LONGEST_HEADING = 1000
_COLUMN_UNIT = re.compile(r"(.{1,40}?) ?[(\[](\w{1,5})[)\]]")
_COMPARISON_LINK = re.compile(r"/[\w.-]{1,100}/[\w.-]{1,100}/compare/[0-9a-f]{7,64}\.{2,3}\w{7,64}")
_ASSUMED = "The table marks no baseline, so {} is taken for it."


class _Table(Struct, frozen=True):
    columns: list[str]  # without their units
    rows: list[dict[str, str]]  # a column's unit is in its cells
    side: str  # "before" or "after", if a short line above it says so
    heading: str


class _Result(Struct, frozen=True):
    job: str
    value: str
    is_marked: bool  # by the ratio 1.00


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
        elif {"Base", "Diff", "Operating System"} <= set(table.columns):
            groups += _by_machine(table, facts)
        elif results := _results_by_test(table, f"table {number} {table.side}".strip()):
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
    side = heading = ""
    for line in (*(line.strip() for line in text.split("\n")), ""):
        cells = [unescape(cell).strip("*` ") for cell in split_cells(line)]
        if len(cells) < 2 or line.startswith(">") or _is_header(cells):
            if rows:
                yield _Table([name for name, _ in header], rows, side, heading)
                side = ""
            if line.startswith(("#", "<summary>")):
                heading = re.sub(r"^#+|</?summary>", "", line[:_LONGEST_HEADING]).strip("*` ")
            if len(line.split()) <= _CAPTION_WORDS and (age := _age(line)):
                side = "after" if age > 0 else "before"
            is_header = _is_header(cells) and not line.startswith(">")
            header, rows = list(map(_name_and_unit, cells)) if is_header else [], []
        elif header and any(cells) and not is_rule(line):
            cells += [""] * (len(header) - len(cells))
            pairs = zip(header, cells, strict=False)
            rows.append({name: f"{cell} {unit}".strip() for (name, unit), cell in pairs})


def _is_header(cells: list[str]) -> bool:
    names = {_name_and_unit(cell)[0] for cell in cells}
    is_comparison = "Base Median" in names or {"Base", "Diff", "Operating System"} <= names
    return is_comparison or "Method" in names and bool(names & {"Mean", "Median"})


def _name_and_unit(cell: str) -> tuple[str, str]:
    match = _COLUMN_UNIT.fullmatch(cell)
    return (match[1], match[2]) if match else (cell, "")


def _by_machine(table: _Table, facts: dict[str, str]) -> Iterator[ReportSection]:
    """ResultsComparer's matrix: one test, which its heading names, in ns on many machines."""
    for row in table.rows:
        if table.heading and row[table.columns[0]] not in ("Same", "Noise"):
            machine = {
                "os": row["Operating System"],
                "architecture": (row.get("Bit") or row.get("Arch", "")).lower(),
                "queue": row.get("Processor Name", ""),
            }
            values = (re.sub(r"(?<=\d)$", " ns", row[side]) for side in ("Base", "Diff"))
            own = {name: escape(value) for name, value in machine.items()}
            yield ReportSection(facts | own, rows=[_row(unescape(table.heading), *values)])


def _results_by_test(table: _Table, otherwise: str) -> dict[str, list[_Result]]:
    figure = next((name for name in ("Mean", "Median") if name in table.columns), None)
    if figure is None:
        return {}
    described = table.columns[: table.columns.index(figure)]
    varying = (c for c in (*_JOB_COLUMNS, *_OWN_JOB_COLUMNS) if c in described)
    job = next((c for c in varying if len({row[c] for row in table.rows}) > 1), "")
    others = (*_NAME_COLUMNS, *_JOB_COLUMNS, "Categories", job)
    parameters = [name for name in described if name not in others]
    has_commas = any(_DECIMAL_COMMA.search(row[figure]) for row in table.rows)
    marks = str.maketrans(",.", ".,") if has_commas else {}
    results = defaultdict(list)
    seen: Counter[tuple[str, ...]] = Counter()
    for row in table.rows:
        name = ".".join(row[column].strip("'") for column in _NAME_COLUMNS if row.get(column))
        given = ", ".join(f"{column}: {row[column]}" for column in parameters if row[column] != "?")
        name += f"({given})" if given else ""
        # Long parameters are cut short, so two tests of one job can look alike.
        key = (name, *(row.get(column, "") for column in (job, *_JOB_COLUMNS)))
        seen[key] += 1
        name += f" #{seen[key]}" if job and seen[key] > 1 else ""
        is_marked = row.get("Ratio", "").translate(marks) in ("1.00", "1.000", "baseline")
        value = row[figure].translate(marks)
        results[name].append(_Result(row.get(job) or otherwise, value, is_marked))
    return results


def _compared(results: dict[str, list[_Result]], facts: dict[str, str]) -> ReportSection:
    group = ReportSection(facts)
    marked = _marked_job([of_test for of_test in results.values() if len(of_test) > 1])
    for test, of_test in results.items():
        own = [result for result in of_test if result.job == marked]
        baseline = max(own, key=lambda r: r.is_marked) if own else _oldest(of_test)
        others = [result for result in of_test if result is not baseline]
        if others and not own:
            is_first = baseline is of_test[0]
            group.note = _ASSUMED.format("each test's first result" if is_first else baseline.job)
        for other in others:
            name = f"{test} [{other.job}]" if len(others) > 1 else test
            group.rows.append(_row(name, baseline.value, other.value))
        if not others:
            group.rows.append(_row(test, baseline.value, ""))  # reported as unreadable
    return group


def _marked_job(tests: Sequence[list[_Result]]) -> str | None:
    """A ratio may instead compare methods, and then it marks a row of every job."""
    marked = [{result.job for result in of_test if result.is_marked} for of_test in tests]
    some, every = set().union(*marked), set.intersection(*marked) if marked else set()
    return next((jobs.pop() for jobs in (some, every) if len(jobs) == 1), None)


def _oldest(results: list[_Result]) -> _Result:
    """Rows are sorted as text, so After is above Before, and .NET 10.0 above .NET 9.0."""
    are_versions = all(_VERSION.search(result.job) for result in results)

    def order(result: _Result) -> tuple[int, list[int]]:
        version = _VERSION.search(result.job) if are_versions else None
        return _age(result.job), [int(part) for part in version[1].split(".")] if version else []

    return min(results, key=order)


def _age(text: str) -> int:
    """-1 if its words mean the old code, 1 if the new, and otherwise 0."""
    return bool(_NEWER.search(text)) - bool(_OLDER.search(text))


def _row(name: str, baseline: str, compare: str) -> ResultRow:
    return ResultRow(f"{escape(name)} - {DEFAULT_COUNTER}", baseline, compare)
