"""Private checkouts on a host, made from a store of commits that is filled from our clone."""

import hashlib
import platform
import tempfile
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import IO

from perftriage.core.git import Git
from perftriage.core.lab.hosts.session import clean_environment
from perftriage.core.lab.hosts.shell import HostShell, LocalConnection
from perftriage.core.lab.protocols import Command

_INIT = "git -c init.defaultBranch=main init -q --template="


class Packer:
    """Packs commits for a host, and changes nothing in the clone.

    It opens the clone at first use, so that a job whose clone is gone can still be cancelled.
    """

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


class Checkouts:
    def __init__(self, shell: HostShell, root: str, packer: Packer) -> None:
        self._shell = shell
        self._packer = packer
        identity = f"{platform.node()}\0{packer.git.objects}\0{packer.has_history}"
        self._store = f"{root}/commits/{hashlib.sha256(identity.encode()).hexdigest()[:16]}"

    def command(self, commit: str) -> Command:
        """Makes the commit available, and gives what checks it out into an empty folder."""
        borrows = isinstance(self._shell.connection, LocalConnection) and self._packer.has_history
        if not borrows:
            self._send(commit)
        steps = [
            f"{_INIT} {_object_format(commit)} .",
            'printf "%s\\n" "$OBJECTS" >.git/objects/info/alternates',
            *([] if self._packer.has_history else ["echo $COMMIT >.git/shallow"]),
            "git -c core.hooksPath=/dev/null checkout -q --detach $COMMIT",
        ]
        objects = str(self._packer.git.objects) if borrows else f"{self._store}/objects"
        # The checkout has no remote that large files could come from.
        env = {"OBJECTS": objects, "COMMIT": commit, "GIT_LFS_SKIP_SMUDGE": "1"}
        return Command(" && ".join(steps), env)

    def _send(self, commit: str) -> None:
        store = quote(self._store)
        listing = (
            f"mkdir -p {store}/known && cd {store} && "
            f"{_INIT} {_object_format(commit)} --bare . && ls known"
        )
        known = [sha for sha in self._shell.ask(listing).decode().split() if sha.isalnum()]
        if commit in known:
            return
        with tempfile.TemporaryFile() as pack:
            if self._packer.write(commit, known, pack):
                pack.seek(0)
                receive = f"git --git-dir={store} index-pack --stdin && : >{store}/known/{commit}"
                self._shell.ask(receive, pack)


def _object_format(commit: str) -> str:
    return "--object-format=sha256" if len(commit) == 64 else ""
