"""perftriage doctor"""

import argparse

from perftriage.core.desk.doctor import checks
from perftriage.core.home import Home
from perftriage.core.text import one_line
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json
from perftriage.tui.keymap import Keymap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes only the shared options."""


def run(args: argparse.Namespace) -> int:
    home = Home.locate().demo() if args.demo else Home.locate()
    paths = {"config": home.config, "cache": home.cache, "journal": home.journal, "logs": home.logs}
    if not args.json:
        # First, so that they are shown even when the settings or the journal cannot be opened.
        say("".join(f"{name:<9}{path}\n" for name, path in paths.items()))
    desk = open_desk(args)
    Keymap(desk.settings.keys)
    results = []
    for check in checks(desk):
        results.append(check)
        if not args.json:
            say(one_line(f"{'ok' if check.ok else 'FAILED':<9}{check.name}: {check.detail}"))
    if args.json:
        say_json(
            {
                "paths": {name: str(path) for name, path in paths.items()},
                "checks": [check._asdict() for check in results],
            }
        )
    return 0 if all(check.ok for check in results) else 1
