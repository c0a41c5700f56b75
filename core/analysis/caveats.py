"""What a history knows about a step besides its size: the range, and reasons to doubt it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from perftriage.core.analysis.changepoints.levels import median
from perftriage.core.clock import DAY, format_date, format_duration
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.judgement import Caveat, CaveatKind, Segment
from perftriage.core.model.series import Series
from perftriage.core.text import counted

# Longer than a long weekend, and than this many of the usual waits between points.
_SHORTEST_GAP = 4 * DAY
_WAITS_IN_A_GAP = 5
_SAME_LEVEL = 0.25  # of the step's height


def last_good(series: Series, index: int) -> int | None:
    """The last point of an earlier commit than the one at `index`."""
    commits = series.commits
    for earlier in range(index - 1, -1, -1):
        if (
            not any(commits)
            or commits[earlier]
            and not same_commit(commits[earlier], commits[index])
        ):
            return earlier
    return None


def range_between(series: Series, first: int, last: int) -> CommitRange | None:
    if not series.commits or not series.commits[first] or not series.commits[last]:
        return None
    return CommitRange(series.commits[first], series.commits[last])


def name_point(series: Series, index: int) -> str:
    """A point as a person would look it up."""
    commit = series.commits[index][:7] if series.commits else ""
    date = format_date(series.dates[index]) if series.dates else ""
    return f"{commit} ({date})" if commit and date else commit or date or f"point {index + 1}"


def outside_range(series: Series, step: int, plausible: range, filed: range) -> Iterator[Caveat]:
    """Only when no plausible place for the step is among the points of the filed range."""
    if plausible[0] <= filed[-1] and filed[0] <= plausible[-1]:
        return
    distance, side = (filed[0] - step, "before") if step < filed[0] else (step - filed[-1], "after")
    yield Caveat(
        CaveatKind.OUTSIDE_FILED_RANGE,
        f"The step is at {name_point(series, step)}, {counted(distance, 'point')} {side} "
        "the filed range.",
    )


def changed_conditions(series: Series, first: int, last: int) -> Iterator[Caveat]:
    """What changed between two points, other than the code."""
    harness, machines = series.harness_commits, series.machines
    if harness and harness[first] and harness[last]:
        changed = CommitRange(harness[first], harness[last])
        if not same_commit(changed.baseline, changed.compare):
            text = f"The benchmark repository changed at the same point ({changed})."
            yield Caveat(CaveatKind.HARNESS_CHANGED, text, changed)
    if machines and machines[first] and machines[last] and machines[first] != machines[last]:
        yield Caveat(CaveatKind.MACHINE_CHANGED, "The machine changed at the same point.")
    if series.dates and (wait := series.dates[last] - series.dates[first]) > _SHORTEST_GAP:
        waits = [abs(b - a) for a, b in pairwise(series.dates) if a != b]
        if wait > _WAITS_IN_A_GAP * (last - first) * median(waits):
            yield Caveat(
                CaveatKind.DATA_GAP,
                f"There are no points for {format_duration(wait)} after "
                f"{format_date(series.dates[first])}, so anything in that time may be the cause.",
            )


def seen_before(series: Series, segments: Sequence[Segment], step: int) -> Iterator[Caveat]:
    """The new level came and went earlier, as when a change is reverted and then reapplied."""
    at = next((i for i, segment in enumerate(segments) if segment.start == step), 0)
    if at < 2:
        return
    old, new = segments[at - 1].level, segments[at].level
    for earlier in reversed(segments[: at - 1]):
        if abs(earlier.level - new) <= _SAME_LEVEL * abs(new - old):
            yield Caveat(
                CaveatKind.SEEN_BEFORE,
                f"The same level was seen from {name_point(series, earlier.start)} and went away "
                f"at {name_point(series, earlier.stop)}: look for a change that was "
                "reverted, then reapplied.",
            )
            return
