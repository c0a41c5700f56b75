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
    methods.sort(key=lambda method: (order.index(method.change), -len(method.pointers)))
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
        return Result(Outcome.CONFIRMED, _difference(changed[0]) + (rest if others else ""))
    same = f"The JIT's final code is identical in {counted(disassembly.compared, 'method')}"
    if changed:
        same += f", but for the padding of {_name(changed[0])}"
    if disassembly.unsettled:
        same += f" ({disassembly.unsettled} more changed from run to run; --method shows those)"
    effect = disassembly.effect
    if effect or times and times.outcome is Outcome.CONFIRMED:  # a rise from zero has no effect
        cause = "alignment" if changed else "alignment, or to the runtime or other code not listed"
        change = f"changed by {format_percent(effect.percent)}" if effect else "is worse"
        said = f"{same}, yet the benchmark {change}. That points to {cause}."
        return Result(Outcome.CONFIRMED, said, effect=effect)
    if times is None or not times.outcome.is_answer:
        return Result(
            Outcome.INCONCLUSIVE,
            f"{same}. The times were not measured. If they differ, that points to alignment or "
            "to the runtime.",
        )
    return Result(
        times.outcome,
        f"{same}. {times.summary}",
        detectable_percent=times.detectable_percent,
        out_of_budget=times.out_of_budget,
    )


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
