"""Which of a report's histories exist, but could not be read."""

from collections.abc import Iterable, Mapping

from perftriage.core.actions.outbox.markers import is_marked
from perftriage.core.clock import format_duration, format_time
from perftriage.core.model.filing import FiledTest, Filing
from perftriage.core.model.issue import Issue, IssueSource
from perftriage.core.model.series import Failure, Failures, History, Series, Unread, failure_of
from perftriage.core.settings import Settings
from perftriage.core.text import counted
from perftriage.core.units import NANOSECONDS


def failures_of(
    settings: Settings, issue: Issue, filing: Filing, found: Mapping[str, History]
) -> Failures:
    """A linked test that is not in `found` was not tried."""
    if not filing.tests:
        is_bots = _should_link(settings, issue, filing)
        return Failures(int(is_bots), int(is_bots), lacks_links=is_bots)
    unlinked = _unlinked(settings, issue, filing, found)
    tried, failed, kept = len(unlinked), len(unlinked), 0
    not_understood, unread = set(), {}
    for test in filing.tests:
        if test.id in unlinked or (history := found.get(test.id)) is None:
            continue
        failure = failure_of(history)
        if failure and not (_source_failed(history) or test.history_url and _is_time(test)):
            continue  # no source has such a history
        tried += 1
        if failure:
            failed += 1
            kept += isinstance(history, Series)
            if failure.failure is Failure.NOT_UNDERSTOOD:
                not_understood.add(failure.page)
            else:
                unread[failure.page or f"{issue.key} {test.id}"] = Unread(
                    failure.brief, failure.reason
                )
    odd = filing.odd_names
    return Failures(
        max(tried, len(odd)),
        max(failed, len(odd)),
        bool(unlinked),
        odd[0] if odd else "",
        frozenset(not_understood),
        unread,
        kept,
    )


def unread_histories(
    settings: Settings, issue: Issue, filing: Filing, found: Mapping[str, History]
) -> set[str]:
    """The ids of the tests that have a history somewhere, which the latest fetch did not bring."""
    return _unlinked(settings, issue, filing, found) | {
        test.id
        for test in filing.tests
        if failure_of(found[test.id]) and (test.history_url or _source_failed(found[test.id]))
    }


def _source_failed(history: History) -> bool:
    failure = failure_of(history)
    return bool(failure and (failure.transient or failure.failure is not Failure.ABSENT))


def _is_time(test: FiledTest) -> bool:
    return test.baseline.unit in (NANOSECONDS, None)


def _should_link(settings: Settings, issue: Issue, filing: Filing) -> bool:
    """A pasted table, a copy saved from a browser and a draft of ours have no links."""
    history = settings.history
    reads_pages = "pages" in history.sources and bool(history.origins)
    is_bots = issue.source is IssueSource.GITHUB and not (filing.is_pasted or is_marked(issue.body))
    return reads_pages and is_bots


def _unlinked(
    settings: Settings, issue: Issue, filing: Filing, found: Mapping[str, History]
) -> set[str]:
    """The tests whose rows should link to a page and do not, unless another source has them."""
    tests = {
        test.id
        for test in filing.tests
        if not test.history_url and _is_time(test) and not isinstance(found.get(test.id), Series)
    }
    return tests if tests and _should_link(settings, issue, filing) else set()


def describe_kept(found: Iterable[History], now: float) -> str:
    """Says how many of an issue's series are kept ones, how old the oldest is and why; or ""."""
    kept = [
        (history.fetched_at, history.kept_because.reason)
        for history in found
        if isinstance(history, Series) and history.kept_because
    ]
    if not kept:
        return ""
    fetched_at, reason = min(kept)
    return (
        f"{counted(len(kept), 'history', 'histories')} kept from {format_time(fetched_at)} UTC, "
        f"{format_duration(now - fetched_at)} old when checked. {reason}"
    )
