"""A triager's sync. New points can make a hand-over by range due, which needs its suspects."""

import os

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.sync import Progress, SyncResult, sync
from perftriage.core.desk.triage.ranges import fetch_suspects_to_hand_over


def sync_and_rank(
    desk: Desk, scope: str, *, full: bool = False, progress: Progress = lambda done, total: None
) -> SyncResult:
    ranking = fetch_suspects_to_hand_over
    return sync(desk, scope, full=full, progress=progress, before_sharing=ranking)


def sync_in_background(desk: Desk, scope: str) -> None:
    """The console's sync, in a process of its own. The keyboard and benchmarks come first."""
    if hasattr(os, "nice"):
        os.nice(10)
    sync_and_rank(desk, scope)
