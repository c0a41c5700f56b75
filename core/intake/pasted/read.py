"""Pasted tables as the groups of a report."""

import re
from collections.abc import Iterator

from perftriage.core.errors import InputError
from perftriage.core.intake.markup import escape, excerpt
from perftriage.core.intake.pasted.pairs import result_row
from perftriage.core.intake.pasted.summaries import read_summaries
from perftriage.core.intake.pasted.tables import Table, find_tables
from perftriage.core.intake.sections import MOST_ROWS, ReportSection

_COMPARISON_LINK = re.compile(r"/[\w.-]{1,100}/[\w.-]{1,100}/compare/[0-9a-f]{7,64}\.{2,3}\w{7,64}")
_MISALIGNED = (
    "The row {} was not read: its cells do not fit the columns. Write a pipe in it as \\|."
)


def read_pasted_tables(text: str) -> list[ReportSection]:
    """A link that compares two commits gives their range."""
    links = set(_COMPARISON_LINK.findall(text))
    facts = {"diff": links.pop()} if len(links) == 1 else {}
    tables = find_tables(text)
    if sum(len(table.rows) for table in tables) > 2 * MOST_ROWS:
        raise _too_long()
    groups, summaries = [], []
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
