"""Which functions a diff touches, judged from its patches and their indentation (pure)."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.lab.profiling import symbols
from perftriage.core.model.commit import FileDiff
from perftriage.core.model.profile import Function

_LONGEST_LINE = 300
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(,0)?")
_CALLED = re.compile(r"([A-Za-z_]\w*)\s*(?:<[\w\s,]*>)?\s*\(")
_DECORATION = re.compile(r"__attribute__\s*\(\(.*?\)\)+|^func \(.*?\)|\bpub\(\w+\)")
_TYPE_WORDS = re.compile(r"(?![&?:])[\w\s:<>,*&~?.\[\]\"]*")
_TYPE = re.compile(r"(?:\w+ )*(?:class|struct|record|interface) (\w+)\s*(?:$|[:({<]|where )")
_PROPERTY = re.compile(
    r"(?:public|private|protected|internal|static) [^=(;{]+? (\w+)(?:\[.*?\])?\s*(?:$|=>|\{)"
)
_ACCESSOR = re.compile(r"^[gs]et_")
_LABEL = re.compile(r"(?!(?:try|else|finally):)\w+:")  # C's, which may start its line
_STATEMENT = re.compile(
    r"(if|else|for|foreach|while|do|switch|case|return|throw|new|await|yield|using|lock|catch"
    r"|fixed|assert|raise|with|elif|match|go|defer|not|and|or)\b"
)
_COMMENT = ("//", "/*", "* ", "*/", "# ")


class _Scope(NamedTuple):
    """A type or a function that a line lies in."""

    name: str
    indent: int
    is_type: bool = False
    parameters: int | None = None  # how many, if its first line shows them all


class _Place(NamedTuple):
    diff: FileDiff
    owner: str  # the innermost type, or "" where the patch shows none
    outer: str  # the type or function just outside, or ""
    parameters: int | None


class DiffPlaces:
    def __init__(self, diffs: Sequence[FileDiff]) -> None:
        self._places: dict[str, list[_Place]] = {}
        for diff in diffs:
            for *outer, function in set(_changed_functions(diff.patch)):
                owner = next((scope.name for scope in reversed(outer) if scope.is_type), "")
                place = _Place(diff, owner, outer[-1].name if outer else "", function.parameters)
                self._places.setdefault(function.name, []).append(place)

    def touches(self, function: str, module: str) -> bool:
        owner, name = symbols.owner_and_name(function)
        if module == symbols.JIT:
            return self._touches_method(owner, name, symbols.parameter_count(function))
        found = self._places.get(name, ())
        if module.endswith(".py"):
            return any(
                _is_same_file(place.diff.change.path, module)
                and (not owner or place.outer in ("", owner))
                for place in found
            )
        return bool(found)

    def _touches_method(self, owner: str, name: str, parameters: int | None) -> bool:
        def is_it(place: _Place) -> bool:
            if None not in (parameters, place.parameters) and parameters != place.parameters:
                return False  # an overload
            if place.owner:
                return place.owner == owner
            # Hundreds of .NET types have a MoveNext, but their files are named after them.
            return owner in place.diff.change.path or owner in place.diff.patch

        names = {name, "this" if name in ("get_Item", "set_Item") else _ACCESSOR.sub("", name)}
        return any(is_it(place) for each in names for place in self._places.get(each, ()))


def mark_touched(functions: Sequence[Function], diffs: Sequence[FileDiff]) -> tuple[Function, ...]:
    places = DiffPlaces(diffs)

    def is_touched(function: Function) -> bool:
        if function.module == symbols.KERNEL or function.name == symbols.UNKNOWN:
            return False
        return places.touches(function.name, function.module)

    return tuple(replace(function, touched=is_touched(function)) for function in functions)


def with_all_context(diff: FileDiff, new_text: str) -> FileDiff:
    """Fills in the lines before each hunk, whose header often names the wrong function or none."""
    source, lines, shown = new_text.split("\n"), list[str](), 0
    for line in diff.patch.split("\n"):
        if hunk := _HUNK.match(line):
            start = int(hunk[1]) - (not hunk[2])
            lines += [f" {text}" for text in source[shown:start]]
            shown = start
        else:
            lines.append(line)
            shown += line.startswith((" ", "+"))
    return replace(diff, patch="\n".join(lines))


def _is_same_file(path: str, module: str) -> bool:
    """py-spy shortens a file's path, to its package or to its name."""
    shorter, longer = sorted((f"/{path}", f"/{module.lstrip('./')}"), key=len)
    return longer.endswith(shorter)


def _changed_functions(patch: str) -> Iterator[tuple[_Scope, ...]]:
    """For each changed line of a function, the scopes that it lies in, the function last."""
    scopes: list[_Scope] = []
    for line in patch.split("\n"):
        if line.startswith("@@"):
            # It names the function before the hunk, which may have ended by the first change.
            named = _opened(line[2:_LONGEST_LINE].partition("@@")[2].strip(), 0)
            scopes = [named] if named and not named.is_type else []
            continue
        text = line[1:_LONGEST_LINE].expandtabs()
        code, indent = text.strip(), len(text) - len(text.lstrip())
        if not code or line.startswith("\\") or code.startswith(_COMMENT):
            continue
        opened = _opened(code, indent)
        if opened or not (code.startswith(("{", ")", "#")) or _LABEL.fullmatch(code)):
            scopes = [scope for scope in scopes if scope.indent < indent]
        scopes += [opened] if opened else []
        if line.startswith(("+", "-")) and scopes and not scopes[-1].is_type:
            yield tuple(scopes)


def _opened(code: str, indent: int) -> _Scope | None:
    """The type, function or property whose definition this line starts."""
    if found := _TYPE.match(code):
        return _Scope(found[1], indent, is_type=True)
    if found := _PROPERTY.match(code):
        return _Scope(found[1], indent)
    code = _DECORATION.sub("func" if code.startswith("func ") else "", code).strip()
    found = _CALLED.search(code)
    if found is None or _STATEMENT.match(code):
        return None
    before = code[: found.start()]
    is_call = code.endswith(";") and "=>" not in code or indent and " " not in before
    if is_call or not _TYPE_WORDS.fullmatch(before):
        return None
    return _Scope(found[1], indent, parameters=symbols.parameter_count(code[found.start() :]))
