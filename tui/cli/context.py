"""Opening the desk that a command's options ask for."""

import argparse

from perftriage.core.desk import Desk
from perftriage.core.home import Home
from perftriage.tui.cli.output import warn


def open_desk(args: argparse.Namespace, *, reset_demo: bool = False) -> Desk:
    home = Home.locate()
    if args.demo:
        from perftriage.core.sandbox.demo import ensure_demo

        home = home.demo()
        ensure_demo(home, reset=reset_demo, say_waiting=warn)
    desk = Desk(home, repo=args.repo, read_only=args.read_only, say_waiting=warn)
    for notice in desk.notices:
        warn(notice)
    return desk
