"""Which stored histories could not be refreshed, and how to say so. No network, no numpy."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from perftriage.core.clock import format_duration, format_time
from perftriage.core.desk import Desk
from perftriage.core.model.series import History, Series
from perftriage.core.store import histories
from perftriage.core.text import counted


class HistoryHealth(Struct, frozen=True):
    """Counts over a scope's open issues."""

    pages_not_understood: int = 0
    series_kept: int = 0


def history_health(desk: Desk, scope: str) -> HistoryHealth:
    return HistoryHealth(*histories.count_failures(desk.cache, scope))


def sample_path(desk: Desk) -> Path:
    """Where a page that was not understood is kept."""
    return desk.home.logs / "page-not-understood.html"


def where_sample_is(desk: Desk) -> str:
    path = sample_path(desk)
    return f"One is saved for a bug report: {path}" if path.exists() else ""


def health_warnings(desk: Desk, health: HistoryHealth) -> list[str]:
    lines = []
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
