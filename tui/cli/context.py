"""What several commands make of their options: the desk to open, and kinds of value."""

import argparse
import re

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.numbers import locate
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.errors import InputError
from perftriage.core.home import Home
from perftriage.core.model.issue import IssueSource
from perftriage.tui.cli.output import warn


def open_desk(
    args: argparse.Namespace, *, reset_demo: bool = False, refreshed: bool = True
) -> Desk:
    home = Home.locate()
    if args.demo:
        from perftriage.core.sandbox.demo import ensure_demo

        home = home.demo()
        ensure_demo(home, reset=reset_demo, say_waiting=warn)
    desk = Desk(home, repo=args.repo, read_only=args.read_only, say_waiting=warn)
    for notice in desk.notices:
        warn(notice)
    if refreshed:
        refresh(desk)  # another process may have been killed between a fact and its refresh
    return desk


def key_of(desk: Desk, text: str) -> str:
    """The journal answers for an issue that is no longer in the cache, or on GitHub."""
    if IssueSource.of_key(text) is IssueSource.DRAFT:
        return text
    if (ref := locate(desk, text)) is None:
        raise InputError(f"{text} is not an issue on GitHub. Give its number or its URL.")
    return str(ref)


def percent(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)? ?%", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 5%")
    return float(text.rstrip("%"))
