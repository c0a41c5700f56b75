"""CSV and TSV, with any of the usual separators and title rows above the header."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import islice, repeat

from perftriage.core.errors import InputError
from perftriage.core.history.files.columns import Header, read_header
from perftriage.core.history.files.rows import Reject, Row, Rows, bare_lines_of, lines_of

_DELIMITERS = ",;\t|"
_HEADER_LINES = 100
_HEADER_CHARACTERS = 100_000


def table_rows(text: str) -> Rows | None:
    """None when there is no header with a test and a value."""
    # A title block may have headings such as "Name, Value" too, so the fullest header wins.
    found = max(_headers(text), key=lambda each: len(each[2].positions), default=None)
    if found is None:
        return None
    number, delimiter, header = found
    if header.repeated:
        raise InputError(f"line {number} has two {header.repeated} columns. Rename one.")
    has_quotes = '"' in text
    # Only a quoted cell can hold a comma when commas separate the cells.
    commaless = not has_quotes if delimiter == "," else delimiter != ";" and "," not in text
    read = partial(_read if has_quotes else _split, text, delimiter, number)
    return Rows(header, read, delimiter, "point" if commaless else None)


def _headers(text: str) -> Iterator[tuple[int, str, Header]]:
    for number, line in enumerate(islice(lines_of(text[:_HEADER_CHARACTERS]), _HEADER_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = read_header(cells)
            # Bars around a mere name and value are Markdown, as in a saved issue.
            if header.is_complete and (delimiter != "|" or len(header.positions) > 2):
                yield number, delimiter, header


def _split(text: str, delimiter: str, skipped: int, reject: Reject) -> Iterator[tuple[int, Row]]:
    """Without quotes a line is a row, and no Python need run for it."""
    lines = islice(bare_lines_of(text), skipped, None)
    return enumerate(map(str.split, lines, repeat(delimiter)), skipped + 1)


def _read(text: str, delimiter: str, skipped: int, reject: Reject) -> Iterator[tuple[int, Row]]:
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
