"""Going on inside a blamed merge: a second search, of the branch that it brought in."""

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Culprit, Outcome, Result, Revision
from perftriage.core.units import format_percent


class BranchSearch(Struct, frozen=True):
    """Kept in the journal, so that a resumed job goes on in the same branch."""

    found: Result  # before it
    merge: str
    commits: tuple[Revision, ...]  # where the branch began, then its own
    first_round: int


def with_branch(found: Result, sha: str, inside: Result | None, *, is_filed: bool) -> Result:
    """Blames the branch's culprits in place of the merge. `inside` is None if it has no line."""
    merge = next(culprit for culprit in found.culprits if culprit.sha == sha)
    scale = 1.0 if is_filed else merge.share or 1.0
    inner = [
        replace(one, merged_by=merge.merged_by or sha, share=one.share and one.share * scale)
        for one in (inside.culprits if inside else ())
    ]
    instead = inner or [replace(merge, entered=True)]
    return replace(
        found,
        culprits=tuple(
            new for old in found.culprits for new in (instead if old is merge else [old])
        ),
        remarks=(*found.remarks, *_remarks(short_sha(sha), inside)),
        out_of_budget=bool(inside and inside.out_of_budget),
    )


def _remarks(merge: str, inside: Result | None) -> list[str]:
    if inside is None:
        return [f"The merge {merge} has no single branch in a clone to search."]
    if inside.outcome is Outcome.NOT_REPRODUCED:
        return [f"The branch that {merge} merged is no worse by itself, only once it is merged."]
    if inside.culprits:
        return [*(_came_in(culprit, merge) for culprit in inside.culprits), *inside.remarks]
    where = [f"On that branch the change lies in {inside.range}."] if inside.range else []
    return [f"Inside the merge {merge}: {inside.summary}", *where, *inside.remarks]


def _came_in(culprit: Culprit, merge: str) -> str:
    step = f", where it measured {format_percent(culprit.effect.percent)}" if culprit.effect else ""
    return f"{short_sha(culprit.sha)} is on the branch that {merge} merged{step}."
