"""How the latest sync went, for any process to read. No network, no numpy."""

from pathlib import Path

from perftriage.core.desk import Desk
from perftriage.core.store import notes
from perftriage.core.store.notes import SyncStatus


def sync_status(desk: Desk, scope: str) -> SyncStatus:
    return notes.SYNC_STATUS.get(desk.cache, scope) or SyncStatus()


def record_status(desk: Desk, scope: str, status: SyncStatus) -> None:
    notes.SYNC_STATUS.put(desk.cache, scope, status)


def lock_path(desk: Desk, scope: str) -> Path:
    name = "".join(letter if letter.isalnum() else "-" for letter in scope)
    return desk.home.cache_dir / f"sync-{name[-80:]}.lock"
