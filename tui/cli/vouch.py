"""`perftriage vouch`: let a measurement count although it is far from the filed level."""

import argparse

from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.jobs.setups import has_vouched, stop_vouching, vouch
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("issue", metavar="ISSUE", nargs="?", help="an issue that they measured")
    which.add_argument("--withdraw", action="store_true", help="vouch for no command any longer")


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    if args.withdraw:
        said = stop_vouching(desk)
    else:
        said = vouch(desk, fetch_assessment(desk, args.issue).key)
    if args.json:
        say_json({"vouched": has_vouched(desk)})
    else:
        say(said)
    return 0
