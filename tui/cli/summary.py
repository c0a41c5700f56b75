"""`summary`: what was done and what is left, for the next person on rotation."""

import argparse
import re

from perftriage.core.clock import DAY, HOUR, MINUTE, format_iso, parse_iso
from perftriage.core.desk.summary import (
    TOPICS,
    entries,
    full_summary,
    overview,
    overview_in_markdown,
)
from perftriage.core.errors import InputError
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json

_PERIOD = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([mhdw])")
_SECONDS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since", default="7d", metavar="WHEN", help="such as 12h, 7d (the default), 2w or a date"
    )
    parser.add_argument("--all", action="store_true", help="list every issue, however long it gets")


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    since = _moment(args.since, desk.clock.now())
    if not args.json:
        say(full_summary(desk, since) if args.all else overview_in_markdown(overview(desk, since)))
        return 0
    topics: dict[str, list[object]] = {topic: [] for topic in TOPICS}
    for topic, issue, text, became in entries(desk, since):
        topics[topic].append({"issue": issue or None, "text": text, "became": became or None})
    say_json({"since": format_iso(since), **topics})
    return 0


def _moment(text: str, now: float) -> float:
    period = _PERIOD.fullmatch(text.strip().lower())
    try:
        moment = now - float(period[1]) * _SECONDS[period[2]] if period else parse_iso(text)
    except ValueError:
        raise InputError(f"--since takes a period such as 7d, or a date, not {text!r}.") from None
    if moment > now:
        raise InputError(f"--since {text} is in the future. Give an earlier date.")
    return max(moment, 0.0)
