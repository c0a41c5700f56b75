"""What could not be read of reports and their histories, and how to say so. No network or numpy."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.actions.outbox.markers import is_marked
from perftriage.core.clock import format_duration, format_time
from perftriage.core.desk import Desk
from perftriage.core.model.filing import FiledTest, Filing
from perftriage.core.model.issue import Issue, IssueSource
from perftriage.core.model.series import Failure, History, Series, failure_of
from perftriage.core.store import histories
from perftriage.core.store.histories import Failures, Unread
from perftriage.core.text import counted
from perftriage.core.units import NANOSECONDS

_MOST_CAUSES = 5
_NEW_LAYOUT = "The bot may have a new layout."


class HistoryHealth(Struct, frozen=True):
    """Counts over a scope's open issues."""

    pages_not_understood: int = 0
    series_kept: int = 0
    unread: tuple[tuple[Unread, int], ...] = ()  # with counts, the commonest first
    reports_without_links: int = 0
    odd_names: tuple[str, ...] = ()  # one for each report that has any


def history_health(desk: Desk, scope: str) -> HistoryHealth:
    return health_of(histories.failures_in(desk.cache, scope))


def health_of(reports: Sequence[Failures]) -> HistoryHealth:
    unread = {page: cause for report in reports for page, cause in report.unread.items()}
    return HistoryHealth(
        len({page for report in reports for page in report.pages_not_understood}),
        sum(report.series_kept for report in reports),
        tuple(Counter(unread.values()).most_common()),
        sum(report.lacks_links for report in reports),
        tuple(report.odd_name for report in reports if report.odd_name),
    )


def is_mostly_unread(desk: Desk, scope: str) -> bool:
    reports = histories.failures_in(desk.cache, scope)
    return bool(reports) and most_failed(reports, histories.tried_in(desk.cache, scope))


def most_failed(reports: Sequence[Failures], tried: Sequence[int]) -> bool:
    """By tests or by reports, so that one long report which reads well hides nothing."""
    failed_tests = sum(report.failed for report in reports)
    failed_reports = sum(2 * report.failed > report.tried for report in reports)
    return 2 * failed_tests > sum(tried) or 2 * failed_reports > sum(map(bool, tried))


def failures_of(desk: Desk, issue: Issue, filing: Filing, found: Mapping[str, History]) -> Failures:
    """A linked test that is not in `found` was not tried."""
    if not filing.tests:
        is_bots = _should_link(desk, issue, filing)
        return Failures(int(is_bots), int(is_bots), lacks_links=is_bots)
    unlinked = _unlinked(desk, issue, filing, found)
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
    desk: Desk, issue: Issue, filing: Filing, found: Mapping[str, History]
) -> set[str]:
    """The ids of the tests that have a history somewhere, which the latest fetch did not bring."""
    return _unlinked(desk, issue, filing, found) | {
        test.id
        for test in filing.tests
        if failure_of(found[test.id]) and (test.history_url or _source_failed(found[test.id]))
    }


def _source_failed(history: History) -> bool:
    failure = failure_of(history)
    return bool(failure and (failure.transient or failure.failure is not Failure.ABSENT))


def _is_time(test: FiledTest) -> bool:
    return test.baseline.unit in (NANOSECONDS, None)


def _should_link(desk: Desk, issue: Issue, filing: Filing) -> bool:
    """A pasted table, a copy saved from a browser and a draft of ours have no links."""
    history = desk.settings.history
    reads_pages = "pages" in history.sources and bool(history.origins)
    is_bots = issue.source is IssueSource.GITHUB and not (filing.is_pasted or is_marked(issue.body))
    return reads_pages and is_bots


def _unlinked(desk: Desk, issue: Issue, filing: Filing, found: Mapping[str, History]) -> set[str]:
    """The tests whose rows should link to a page and do not, unless another source has them."""
    tests = {
        test.id
        for test in filing.tests
        if not test.history_url and _is_time(test) and not isinstance(found.get(test.id), Series)
    }
    return tests if tests and _should_link(desk, issue, filing) else set()


def sample_path(desk: Desk) -> Path:
    """Where a page that was not understood is kept."""
    return desk.home.logs / "page-not-understood.html"


def where_sample_is(desk: Desk) -> str:
    path = sample_path(desk)
    return f"One is saved for a bug report: {path}" if path.exists() else ""


def health_warnings(desk: Desk, health: HistoryHealth) -> list[str]:
    lines = []
    if count := health.reports_without_links:
        reports = counted(count, "report has", "reports have")
        lines.append(f"{reports} rows that yield no history link. {_NEW_LAYOUT}")
    if names := health.odd_names:
        reports = counted(len(names), "report has", "reports have")
        lines.append(f"{reports} names that cannot be a test's, such as {names[0]}. {_NEW_LAYOUT}")
    for cause, count in health.unread[:_MOST_CAUSES]:
        lines.append(f"{counted(count, 'history', 'histories')} could not be read. {cause.reason}")
    if count := sum(count for _, count in health.unread[_MOST_CAUSES:]):
        lines.append(f"{count:,} more could not be read. `perftriage report ISSUE` says why.")
    if count := health.pages_not_understood:
        lines.append(
            f"{counted(count, 'history page was', 'history pages were')} not understood. "
            f"The site may be down, or have a new layout. {where_sample_is(desk)}".rstrip()
        )
    if count := health.series_kept:
        lines.append(
            f"{counted(count, 'history', 'histories')} could not be refreshed, "
            "so what was stored stands. `perftriage report ISSUE` says how old it is."
        )
    return lines


def health_notes(health: HistoryHealth) -> list[str]:
    """The warnings in a few words each, for the status line. The largest count comes first."""
    pages, unlinked = health.pages_not_understood, health.reports_without_links
    unread, odd = sum(count for _, count in health.unread), len(health.odd_names)
    brief = health.unread[0][0].brief if health.unread else ""
    cause = brief and f": {brief}{'…' * (len(health.unread) > 1)}"
    notes = [
        (pages, f"{counted(pages, 'page')} not understood"),
        (unread, f"{counted(unread, 'history', 'histories')} unread{cause}"),
        (unlinked, f"{counted(unlinked, 'report')} without links"),
        (odd, f"{counted(odd, 'report')} with odd names"),
    ]
    return [words for count, words in sorted(notes, key=lambda note: -note[0]) if count]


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


def stored_series_note(desk: Desk, key: str) -> str:
    """For the audit log: what a close rested on, if that could not be refreshed; or ""."""
    kept = describe_kept(histories.histories_of(desk.cache, key).values(), desk.clock.now())
    return kept and f"Rested on a stored series: {kept}"
