"""Printing a profile, and the options that ask for more of it."""

import argparse
import shutil
from pathlib import Path
from typing import Any

import msgspec

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.profiles import export_stacks, find_function
from perftriage.core.errors import InputError
from perftriage.core.model.job import Job, JobKind
from perftriage.core.model.profile import Change, Function, Profile
from perftriage.core.text import one_line
from perftriage.core.units import NANOSECONDS
from perftriage.tui.cli.output import say, warn
from perftriage.tui.text import profiles

_ROWS = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--annotate", metavar="FUNCTION", help="print the assembly of a profile's hot function")
    add("--export", metavar="DIR", help="write a profile's collapsed stacks, for flame graphs")


def check_arguments(args: argparse.Namespace, kind: JobKind | None) -> None:
    if (args.annotate or args.export) and (args.detach or kind is not JobKind.PROFILE):
        raise InputError(
            "--annotate and --export need a profile that is followed to its end. "
            "Pass them to `perftriage profile`, or to `perftriage jobs follow JOB`."
        )


def show(profile: Profile) -> None:
    width = shutil.get_terminal_size().columns - 1
    count = max(_ROWS, sum(function.time.is_real for function in profile.functions))
    table = [
        profiles.heading(width),
        *(profiles.function_row(f, profile, width) for f in profile.functions[:count]),
        profiles.total_row(profile, width),
        *profiles.counter_rows(profile, width),
    ]
    below = [*profiles.notes(profile), *profiles.warnings(profile, remedies=True)]
    no_counters = [] if profile.counters else [profiles.why_no_counters(profile)]
    for line in ("", *table, "", profiles.LEGEND, *below, *no_counters):
        say(one_line(str(line)).rstrip())


def show_more(desk: Desk, job: Job, profile: Profile, args: argparse.Namespace) -> None:
    """What --export and --annotate ask for. The JSON holds the assembly in any case."""
    if args.export:
        good, bad = export_stacks(desk, job, Path(args.export).expanduser())
        (warn if args.json else say)(f"Collapsed stacks: {good} and {bad}")
    if args.annotate and not args.json:
        function = find_function(profile, args.annotate)
        if function.why_no_code:
            raise InputError(profiles.why_no_code(function))
        for side, code in profiles.code_of(function):
            say(
                f"\n{one_line(function.name)} in the {side} commit{':' if code else ': no samples'}"
            )
            for instruction in code:
                say(one_line(profiles.instruction_row(instruction).plain))


def document(profile: Profile) -> dict[str, Any]:
    counters = {name: _change(change) for name, change in profile.counters.items()}
    return {
        "recordings": profile.recordings,
        "profiler": profile.profiler,
        "unit": NANOSECONDS,
        "equalWork": profile.equal_work,
        "total": _change(profile.total),
        "functions": [_function(function, profile) for function in profile.functions],
        "warnings": msgspec.to_builtins(profile.caveats),
        "counters": counters or None,
    }


def _function(function: Function, profile: Profile) -> dict[str, Any]:
    code = {side: msgspec.to_builtins(lines) for side, lines in profiles.code_of(function)}
    return {
        "name": function.name,
        "module": function.module,
        **_change(function.time),
        "touched": None if profile.why_unmarked else function.touched,
        "assembly": None if function.why_no_code else code,
    }


def _change(change: Change) -> dict[str, Any]:
    return {**msgspec.to_builtins(change), "change": change.delta, "significant": change.is_real}
