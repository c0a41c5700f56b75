"""`report`: an issue's assessment."""

import argparse

from perftriage.core.desk.issues import reports
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.errors import InputError
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issue", metavar="ISSUE", help="a number, a URL or a saved file")
    parser.add_argument("--markdown", action="store_true", help="print Markdown, ready to post")


def run(args: argparse.Namespace) -> int:
    if args.json and args.markdown:
        raise InputError("--json and --markdown are two formats. Pass one of them.")
    desk = open_desk(args)
    assessment = fetch_assessment(desk, args.issue)
    if args.json:
        say_json(reports.json_report(desk, assessment))
    elif args.markdown:
        say(reports.markdown_report(desk, assessment))
    else:
        say(reports.text_report(desk, assessment))
    return 0
