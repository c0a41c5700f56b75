"""Making a git repository from a list of changes, with one `git fast-import`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.git import run_isolated


class NewCommit(Struct, frozen=True):
    message: str
    author: str
    date: float
    files: Mapping[str, bytes | None]  # None removes the file


def create_repository(folder: Path, changes: Sequence[NewCommit]) -> list[str]:
    """The commits' hashes, oldest first. They depend on nothing but the changes."""
    folder.mkdir()
    run_isolated(folder, "init", "--quiet", "--template=")
    run_isolated(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    run_isolated(folder, "fast-import", "--quiet", feed=b"".join(map(_commit, changes)))
    run_isolated(folder, "read-tree", "--reset", "-u", "HEAD")
    return run_isolated(folder, "rev-list", "--reverse", "HEAD").decode().split()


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
