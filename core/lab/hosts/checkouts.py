"""Private checkouts on a host, made from a store of commits that is filled from our clone."""

import hashlib
import io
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
_REF_FORMAT = "--format=%(objectname) %(refname)"
_TRUNKS = [f"refs/{at}/{name}" for at in ("heads", "remotes/origin") for name in ("main", "master")]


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

    def write(
        self, commit: str, known: Sequence[str], pack: IO[bytes], *, old_files: bool = True
    ) -> bool:
        """Writes what a repository that has `known` lacks of a commit. False if that is nothing.

        Without `old_files`, or from a shallow or partial clone, its history goes without files,
        which is enough for `git describe`.
        """
        git = self.git
        if old_files and self.has_history:
            wanted = [commit, *(f"^{sha}" for sha in known)]
            objects = git.text("rev-list", "--objects", "--ignore-missing", "--stdin", feed=wanted)
        else:
            # A partial clone fetches a tree's files in one go for this, and one by one otherwise.
            deque(git.lines("archive", commit, online=True), maxlen=0)
            objects = git.text("rev-list", "--objects", "--no-walk", commit, online=True)
            wanted = [f"{commit}^@", *(f"^{sha}" for sha in known)]
            objects += git.text("rev-list", "--ignore-missing", "--stdin", feed=wanted)
        return self._pack(objects, pack)

    def tags(self, commit: str) -> list[tuple[str, str]]:
        """The hash and the ref of each tag in the commit's history."""
        listing = self.git.text("for-each-ref", _REF_FORMAT, f"--merged={commit}", "refs/tags")
        pairs = (line.split(" ") for line in listing.split("\n") if line)
        return [(sha, ref) for sha, ref in pairs]

    def write_tags(self, shas: Sequence[str], pack: IO[bytes]) -> bool:
        """An annotated tag is an object of its own, which no commit leads to."""
        options = ("--objects", "--no-walk", "--filter=tree:0", "--stdin")
        return self._pack(self.git.text("rev-list", *options, feed=shas), pack)

    @cached_property
    def trunk(self) -> str:
        """The name of the clone's main branch, which tools such as asv look for."""
        refs = self.git.text("for-each-ref", "--format=%(refname)", *_TRUNKS).split()
        return refs[0].rpartition("/")[2] if refs else "main"

    def _pack(self, objects: str, pack: IO[bytes]) -> bool:
        if objects:
            names = objects.removesuffix("\n").split("\n")
            pack.writelines(self.git.lines("pack-objects", "--stdout", "--quiet", feed=names))
            pack.flush()
        return bool(objects)


class Checkouts:
    def __init__(self, shell: HostShell, root: str, packer: Packer) -> None:
        self._shell = shell
        self._packer = packer
        # A clone that is deepened gets a new store, as the old one's commits lack their parents.
        self._ends = packer.git.shallow_ends
        history = packer.has_history or self._ends
        identity = f"{platform.node()}\0{packer.git.objects}\0{history}"
        self._store = f"{root}/commits/{hashlib.sha256(identity.encode()).hexdigest()[:16]}"

    def command(self, commit: str) -> Command:
        """Makes the commit available, and gives what checks it out into an empty folder."""
        borrows = isinstance(self._shell.connection, LocalConnection) and self._packer.has_history
        if not borrows:
            self._send(commit)
        if tags := self._packer.tags(commit):
            self._leave("packed-refs", commit, [f"{sha} {ref}" for sha, ref in tags])
        if tags and not borrows:
            self._send_tags([sha for sha, _ in tags])
        if self._ends:
            self._leave("shallow", commit, self._ends)
        left = ["packed-refs"] * bool(tags) + ["shallow"] * bool(self._ends)
        steps = [
            f"{_INIT} {_object_format(commit)} .",
            'printf "%s\\n" "$OBJECTS" >.git/objects/info/alternates',
            *(f'mv "$STORE/{name}-$COMMIT" .git/{name}' for name in left),
            'git -c core.hooksPath=/dev/null checkout -q -B "$TRUNK" $COMMIT',
        ]
        objects = str(self._packer.git.objects) if borrows else f"{self._store}/objects"
        # The checkout has no remote that large files could come from.
        env = {"OBJECTS": objects, "COMMIT": commit, "GIT_LFS_SKIP_SMUDGE": "1"}
        env |= {"STORE": self._store, "TRUNK": self._packer.trunk}
        return Command(" && ".join(steps), env)

    def _leave(self, name: str, commit: str, lines: Sequence[str]) -> None:
        """A file for the checkout to take. It may be too long for a command."""
        text = io.BytesIO("".join(f"{line}\n" for line in lines).encode())
        store = quote(self._store)
        self._shell.ask(f"mkdir -p {store} && cat >{store}/{name}-{commit}", text)

    def _send_tags(self, shas: Sequence[str]) -> None:
        with tempfile.TemporaryFile() as pack:
            if self._packer.write_tags(shas, pack):
                pack.seek(0)
                self._shell.ask(f"git --git-dir={quote(self._store)} index-pack --stdin", pack)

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
