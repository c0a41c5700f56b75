"""CSV and TSV, with any of the usual separators and title rows above the header."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector
from perftriage.core.history.files.result_format import (
    JSON_START,
    ResultFormat,
    ResultText,
)
from perftriage.core.history.files.rows import (
    Header,
    Reject,
    Row,
    Rows,
    collect_rows,
    lines_of,
    read_header,
)

_DELIMITERS = ",;\t|"
_HEADER_LINES = 100
_HEADER_CHARACTERS = 100_000


def _shows_in(head: str) -> bool:
    # An issue's own tables are Markdown, and have headings such as "Name | Value".
    rows = _rows(head)
    return rows is not None and bool({"commit", "date"} & rows.header.positions.keys())


def _read(source: ResultText, into: Collector) -> bool:
    if rows := _rows(source.text, source.options.fields):
        collect_rows(rows, source, into)
    return rows is not None


def _rows(text: str, fields: tuple[str, ...] = ()) -> Rows | None:
    """The rows under a header with a test and a value, if there is one."""
    if JSON_START.match(text):
        return None
    # A title block may have headings such as "Name, Value" too, so the fullest header wins.
    found = max(_headers(text, fields), key=lambda each: len(each[2].positions), default=None)
    if found is None:
        return None
    number, delimiter, header = found
    if header.repeated:
        raise InputError(f"line {number} has two {header.repeated} columns. Rename one.")
    # Only a quoted cell can hold a comma when commas separate the cells.
    commaless = '"' not in text if delimiter == "," else delimiter != ";" and "," not in text
    read = partial(_cells, text, delimiter, number)
    return Rows(header, read, delimiter, "point" if commaless else None)


def _headers(text: str, fields: tuple[str, ...]) -> Iterator[tuple[int, str, Header]]:
    for number, line in enumerate(islice(lines_of(text[:_HEADER_CHARACTERS]), _HEADER_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = read_header(cells, fields)
            # Bars around a mere name and value are Markdown, as in a saved issue.
            if header.is_complete and (delimiter != "|" or len(header.positions) > 2):
                yield number, delimiter, header


def _cells(text: str, delimiter: str, skipped: int, reject: Reject) -> Iterator[tuple[int, Row]]:
    lines = islice(lines_of(text), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    while True:
        try:
            for row in reader:
                if row:
                    yield line, row
                line = skipped + reader.line_num + 1
            return
        except csv.Error:
            last = skipped + reader.line_num
            lost = f", which hides the rows up to line {last}" if last > line else ""
            reject(line, f"a quote is misplaced or a cell is too long{lost}. Check its quotes.")
            line = last + 1


FORMAT = ResultFormat("table", (".csv", ".tsv", ".tab", ".txt"), _shows_in, _read)
