"""`perftriage undo`: withdraw a plan that has not started, or approve the reverse of one."""

import argparse

from perftriage.core.text import one_line
from perftriage.tui.cli.approve import open_writable_desk, show_and_approve
from perftriage.tui.cli.log import key_of
from perftriage.tui.cli.output import say, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issues", nargs="+", metavar="ISSUE", help="a number, a URL or a draft")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> int:
    from perftriage.core.desk.writes import undo as writes_undo
    from perftriage.core.errors import InputError

    desk = open_writable_desk(args)
    tell = warn if args.json else say
    plans, failed = [], False
    for key in dict.fromkeys([key_of(desk, text) for text in args.issues]):
        try:
            undo = writes_undo.undo(desk, key)
        except InputError as error:
            warn(f"perftriage: {error}")
            failed = True
            continue
        if isinstance(undo, writes_undo.Withdrawal):
            tell(one_line(f"{key}: {undo.plan.rule} was withdrawn before anything was sent."))
            continue
        for sentence in undo.cannot:
            tell(one_line(f"{key}: {sentence}"))
        plans.append(undo.plan)
    return max(show_and_approve(desk, plans, args), int(failed))
