"""Going on inside a blamed merge: a second search, of the branch that it brought in."""

import math

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.lab.search.conclusion import describe_culprits
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.job import Culprit, Outcome, Result, Revision
from perftriage.core.model.judgement import Effect
from perftriage.core.units import format_percent

_NEGLIGIBLE_SHARE = 0.1  # of a merge's step


class BranchSearch(Struct, frozen=True):
    """Kept in the journal, so that a resumed job goes on in the same branch."""

    found: Result  # before it
    merge: str
    commits: tuple[Revision, ...]  # where the branch began, then its own
    first_round: int


def next_merge(found: Result, *, into_merges: bool) -> Culprit | None:
    """One that was reached from a side branch is always entered: its step may be the trunk's."""
    waiting = (one for one in found.culprits if one.merge and not one.entered)
    return next((one for one in waiting if one.via or into_merges), None)


def with_branch(found: Result, sha: str, inside: Result | None, *, is_filed: bool) -> Result:
    """Blames the branch's culprits, and the merge for what its branch does not explain.

    `inside` is None if the branch was not searched.
    """
    merge = next(culprit for culprit in found.culprits if culprit.sha == sha)
    inner = [
        replace(
            one,
            merged_by=merge.merged_by or ("" if merge.via else sha),
            share=_share(one, merge, is_filed=is_filed),
        )
        for one in (inside.culprits if inside else ())
    ]
    remarks = _remarks(merge, inside)
    if inside and inner:
        if own := _own_part(merge.effect, inside.effect):
            inner.append(replace(merge, entered=True, share=merge.share and merge.share * own))
            remarks.append(f"The merge {short_sha(sha)} itself adds the rest of its step.")
    elif not merge.via or inside and inside.outcome is Outcome.NOT_REPRODUCED:
        inner = [replace(merge, entered=True)]
    else:
        found = _unresolved(found, merge, inside)
    culprits = [*inner, *(one for one in found.culprits if one is not merge)]
    culprits.sort(key=lambda one: -(one.share or 0.0))
    if culprits:
        opening = describe_culprits(culprits, is_filed=is_filed)
    else:
        opening = f"The change comes in with the merge {short_sha(sha)}, which is not blamed."
        found = replace(found, outcome=Outcome.NARROWED if found.range else Outcome.INCONCLUSIVE)
    rest = found.summary.removeprefix(describe_culprits(found.culprits, is_filed=is_filed))
    return replace(
        found,
        summary=opening + rest,
        culprits=tuple(culprits),
        undone=found.undone + (inside.undone if inside else ()),
        remarks=(*found.remarks, *remarks),
        out_of_budget=inside.out_of_budget if inside else found.out_of_budget,
    )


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


def _share(inner: Culprit, merge: Culprit, *, is_filed: bool) -> float | None:
    """Its share of the job's change. The search of the branch gave that of the branch's."""
    if is_filed or inner.share is None or merge.share is None:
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


def _remarks(culprit: Culprit, inside: Result | None) -> list[str]:
    merge = short_sha(culprit.sha)
    if inside is None and culprit.via:
        return [f"The commits that {merge} adds to {short_sha(culprit.via)} were not searched."]
    if inside is None:
        return [f"The merge {merge} has no single branch in a clone to search."]
    if inside.outcome is Outcome.NOT_REPRODUCED:
        line = f"The line before {merge}" if culprit.via else f"The branch that {merge} merged"
        return [f"{line} is no worse by itself, only once it is merged."]
    if inside.culprits:
        outer = short_sha(culprit.merged_by) if culprit.via else merge
        named = [one for one in inside.culprits if outer and not one.via]
        return [*(_came_in(one, outer) for one in named), *inside.remarks]
    where = [f"There the change lies in {inside.range}."] if inside.range else []
    return [f"Inside the merge {merge}: {inside.summary}", *where, *inside.remarks]


def _came_in(culprit: Culprit, merge: str) -> str:
    step = f", where it measured {format_percent(culprit.effect.percent)}" if culprit.effect else ""
    return f"{short_sha(culprit.sha)} is on the branch that {merge} merged{step}."
