"""What a profile shows, as a job's result (pure)."""

import re

from msgspec.structs import replace

from perftriage.core.lab.profiling.symbols import KERNEL, UNKNOWN, brief_name, is_dotnet_runtime
from perftriage.core.model.job import Outcome, Result
from perftriage.core.model.profile import Change, Flaw, Function, Profile
from perftriage.core.text import counted
from perftriage.core.units import NANOSECONDS, format_percent, format_value, percent_change

_ALLOCATOR = re.compile(r"memset|gc_heap|GCHeap::|JIT_New|JIT_Box|Rhp\w*(New|Alloc)|AllocateObject")
_HELPER = re.compile(rf"{_ALLOCATOR.pattern}|WriteBarrier|__tls_get_addr")
_LEAST_IN_RUNTIME = 0.1  # Span.Clear calls memset too, but never enters the runtime
_NOISY = (Flaw.UNSTABLE, Flaw.SHORT)
_MOST_NOISE = 50  # percent of the total time
_LONGEST_NAME = 60
_SUGGESTIVE = 0.1  # of the total time
_AS_GOOD_AS_NEW = 10_000  # percent


def conclude(profile: Profile, *, same_commit: bool) -> Result:
    result, allocation = _conclude_from_times(profile, same_commit), profile.allocation
    if allocation is None:
        return result
    sentences = [result.summary, allocation.sentence]
    summary = " ".join(reversed(sentences) if allocation.grew else sentences)
    return replace(result, summary=summary, allocation=allocation)


def _conclude_from_times(profile: Profile, same_commit: bool) -> Result:
    changed = [function for function in profile.functions if function.time.is_real]
    slower = [function for function in changed if function.time.delta > 0]
    if slower and (allocating := _allocating(profile, slower)):
        return Result(Outcome.CONFIRMED, allocating)
    if slower:
        is_moved = len(changed) > len(slower) and not profile.total.is_real
        moved = " The total is no different, so the work may only have moved." * is_moved
        return Result(Outcome.CONFIRMED, _slower(slower) + moved)
    nothing = "No function is slower beyond the noise"
    total, sample = profile.total, profile.sample
    is_slower = total.is_real and total.delta > 0
    likeliest = max(profile.functions, key=lambda function: function.time.delta)
    is_suggestive = likeliest.time.delta > _SUGGESTIVE * total.good.mean
    if is_slower and not (is_suggestive and likeliest.time.delta > total.delta / 2):
        spread = f"{nothing}, but together they are ({format_growth(total)})."
        return Result(Outcome.INCONCLUSIVE, spread, out_of_budget=True)
    detectable = 100 * max(function.time.noise for function in profile.functions) / total.good.mean
    is_noisy = not same_commit and (
        detectable > _MOST_NOISE or any(caveat.kind in _NOISY for caveat in profile.caveats)
    )
    has_doubled = not same_commit and likeliest.time.delta > likeliest.time.good.mean
    if is_suggestive and (is_slower or sample and sample.is_real or has_doubled):
        hint = f"{function_name(likeliest)} grew most ({format_growth(likeliest.time)})"
        more = f"{nothing} of {profile.recordings} recordings. {hint}; more runs would tell."
        return Result(Outcome.INCONCLUSIVE, more, out_of_budget=True)
    if sample and sample.is_real and not changed and not total.is_real:
        return Result(
            Outcome.INCONCLUSIVE,
            f"{nothing}, yet the benchmark's number changed by {format_growth(sample)}. It may be "
            "waiting, or fit its work to a set time, which hides an even slowdown.",
        )
    if is_noisy:
        return Result(Outcome.INCONCLUSIVE, f"{nothing}, which is large.", out_of_budget=True)
    faster = f" {counted(len(changed), 'is', 'are')} faster." if changed else ""
    return Result(
        Outcome.NOT_REPRODUCED,
        f"{nothing}, which is up to {detectable:.0f}% of the total time.{faster}",
        detectable_percent=detectable,
    )


def allocator_time(profile: Profile, slower: list[Function]) -> float:
    """The added time in .NET's allocator and collector, or 0 unless the slowdown lies there.

    Those are memset, helpers and unnamed parts of the runtime, none of which is the cause.
    """
    runtime = [f for f in profile.functions if is_dotnet_runtime(f.module)]
    helpers = [f for f in profile.functions if f.module != KERNEL and _HELPER.search(f.name)]
    grown = [f for f in dict.fromkeys(runtime + helpers) if f.time.delta > 0]
    more = sum(f.time.delta for f in grown)
    if profile.allocation:
        allocates = profile.allocation.grew
    else:
        in_runtime = sum(f.time.delta for f in runtime) > _LEAST_IN_RUNTIME * more
        allocates = in_runtime and any(_ALLOCATOR.search(f.name) for f in slower)
    own = max((f.time.delta for f in slower if f not in grown and f.module != KERNEL), default=0)
    return more if runtime and allocates and own < more else 0.0


def _allocating(profile: Profile, slower: list[Function]) -> str:
    if not (more := allocator_time(profile, slower)):
        return ""
    guess = "" if profile.allocation else "It probably allocates more. "
    touched = [function_name(f) for f in profile.functions if f.touched and f.time.delta > 0]
    where = f" The diff touches {touched[0]}." if touched else ""
    time = format_value(more, NANOSECONDS)
    return f"{guess}The runtime, with its allocator and collector, takes {time} more.{where}"


def _slower(functions: list[Function]) -> str:
    worst = functions[0]
    more = format_value(worst.time.delta, NANOSECONDS)
    touched = ", and the diff touches it" if worst.touched else ""
    others = len(functions) - 1
    rest = f" {counted(others, 'other function is', 'other functions are')} slower too."
    growth = format_growth(worst.time)
    return f"{function_name(worst)} takes {more} more ({growth}){touched}.{rest if others else ''}"


def function_name(function: Function) -> str:
    if function.name == UNKNOWN:
        return f"Unnamed code in {function.module}"
    is_short = len(function.name) <= _LONGEST_NAME and not function.name.startswith("stub")
    return function.name if is_short else brief_name(function.name)


def format_growth(change: Change) -> str:
    """A percentage, or "new" where the good side had no more than a stray sample."""
    percent = percent_change(change.good.mean, change.bad.mean)
    return "new" if percent is None or percent > _AS_GOOD_AS_NEW else format_percent(percent)
