"""Each kind of job on the command line: its own options, and how what it made is printed."""

import argparse
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.profiles import export_stacks, find_function
from perftriage.core.errors import InputError
from perftriage.core.model.disassembly import CodeChange, Disassembly
from perftriage.core.model.job import Job, JobKind, Measured
from perftriage.core.model.profile import Change, Function, Profile, ProfilerName
from perftriage.core.report.jobs import about_method, verify_comment
from perftriage.core.text import one_line
from perftriage.core.units import NANOSECONDS
from perftriage.tui.cli.context import percent
from perftriage.tui.cli.output import say, warn
from perftriage.tui.text import profiles

_ROWS = 15


def _profile_lines(profile: Profile) -> list[str]:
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
    return [str(line).rstrip() for line in ("", *table, "", profiles.LEGEND, *below, *no_counters)]


def _profile_extras(desk: Desk, job: Job, profile: Profile, args: argparse.Namespace) -> None:
    """What --export and --annotate ask for. The JSON holds the assembly in any case."""
    if args.export:
        good, bad = export_stacks(desk, job, Path(args.export).expanduser())
        (warn if args.json else say)(f"Collapsed stacks: {good} and {bad}")
    if args.annotate and not args.json:
        function = find_function(profile, args.annotate)
        if function.why_no_code:
            raise InputError(profiles.why_no_code(function))
        for side, lines in profiles.code_of(function):
            say(f"\n{one_line(function.name)} in the {side} commit:{' no samples' * (not lines)}")
            for instruction in lines:
                say(one_line(profiles.instruction_row(instruction).plain))


def _profile_document(profile: Profile) -> dict[str, Any]:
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


def _disassembly_lines(disassembly: Disassembly) -> Iterator[str]:
    """The lines of a unified diff, in which each method is a file."""
    for method in disassembly.methods:
        yield ""
        if method.change is CodeChange.SAME:
            yield from (method.name, about_method(method))
        else:
            yield from (about_method(method), f"--- good {method.name}", f"+++ bad  {method.name}")
            yield from method.patch.split("\n")


def _disassembly_document(disassembly: Disassembly) -> dict[str, Any]:
    return {
        "identical": disassembly.compared > 0 and not disassembly.changed,
        "compared": disassembly.compared,
        "unsettled": disassembly.unsettled,
        "methods": msgspec.to_builtins(disassembly.methods),
    }


class KindOnCommandLine(msgspec.Struct, frozen=True):
    """The functions but `comment` take what the job made, such as its profile."""

    options: dict[str, dict[str, Any]]  # by flag, what add_argument takes
    lines: Callable[[Any], Iterable[str]] | None = None
    document: Callable[[Any], dict[str, Any]] | None = None  # the JSON has it under the kind
    extras: Callable[[Desk, Job, Any, argparse.Namespace], None] | None = None  # once it has ended
    comment: Callable[[Job, list[Measured]], str] | None = None  # in place of the usual one


_COMMIT = {"--commit": {"metavar": "REV", "help": "compare this suspect of ISSUE with its parent"}}
_FIX = {"metavar": "REF", "help": "measure this commit, branch or #PULL against the regression"}
_STAGE = {"action": "store_true", "help": "stage the answer as a comment on ISSUE"}
_FAIL_ABOVE = {"metavar": "PERCENT", "type": percent, "help": "exit with 3 above this"}
_INTO_MERGES = {"action": "store_true", "help": "go on inside a merge that is blamed"}
_PROFILER = {"choices": list(ProfilerName), "help": "by default, the one that fits"}
_METHOD = {"metavar": "PATTERN", "action": "append", "help": "such as Fold or Checksum:*"}
EXTRAS: dict[str, dict[str, Any]] = {
    "--annotate": {"metavar": "FUNCTION", "help": "print a profile's hot function as assembly"},
    "--export": {"metavar": "DIR", "help": "write a profile's collapsed stacks, for flame graphs"},
}
ON_COMMAND_LINE = {
    JobKind.VERIFY: KindOnCommandLine(
        {**_COMMIT, "--fix": _FIX, "--stage": _STAGE, "--fail-above": _FAIL_ABOVE},
        comment=verify_comment,
    ),
    JobKind.FIX: KindOnCommandLine({}),  # it is `verify --fix`
    JobKind.BISECT: KindOnCommandLine({"--into-merges": _INTO_MERGES}),
    JobKind.PROFILE: KindOnCommandLine(
        {**_COMMIT, "--profiler": _PROFILER, **EXTRAS},
        _profile_lines,
        _profile_document,
        _profile_extras,
    ),
    JobKind.DISASM: KindOnCommandLine(
        {**_COMMIT, "--method": _METHOD}, _disassembly_lines, _disassembly_document
    ),
}


def check_extras(args: argparse.Namespace, kind: JobKind | None) -> None:
    has_extras = kind and ON_COMMAND_LINE[kind].extras
    if (args.annotate or args.export) and (args.detach or not has_extras):
        raise InputError(
            "--annotate and --export need a profile that is followed to its end. "
            "Pass them to `perftriage profile`, or to `perftriage jobs follow JOB`."
        )
