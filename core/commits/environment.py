"""Commits that change what benchmarks run on: a runtime, a compiler or a machine."""

import re
from collections.abc import Iterable

from perftriage.core.commits.words import family
from perftriage.core.model.commit import Commit

_FEWEST_FAMILIES = 4
_LONGEST_LINE = 80
_PINS = re.compile(
    r"(\.(python|node|ruby|java|go)-version|\.tool-versions|\.nvmrc|rust-toolchain(\.toml)?)$"
)
_SET_UP = re.compile(r"\.ya?ml$|(^|/)([^/]*dockerfile[^/]*|asv\.conf\.json|tox\.ini)$", re.I)
_CHOICE = re.compile(
    r"""\b(python|pypy|py|java|jdk|node|go|ruby|dotnet|rust|gcc|clang|llvm)s?([-_]?versions?)?"""
    r"""["']?\s*[:=][\s"'\[]*(py|pypy|python)?\d|\b(runs-on|image|container|toolchain):\s*\S|^FROM\s""",
    re.I,
)
_HASH = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{33,}\b")
_FOR_BENCHMARKS = re.compile(r"bench|perf|asv", re.I)


def environment_line(path: str, patch: Iterable[str]) -> str:
    """The first line that takes the place of another choice. A new job replaces nothing."""
    is_pin = _PINS.search(path)
    if not (is_pin or _SET_UP.search(path)):
        return ""
    changed: dict[str, list[str]] = {"+": [], "-": []}
    for line in patch:
        text = line[1:200].strip()
        if line[:1] in changed and text and (is_pin or _CHOICE.search(text)):
            changed[line[0]].append(text)
    new = [text for text in changed["+"] if text not in changed["-"]]
    return _HASH.sub(r"\1", new[0])[:_LONGEST_LINE] if new and changed["-"] else ""


def environment_change(commit: Commit) -> str:
    """Such as "python-version: 3.14 in bench.yml", or ""."""
    files = [file for file in commit.files or () if file.environment]
    files.sort(key=lambda file: not _FOR_BENCHMARKS.search(file.path))
    return f"{files[0].environment} in {files[0].path}" if files else ""


def are_many_and_unrelated(tests: Iterable[str]) -> bool:
    return len({family(test) for test in tests}) >= _FEWEST_FAMILIES
