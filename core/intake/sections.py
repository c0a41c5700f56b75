"""Cutting a report's text into groups: a run's facts, a table of rows, and the names below it."""

import re

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.intake.markup import heading_text, is_rule, own_lines, split_cells, unescape
from perftriage.core.intake.rows import (
    DEFAULT_COUNTER,
    ResultRow,
    is_link_line,
    read_row,
    split_row,
)

MOST_ROWS = 10_000
LONGEST_SHARED_NAME = 5_000  # its length multiplies with the rows that share it
OUR_RUN_HEADING = "Where it was measured"
_RUN_HEADINGS = ("run information", OUR_RUN_HEADING.lower())
_FACT = re.compile(
    r"\|? ?(Architecture|OS|Queue|Baseline|Compare|Diff|Changes|Configs|Better)(?:[\s|]+|$)",
    re.IGNORECASE,
)
# A fact that no row of results looks like. It shows a new run whose heading was not recognised.
_RUN_FACT = re.compile(
    r"\|? ?(?:Architecture[\s|]+\w+[\s|]*$"
    r"|Baseline[\s|]+[\[`]?[0-9a-f]{7,64}(?:[\]`]|[\s|]*$))"
)
_GROUP_HEADING = re.compile(r"(?:Regression|Improveme?nt)s?(?:\s+in\s+|$)")
_TABLE_HEADER = re.compile(r"[|\s]*Benchmark[|\s]+Baseline[|\s]+(?:Test|Compare)\b", re.IGNORECASE)
_AFTER_TABLE = re.compile(
    r"#|!\[|</?(?:details|blockquote|p|div)\b|\[?(?:Test Report|Historical Data in)"
    r"|(?:Repro|Details|graph)$"
)
_SHARED_RUN = "A table has no Run Information of its own, and takes the range of the one above."
_SECTIONS = frozenset(("Repro", "Details", "ETL Files", "Histogram", "JIT Disasms", "Payloads"))


class ReportSection(Struct):
    facts: dict[str, str]  # of the run, by lower-case name; values are still escaped
    name: str = ""
    rows: list[ResultRow] = []
    details: list[str] = []  # lines below the table, any of which may be a test's full name
    note: str = ""  # what was assumed in reading it
    problems: list[str] = []  # why results that it had are not among its rows


class _Scanner:
    def __init__(self) -> None:
        self.groups: list[ReportSection] = []
        self._row_count = 0
        self._read = self._skip
        self._after_gap = False

    def feed(self, line: str) -> None:
        if not line:
            self._after_gap = True
            return
        text = heading_text(line)
        if text.lower() in _RUN_HEADINGS:
            self.groups.append(ReportSection({}))
            self._read = self._fact
        elif (heading := _GROUP_HEADING.match(text)) and len(split_cells(text)[:4]) < 4:
            self._open_group().name = _name(text[heading.end() :])
            self._read = self._skip
        elif _TABLE_HEADER.match(line):
            self._open_group()
            self._read = self._row
        elif self._read != self._fact and _RUN_FACT.match(line):
            self.groups.append(ReportSection({}))
            self._read = self._fact
            self._fact(line)
        elif not is_rule(line):
            self._read(line)
        self._after_gap = False

    def _open_group(self) -> ReportSection:
        """A table with no Run Information of its own shares the last one."""
        last = self.groups[-1] if self.groups else ReportSection({})
        if last.rows or not self.groups:
            note = _SHARED_RUN if last.facts else ""
            self.groups.append(ReportSection(last.facts, last.name, note=note))
        return self.groups[-1]

    def _skip(self, line: str) -> None:
        """Lines that belong to no part of a report."""

    def _fact(self, line: str) -> None:
        if fact := _FACT.match(line):
            self.groups[-1].facts.setdefault(fact[1].lower(), line[fact.end() :].strip("| \t"))

    def _row(self, line: str) -> None:
        cells = split_row(line)
        looks_like_row = len(cells) > 2 or DEFAULT_COUNTER in line or is_link_line(line)
        if _AFTER_TABLE.match(line) or (self._after_gap and not looks_like_row):
            self._read = self._detail
            self._detail(line)
        elif not self._continue_row(line, cells):
            self._add(read_row(*cells[:3]))

    def _continue_row(self, line: str, cells: list[str]) -> bool:
        """Completes a row that a browser spread over several lines."""
        rows = self.groups[-1].rows
        if not rows or rows[-1].baseline or rows[-1].history_url:
            return False
        if is_link_line(line) or not cells[0]:
            values = cells[1:3]
        elif line[0].isdigit() and len(cells) > 2:
            values = cells[:2]
        else:
            return False
        if len(values) == 2:
            rows[-1] = replace(rows[-1], baseline=values[0], compare=values[1])
        return True

    def _add(self, row: ResultRow) -> None:
        self._row_count += 1
        if self._row_count > MOST_ROWS:
            raise InputError(f"The report is over the limit of {MOST_ROWS:,} rows. Split it.")
        self.groups[-1].rows.append(row)

    def _detail(self, line: str) -> None:
        text = heading_text(line)
        if text == "Docs":
            self._read = self._skip
        elif text not in _SECTIONS and (name := unescape(text)):
            self.groups[-1].details.append(name)


def _name(text: str) -> str:
    name = unescape(text)
    if len(name) > LONGEST_SHARED_NAME:
        raise InputError(
            f"A heading is over the limit of {LONGEST_SHARED_NAME:,} characters. Trim it."
        )
    return name


def read_groups(text: str) -> list[ReportSection]:
    """Groups with facts and no rows are kept, since they show that a table was lost."""
    scanner = _Scanner()
    for line in own_lines(text):
        scanner.feed(line)
    return [group for group in scanner.groups if group.rows or _names_a_run(group)]


def _names_a_run(group: ReportSection) -> bool:
    return len(group.facts) > 1
