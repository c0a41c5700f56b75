"""Going on inside a blamed merge: a second search, of the branch that it brought in."""

import math

from msgspec.structs import replace

from perftriage.core.lab.search import sentences
from perftriage.core.lab.search.findings import Conclusion, Found
from perftriage.core.lab.search.state import ABOUT_HALF
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Culprit, Outcome, Result
from perftriage.core.model.judgement import Effect

_NEGLIGIBLE_SHARE = 0.1  # of a merge's step
_Z_OFFSETS = 5.0  # its own part holds the offsets of four builds


def next_merge(found: Result, *, into_merges: bool) -> Culprit | None:
    """One that was reached from a side branch is always entered: its step may be the trunk's."""
    waiting = (one for one in found.culprits if one.merge and not one.entered)
    return next((one for one in waiting if one.via or into_merges), None)


def with_branch(found: Result, trunk: Conclusion, merge: Culprit, inside: Result | None) -> Result:
    """Blames the branch's culprits, and the merge for what its branch does not explain.

    `trunk` concluded the job's own range. `inside` is None if the branch was not searched.
    """
    merged_by = merge.merged_by or ("" if merge.via else merge.sha)
    inner = [
        replace(
            one,
            merged_by=merged_by,
            share=one.share if trunk.problem.filed_percent else _share(one, merge),
        )
        for one in (inside.culprits if inside else ())
    ]
    own, suspects = None, [*found.suspects, *(inside.suspects if inside else ())]
    if inside and inner:
        if part := _own_part(merge.effect, inside.effect):
            rest = replace(merge, entered=True, share=merge.share and merge.share * part)
            own = _judge_own_part(trunk, merge, part)
            (inner if own is Found.CULPRIT else suspects).append(rest)
    elif not merge.via or inside and inside.outcome is Outcome.NOT_REPRODUCED:
        inner = [replace(merge, entered=True)]
    else:
        found = _unresolved(found, merge, inside)
    # Branches can overlap, and so lead to one commit twice.
    culprits = _once([*(one for one in found.culprits if one is not merge), *inner])
    suspects = _once([*culprits, *suspects])[len(culprits) :]
    culprits.sort(key=lambda one: -(one.share or 0.0))
    if not culprits:
        found = replace(found, outcome=Outcome.NARROWED if found.range else Outcome.INCONCLUSIVE)
    return replace(
        found,
        summary=sentences.summary(trunk, culprits, merge.sha),
        culprits=tuple(culprits),
        suspects=tuple(suspects),
        undone=tuple(dict.fromkeys(found.undone + (inside.undone if inside else ()))),
        remarks=(*found.remarks, *sentences.branch_remarks(merge, inside, own)),
        out_of_budget=inside.out_of_budget if inside else found.out_of_budget,
    )


def _once(steps: list[Culprit]) -> list[Culprit]:
    firsts = {one.sha: one for one in reversed(steps)}
    return [one for one in steps if firsts[one.sha] is one]


def _judge_own_part(trunk: Conclusion, merge: Culprit, part: float) -> Found:
    """Holds it to the standard of any step, beside a branch that has the rest."""
    rise = part * abs(_rise(merge.effect.percent)) if merge.effect else 0.0
    if rise < ABOUT_HALF * trunk.half:
        return Found.TOO_SMALL
    return Found.CULPRIT if rise > _Z_OFFSETS * trunk.build_spread else Found.INDISTINCT


def _unresolved(found: Result, merge: Culprit, inside: Result | None) -> Result:
    """The step may be any trunk commit's, so a range stands in for the merge."""
    if inside and inside.spread and not inside.range:
        return replace(found, spread=found.spread or inside.spread)
    span = inside and inside.range or CommitRange(merge.via, merge.sha)
    timeouts = found.timeouts or (inside.timeouts if inside else None)
    return replace(found, range=found.range or span, timeouts=timeouts)


def _rise(percent: float) -> float:
    """On the scale on which successive steps add up."""
    return math.log(max(1 + percent / 100, 1e-9))


def _share(inner: Culprit, merge: Culprit) -> float | None:
    """Of the change between the job's ends. The search of the branch gave that of the branch's."""
    if inner.share is None or merge.share is None:
        return inner.share
    if inner.effect and merge.effect and merge.effect.percent:
        return merge.share * _rise(inner.effect.percent) / _rise(merge.effect.percent)
    return merge.share * inner.share


def _own_part(merge: Effect | None, branch: Effect | None) -> float:
    """The part of a merge's step that its branch lacks, or 0 if noise could explain that."""
    if merge is None or branch is None or not merge.percent:
        return 0.0
    whole = _rise(merge.percent)
    least = min(_rise(end) / whole for end in (merge.low, merge.high))
    most = max(_rise(end) / whole for end in (branch.low, branch.high))
    return 1 - _rise(branch.percent) / whole if least - most > _NEGLIGIBLE_SHARE else 0.0
