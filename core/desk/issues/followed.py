"""Keeping handed-over issues fresh, and acknowledging their news.

The listing of transferred reports brings the changes to all of them in one request. It goes by a
label, so an issue that lacks it, or may have lost it, is read by itself.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from perftriage.core.actions.plans import among
from perftriage.core.clock import DAY
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.listing import RECENT
from perftriage.core.desk.issues.resolve import MOVED_OR_DELETED
from perftriage.core.errors import NotFoundError
from perftriage.core.github.client import GitHub
from perftriage.core.model.hand_over import HandOver
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.store import issues, notes, rows
from perftriage.core.store.facts import ACKNOWLEDGED, MARKS
from perftriage.core.text import counted

_MOST_READS = 5  # at one sync


def fetch_unlisted(desk: Desk, github: GitHub, scope: str) -> Iterator[list[Issue]]:
    """Reads the few followed issues that have waited longest, of those that no listing covers."""
    now, label = desk.clock.now(), desk.settings.github.transferred_label
    due = []
    for ref in _followed(desk, scope):
        stored, read_at = issues.get_issue(desk.cache, str(ref)), _read_at(desk, ref)
        if stored is None:  # the cache was deleted, or the issue was
            is_due = now - read_at > DAY
        else:
            is_listed = bool(among([label], stored.labels))
            is_due = not is_listed or now - max(read_at, stored.updated_at) > DAY
        if is_due:
            due.append((read_at, ref, stored))
    for _, ref, stored in sorted(due, key=lambda one: one[:2])[:_MOST_READS]:
        try:
            found = [github.issue(ref)]
        except NotFoundError:
            found = []
        if stored and not any(issue.ref == ref for issue in found):
            found = [replace(stored, is_open=False, state_reason=MOVED_OR_DELETED)]
        yield found
        notes.FOLLOWED_READ_AT.put(desk.cache, str(ref), now)


def acknowledge(desk: Desk, shown: Mapping[str, HandOver]) -> str:
    """Acknowledge the news as it was shown, so that what has come since is still news."""
    now = desk.clock.now()
    with_news = {key: hand_over for key, hand_over in shown.items() if hand_over.news(now)}
    with desk.journal.transaction():
        for key, hand_over in with_news.items():
            ACKNOWLEDGED.put(desk.journal, key, hand_over.acknowledgement(now))
        for key in shown:
            MARKS.drop(desk.journal, key)
    return f"Acknowledged the news of {counted(len(with_news), 'issue')}."


def _followed(desk: Desk, scope: str) -> set[IssueRef]:
    """Those in other repositories: the view's, and our hand-overs that the cache has lost."""
    shown, _ = rows.load_rows(desk.cache, rows.followed_scope(scope), {}, 0)
    refs = {IssueRef(key.rpartition("#")[0], row.number or 0) for key, row in shown.items()}
    ours = audit.sent_since(desk, desk.clock.now() - RECENT)
    refs |= {ref for ref in ours if not issues.scope_of(desk.cache, str(ref))}
    return {ref for ref in refs if ref.repo != scope}


def _read_at(desk: Desk, ref: IssueRef) -> float:
    return notes.FOLLOWED_READ_AT.get(desk.cache, str(ref)) or 0.0
