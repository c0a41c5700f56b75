"""perftriage sync"""

import argparse

from perftriage.core.desk.issues.queue import expect_first_view, stored_rows
from perftriage.core.desk.issues.stored import queue_repo
from perftriage.core.desk.sources.history_health import (
    health_warnings,
    history_health,
    is_mostly_unread,
)
from perftriage.core.desk.triage.sync import sync_and_rank
from perftriage.core.text import counted
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import progress_bar, say, say_json, some_of, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="fetch everything again, due or not")


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    repo = queue_repo(desk)
    with progress_bar() as advance:
        result = sync_and_rank(
            desk, repo, full=args.full, progress=lambda done, total: advance(repo, done, total)
        )
    rows = stored_rows(desk)
    expect_first_view(desk, repo, rows)
    troubled = [row.label for row in rows if row.troubled]
    if result.skipped:
        warn(f"Left out, as no regression report: {some_of(result.skipped)}.")
    if troubled:
        warn(f"Not read in full: {some_of(troubled)}. `perftriage report ISSUE` says why.")
    health = history_health(desk, repo)
    record = result.record
    lines = (*health_warnings(desk, health), *result.notes, *record.notices, record.error)
    for line in filter(None, (*lines, *result.errors)):
        warn(line)
    if args.json:
        say_json(
            {
                "issues": len(rows),
                "assessed": result.assessed,
                "errors": result.errors,
                "pagesNotUnderstood": health.pages_not_understood,
                "record": {
                    "received": record.received,
                    "sent": record.sent,
                    "notices": record.notices,
                    "error": record.error or None,
                },
            }
        )
    else:
        say(f"{repo}: {counted(len(rows), 'issue')} in the queue, {result.assessed:,} assessed.")
        if record.received or record.sent:
            say(f"Team record: {counted(record.received, 'fact')} received, {record.sent:,} sent.")
    return 1 if result.errors or is_mostly_unread(desk, repo) else 0
