"""The command line. A command's module is imported only when that command runs.

Each has `add_arguments(parser)` and `run(args) -> exit status`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from perftriage.core.environment import spare_the_cores
from perftriage.core.errors import CacheRebuiltError, InputError, PerftriageError
from perftriage.tui.cli.output import warn

_INTERRUPTED = 130
_CONSOLE = "console"
# name: (module, summary)
_COMMANDS = {
    "demo": ("console", "try the console on simulated data; no token, no network"),
    "init": ("init", "write a first config.toml, and try it with one sample"),
    "open": ("console", "the console on saved issues, or on a lab's result files"),
    "sync": ("sync", "fetch issues, comments and histories, and assess them"),
    "list": ("queue", "the stored queue"),
    "report": ("report", "an issue's assessment"),
    "judge": ("judge", "verdicts on bare series in a JSON Lines file"),
    "suspects": ("suspects", "a range's commits, the likeliest culprit first"),
    "culprit": ("culprit", "record that a commit caused an issue"),
    "investigate": ("investigate", "measure the queue until each issue has a proposal"),
    "verify": ("measure", "measure whether two commits differ"),
    "bisect": ("measure", "search a range for the commits that changed a benchmark"),
    "profile": ("measure", "compare the profiles of two commits"),
    "disasm": ("measure", "compare the code that .NET's JIT makes for two commits"),
    "vouch": ("vouch", "trust the commands that measured an issue far from its filed level"),
    "jobs": ("jobs", "list, follow, cancel and resume jobs"),
    "plan": ("plan", "show the proposed actions; writes nothing"),
    "approve": ("approve", "put the proposed actions in the outbox; executes nothing"),
    "apply": ("apply", "execute or resume the outbox"),
    "undo": ("approve", "put the reverse of executed actions in the outbox"),
    "log": ("log", "the audit log"),
    "summary": ("summary", "what was done and what is left, for the next person on rotation"),
    "scan": ("scan", "find regressions in a lab's own result files"),
    "mcp": ("mcp", "serve tools to a coding agent, which can read, measure and explain"),
    "doctor": ("doctor", "check settings, token, clone and hosts; print the paths"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repo", metavar="OWNER/NAME", help="the repository of the reports")
    parser.add_argument("--read-only", action="store_true", help="write nothing to GitHub")
    parser.add_argument("--demo", action="store_true", help="work on the demo's simulated data")
    parser.add_argument("--json", action="store_true", help="print only JSON")


def _parse(arguments: Sequence[str]) -> tuple[str, argparse.Namespace]:
    listing = "\n".join(f"  {name:<13}{summary}" for name, (_, summary) in _COMMANDS.items())
    top = _Parser(
        prog="perftriage",
        usage="%(prog)s [options] [COMMAND ...]",
        description="Triage performance regressions. With no command, open the console.",
        epilog=f"commands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_shared_options(top)
    top.add_argument("--version", action="store_true", help="print the version")
    # A positional of its own for the command would swallow a "--" that follows it.
    top.add_argument("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = top.parse_args(arguments)
    if args.version:
        from importlib.metadata import version

        print(f"perftriage {version('perftriage')}")
        top.exit()
    args.command, *rest = args.words or [None]
    if args.command is None:
        return _CONSOLE, args
    if args.command not in _COMMANDS:
        top.error(f"{args.command!r} is not a command")
    module, summary = _COMMANDS[args.command]
    parser = _Parser(prog=f"perftriage {args.command}", description=summary)
    parser.set_defaults(command=args.command)
    importlib.import_module(f"{__name__}.{module}").add_arguments(parser)
    _add_shared_options(parser)
    return module, parser.parse_args(rest, args)


def _run(module: str, args: argparse.Namespace) -> int:
    run: Callable[[argparse.Namespace], int] = importlib.import_module(f"{__name__}.{module}").run
    try:
        return run(args)
    except CacheRebuiltError as error:
        warn(str(error))
        return run(args)


def main(arguments: Sequence[str] | None = None) -> int:
    spare_the_cores()
    try:
        module, args = _parse(sys.argv[1:] if arguments is None else arguments)
        status = _run(module, args)
        sys.stdout.flush()
    except PerftriageError as error:
        warn(f"perftriage: {error}")
        return error.exit_status
    except KeyboardInterrupt:
        if arguments is None:  # at exit, Python would join threads that wait for the network
            with suppress(OSError):
                sys.stdout.flush()
            os._exit(_INTERRUPTED)
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Keep the flush at exit from complaining too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        warn(f"perftriage: {error}. Check the disk's free space and the folder's permissions.")
        return 1
    return status
