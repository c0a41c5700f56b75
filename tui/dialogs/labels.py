"""A repository's labels for a dialog, without holding the keyboard while GitHub is slow."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from perftriage.core.desk.writes.approve import repo_labels
from perftriage.core.errors import InputError
from perftriage.tui.shell import Shell

_FIRST_PATIENCE_SECONDS = 1.0


async def labels_of(shell: Shell, repo: str) -> Sequence[str]:
    """The stored labels, refreshed for the next time. Only a first reading is waited for."""
    names = repo_labels(shell.desk, repo, online=False)
    if names is not None:
        shell.fetch(lambda: repo_labels(shell.desk, repo), lambda _: None)
        return names
    with suppress(TimeoutError):
        reading = shell.errand(lambda: repo_labels(shell.desk, repo))
        names = await asyncio.wait_for(reading, _FIRST_PATIENCE_SECONDS)
    if names is None:
        raise InputError(f"GitHub has not listed the labels of {repo}. Try again when it answers.")
    return names
