"""Issues and their assessments in the cache.

A scope is what one console shows and what is grouped into events together: a repository's
reports, or a set of opened files.
"""

import math
from collections.abc import Iterable

from msgspec import msgpack

from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import Issue
from perftriage.core.store.cache import Cache

# Three due times are states: no history was fetched yet, they are due at once, or they never are.
_UNFETCHED, _AT_ONCE, _NEVER = 0, 1, math.inf


def put_issue(cache: Cache, issue: Issue, scope: str) -> None:
    cache.execute(
        "INSERT INTO issues VALUES (?, ?, ?, ?, ?, 0, ?) ON CONFLICT (key) DO UPDATE SET "
        "scope = excluded.scope, is_open = excluded.is_open, updated_at = excluded.updated_at, "
        "record = excluded.record",
        (issue.key, scope, issue.repo, issue.is_open, issue.updated_at, msgpack.encode(issue)),
    )


def get_issue(cache: Cache, key: str) -> Issue | None:
    record = cache.value("SELECT record FROM issues WHERE key = ?", (key,))
    return None if record is None else cache.decode(record, Issue)


def scope_of(cache: Cache, key: str) -> str | None:
    scope: str | None = cache.value("SELECT scope FROM issues WHERE key = ?", (key,))
    return scope


def keys_in(cache: Cache, scope: str) -> list[str]:
    return [key for (key,) in cache.query("SELECT key FROM issues WHERE scope = ?", (scope,))]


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
        "SELECT key, is_open FROM issues JOIN digests USING (key) "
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
    cache.execute("DELETE FROM issues WHERE key = ?", (key,))


def put_assessment(cache: Cache, assessment: Assessment) -> None:
    sql = "INSERT OR REPLACE INTO assessments VALUES (?, ?)"
    cache.execute(sql, (assessment.key, msgpack.encode(assessment)))


def get_assessment(cache: Cache, key: str) -> Assessment | None:
    record = cache.value("SELECT record FROM assessments WHERE key = ?", (key,))
    return None if record is None else cache.decode(record, Assessment)


def drop_assessment(cache: Cache, key: str) -> None:
    for table in ("assessments", "rows", "digests", "open_members"):
        cache.execute(f"DELETE FROM {table} WHERE key = ?", (key,))


def put_digest(cache: Cache, key: str, scope: str, digest: bytes, event_hash: bytes) -> bytes:
    """Keep what grouping needs of an issue. Returns what this scope kept before, or b""."""
    kept = cache.value("SELECT record FROM digests WHERE key = ? AND scope = ?", (key, scope))
    sql = "INSERT OR REPLACE INTO digests VALUES (?, ?, ?, ?)"
    cache.execute(sql, (key, scope, event_hash, digest))
    return kept or b""


def digests_in(cache: Cache, scope: str) -> list[tuple[str, bytes, bytes]]:
    """(key, hash of the event it was last given, digest)"""
    sql = "SELECT key, event_hash, record FROM digests WHERE scope = ? ORDER BY key"
    return cache.query(sql, (scope,))


def put_open_members(cache: Cache, scope: str, members: Iterable[tuple[str, str]]) -> None:
    """Replace the scope's (key, event id) pairs, keeping their order and only open issues."""
    cache.execute("DELETE FROM open_members WHERE scope = ?", (scope,))
    sql = (
        "INSERT OR REPLACE INTO open_members "
        "SELECT key, scope, ?, ? FROM issues WHERE key = ? AND is_open"
    )
    for position, (key, event_id) in enumerate(members):
        cache.execute(sql, (event_id, position, key))


def drop_open_member(cache: Cache, key: str) -> None:
    cache.execute("DELETE FROM open_members WHERE key = ?", (key,))


def open_members(cache: Cache, event_id: str, limit: int) -> list[str]:
    """The first open issues of an event that is too large for its issues to list each other."""
    sql = "SELECT key FROM open_members WHERE event = ? ORDER BY position LIMIT ?"
    return [key for (key,) in cache.query(sql, (event_id, limit))]
