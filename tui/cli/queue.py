"""perftriage list"""

import argparse

from perftriage.core.clock import format_date, format_iso
from perftriage.core.desk.issues.queue import rows_and_drafts
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.row import Row
from perftriage.core.text import one_line
from perftriage.core.units import format_percent
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("filter", nargs="*", help="as in the console: verdict:noise os:linux Json")


def run(args: argparse.Namespace) -> int:
    rows = rows_and_drafts(open_desk(args), " ".join(args.filter))
    if args.json:
        say_json([_document(row) for row in rows])
    elif rows:
        say("\n".join(_line(row) for row in rows))
    elif args.filter:
        warn("No stored issue matches the filter.")
    else:
        warn("The stored queue is empty. `perftriage sync` fills it.")
    return 0


def _document(row: Row) -> dict[str, object]:
    return {
        "number": row.number,
        "key": row.key,
        "title": row.title,
        "verdict": row.verdict,
        "event": row.event,
        "rule": row.rule,
        "closable": row.closable,
        "platform": row.platform,
        "tests": row.test_count,
        "stepped": row.stepped,
        "chance": row.chance,
        "waitsUntil": format_iso(row.awaited.due) if row.awaited else None,
    }


def _line(row: Row) -> str:
    name = row.label
    last = row.rule.traits.title if row.number else row.worst_test
    if IssueSource.of_key(row.key) is IssueSource.DRAFT:
        last = f"{row.action}: {last}"
    if row.awaited:
        last = f"wait until {format_date(row.awaited.due)}"
    return one_line(
        f"{name:<7} {row.verdict:<12}{row.platform:<14}{row.test_count:>4} "
        f"{format_percent(row.change):>7}  {last}"
    )
