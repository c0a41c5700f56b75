"""BenchmarkDotNet's summary table: in CSV, in Markdown, or in what it prints."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from perftriage.core.benchmarkdotnet import JOB_SETTINGS
from perftriage.core.history.files.cells import find_decimal_mark, parse_number
from perftriage.core.history.files.collector import (
    Collector,
    Measure,
    ResultFile,
    RunInfo,
    located,
    quoted,
)
from perftriage.core.history.files.fields import fields_in_text, with_fields
from perftriage.core.history.files.formats.benchmark_dotnet import is_own_metric, own_job_name
from perftriage.core.history.files.result_format import LOG_SUFFIXES, ResultFormat, ResultText
from perftriage.core.history.files.rows import lines_of
from perftriage.core.history.files.tool_csv import numbered_cells
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.model.scan import DecimalMark
from perftriage.core.units import BYTES, Quantity, canonical_unit, quantity

_HEAD_LINES, _HEAD_CHARACTERS = 20, 20_000
_HEADING = re.compile(r"(.*?)(?: \[(.+)\])?", re.DOTALL)  # "Mean [ns]"
_NAMING = ("Namespace", "Type", "Method")
_LAST_SETTINGS = ("Job", "UnrollFactor", "WarmupCount")  # parameters follow, up to Mean
_SPREADS = ("Error", "StdDev", "StdErr", "Median")
_TIME = re.compile(r"[\d[]\s?[nuμµm]?s\b")
_FILE_NAME = re.compile(r"(.+)-report(?:-\w+)?\.(?:csv|md)", re.IGNORECASE)
_EXPORTED = re.compile(r"[/\\]([^/\\]+)-report[\w-]*\.\w+\s*$")
_JOINED_RUN = "BenchmarkRun"  # begins the name of a report of several types
_BAR = re.compile(r"(?<!\S)\||(?<!\\)\|(?!\S)")  # one inside a value has no space beside it
_PREFIX = re.compile(r"[\w\s]*+[^|]+\|")  # a logger's, where a heading would be a word
_METRICS = re.compile(r".+/Op|Code Size|Completed Work Items|Lock Contentions|Exceptions")
MARKDOWN = ".md"

_Row = dict[str, str]
_Line = tuple[int, list[str]]  # its number, and its cells


def _header(text: str) -> tuple[int, str] | None:
    """The header's line and its separator."""
    head = text[:_HEAD_CHARACTERS]
    for number, line in enumerate(islice(lines_of(head), _HEAD_LINES)):
        for delimiter in ",;\t":
            names = [cell.strip(' "\n').partition(" [")[0] for cell in line.split(delimiter)]
            if names[0] in _NAMING and {"Method", "Mean"} <= {*names} and {*names} & {*_SPREADS}:
                # Other tables have such headings too, but neither jobs nor times.
                return (number, delimiter) if "Job" in names or _TIME.search(head) else None
    return None


def _read_csv(source: ResultText, into: Collector) -> bool:
    if (header := _header(source.text)) is None:
        return False
    table = numbered_cells(source.text, *header)
    _collect(dict(_rows(table, source.file, into)), _type_of(source.file), source, into)
    return True


def _read_markdown(source: ResultText, into: Collector) -> bool:
    is_candidate = "Method" in source.text and "|" in source.text
    tables = list(_tables(source.output, _type_of(source.file))) if is_candidate else []
    if tables and not source.has_report:
        source = replace(source, file=with_fields(source.file, fields_in_text(source.output)))
        for owner, table in tables:
            _collect(dict(_rows(table, source.file, into)), owner, source, into)
    return bool(tables)


def _tables(text: str, owner: str) -> Iterator[tuple[str, list[_Line]]]:
    """Each with its type. What the tool prints names that only in the files that it exports."""
    table: list[_Line] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not table:
            is_prefixed = bool(_PREFIX.match(line))
        line = line[max(line.find("|"), 0) :] if is_prefixed else line
        parts = (line.split("|"), _BAR.split(line)) if "|" in line else ([], [])
        width = len(table[0][1]) if table else 0
        plain, spaced = (_cells(each) for each in parts)
        if table and len(plain) > 1:
            if line.strip("-|: \t"):
                table.append((number, plain if len(plain) == width else spaced))
            continue
        if any(_TIME.search(cell) or cell == "NA" for _, cells in table for cell in cells):
            yield owner, table
        names = {cell.partition(" [")[0] for cell in plain}
        table = [(number, plain)] if {"Method", "Mean"} <= names else []
        if exported := _EXPORTED.search(line) if "-report" in line else None:
            owner = exported[1]


def _cells(parts: list[str]) -> list[str]:
    """Without what is outside the first and the last bar, or marks a cell as bold."""
    cells = [part.strip() for part in parts]
    cells = cells[cells[:1] == [""] : -1 if cells[-1:] == [""] else None]
    return [html.unescape(re.sub(r"^\*\*(.*)\*\*$", r"\1", c).replace("\\|", "|")) for c in cells]


def _type_of(file: ResultFile) -> str:
    return named[1] if (named := _FILE_NAME.fullmatch(file.path.name)) else ""


def _collect(rows: dict[int, _Row], owner: str, source: ResultText, into: Collector) -> None:
    file = source.file
    figures = ((at, row.get(n, "")) for at, row in rows.items() for n in ("Mean", *_SPREADS))
    # Its separator follows the machine's language, and its numbers need not.
    mark = source.options.decimal or find_decimal_mark(figures, ",", file, into)
    by_name: defaultdict[tuple[str, str], dict[int, _Row]] = defaultdict(dict)
    for line, row in rows.items():
        by_name[_name(row, owner), own_job_name(row.get("Job", ""))][line] = row
    for (name, job), namesakes in by_name.items():
        seen: Counter[Config] = Counter()
        for line, row in namesakes.items():
            # Jobs without names of their own differ only in their settings.
            options = [("Job", job)] if job else []
            options += [
                (column, row[column])
                for column in _columns(row)[0]
                if len({other[column] for other in namesakes.values()}) > 1
            ]
            config = Config(options=tuple(options))
            seen[config] += 1  # long arguments are cut short, so two tests can look alike
            try:
                mean, unit = (None, "") if row["Mean"] == "NA" else parse_number(row["Mean"], mark)
                if mean is not None and canonical_unit(unit)[0] != "ns":
                    raise ValueError(unit)
            except ValueError:
                where = located(file.path, line)
                into.complain(f"{where}: {quoted(row['Mean'])} is not a time. Export it again.")
                continue
            measure = Measure(f"{name} #{seen[config]}" if seen[config] > 1 else name, config, unit)
            size = _amount(row.get("Allocated", ""), mark, BYTES)
            allocation = Allocation(size.value) if size and size.unit == BYTES else None
            into.add(file, RunInfo(), measure, mean, allocation=allocation)
            for column in filter(_METRICS.fullmatch, list(row)[list(row).index("Mean") :]):
                if is_own_metric(column) and (amount := _amount(row[column], mark)):
                    own = measure._replace(unit=amount.unit, counter=column)
                    into.add(file, RunInfo(), own, amount.value)


def _rows(table: Iterable[_Line], file: ResultFile, into: Collector) -> Iterator[tuple[int, _Row]]:
    """Each row by its line, with any unit of a heading moved into its cells."""
    (_, header), *lines = table
    headings = [found.groups() for cell in header if (found := _HEADING.fullmatch(cell))]
    for line, cells in lines:
        if not any(cells) or cells == header:
            continue
        if len(cells) < len(header) or any(cells[len(header) :]):
            where = located(file.path, line)
            into.complain(f"{where}: its cells do not match the header. Export it again.")
            continue
        yield (
            line,
            {
                name: f"{cell} {unit}" if unit and cell[-1:].isdigit() else cell
                for (name, unit), cell in zip(headings, cells, strict=False)
            },
        )


def _columns(row: _Row) -> tuple[list[str], list[str]]:
    """The job's settings, and the benchmark's parameters."""
    names = [name for name in row if name not in (*_NAMING, "Categories")]
    names = names[: names.index("Mean")]
    end = max((at + 1 for at, name in enumerate(names) if name in _LAST_SETTINGS), default=0)
    while end < len(names) and names[end] in JOB_SETTINGS:  # Markdown has only those that differ
        end += 1
    return [name for name in names[:end] if name != "Job"], names[end:]


def _name(row: _Row, of_file: str) -> str:
    """Spelt like FullName in the JSON report, as far as the table allows."""
    of_file = "" if of_file.startswith(_JOINED_RUN) else _with_type_arguments(of_file)
    owner = [row.get("Namespace"), row["Type"]] if "Type" in row else [of_file]
    name = ".".join(filter(None, (*owner, row["Method"].strip("'"))))
    # A method's arguments come before its class's parameters, which C# writes with a capital.
    keys = sorted(_columns(row)[1], key=lambda key: not key[:1].islower())
    parameters = [f"{key}: {row[key]}" for key in keys if row[key] not in ("?", "")]
    return f"{name}({', '.join(parameters)})" if parameters else name


def _with_type_arguments(of_file: str) -> str:
    """A file's name has Box_Int32_ for Box<Int32>."""
    stem = of_file.rstrip("_")
    depth = len(of_file) - len(stem)
    parts = stem.replace("_ ", ", ").rsplit("_", depth)
    return "<".join(parts) + ">" * depth if depth and len(parts) > depth else of_file


def _amount(cell: str, mark: DecimalMark, unit_of_none: str | None = None) -> Quantity | None:
    try:
        return Quantity(0.0, unit_of_none) if cell == "-" else quantity(*parse_number(cell, mark))
    except ValueError:
        return None


CSV_FORMAT = ResultFormat("BenchmarkDotNet", (".csv",), _header, _read_csv)
# Such a file by itself is a report that compares its jobs, so `open` takes it for an issue.
FORMAT = ResultFormat(CSV_FORMAT.name, (MARKDOWN, *LOG_SUFFIXES), lambda _: False, _read_markdown)
