"""Waiting for a lock that another process holds, and saying so."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_SILENT_SECONDS = 0.2  # a process that only looks whether the lock is held takes it for less


@contextmanager
def holding(path: Path, holder: str, say: Callable[[str], None]) -> Iterator[None]:
    """Holds the lock at `path`. If it has to wait, it first says that it waits for `holder`."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=_SILENT_SECONDS)
    except Timeout:
        say(waiting_for(holder))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def waiting_for(holder: str) -> str:
    return f"Waiting for {holder} to end. Ctrl+C loses nothing."
