"""The CSV that a benchmark tool writes itself, perhaps after a spreadsheet has saved it again."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from perftriage.core.errors import InputError
from perftriage.core.history.files.cells import parse_number
from perftriage.core.history.files.collector import Collector, located, quoted
from perftriage.core.history.files.fields import fields_in_text, is_of_run, with_fields
from perftriage.core.history.files.result_format import (
    ResultFormat,
    ResultText,
    ToolResult,
    add_results,
)
from perftriage.core.history.files.rows import lines_of

Record = dict[str, str]  # by heading; "" for a column that the file lacks

_HEAD_CHARACTERS = 100_000
_HEAD_LINES = 300  # Google Benchmark writes its context above the header
_NO_FIGURES = ("", "-", "n/a", "nan", "-nan", "inf", "infinity")


def csv_format(
    name: str,
    columns: tuple[str, ...],
    results: Callable[[list[Record]], Iterable[ToolResult]],
    *,
    names_tests: bool = True,
) -> ResultFormat:
    """A format whose header has all these columns. The first names the test."""
    spellings = {column.lower(): column for column in columns}

    def header(text: str) -> tuple[int, str] | None:
        head = text[:_HEAD_CHARACTERS].lower()
        lines = lines_of(head) if all(column in head for column in spellings) else iter(())
        for number, line in enumerate(islice(lines, _HEAD_LINES)):
            for delimiter in ",;\t":
                if spellings.keys() <= {cell.strip(' "\n') for cell in line.split(delimiter)}:
                    return number, delimiter
        return None

    def read(source: ResultText, into: Collector) -> bool:
        if (found := header(source.text)) is None:
            return False
        above = fields_in_text("".join(islice(lines_of(source.text), found[0])))
        # Someone may have joined the files of many runs, with a column for the commit.
        runs: dict[tuple[tuple[str, str], ...], list[Record]] = defaultdict(list)
        for row in _rows(source, *found, into):
            stated = {key: cell for key, cell in row.items() if is_of_run(key, source.options)}
            own = {spellings.get(k.lower(), k): cell for k, cell in row.items() if k not in stated}
            if own.get(columns[0]):
                runs[tuple(stated.items())].append(defaultdict(str, own))
        for fields, records in runs.items():
            add_results(results(records), with_fields(source.file, above | dict(fields)), into)
        return True

    return ResultFormat(name, (".csv", ".scsv"), header, read, names_tests)


def _rows(source: ResultText, skipped: int, delimiter: str, into: Collector) -> Iterator[Record]:
    lines = numbered_cells(source.text, skipped, delimiter)
    _, header = next(lines)
    for line, cells in lines:
        if any(cells[len(header) :]):
            where = located(source.file.path, line)
            into.complain(f"{where}: its cells do not match the header. Export it again.")
        elif sum(map(bool, cells)) > 1 and cells != header:
            yield dict(zip(header, cells, strict=False))


def numbered_cells(text: str, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row after the skipped lines, with the number of its last line."""
    lines = islice(lines_of(text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield skipped + reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"it is not valid CSV ({error}). Export it again.") from None


def figure(cell: str) -> float | None:
    """Tools never group digits, so the last point or comma marks the decimals."""
    if cell.lower() in _NO_FIGURES:
        return None
    try:
        value, unit = parse_number(cell, "comma" if cell.rfind(",") > cell.rfind(".") else "point")
    except ValueError:
        value, unit = 0.0, cell
    if unit:
        raise InputError(f"{quoted(cell)} is not a number. Export it again.")
    return value
