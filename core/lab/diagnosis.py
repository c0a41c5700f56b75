"""What a profile or a disassembly shows beyond doubt, in a size that a comment can hold (pure)."""

from collections.abc import Sequence

from perftriage.core.lab.disassembly.compare import doubt_about
from perftriage.core.lab.disassembly.listings import as_symbol
from perftriage.core.lab.profiling.conclusion import allocator_time, function_name
from perftriage.core.lab.profiling.symbols import UNKNOWN, brief_name
from perftriage.core.model.diagnosis import ChangedMethod, Diagnosis, SlowerFunction
from perftriage.core.model.disassembly import CodeChange, Disassembly
from perftriage.core.model.profile import Flaw, Profile

# With these, what a profile names is not the benchmark's code, or is there by chance.
BLIND = (Flaw.SHORT, Flaw.INTERPRETER)
_MOST_FUNCTIONS = 5
_LEAST_SHARE = 0.05
_LEAST_FOR_FIRST = 0.25  # less than this points nowhere
_MOST_METHODS = 3
_MOST_LINES = 40
_CONTEXT_LINES = 3


def diagnose_profile(profile: Profile, commit: str, test: str) -> Diagnosis | None:
    grown = profile.allocation if profile.allocation and profile.allocation.grew else None
    only_allocation = Diagnosis(commit, test, allocation=grown) if grown else None
    if any(caveat.kind in BLIND for caveat in profile.caveats) or _has_only_moved(profile):
        return only_allocation
    slower = [f for f in profile.functions if f.time.is_real and f.time.delta > 0]
    if slower and allocator_time(profile, slower):
        return Diagnosis(commit, test, in_allocator=True, allocation=grown)
    added = max(profile.total.delta, sum(function.time.delta for function in slower))
    shares = [(f.time.delta / added, f) for f in slower if f.name != UNKNOWN]
    functions = tuple(
        SlowerFunction(function_name(function), round(share, 2), function.touched)
        for share, function in sorted(shares, key=lambda pair: -pair[0])[:_MOST_FUNCTIONS]
        if share >= _LEAST_SHARE
    )
    if not functions or functions[0].share < _LEAST_FOR_FIRST:
        return only_allocation
    return Diagnosis(commit, test, functions, allocation=grown)


def _has_only_moved(profile: Profile) -> bool:
    """Whether other functions lost most of what some gained, as after a rename or inlining."""
    deltas = [function.time.delta for function in profile.functions if function.time.is_real]
    gained = sum(delta for delta in deltas if delta > 0)
    return not (profile.total.is_real and profile.total.delta > 0) and sum(deltas) < gained / 2


def diagnose_code(disassembly: Disassembly, commit: str, test: str) -> Diagnosis | None:
    """Only of methods that the benchmark, its profile or the diff points to."""
    methods = []
    for method in disassembly.changed:
        is_sure = method.change is CodeChange.DIFFERENT and not doubt_about(method)
        if is_sure and method.pointers and method.good and method.bad:
            lines = _near_changes(method.patch.split("\n"))
            methods.append(
                ChangedMethod(
                    brief_name(as_symbol(method.name)),
                    method.good.size,
                    method.bad.size,
                    "\n".join(lines[:_MOST_LINES]),
                    len(lines[_MOST_LINES:]),
                )
            )
    return Diagnosis(commit, test, methods=tuple(methods[:_MOST_METHODS])) if methods else None


def _near_changes(lines: Sequence[str]) -> list[str]:
    """The changed lines with a few around them. A line of @@ stands for each gap."""
    changed = [at for at, line in enumerate(lines) if line.startswith(("+", "-"))]
    reach = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    near = {at + step for at in changed for step in reach}
    kept: list[str] = []
    for at, line in enumerate(lines):
        if at in near and not line.startswith("@@"):
            kept.append(line)
        elif kept and kept[-1] != "@@":
            kept.append("@@")
    return kept[:-1] if kept[-1:] == ["@@"] else kept
