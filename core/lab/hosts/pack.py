"""Packs commits for a host. The clone's working tree, index and refs stay as they are."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from perftriage.core.git import Git
from perftriage.core.lab.hosts.session import clean_environment


class Packer:
    """Opens the clone at first use, so that a job whose clone is gone can still be cancelled."""

    def __init__(self, clone: str) -> None:
        self._clone = Path(clone)

    @cached_property
    def git(self) -> Git:
        return Git(self._clone, clean_environment())

    @cached_property
    def has_history(self) -> bool:
        """Whether the clone is neither shallow nor partial."""
        return not self.git.is_shallow and not any(self.git.objects.glob("pack/*.promisor"))

    def write(self, commit: str, known: Sequence[str] | None, pack: IO[bytes]) -> bool:
        """Writes what a repository that has `known` lacks of a commit. False if that is nothing.

        With None for `known`, the commit goes without its history.
        """
        git = self.git
        if known is not None and self.has_history:
            wanted = [commit, *(f"^{sha}" for sha in known)]
            objects = git.text("rev-list", "--objects", "--ignore-missing", "--stdin", feed=wanted)
        else:
            # A partial clone fetches a tree's files in one go for this, and one by one otherwise.
            deque(git.lines("archive", commit, online=True), maxlen=0)
            objects = git.text("rev-list", "--objects", "--no-walk", commit, online=True)
        if objects:
            names = objects.removesuffix("\n").split("\n")
            pack.writelines(git.lines("pack-objects", "--stdout", "--quiet", feed=names))
            pack.flush()
        return bool(objects)
