"""Printing. Outside text loses its control characters here, for every command."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from perftriage.core.errors import InputError
from perftriage.core.text import one_line, printable

Advance = Callable[[str, float, float | None], None]


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), file=stream)


def say(text: str = "") -> None:
    _write(printable(text), sys.stdout)


def warn(text: str) -> None:
    """One line on standard error, so that it never mixes with JSON."""
    _write(one_line(text), sys.stderr)


def say_json(document: object, *, compact: bool = False) -> None:
    print(json.dumps(document, indent=None if compact else 2, allow_nan=False))


def some_of(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def confirm(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        warn("")
        raise InputError("Nobody answered. Run this in a terminal, or pass --yes.")
    return answer.strip().lower() in ("y", "yes")


@contextmanager
def progress_bar() -> Iterator[Advance]:
    """Yields advance(what, done, total). Drawn on standard error when that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda what, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda what, done, total: bar.update(
            task, description=one_line(what), completed=done, total=total
        )
