"""A repository's labels for a dialog, without holding the keyboard while GitHub is slow."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from perftriage.core.desk.approving import repo_labels
from perftriage.core.errors import InputError
from perftriage.tui.shell import Shell

_PATIENCE_SECONDS = 3.0
_PATIENCE_WITH_OLD_LABELS_SECONDS = 0.5


async def labels_of(shell: Shell, repo: str) -> Sequence[str]:
    """Keys typed meanwhile wait, and go to the dialog. A late answer is kept for the next time."""
    old = repo_labels(shell.desk, repo, online=False)
    patience = _PATIENCE_SECONDS if old is None else _PATIENCE_WITH_OLD_LABELS_SECONDS
    names = old
    with suppress(TimeoutError):
        reading = shell.errand(lambda: repo_labels(shell.desk, repo))
        names = await asyncio.wait_for(reading, patience)
    if names is None:
        raise InputError(f"GitHub has not listed the labels of {repo}. Try again when it answers.")
    return names
