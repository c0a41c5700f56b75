"""The listings that .NET's JIT prints: how to ask for them, and how to read them (pure)."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perftriage.core.lab.profiling.symbols import unnumbered

_HEADING = re.compile(r"; Assembly listing for method (.+) \(([^()]+)\)")
_ENDING = re.compile(r"; Total bytes of code (\d+)")
_BLOCK = re.compile(r"G_M\d+_IG(\d+):")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)<.*>")
# Of optimised code, what replaces what. Instrumented code only gathers counts, and is left out.
_RANKS = {"Tier1-OSR": 1, "Tier1": 2, "FullOpts": 2}


class JitListing(NamedTuple):
    method: str
    tier: str
    size: int
    lines: tuple[str, ...]

    @property
    def rank(self) -> int:
        return _RANKS.get(self.tier.partition(" ")[0], 0)


def listing_variables(path: str, patterns: Sequence[str]) -> dict[str, str]:
    """Makes the JIT append to `path` the methods that match, or else all that it optimises."""
    return {
        "DOTNET_JitDisasm": " ".join(map(_jit_pattern, patterns)) or "*",
        "DOTNET_JitDisasmDiffable": "1",
        "DOTNET_JitDisasmOnlyOptimized": "1",
        "DOTNET_JitStdOutFile": path,
    }


def _jit_pattern(pattern: str) -> str:
    """The JIT wants Namespace.Type`1+Nested:Method. People write Type.Nested.Method.

    A method stands for its accessors too, and for what C# makes of its lambdas and awaits.
    """
    name, bracket, rest = pattern.replace("::", ":").partition("(")
    # The JIT matches the parameters, but not the return type that it prints after them.
    parameters = bracket and f"({rest.partition(')')[0].replace(' ', '')})"
    if ":" not in name and "." in name.lstrip("."):
        name = re.sub(r"\.(\.?[^.]*)$", r":\1", name, count=1)
    if "[" in name:  # with type arguments, as the JIT printed it
        return f"*{name}{parameters}"
    owner, _, method = name.rpartition(":")
    owner = "*" + _TYPE_ARGUMENTS.sub("", owner).replace(".", "*").lstrip("*")
    forms = [f"{owner}{generic}:" for generic in ("", "`?")]
    if parameters:
        return " ".join(f"{form}{method}{parameters}" for form in forms)
    own = (f"{form}{accessor}{method}" for form in forms for accessor in ("", "?et_"))
    generated = (f":<{method}>*", f":<*>g__{method}|*", f"<{method}>*:MoveNext")
    return " ".join((*own, *(f"{owner}*{form}" for form in generated)))


def read_listings(text: str) -> Iterator[JitListing]:
    """Yields the optimised listings, without their comments, whose counts differ in every run.

    Threads and processes that compile at once cut into each other's listings. One that begins
    inside another is kept only if its blocks are all there, in order.
    """
    heading, lines, unfinished, is_inside = None, list[str](), 0, False
    for line in map(str.rstrip, text.splitlines()):
        if found := _HEADING.search(line):
            heading, lines, is_inside = found, [], bool(unfinished or found.start())
            unfinished = min(unfinished + 1, 2)
        elif ending := _ENDING.search(line):
            if heading and (not is_inside or _is_whole(lines)):
                listing = JitListing(heading[1], heading[2], int(ending[1]), tuple(lines))
                yield from [listing] if listing.rank else []
            heading, unfinished = None, max(unfinished - 1, 0)
        elif line and not line.lstrip().startswith(";"):
            lines.append(unnumbered(line.partition(";;")[0].rstrip()))


def _is_whole(lines: Sequence[str]) -> bool:
    blocks = [int(found[1]) for found in map(_BLOCK.search, lines) if found]
    in_order = blocks == list(range(1, len(blocks) + 1))
    return bool(blocks) and in_order and bool(_BLOCK.match(lines[0]))


def as_symbol(method: str) -> str:
    """The JIT's name for a method as a profile spells it, without what it returns."""
    return "".join(method.partition(")")[:2]).replace(":", "::", 1)
