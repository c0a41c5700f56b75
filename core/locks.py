"""Locks that another process may hold: asking whether it does, and waiting for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_SILENT_SECONDS = 0.2  # a process that only looks whether the lock is held takes it for less
_ASKING_SECONDS = 2.0


def is_locked(path: Path) -> bool:
    """Asking takes the lock for a moment, so those who ask take turns, or one would see another."""
    if not path.exists():
        return False
    from filelock import FileLock, Timeout  # not before the first frame, if nothing has run

    try:
        turn = FileLock(path.with_name("asking.lock"))
        with turn.acquire(_ASKING_SECONDS, poll_interval=0.002), FileLock(path, blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def holding(path: Path, holder: str, say: Callable[[str], None]) -> Iterator[None]:
    """Holds the lock at `path`. If it has to wait, it first says that it waits for `holder`."""
    from filelock import FileLock, Timeout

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
