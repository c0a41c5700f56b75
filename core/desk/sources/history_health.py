"""What could not be read of reports and their histories, and how to say so. No network or numpy."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.derive.unread import describe_kept
from perftriage.core.desk import Desk
from perftriage.core.model.series import Failures, Unread
from perftriage.core.store import histories
from perftriage.core.text import counted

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


def stored_series_note(desk: Desk, key: str) -> str:
    """For the audit log: what a close rested on, if that could not be refreshed; or ""."""
    kept = describe_kept(histories.histories_of(desk.cache, key).values(), desk.clock.now())
    return kept and f"Rested on a stored series: {kept}"
