"""Making a git repository from a list of changes, with one `git fast-import`."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.errors import GitError


class NewCommit(Struct, frozen=True):
    message: str
    author: str
    date: float
    files: Mapping[str, bytes | None]  # None removes the file


def create_repository(folder: Path, changes: Sequence[NewCommit]) -> list[str]:
    """The commits' hashes, oldest first. They depend on nothing but the changes."""
    folder.mkdir()
    _git(folder, "init", "--quiet", "--template=")
    _git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    _git(folder, "fast-import", "--quiet", given=b"".join(map(_commit, changes)))
    _git(folder, "read-tree", "--reset", "-u", "HEAD")
    return _git(folder, "rev-list", "--reverse", "HEAD").decode().split()


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _commit(change: NewCommit) -> bytes:
    address = change.author.removesuffix("[bot]") + "@example.invalid"
    head = (
        f"commit refs/heads/main\ncommitter {change.author} <{address}> {change.date:.0f} +0000\n"
    )
    parts = [head.encode(), _data(change.message.encode() + b"\n")]
    for path, content in change.files.items():
        if content is None:
            parts.append(f"D {path}\n".encode())
        else:
            parts += [f"M 100644 inline {path}\n".encode(), _data(content)]
    return b"".join(parts)


def _git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, input=given, capture_output=True
        )
    except FileNotFoundError as error:
        raise GitError("The demo needs git, which is not on the PATH. Install git.") from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git could not build the demo: {said}. Check git and the free disk space.")
    return done.stdout
