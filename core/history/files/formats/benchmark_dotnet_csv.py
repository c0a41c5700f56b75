"""BenchmarkDotNet's NAMESPACE.TYPE-report.csv: the summary's table, with every job setting."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from perftriage.core.errors import InputError
from perftriage.core.history.files.cells import find_decimal_mark, parse_number
from perftriage.core.history.files.collector import Collector, Measure, RunInfo, located, quoted
from perftriage.core.history.files.formats.benchmark_dotnet import own_job_name
from perftriage.core.history.files.result_format import ResultFormat, ResultText
from perftriage.core.history.files.rows import lines_of
from perftriage.core.model.filing import Config
from perftriage.core.model.reading import Allocation
from perftriage.core.model.scan import DecimalMark
from perftriage.core.units import BYTES, canonical_unit, quantity

_HEAD_LINES, _HEAD_CHARACTERS = 20, 20_000
_HEADING = re.compile(r"(.*?)(?: \[(.+)\])?", re.DOTALL)  # "Mean [ns]"
_NAMING = ("Namespace", "Type", "Method")
_LAST_SETTINGS = ("Job", "UnrollFactor", "WarmupCount")  # parameters follow, up to Mean
_SPREADS = ("Error", "StdDev", "StdErr", "Median")
_TIME = re.compile(r"[\d[]\s?[nuμµm]?s\b")
_FILE_NAME = re.compile(r"(.+)-report\.csv", re.IGNORECASE)

_Row = dict[str, str]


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


def _read(source: ResultText, into: Collector) -> bool:
    if (header := _header(source.text)) is None:
        return False
    rows = dict(_rows(source, *header, into))
    figures = ((at, row.get(n, "")) for at, row in rows.items() for n in ("Mean", *_SPREADS))
    # Its separator follows the machine's language, and its numbers need not.
    mark = source.options.decimal or find_decimal_mark(figures, ",", source.file, into)
    file_name = _FILE_NAME.fullmatch(source.file.path.name)
    by_name: defaultdict[tuple[str, str], dict[int, _Row]] = defaultdict(dict)
    for line, row in rows.items():
        name = _name(row, file_name[1] if file_name else "")
        by_name[name, own_job_name(row.get("Job", ""))][line] = row
    for (name, job), namesakes in by_name.items():
        for line, row in namesakes.items():
            # Jobs without names of their own differ only in their settings.
            options = [("Job", job)] if job else []
            options += [
                (column, row[column])
                for column in _columns(row)[0]
                if len({other[column] for other in namesakes.values()}) > 1
            ]
            try:
                mean, unit = (None, "") if row["Mean"] == "NA" else parse_number(row["Mean"], mark)
                if mean is not None and canonical_unit(unit)[0] != "ns":
                    raise ValueError(unit)
            except ValueError:
                where = located(source.file.path, line)
                into.complain(f"{where}: {quoted(row['Mean'])} is not a time. Export it again.")
                continue
            measure = Measure(name, Config(options=tuple(options)), unit)
            into.add(source.file, RunInfo(), measure, mean, allocation=_allocation(row, mark))
    return True


def _rows(
    source: ResultText, skipped: int, delimiter: str, into: Collector
) -> Iterator[tuple[int, _Row]]:
    """Each row by its line, with any unit of a heading moved into its cells."""
    lines = islice(lines_of(source.text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        header = [cell.strip() for cell in next(reader)]
        headings = [found.groups() for cell in header if (found := _HEADING.fullmatch(cell))]
        for written in reader:
            cells, line = [cell.strip() for cell in written], skipped + reader.line_num
            if not any(cells) or cells == header:
                continue
            if len(cells) < len(header) or any(cells[len(header) :]):
                where = located(source.file.path, line)
                into.complain(f"{where}: its cells do not match the header. Export it again.")
                continue
            yield (
                line,
                {
                    name: f"{cell} {unit}" if unit and cell[-1:].isdigit() else cell
                    for (name, unit), cell in zip(headings, cells, strict=False)
                },
            )
    except csv.Error as error:
        raise InputError(f"it is not valid CSV ({error}). Export it again.") from None


def _columns(row: _Row) -> tuple[list[str], list[str]]:
    """The job's settings, and the benchmark's parameters."""
    names = [name for name in row if name not in (*_NAMING, "Categories")]
    names = names[: names.index("Mean")]
    end = max((at + 1 for at, name in enumerate(names) if name in _LAST_SETTINGS), default=0)
    return [name for name in names[:end] if name != "Job"], names[end:]


def _name(row: _Row, of_file: str) -> str:
    """Spelt like FullName in the JSON report, as far as the table allows."""
    owner = [row.get("Namespace"), row["Type"]] if "Type" in row else [of_file]
    name = ".".join(filter(None, (*owner, row["Method"].strip("'"))))
    parameters = [f"{key}: {row[key]}" for key in _columns(row)[1] if row[key] not in ("?", "")]
    return f"{name}({', '.join(parameters)})" if parameters else name


def _allocation(row: _Row, mark: DecimalMark) -> Allocation | None:
    cell = row.get("Allocated", "")
    try:
        size = quantity(*parse_number("0 B" if cell == "-" else cell, mark))
    except ValueError:
        return None
    return Allocation(size.value) if size.unit == BYTES else None


FORMAT = ResultFormat("BenchmarkDotNet CSV", (".csv",), _header, _read)
