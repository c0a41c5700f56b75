"""`summary`: what was done and what is left, for the next person on rotation."""

import argparse
import re

from perftriage.core.clock import DAY, HOUR, MINUTE, format_iso, parse_iso
from perftriage.core.desk.issues.sync import sync_record
from perftriage.core.desk.summary.entries import TOPICS, entries
from perftriage.core.desk.summary.markdown import full_summary, short_summary
from perftriage.core.desk.summary.noisy_tests import noisy_tests
from perftriage.core.desk.summary.notes import add_note, drop_note, notes_since
from perftriage.core.errors import InputError
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json, warn

_PERIOD = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([mhdw])")
_SECONDS = {"m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--since", default="7d", metavar="WHEN", help="such as 12h, 7d (the default), 2w or a date"
    )
    parser.add_argument("--all", action="store_true", help="also list each issue that is done")
    parser.add_argument("--note", metavar="TEXT", help="add a note for the next triager")
    parser.add_argument("--drop-note", action="store_true", help="take back your latest note")


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    since = _moment(args.since, desk.clock.now())
    if args.drop_note:
        drop_note(desk)
    if args.note is not None:
        add_note(desk, args.note)
    if (args.drop_note or args.note) and (error := sync_record(desk).error):
        warn(error)
    if not args.json:
        say(full_summary(desk, since) if args.all else short_summary(desk, since))
        return 0
    topics: dict[str, list[object]] = {topic: [] for topic in TOPICS}
    for topic, issue, text, became, by in entries(desk, since):
        entry = {"issue": issue or None, "text": text, "became": became or None, "by": by or None}
        topics[topic].append(entry)
    notes = [note._asdict() | {"at": format_iso(note.at)} for note in notes_since(desk, since)]
    noisy = [test._asdict() for test in noisy_tests(desk, since)]
    say_json({"since": format_iso(since), **topics, "notes": notes, "noisyTests": noisy})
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
