"""What a job's runs allocated, where their tool says (pure)."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median_low

from msgspec.structs import replace

from perftriage.core.model.job import JobCommits, Result, Run
from perftriage.core.model.reading import Allocation, AllocationChange


def typical(allocations: Iterable[Allocation | None]) -> Allocation | None:
    """The median, since a tool's own work can spill into one run's figure."""
    known = [allocation for allocation in allocations if allocation]
    sizes = [each.bytes for each in known if each.bytes is not None]
    counts = [each.count for each in known if each.count is not None]
    found = Allocation(median_low(sizes) if sizes else None, median_low(counts) if counts else None)
    return found if sizes or counts else None


def change_between(
    good: Iterable[Allocation | None], bad: Iterable[Allocation | None]
) -> AllocationChange | None:
    before, after = typical(good), typical(bad)
    return AllocationChange(before, after) if before and after else None


def with_allocations(result: Result, commits: JobCommits, runs: Sequence[Run]) -> Result:
    """Adds what the ends allocate, and each culprit against its parent."""
    if not result.outcome.is_answer or not any(run.allocation for run in runs):
        return result

    def between(good: str, bad: str) -> AllocationChange | None:
        before = [run for run in runs if run.side == (good, False)]
        after = [run for run in runs if run.commit == bad and (run.bad_env or good != bad)]
        return change_between(*([run.allocation for run in side] for side in (before, after)))

    lines = (commits.commits, *commits.branches.values())
    parents = {child.sha: parent.sha for line in lines for parent, child in pairwise(line)}
    culprits = tuple(
        replace(one, allocation=between(parents.get(one.sha, ""), one.sha))
        for one in result.culprits
    )
    ends = between(commits.commits[0].sha, commits.commits[-1].sha)
    told = culprits[0].allocation if len(culprits) == 1 else ends
    summary = result.summary
    if told:
        remarks = " ".join(result.remarks)  # the summary ends with them
        summary = f"{summary.removesuffix(remarks).rstrip()} {told.sentence} {remarks}".rstrip()
    return replace(result, summary=summary, culprits=culprits, allocation=ends)
