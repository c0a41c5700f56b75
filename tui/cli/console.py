"""perftriage, perftriage demo and perftriage open: the three ways into the console."""

from __future__ import annotations

import argparse
import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from perftriage.core.errors import InputError

if TYPE_CHECKING:
    from perftriage.core.desk import Desk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    if parser.get_default("command") == "demo":
        parser.add_argument("--reset", action="store_true", help="start the demo again")
    else:
        from perftriage.tui.cli.scan import add_reading_options

        parser.add_argument(
            "paths", nargs="+", type=Path, metavar="FILE", help="saved issues, or result files"
        )
        add_reading_options(parser)


def run(args: argparse.Namespace) -> int:
    # Start-up makes no garbage, so collecting would only delay the first frame.
    gc.disable()
    try:
        return _run(args)
    finally:
        gc.enable()


def _run(args: argparse.Namespace) -> int:
    from perftriage.core.desk.issues.queue import drafts_elsewhere
    from perftriage.core.desk.issues.stored import queue_repo
    from perftriage.tui.cli.context import open_desk

    if args.json:
        raise InputError("The console has no JSON. Use `perftriage list --json` or `report`.")
    args.demo |= args.command == "demo"
    desk = open_desk(args, reset_demo=getattr(args, "reset", False), refreshed=False)
    if args.command == "open":
        scope, notices = _open_files(desk, args)
    else:
        scope, notices = queue_repo(desk), drafts_elsewhere(desk)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The console needs a terminal. Try `perftriage list`, or `ssh -t`.")
    from perftriage.tui.terminal import run_console

    return run_console(desk, scope, [*desk.notices, *notices])


def _open_files(desk: Desk, args: argparse.Namespace) -> tuple[str, list[str]]:
    from perftriage.core.desk.issues.resolve import open_saved
    from perftriage.core.desk.scan.drafts import is_results, open_results
    from perftriage.tui.cli.output import progress_bar
    from perftriage.tui.cli.scan import reading_options

    results = [path for path in args.paths if is_results(path)]
    if not results:
        return open_saved(desk, args.paths)
    if len(results) < len(args.paths):
        raise InputError(f"{results[0]} holds results. Open saved issues and results apart.")
    with progress_bar() as advance:
        scope, notices = open_results(desk, results, reading_options(args), advance)
    return scope, list(notices)
