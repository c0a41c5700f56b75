"""Reads git's patches into files, and finds the names that a file's hunks change."""

import codecs
import re
from collections.abc import Collection, Iterable, Iterator

from perftriage.core.commits.environment import environment_line
from perftriage.core.model.commit import FileChange, FileDiff
from perftriage.core.text import counted

MOST_LINES = 50_000  # of one file's patch
_LONGEST_LINE = 2_000
_LINES_SEARCHED = 4_000
_MOST_SYMBOLS = 200
_STATUSES = {b"A": "added", b"D": "removed", b"R": "renamed"}
_NAME = r"([A-Za-z_]\w+)"
_KEYWORD = r"(?:def|class|struct|interface|enum|record|fn|func|function|subroutine)"
_DECLARED = re.compile(rf"\s*(?:[a-z]+\s+){{0,4}}{_KEYWORD}\s+{_NAME}\s*(?:[(<:{{]|$)")
_CALLABLE = re.compile(rf"\b{_NAME}(?:<[\w, ]*>)?\s*\(")
_MEMBER = re.compile(r"\s*(?:public|private|protected|internal|static|cdef|cpdef)\s[^=(]*\(")
_NOT_NAMES = frozenset(("if", "for", "while", "switch", "return", "sizeof", "defined", "func"))


def hunks_holding(diff: FileDiff, text: str) -> FileDiff:
    hunks = (hunk for hunk in re.split(r"\n(?=@@)", diff.patch) if text in hunk)
    return FileDiff(diff.change, "\n".join(hunks), diff.note)


def changed_symbols(lines: Iterable[str]) -> tuple[str, ...]:
    """The names in a patch's hunk headers, and those that its changed lines declare."""
    names: dict[str, None] = {}
    for count, line in enumerate(lines):
        if count == _LINES_SEARCHED or len(names) == _MOST_SYMBOLS:
            break
        found = None
        if line.startswith("@@"):
            context = line[2:200].partition("@@")[2]
            found = _DECLARED.match(context) or _CALLABLE.search(context)
        elif line.startswith(("+", "-")):
            code = line[1:200]
            found = _DECLARED.match(code) or _MEMBER.match(code) and _CALLABLE.search(code)
        if found and found[1] not in _NOT_NAMES:
            names[found[1]] = None
    return tuple(names)


def _path(field: bytes) -> str:
    unquoted = codecs.escape_decode(field[1:-1])[0] if field.startswith(b'"') else field
    return unquoted.decode(errors="replace")


class _File:
    """One file of a commit, while its patch is being read."""

    def __init__(self, raw_line: bytes) -> None:
        modes, *paths = raw_line.split(b"\t")
        self._status = _STATUSES.get(modes.split()[-1][:1], "modified")
        self._paths = [_path(path) for path in paths]
        self._lines: list[str] = []
        self._counts = {b"+": 0, b"-": 0}
        self._left_out = 0
        self.binary = False

    def add(self, line: bytes) -> None:
        if (sign := line[:1]) in self._counts:
            self._counts[sign] += 1
        if len(self._lines) == MOST_LINES:
            self._left_out += 1
            return
        text = line.removesuffix(b"\r").decode(errors="replace")
        self._lines.append(text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]}…")

    def finish(self) -> FileDiff:
        change = FileChange(
            self._paths[-1],
            self._counts[b"+"],
            self._counts[b"-"],
            self._status,
            self._paths[0] if len(self._paths) > 1 else "",
            self.binary,
            changed_symbols(self._lines),
            environment_line(self._paths[-1], self._lines),
        )
        note = "Binary, or too large to compare." if self.binary else ""
        if self._left_out:
            note = f"{counted(self._left_out, 'more line')} not shown."
        return FileDiff(change, "\n".join(self._lines), note)


def read_patches(
    output: Iterable[bytes], shas: Collection[str]
) -> Iterator[tuple[str, list[FileDiff]]]:
    """Each commit's files, from `git diff-tree --stdin --always --raw`, with or without -p.

    The raw lines name the files without ambiguity; the patches follow in the same order.
    """
    headings = {sha.encode() for sha in shas}
    sha, header, index, in_hunks = "", b"", -1, False
    files: list[_File] = []
    for ended in output:
        line = ended.removesuffix(b"\n")
        if line.startswith(b"@@") or in_hunks and line[:1] in b"+- \\":
            in_hunks = True
            files[index].add(line)
        elif line in headings:
            if sha:
                yield sha, [file.finish() for file in files]
            sha, header, index, in_hunks, files = line.decode(), b"", -1, False, []
        elif line.startswith(b":"):
            files.append(_File(line))
        elif line.startswith(b"diff --git "):
            index += line != header  # a file that becomes a link has two patches
            header, in_hunks = line, False
        elif line.startswith(b"Binary files "):
            files[index].binary = True
    if sha:
        yield sha, [file.finish() for file in files]
