"""`mcp`: tools for a coding agent, on standard input and output."""

import argparse
from functools import partial
from importlib.util import find_spec

from perftriage.core.desk import Desk
from perftriage.core.errors import InputError
from perftriage.tui.cli.context import open_desk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has only the options that every command has."""


def run(args: argparse.Namespace) -> int:
    if find_spec("mcp") is None:
        raise InputError("The server needs the extra `mcp`. Install perftriage[mcp].")
    from perftriage.tui.mcp_server.server import make_server

    home = open_desk(args, refreshed=False).home  # a mistake in the settings is told now
    make_server(partial(Desk, home, repo=args.repo)).run()
    return 0
