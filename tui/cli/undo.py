"""`perftriage undo`: withdraw a plan that has not started, or approve the reverse of one."""

import argparse

from perftriage.core.desk.writes.undo import Withdrawal, undo
from perftriage.core.errors import InputError
from perftriage.core.text import one_line
from perftriage.tui.cli.approve import open_writable_desk, show_and_approve
from perftriage.tui.cli.log import key_of
from perftriage.tui.cli.output import say, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issues", nargs="+", metavar="ISSUE", help="a number, a URL or a draft")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> int:
    desk = open_writable_desk(args)
    tell = warn if args.json else say
    plans, failed = [], False
    for key in dict.fromkeys([key_of(desk, text) for text in args.issues]):
        try:
            result = undo(desk, key)
        except InputError as error:
            warn(f"perftriage: {error}")
            failed = True
            continue
        if isinstance(result, Withdrawal):
            rule = result.plan.rule.traits.title
            tell(one_line(f"{key}: the plan ({rule}) was withdrawn before anything was sent."))
            continue
        for sentence in result.cannot:
            tell(one_line(f"{key}: {sentence}"))
        plans.append(result.plan)
    return max(show_and_approve(desk, plans, args), int(failed))
