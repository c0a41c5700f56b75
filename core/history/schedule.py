"""What stands after a fetch, and when to fetch again."""

from collections.abc import Iterable

from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.series import Failure, History, NoHistory, Series, failure_of

_OLD = 30 * DAY
_POINTS_TO_SETTLE = 30  # about a week of the lab's points
_SLOWDOWN = 4


def merge(stored: History | None, fetched: History, now: float) -> History:
    """Returns the history to store. A fetch that failed never costs us the series that we have."""
    if isinstance(fetched, Series) and isinstance(stored, Series):
        fetched = _unless_remnant(fetched, stored)
    if isinstance(fetched, Series):
        return fetched if fetched.fetched_at else replace(fetched, fetched_at=now)
    earlier = failure_of(stored) if stored else None
    is_same = earlier and earlier.failure is fetched.failure
    failure = replace(fetched, since=earlier.since if earlier and is_same else now)
    if isinstance(stored, Series) and _still_applies(stored, failure):
        return replace(stored, kept_because=failure)
    return failure


def _unless_remnant(fetched: Series, stored: Series) -> History:
    """A page can be well formed and have lost its runs. Old ones may scroll off; new ones not."""
    if not (fetched.page and stored.page and fetched.page.link == stored.page.link):
        return fetched
    is_older = fetched.dates and stored.dates and max(fetched.dates) < max(stored.dates)
    is_blank = any(stored.values) and not any(fetched.values)
    if is_older or is_blank or len(fetched.values) < 2 <= len(stored.values):
        why = "The history page has lost points that it had before."
        return NoHistory(why, failure=Failure.REFUSED, page=fetched.page.link, brief="points lost")
    return fetched


def _still_applies(series: Series, failure: NoHistory) -> bool:
    links_elsewhere = series.page and failure.page and series.page.link != failure.page
    return not links_elsewhere and (failure.transient or failure.failure is not Failure.ABSENT)


def refresh_interval(tests: Iterable[TestAssessment], age: float, usual: float) -> float:
    """Returns the seconds between fetches: more for an old issue, and more for a settled one."""
    is_settled = all(
        test.judgement.verdict is not Verdict.UNCLEAR
        and test.judgement.later_points >= _POINTS_TO_SETTLE
        for test in tests
    )
    return usual * (_SLOWDOWN if is_settled else 1) * (_SLOWDOWN if age > _OLD else 1)


def next_fetch(histories: Iterable[History], interval: float, now: float) -> float:
    """Returns when an issue's histories are due, which a failure can bring forward."""
    return now + min((_wait(history, interval, now) for history in histories), default=interval)


def _wait(history: History, interval: float, now: float) -> float:
    if (failure := failure_of(history)) is None:
        return interval
    if failure.transient:
        return 0
    if isinstance(history, Series) or failure.failure is Failure.NOT_UNDERSTOOD:
        # As long again as it has failed: maintenance ends soon, and a new layout does not.
        return min(max(now - failure.since, 0), interval)
    return interval
