"""Which functions a diff touches, judged from its patches alone (pure)."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.lab.profiling import symbols
from perftriage.core.model.commit import FileDiff
from perftriage.core.model.profile import Function

_LONGEST_LINE = 300
_CALLED = re.compile(r"([A-Za-z_]\w*)\s*(?:<[\w\s,]*>)?\s*\(")
_DECORATION = re.compile(r"__attribute__\s*\(\(.*?\)\)+|^func \(.*?\)|\bpub\(\w+\)")
_TYPE_WORDS = re.compile(r"[\w\s:<>,*&~?.\[\]\"]*")
_STATEMENT = re.compile(
    r"(if|else|for|foreach|while|do|switch|case|return|throw|new|await|yield|using|lock|catch"
    r"|fixed|assert|raise|with|elif|match|go|defer|not|and|or)\b"
)
_COMMENT = ("//", "/*", "* ", "*/", "# ")


class DiffPlaces:
    def __init__(self, diffs: Sequence[FileDiff]) -> None:
        self._places: dict[str, list[FileDiff]] = {}
        for diff in diffs:
            for name in set(_changed_functions(diff.patch)):
                self._places.setdefault(name, []).append(diff)

    def touches(self, function: str, *, is_managed: bool) -> bool:
        owner, name = symbols.owner_and_name(function)
        found = self._places.get(name, ())
        # Hundreds of .NET types have a MoveNext, but their files are named after them.
        if is_managed:
            return any(owner in diff.change.path or owner in diff.patch for diff in found)
        return bool(found)


def mark_touched(functions: Sequence[Function], diffs: Sequence[FileDiff]) -> tuple[Function, ...]:
    places = DiffPlaces(diffs)

    def is_touched(function: Function) -> bool:
        if function.module == symbols.KERNEL or function.name == symbols.UNKNOWN:
            return False
        return places.touches(function.name, is_managed=function.module == symbols.JIT)

    return tuple(replace(function, touched=is_touched(function)) for function in functions)


def _changed_functions(patch: str) -> Iterator[str]:
    """A hunk's header names the function before it, which may have ended by the first change."""
    name, depth = "", 0
    for line in patch.split("\n"):
        if line.startswith("@@"):
            name, depth = _defined(line[2:_LONGEST_LINE].partition("@@")[2].strip(), 0), 0
            continue
        text = line[1:_LONGEST_LINE].expandtabs()
        code, indent = text.strip(), len(text) - len(text.lstrip())
        if not code or line.startswith("\\") or code.startswith(_COMMENT):
            continue
        is_outer = indent <= depth and not code.startswith(("{", ")", "#")) and code[-1] != ":"
        if defined := _defined(code, indent):
            name, depth = defined, indent
        elif is_outer:
            name = ""
        if name and line.startswith(("+", "-")):
            yield name


def _defined(code: str, indent: int) -> str:
    """The name of the function whose definition this line starts, or ""."""
    code = _DECORATION.sub("func" if code.startswith("func ") else "", code).strip()
    found = _CALLED.search(code)
    if found is None or _STATEMENT.match(code):
        return ""
    before = code[: found.start()]
    is_call = code.endswith(";") and "=>" not in code or indent and " " not in before
    return "" if is_call or not _TYPE_WORDS.fullmatch(before) else found[1]
