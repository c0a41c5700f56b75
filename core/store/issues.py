"""Issues and what they claim, in the cache. Storing one marks it for the next refresh.

A scope is what one console shows and what is grouped into events together: a repository's
reports, or a set of opened files.
"""

import math

from msgspec import msgpack

from perftriage.core.model.filing import Filing
from perftriage.core.model.issue import Issue
from perftriage.core.store import derived
from perftriage.core.store.cache import Cache

# Three due times are states: no history was fetched yet, they are due at once, or they never are.
_UNFETCHED, _AT_ONCE, _NEVER = 0, 1, math.inf


def put_issue(cache: Cache, issue: Issue, scope: str, filing: Filing | None) -> None:
    """`filing` is None if it is no regression report. Call it inside a transaction."""
    if (left := scope_of(cache, issue.key)) not in (None, scope):
        derived.mark_ungrouped(cache, str(left))
    cache.execute(
        "INSERT INTO issues VALUES (?, ?, ?, ?, ?, 0, ?) ON CONFLICT (key) DO UPDATE SET "
        "scope = excluded.scope, is_open = excluded.is_open, updated_at = excluded.updated_at, "
        "record = excluded.record",
        (issue.key, scope, issue.repo, issue.is_open, issue.updated_at, msgpack.encode(issue)),
    )
    if filing is None:
        cache.execute("DELETE FROM filings WHERE key = ?", (issue.key,))
    else:
        sql = "INSERT OR REPLACE INTO filings VALUES (?, ?)"
        cache.execute(sql, (issue.key, msgpack.encode(filing)))
    derived.mark(cache, issue.key)


def get_issue(cache: Cache, key: str) -> Issue | None:
    return cache.get("issues", key, Issue)


def get_filing(cache: Cache, key: str) -> Filing | None:
    return cache.get("filings", key, Filing)


def scope_of(cache: Cache, key: str) -> str | None:
    scope: str | None = cache.value("SELECT scope FROM issues WHERE key = ?", (key,))
    return scope


def keys_in(cache: Cache, scope: str) -> list[str]:
    return [key for (key,) in cache.query("SELECT key FROM issues WHERE scope = ?", (scope,))]


def extent(cache: Cache, scope: str) -> tuple[int, float | None]:
    """How many issues it has, and when one last changed."""
    sql = "SELECT count(*), max(updated_at) FROM issues WHERE scope = ?"
    return tuple(cache.query(sql, (scope,))[0])


def open_keys(cache: Cache, repo: str) -> set[str]:
    sql = "SELECT key FROM issues WHERE scope = ?1 AND repo = ?1 AND is_open"
    return {key for (key,) in cache.query(sql, (repo,))}


def departed_keys(cache: Cache, repo: str, before: float) -> set[str]:
    """Issues that were closed or moved out of `repo`, and have been quiet since `before`."""
    sql = (
        "SELECT key FROM issues WHERE scope = ?1 AND updated_at < ?2 "
        "AND NOT (repo = ?1 AND is_open)"
    )
    return {key for (key,) in cache.query(sql, (repo, before))}


def due_keys(cache: Cache, scope: str, now: float) -> dict[str, bool]:
    """The reports whose histories are due, newest first, and whether each is open."""
    sql = (
        "SELECT key, is_open FROM issues JOIN filings USING (key) "
        "WHERE issues.scope = ? AND history_due <= ? ORDER BY updated_at DESC"
    )
    return {key: bool(is_open) for key, is_open in cache.query(sql, (scope, now))}


def keys_awaiting_histories(cache: Cache, scope: str) -> list[str]:
    return list(due_keys(cache, scope, _UNFETCHED))


def awaits_histories(cache: Cache, key: str) -> bool:
    """Whether some test's history has never been fetched."""
    return is_due(cache, key, _UNFETCHED)


def has_fixed_histories(cache: Cache, key: str) -> bool:
    return _due_at(cache, key) == _NEVER


def is_due(cache: Cache, key: str, now: float) -> bool:
    return _due_at(cache, key) <= now


def _due_at(cache: Cache, key: str) -> float:
    return float(cache.value("SELECT history_due FROM issues WHERE key = ?", (key,)) or _UNFETCHED)


def await_histories(cache: Cache, key: str) -> None:
    set_due(cache, key, _UNFETCHED)


def fix_histories(cache: Cache, key: str) -> None:
    """Keeps the stored histories for good: they came from a scan, and have no source to ask."""
    set_due(cache, key, _NEVER)


def set_due(cache: Cache, key: str, due: float) -> None:
    cache.execute("UPDATE issues SET history_due = ? WHERE key = ?", (due, key))


def make_all_due(cache: Cache, scope: str) -> None:
    """Makes every fetched history due, except the fixed ones."""
    sql = "UPDATE issues SET history_due = min(history_due, ?) WHERE scope = ? AND history_due < ?"
    cache.execute(sql, (_AT_ONCE, scope, _NEVER))


def drop_issue(cache: Cache, key: str) -> None:
    if (scope := scope_of(cache, key)) and derived.drop(cache, key):
        derived.mark_ungrouped(cache, scope)
    cache.execute("DELETE FROM issues WHERE key = ?", (key,))
