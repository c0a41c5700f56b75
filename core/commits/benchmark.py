"""Finding a benchmark in source code, in any language that indents its blocks."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from msgspec import Struct

from perftriage.core.commits.clone import Clone
from perftriage.core.model.commit import BenchmarkSource

_LINK = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/blob/([^/]+)/([^#?]+)(?:#L(\d{1,7}))?")
_COMMENT = re.compile(r"(?m)(#|//).*$|(?s:\"\"\".*?\"\"\")")
_LONGEST_BLOCK = 80
_FILES_TRIED = 3


class SourceLink(Struct, frozen=True):
    repo: str
    revision: str
    path: str
    line: int


def read_link(url: str) -> SourceLink | None:
    """What a "Benchmark Source" link names. The address itself is never fetched."""
    found = _LINK.match(url)
    if found is None:
        return None
    path = unquote(found[3]).replace("\\", "/").strip("/")
    if ".." in path.split("/"):
        return None
    return SourceLink(found[1], found[2], path, int(found[4] or 0))


def _name_parts(test: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"<.*>", "", test.partition("(")[0].partition(" - ")[0]))


def _find(lines: Sequence[str], pattern: str, start: int = 0) -> int | None:
    search = re.compile(pattern).search
    return next((at for at in range(start, len(lines)) if search(lines[at])), None)


def _block_end(lines: Sequence[str], start: int) -> int:
    """The last line of the block that opens at `start`."""

    def depth(line: str) -> int:
        return len(line) - len(line.lstrip())

    end = start
    for at in range(start + 1, min(start + _LONGEST_BLOCK, len(lines))):
        line = lines[at]
        if line.strip():
            if depth(line) <= depth(lines[start]) and line.lstrip()[0] not in "{})":
                break
            end = at
            if depth(line) <= depth(lines[start]) and line.lstrip()[0] == "}":
                break
    return end


def locate(test: str, path: str, text: str, line: int = 0) -> BenchmarkSource | None:
    """Finds a benchmark by name, since a link's line goes stale; or else by line; or None."""
    lines = text.split("\n")
    *owners, method = _name_parts(test) or [""]
    owner = _find(lines, rf"\b(class|struct)\s+{owners[-1]}\b") if owners else None
    definition = rf"^[^=(#]*[\w>\]]\s+{method}\s*[(<]"
    starts = (_find(lines, definition, owner or 0), _find(lines, definition)) if method else ()
    by_link = line - 1 if 0 < line <= len(lines) else None
    start = next((at for at in (*starts, by_link, owner) if at is not None), None)
    if start is None:
        return None
    return BenchmarkSource(path, text, start + 1, _block_end(lines, start) + 1)


def find_in_clone(clone: Clone, test: str, sha: str) -> BenchmarkSource | None:
    parts = _name_parts(test)
    paths = clone.benchmark_files(parts[-1], sha) if parts else []
    wanted = {part.lower() for part in parts}

    def likeness(path: str) -> int:
        return len(wanted & set(re.split(r"[/.]", path.lower())))

    for path in sorted(paths, key=likeness, reverse=True)[:_FILES_TRIED]:
        if source := locate(test, path, clone.read(path, sha) or ""):
            return source
    return None


def code_of(source: BenchmarkSource) -> str:
    """The benchmark's own lines, without comments."""
    lines = source.text.split("\n")[source.first_line - 1 : source.last_line]
    return _COMMENT.sub("", "\n".join(lines))
