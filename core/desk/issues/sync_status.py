"""How the latest sync went, for any process to read. No network, no numpy."""

from pathlib import Path

from msgspec import Struct

from perftriage.core.desk import Desk


class SyncStatus(Struct, frozen=True):
    synced_at: float | None = None  # when a sync last got through the listing
    done: int = 0
    total: int = 0
    error: str = ""


def sync_status(desk: Desk, scope: str) -> SyncStatus:
    return desk.cache.recall("sync status", scope, SyncStatus) or SyncStatus()


def record_status(desk: Desk, scope: str, status: SyncStatus) -> None:
    desk.cache.remember("sync status", scope, status)


def lock_path(desk: Desk, scope: str) -> Path:
    name = "".join(letter if letter.isalnum() else "-" for letter in scope)
    return desk.home.cache_dir / f"sync-{name[-80:]}.lock"
