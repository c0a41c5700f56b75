"""Which methods' final code differs between two commits, and what that means (pure)."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from perftriage.core.lab.disassembly.listings import JitListing, as_symbol
from perftriage.core.lab.profiling.symbols import brief_name, unnumbered
from perftriage.core.model.disassembly import (
    CodeChange,
    Disassembly,
    MethodCode,
    MethodDiff,
    Pointer,
)
from perftriage.core.model.job import Outcome, Result
from perftriage.core.text import counted
from perftriage.core.units import format_percent

_CONTEXT_LINES = 12
_MOST_METHODS = 200
_HELPERS_THAT_ALLOCATE = ("CORINFO_HELP_NEW", "CORINFO_HELP_BOX")
_HIDDEN = "d1ffab1e"  # what the JIT prints for an address, and for any other large number
_IF_TIMES_DIFFER = "If they differ, that points to alignment or to the runtime."

Runs = Sequence[Iterable[JitListing]]  # of one commit
Variants = Counter[JitListing]  # of one method in one commit, with how many runs made each


def compare_code(
    good: Runs, bad: Runs, pointers_of: Callable[[str], tuple[Pointer, ...]]
) -> Disassembly:
    """Leaves out what may differ by luck: the tier that a method reached, or PGO's choices."""
    before, after = _final_code(good), _final_code(bad)
    renamed = _renumbered(before, after)
    before = {renamed.get(name, name): variants for name, variants in before.items()}
    methods, compared, unsettled = [], 0, 0
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name, Variants()), after.get(name, Variants())
        method = _method_diff(name, old, new, pointers_of(as_symbol(name)))
        is_usual = [_is_usual(old, len(good)), _is_usual(new, len(bad))]
        if method.change is CodeChange.ONE_SIDED:
            methods += [method] if method.pointers and any(is_usual) else []
        elif method.change is CodeChange.SAME:
            compared += 1
            methods += [method] if method.pointers else []
        elif method.pointers or all(is_usual) and len({one.rank for one in old + new}) == 1:
            compared += 1
            methods.append(method)
        else:
            unsettled += 1
    order = list(CodeChange)
    methods.sort(
        key=lambda one: (order.index(one.change), bool(doubt_about(one)), -len(one.pointers))
    )
    return Disassembly(tuple(methods[:_MOST_METHODS]), compared, unsettled)


def _renumbered(before: Iterable[str], after: Iterable[str]) -> dict[str, str]:
    """The bad commit's name for each lambda and the like. Those of overloads pair up in order."""
    namesakes = defaultdict[str, tuple[list[str], list[str]]](lambda: ([], []))
    for side, names in enumerate((before, after)):
        for name in sorted(names, key=lambda name: (len(name), name)):
            namesakes[unnumbered(name)][side].append(name)
    paired = (zip(old, new, strict=True) for old, new in namesakes.values() if len(old) == len(new))
    return dict(pair for pairs in paired for pair in pairs)


def _is_usual(variants: Variants, runs: int) -> bool:
    """Whether most runs made one and the same code."""
    return 2 * max(variants.values(), default=0) > runs


def _final_code(runs: Runs) -> dict[str, Variants]:
    methods = defaultdict[str, Variants](Counter)
    for listings in runs:
        last = {listing.method: listing for listing in sorted(listings, key=lambda one: one.rank)}
        for name, listing in last.items():
            methods[name][listing] += 1
    return {
        name: Counter({one: count for one, count in variants.items() if one.rank == highest})
        for name, variants in methods.items()
        for highest in [max(listing.rank for listing in variants)]
    }


def _method_diff(
    name: str, before: Variants, after: Variants, pointers: tuple[Pointer, ...]
) -> MethodDiff:
    """Code that both commits have made counts as the same, whatever else they made."""
    old, new = (max(side, key=side.__getitem__, default=None) for side in (before, after))
    pairs = [(one, other) for one in before for other in after]
    if same := [pair for pair in pairs if pair[0].lines == pair[1].lines]:
        old, new = same[0]
        change = CodeChange.SAME if any(a.size == b.size for a, b in same) else CodeChange.PADDING
    elif padded := [pair for pair in pairs if _unpadded(pair[0]) == _unpadded(pair[1])]:
        change, (old, new) = CodeChange.PADDING, padded[0]
    else:
        change = CodeChange.DIFFERENT if pairs else CodeChange.ONE_SIDED
    return MethodDiff(
        name,
        change,
        MethodCode(old.tier, old.size, len(before) > 1) if old else None,
        MethodCode(new.tier, new.size, len(after) > 1) if new else None,
        _patch(old.lines if old else (), new.lines if new else ()),
        pointers,
    )


def _unpadded(listing: JitListing) -> list[str]:
    return [line for line in listing.lines if line.split()[:1] != ["align"]]


def _patch(old: Sequence[str], new: Sequence[str]) -> str:
    if old == new:
        return "\n".join([f"@@ -1,{len(old)} +1,{len(new)} @@", *(f" {line}" for line in old)])
    return "\n".join(list(difflib.unified_diff(old, new, n=_CONTEXT_LINES, lineterm=""))[2:])


def needs_times(disassembly: Disassembly) -> bool:
    """Whether the instructions are the same, so that only the times can say more."""
    return all(method.change is CodeChange.PADDING for method in disassembly.changed)


def conclude(disassembly: Disassembly, times: Result | None) -> Result:
    """`times` is the result of verifying the same two sides, if that was needed and possible."""
    changed = disassembly.changed
    if not needs_times(disassembly):
        others = len(changed) - 1
        rest = f" {counted(others, 'other method differs', 'other methods differ')} too."
        doubt = doubt_about(changed[0])
        said = _difference(changed[0]) + doubt + (rest if others else "")
        return Result(Outcome.INCONCLUSIVE if doubt else Outcome.CONFIRMED, said)
    if not disassembly.compared:
        return Result(
            Outcome.INCONCLUSIVE,
            "No method has stable, optimised code on both sides. Run the benchmark for longer, "
            "or name a method with --method.",
        )
    same = f"The JIT's final code is identical in {counted(disassembly.compared, 'method')}"
    if changed:
        same += f", but for the padding of {_name(changed[0])}"
    if disassembly.unsettled:
        same += f" ({disassembly.unsettled} more changed from run to run; --method shows those)"
    effect = disassembly.effect
    if effect or times and times.outcome is Outcome.CONFIRMED:  # a rise from zero has no effect
        change = f"changed by {format_percent(effect.percent)}" if effect else "is worse"
        said = f"{same}, yet the benchmark {change}. {_other_causes(disassembly)}"
        return Result(Outcome.CONFIRMED, said, effect=effect)
    if times is None or not times.outcome.is_answer:
        return Result(
            Outcome.INCONCLUSIVE,
            f"{same}. The times were not measured. "
            + (_blind_spot(disassembly) or _IF_TIMES_DIFFER),
        )
    return Result(
        times.outcome,
        f"{same}. {times.summary}",
        detectable_percent=times.detectable_percent,
        out_of_budget=times.out_of_budget,
    )


def _other_causes(disassembly: Disassembly) -> str:
    if blind_spot := _blind_spot(disassembly):
        return blind_spot
    if disassembly.changed and not disassembly.unsettled:
        return "That points to alignment."
    return "That points to alignment, or to the runtime, the data or other code not listed."


def _blind_spot(disassembly: Disassembly) -> str:
    """Why equal listings may not mean equal code, or ""."""
    for method in disassembly.methods:
        if Pointer.DIFF in method.pointers and _HIDDEN in method.patch.lower():
            return (
                f"The diff touches {_name(method)}, whose listing hides large constants. Read "
                "the diff before you suspect alignment or the runtime."
            )
    if any(Pointer.ASKED in method.pointers for method in disassembly.methods):
        return (
            "Only what --method names was listed. If the rest is identical too, that points to "
            "alignment, or to the runtime."
        )
    return ""


def doubt_about(method: MethodDiff) -> str:
    """Why two runs of one commit could show this difference as well, or ""."""
    good, bad = method.good, method.bad
    if method.change is not CodeChange.DIFFERENT or not (good and bad):
        return ""
    if ("OSR" in good.tier) != ("OSR" in bad.tier):
        return " One side did not reach the last tier, so run the benchmark for longer."
    if good.varies and bad.varies and Pointer.DIFF not in method.pointers:
        return " It also varies between runs of each commit. Try `--env DOTNET_TieredPGO=0`."
    return ""


def _difference(method: MethodDiff) -> str:
    if not (method.good and method.bad):
        side = "good" if method.good else "bad"
        return f"Only the {side} side has optimised code of its own for {_name(method)}."
    calls = Counter(
        line[0]
        for line in method.patch.split("\n")
        if any(helper in line for helper in _HELPERS_THAT_ALLOCATE)
    )
    allocates = ", with a new call that allocates" if calls["+"] > calls["-"] else ""
    sizes = f"{method.good.size} bytes, then {method.bad.size}"
    return f"The JIT's final code for {_name(method)} differs: {sizes}{allocates}."


def _name(method: MethodDiff) -> str:
    return brief_name(as_symbol(method.name))
