"""Our bare copy of the record's branch. It is a cache: the journal has all that it holds."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from perftriage.core.errors import GitError
from perftriage.core.git import GitFailedError, run_git
from perftriage.core.home import private_folder
from perftriage.core.privacy import known_secrets, without_secrets
from perftriage.core.text import one_line

BRANCH = "refs/heads/perftriage-record"
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_PATIENCE_SECONDS = 20.0
_BYTES_AT_ONCE = 2_000_000
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "credential.interactive=false",
    "gc.autoDetach=false",
    "gc.auto=1000",
    "maintenance.auto=false",
    "push.gpgSign=false",
)
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_PROGRESS = re.compile(r"(remote: *)?(\w+ (objects|deltas):|Total |Delta |To |From |Warning: |$)")

# Git would take a part of such a password for the server's name, and print the rest.
_SPLIT_PASSWORD = re.compile(r"https?://[^/?#]*[/?#].*@", re.IGNORECASE)


class RemoteError(GitError):
    """The record's server could not be reached, or said no."""


class Mirror:
    """Its user holds a lock. The user's git settings apply, for credentials and for ssh."""

    def __init__(self, folder: Path, address: str) -> None:
        self._folder, self._address = folder, address

    def open(self) -> None:
        if not (self._folder / "HEAD").exists():
            self.delete()
            private_folder(self._folder)
            self._git("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        for left_by_a_kill in (*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")):
            left_by_a_kill.unlink(missing_ok=True)

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def fetch(self) -> str:
        """The branch's newest commit, or "" if there is no branch. The first takes no history."""
        depth = [] if self._tip() else ["--depth=1"]
        try:
            self._online("fetch", "--no-tags", *depth, refs=f"+{BRANCH}:{BRANCH}")
        except RemoteError as error:
            if "couldn't find remote ref" not in str(error):
                raise
            self._git("update-ref", "-d", BRANCH)
        return self._tip()

    def push(self, commit: str, base: str) -> None:
        """Fails unless the branch is still at `base`."""
        lease = f"--force-with-lease={BRANCH}:{base}"
        self._online("push", "--no-verify", "--no-follow-tags", lease, refs=f"{commit}:{BRANCH}")
        self._git("update-ref", BRANCH, commit)

    def tidy(self) -> None:
        self._git("gc", "--auto", "--quiet")

    def is_whole(self) -> bool:
        """Whether its own damage can be ruled out as the cause of a failure."""
        try:
            self._git("rev-list", "--quiet", "--objects", "--max-count=1", "--all")
        except GitFailedError:
            return False
        return True

    def has(self, commit: str) -> bool:
        return b" commit " in self._git("cat-file", "--batch-check", feed=f"{commit}\n".encode())

    def changed_paths(self, old: str, new: str) -> list[str]:
        """Either may be "". They need not be related, so a rewritten branch is nothing special."""
        ends = (old or _EMPTY_TREE, new or _EMPTY_TREE)
        listed = self._git("diff-tree", "-r", "-z", "--name-only", "--no-renames", *ends)
        return listed.decode(errors="replace").split("\0")[:-1]

    def read(
        self, commit: str, paths: Sequence[str], largest: int
    ) -> Iterator[dict[str, bytes | None]]:
        """The files, some at a time. One that is missing is empty, and one too large is None."""
        asked = "".join(f"{commit or _EMPTY_TREE}:{path}\n" for path in paths).encode()
        found = self._git("cat-file", "--batch-check", feed=asked).splitlines() if paths else []
        blobs: dict[str, tuple[bytes, int]] = {}
        rest: dict[str, bytes | None] = {}
        total = 0
        for path, (name, kind, *size) in zip(paths, map(bytes.split, found), strict=True):
            if kind != b"blob":
                rest[path] = b""
            elif int(size[0]) > largest:
                rest[path] = None
            else:
                blobs[path] = name, int(size[0])
                total += int(size[0])
            if total > _BYTES_AT_ONCE:
                yield self._contents(blobs)
                blobs, total = {}, 0
        yield rest | self._contents(blobs)

    def _contents(self, blobs: Mapping[str, tuple[bytes, int]]) -> dict[str, bytes | None]:
        names = b"".join(name + b"\n" for name, _ in blobs.values())
        stream, end = self._git("cat-file", "--batch", feed=names) if blobs else b"", -1
        contents: dict[str, bytes | None] = {}
        for path, (_, size) in blobs.items():
            start = stream.index(b"\n", end + 1) + 1
            contents[path] = stream[start : (end := start + size)]
        return contents

    def commit(self, base: str, files: Mapping[str, bytes], by: str, at: float, why: str) -> str:
        """An empty file is deleted. The user's name, address and signing key play no part."""
        name = re.sub(r"[^\w\[\].-]", "", by)
        head = f"commit refs/outgoing\nmark :1\ncommitter {name} <> {at:.0f} +0000\n".encode()
        parts = [head, _data(why.encode()), f"from {base}\n".encode() * bool(base)]
        for path, content in files.items():
            line = f"M 100644 inline {path}\n" if content else f"D {path}\n"
            parts += [line.encode(), _data(content) if content else b""]
        feed = b"".join([*parts, b"\nget-mark :1\n"])
        return self._git("fast-import", "--quiet", "--force", feed=feed).decode().strip()

    def _tip(self) -> str:
        return self._git("for-each-ref", "--format=%(objectname)", BRANCH).decode().strip()

    def _online(self, *arguments: str, refs: str) -> None:
        if _SPLIT_PASSWORD.match(self._address):
            raise RemoteError("in its password, write / as %2F, ? as %3F and # as %23")
        try:
            self._git(*arguments, "--progress", "--", self._address, refs, online=True)
        except GitFailedError as error:
            said = [line for line in error.complaints if not _PROGRESS.match(line)]
            cause = " ".join(line.strip().removeprefix("fatal: ") for line in said[:2])
            cause = without_secrets(cause or error.cause, known_secrets(self._address))
            raise RemoteError(one_line(cause)[:300]) from None

    def _git(self, *arguments: str, feed: bytes = b"", online: bool = False) -> bytes:
        lines = run_git(
            self._folder,
            "--git-dir=.",
            *(word for setting in _SETTINGS for word in ("-c", setting)),
            *arguments,
            feed=feed,
            online=online,
            environment={**os.environ, **_NO_PROMPTS},
            patience=_PATIENCE_SECONDS if online else None,
        )
        return b"".join(lines)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
