"""Reading the user's clone. Its working tree, index and refs are never written."""

import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from perftriage.core.errors import GitError, InputError
from perftriage.core.lab.hosts.session import clean_environment
from perftriage.core.lab.protocols import last_line
from perftriage.core.model.job import Revision


class Clone:
    def __init__(self, path: str) -> None:
        self.path = Path(path).expanduser().resolve()

    @cached_property
    def objects(self) -> Path:
        found = self._git("rev-parse", "--git-path", "objects", check=False).strip()
        if not found:
            raise InputError(
                f"{self.path} is not a git repository that you can read. "
                "Check --clone, or [code] clone in the settings."
            )
        return (self.path / found).resolve()

    @cached_property
    def is_complete(self) -> bool:
        """Neither shallow nor partial."""
        shallow = self._git("rev-parse", "--is-shallow-repository").strip() == "true"
        return not shallow and not any(self.objects.glob("pack/*.promisor"))

    def resolve(self, revision: str) -> str:
        _ = self.objects
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        sha = self._git(*arguments, f"{revision}^{{commit}}", check=False).strip()
        if not sha.isalnum():
            raise InputError(
                f"{revision!r} is not a commit in {self.path}. Check it, or run `git fetch` there."
            )
        return sha

    def describe(self, sha: str) -> Revision:
        return self._log("-1", sha)[0]

    def first_parents(self, good: str, bad: str) -> list[Revision]:
        """From good to bad, both included. Raises InputError unless bad descends from good."""
        if good == bad:
            raise InputError(
                f"The good and the bad commit are the same, {good[:7]}. Give two different ones."
            )
        base = self._git("merge-base", good, bad, check=False).strip()
        if base == bad:
            raise InputError(
                f"The commits are reversed: bad {bad[:7]} is an ancestor of good {good[:7]}. "
                "Swap them."
            )
        if base != good:
            deepen = "" if self.is_complete else ", or fetch more history"
            raise InputError(
                f"The commits are unrelated: good {good[:7]} is not an ancestor of bad {bad[:7]}. "
                f"Give two commits of one branch{deepen}."
            )
        return [self.describe(good), *self._log("--first-parent", "--reverse", f"{good}..{bad}")]

    def unbroken(self, commits: Sequence[Revision]) -> tuple[Revision, ...]:
        """Each after its own first parent: a good end on a side branch gives way to the fork."""
        _, *line = commits
        parents = self._git("rev-list", "--parents", "-1", line[0].sha, "--").split()[1:]
        return (*map(self.describe, parents[:1]), *line)

    def write_pack(self, commit: str, known: Sequence[str], pack: IO[bytes]) -> bool:
        """What a repository that has `known` lacks of this commit. False when that is nothing."""
        if self.is_complete:
            wanted = "".join([f"{commit}\n", *(f"^{sha}\n" for sha in known)])
            objects = self._git("rev-list", "--objects", "--ignore-missing", "--stdin", text=wanted)
        else:
            # A partial clone fetches a tree's files in one go for this, and one by one otherwise.
            self._git("archive", commit, into=subprocess.DEVNULL)
            objects = self._git("rev-list", "--objects", "--no-walk", commit)
        if objects:
            self._git("pack-objects", "--stdout", "--quiet", text=objects, into=pack)
        return bool(objects)

    def _log(self, *arguments: str) -> list[Revision]:
        listing = self._git("log", "--no-show-signature", "-z", "--format=%H %s", *arguments, "--")
        return [Revision(*entry.split(" ", 1)) for entry in listing.split("\0") if entry]

    def _git(
        self,
        *arguments: str,
        text: str = "",
        into: IO[bytes] | int = subprocess.PIPE,
        check: bool = True,
    ) -> str:
        try:
            done = subprocess.run(
                ["git", "-C", str(self.path), *arguments],
                input=text.encode(),
                stdout=into,
                stderr=subprocess.PIPE,
                env={**clean_environment(), "GIT_TERMINAL_PROMPT": "0"},
            )
        except OSError as error:
            raise GitError(f"Cannot start git: {error.strerror}. Install git.") from error
        if check and done.returncode:
            said = last_line(done.stderr.decode(errors="replace"))
            raise GitError(f"git {arguments[0]} failed in {self.path} ({said}). Check the clone.")
        return "" if done.returncode else (done.stdout or b"").decode(errors="replace")
