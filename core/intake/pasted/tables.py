"""Finding the tables in an issue's text, with the lines that introduce each."""

import re

from msgspec import Struct

from perftriage.core.intake.markup import heading_text, is_rule, split_cells, unescape
from perftriage.core.intake.pasted.captions import is_label
from perftriage.core.units import NANOSECONDS, parse_quantity, proven_mark

_FIGURES = ("Mean", "Median", "Base Median", "Base", "diff/base", "base/diff")
_COLUMN_UNIT = re.compile(r"(.{1,40}?) ?[(\[](\w{1,5})[)\]]")
_DIGITS = re.compile(r"\d[\d.,]*\d")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_TIGHT_PIPE = re.compile(r"(?<=[^\s\\])\|(?=\S)")
# What BenchmarkDotNet prints above its table, and the runtime in it.
_ENVIRONMENT = re.compile(r"BenchmarkDotNet[ =]v?\d|\w+=\S")
_RUNTIME = re.compile(r"\S+ *: (\.NET [A-Za-z ]{0,12}[\d.]+)")
# The banners of its console output, and those after which it prints much before its summary.
_BANNER = re.compile(r"// \*+ .* \*+$")
_OPENS_LOG = re.compile(r"// \*+ (?:BenchmarkRunner: (?:Start|Finish)|Export|Detailed results) ")
_FENCES = ("```", "~~~")
_LONGEST_LINE = 1000
_MOST_LINES = 10


class Table(Struct):
    columns: list[str]  # without their units
    units: list[str]
    headings: list[str]  # those that it is under, the outermost first
    lines: list[str]  # the text since the table before it
    runtime: str  # as the tool printed it above the table
    rows: list[dict[str, str]] = []  # a column's unit is in its cells
    unread: list[str] = []  # lines whose cells do not fit the columns

    @property
    def figures(self) -> list[str]:
        """The columns from the first figure on. Those before them describe the test."""
        return self.columns[min(self.columns.index(c) for c in _FIGURES if c in self.columns) :]


def find_tables(text: str) -> list[Table]:
    """With decimal points. A table that does not show its own mark has that of the others."""
    tables = _tables(text)
    votes = list(map(_comma_votes, tables))
    of_all = sum(votes)
    for table, own in zip(tables, votes, strict=True):
        if (own or of_all) > 0:
            figures = table.figures
            for row in table.rows:
                row.update({column: row[column].translate(_SWAPPED_MARKS) for column in figures})
    return tables


def opens_tables(line: str) -> bool:
    """Whether a text's first line is a table's header, fence or label, and so is no title."""
    is_tools = line.startswith(_FENCES) or bool(_ENVIRONMENT.match(line) or _BANNER.match(line))
    return is_tools or _is_header(_cells(line)) or is_label(heading_text(line[:_LONGEST_LINE]))


def _comma_votes(table: Table) -> int:
    figures = table.figures
    cells = (row[column] for row in table.rows for column in figures)
    marks = [proven_mark(digits) for cell in cells for digits in _DIGITS.findall(cell)]
    return marks.count("comma") - marks.count("point")


class _Prose:
    """The text outside tables, as far as it has been read."""

    def __init__(self) -> None:
        self._headings: dict[int, str] = {}  # by depth
        self._lines: list[str] = []
        self._runtime = ""
        self._in_environment = self._in_log = False

    def feed(self, line: str) -> None:
        if is_banner := bool(_BANNER.match(line)):
            self._in_log = "Summary" not in line and (self._in_log or bool(_OPENS_LOG.match(line)))
        self._in_log = self._in_log and not line.startswith(_FENCES)
        if is_banner or self._in_log:
            return
        if runtime := _RUNTIME.match(line) if self._in_environment else None:
            self._runtime = runtime[1]
        self._in_environment = bool(line) and self._in_environment or bool(_ENVIRONMENT.match(line))
        text = unescape(heading_text(line)).strip("*`: ")
        if line.startswith(_FENCES):
            self._in_environment = False
        elif re.search(r"\w", text) and not self._in_environment and not line.startswith(">"):
            self._lines = [*self._lines[-_MOST_LINES:], text]
            if line.startswith("#") or "<summary>" in line:
                depth = min(len(line) - len(line.lstrip("#")), 6) or 7
                self._headings = {d: h for d, h in self._headings.items() if d < depth}
                self._headings[depth] = text

    def table(self, header: list[str]) -> Table:
        columns, units = map(list, zip(*map(_name_and_unit, header), strict=True))
        table = Table(columns, units, list(self._headings.values()), self._lines, self._runtime)
        self._lines, self._runtime, self._in_environment = [], "", False
        self._in_log = False
        return table


def _tables(text: str) -> list[Table]:
    """People often fence a table, so fenced ones count. Quoted ones do not."""
    prose, tables = _Prose(), []
    table = None
    for line in map(str.strip, text.split("\n")):
        cells = [] if line.startswith(">") else _cells(line)
        if _is_header(cells):
            table = prose.table(cells[:-1] if not cells[-1] else cells)
            tables.append(table)
        elif table is None or len(cells) < 2:
            table = None
            prose.feed(line[:_LONGEST_LINE])
        elif any(cells) and not is_rule(line):
            _add_row(table, line, cells)
    return [table for table in tables if table.rows or table.unread]


def _cells(line: str) -> list[str]:
    return [unescape(cell).strip("*` ") for cell in split_cells(line)]


def _add_row(table: Table, line: str, cells: list[str]) -> None:
    """The tools leave a pipe in a name or a parameter bare, which shifts the cells after it."""
    width = len(table.columns)
    readings = [cells, _cells(_TIGHT_PIPE.sub(r"\\|", line))]
    for own in readings:
        own = own + [""] * (width - len(own))
        pairs = zip(table.columns, table.units, own, strict=False)
        row = {name: f"{cell} {unit}".strip() for name, unit, cell in pairs}
        if _is_aligned(table, row, has_surplus=any(own[width:]) or len(own) > width + 1):
            table.rows.append(row)
            return
    table.unread.append(line)


def _is_aligned(table: Table, row: dict[str, str], has_surplus: bool) -> bool:
    first = table.figures[0]
    figure = parse_quantity(row[first].replace(",", "").replace(".", ""))
    if has_surplus:  # unless someone cut the header short
        is_spelt = not table.units[table.columns.index(first)]
        return is_spelt and figure is not None and figure.unit == NANOSECONDS
    return figure is not None or "/" not in first  # a ratio, where a piece of the name would be


def _is_header(cells: list[str]) -> bool:
    names = {_name_and_unit(cell)[0] for cell in cells}
    is_comparison = "Base Median" in names or {"Base", "Diff", "Operating System"} <= names
    return is_comparison or "Method" in names and bool(names & {"Mean", "Median"})


def _name_and_unit(cell: str) -> tuple[str, str]:
    match = _COLUMN_UNIT.fullmatch(cell)
    return (match[1], match[2]) if match else (cell, "")
