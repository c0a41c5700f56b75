"""What the refresh derives in the cache, and the marks that say what is out of date."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from msgspec import msgpack

from perftriage.core.model.assessment import Assessment, Judged
from perftriage.core.model.event import Event
from perftriage.core.store.cache import Cache


class Stage(IntEnum):
    """Where the derivation of an issue must begin again."""

    SCHEDULE = 0  # its histories were fetched: judge them, and say when they are due again
    JUDGE = 1
    CONCLUDE = 2


class Ungrouped(NamedTuple):
    """A scope whose events are out of date. An urgent change could stop a close."""

    scope: str
    revision: int
    urgent: bool


def mark(cache: Cache, key: str, stage: Stage = Stage.JUDGE) -> None:
    _mark(cache, stage, "SELECT key, ?1 FROM issues WHERE key = ?2", key)


def mark_scope(cache: Cache, scope: str | None) -> None:
    """Marks its issues, or with None every issue."""
    _mark(cache, Stage.JUDGE, "SELECT key, ?1 FROM issues WHERE scope = coalesce(?2, scope)", scope)


def mark_touched(cache: Cache, key: str) -> None:
    """Marks the issue whose facts changed, also under the number that a transfer gave it."""
    mark(cache, key)
    _mark(cache, Stage.JUDGE, "SELECT key, ?1 FROM judged WHERE former_key = ?2", key)


def _mark(cache: Cache, stage: Stage, keys: str, name: str | None) -> None:
    update = "ON CONFLICT (key) DO UPDATE SET stage = min(stage, excluded.stage)"
    cache.execute(f"INSERT INTO stale {keys} {update}", (stage, name))


def marked(cache: Cache, stages: Iterable[Stage], limit: int) -> list[tuple[str, str, Stage]]:
    """The key, scope and stage of some issues that wait at these stages."""
    wanted = ", ".join(str(stage.value) for stage in stages)
    sql = "SELECT key, scope, stage FROM stale CROSS JOIN issues USING (key)"
    rows = cache.query(f"{sql} WHERE stage IN ({wanted}) LIMIT ?", (limit,))
    return [(key, scope, Stage(stage)) for key, scope, stage in rows]


def unmark(cache: Cache, key: str) -> None:
    cache.execute("DELETE FROM stale WHERE key = ?", (key,))


def mark_ungrouped(cache: Cache, scope: str, *, urgent: bool = True) -> None:
    cache.execute(
        "INSERT OR REPLACE INTO ungrouped (scope, urgent) "
        "VALUES (?1, ?2 OR EXISTS (SELECT 1 FROM ungrouped WHERE scope = ?1 AND urgent))",
        (scope, urgent),
    )


def mark_drafts_ungrouped(cache: Cache) -> None:
    for (scope,) in cache.query("SELECT DISTINCT scope FROM digests WHERE key GLOB 'draft:*'"):
        mark_ungrouped(cache, scope)


def ungrouped(cache: Cache) -> list[Ungrouped]:
    return [Ungrouped(*row) for row in cache.query("SELECT scope, revision, urgent FROM ungrouped")]


def put_judged(cache: Cache, scope: str, judged: Judged, digest: bytes) -> bytes:
    """Keeps it with what grouping needs. Returns the digest that this scope had before, or b""."""
    key = judged.assessment.key
    kept = cache.value("SELECT record FROM digests WHERE key = ? AND scope = ?", (key, scope))
    cache.execute("INSERT OR REPLACE INTO digests VALUES (?, ?, ?)", (key, scope, digest))
    row = (key, judged.former_key or None, msgpack.encode(judged))
    cache.execute("INSERT OR REPLACE INTO judged VALUES (?, ?, ?)", row)
    cache.execute("UPDATE stale SET stage = ? WHERE key = ?", (Stage.CONCLUDE, key))
    return kept or b""


def get_judged(cache: Cache, key: str) -> Judged | None:
    return cache.get("judged", key, Judged)


def digests_in(cache: Cache, scope: str) -> Iterator[bytes]:
    rows = cache.query("SELECT record FROM digests WHERE scope = ? ORDER BY key", (scope,))
    return (record for (record,) in rows)


def put_events(cache: Cache, of: Ungrouped, events: Mapping[str, Event]) -> bool:
    """Stores those that changed, and marks their issues. False if another refresh came first."""
    if cache.value("SELECT 1 FROM ungrouped WHERE scope = ?", (of.scope,)) is None:
        return False
    kept = dict(cache.query("SELECT key, hash FROM events"))
    sql = "INSERT OR REPLACE INTO events SELECT key, ?, ? FROM issues WHERE key = ?"
    for key, event in events.items():
        packed = msgpack.encode(event)
        if (short := hashlib.blake2b(packed, digest_size=8).digest()) != kept.get(key):
            cache.execute(sql, (short, packed, key))
            mark(cache, key, Stage.CONCLUDE)
    cache.execute("DELETE FROM ungrouped WHERE revision = ?", (of.revision,))
    return True


def get_event(cache: Cache, key: str) -> Event | None:
    return cache.get("events", key, Event)


def put_assessment(cache: Cache, assessment: Assessment) -> None:
    sql = "INSERT OR REPLACE INTO assessments VALUES (?, ?)"
    cache.execute(sql, (assessment.key, msgpack.encode(assessment)))


def get_assessment(cache: Cache, key: str) -> Assessment | None:
    return cache.get("assessments", key, Assessment)


def drop(cache: Cache, key: str) -> bool:
    """Drops all that was derived for an issue. True if it took part in grouping."""
    for table in ("stale", "judged", "events", "assessments", "rows", "open_members"):
        cache.execute(f"DELETE FROM {table} WHERE key = ?", (key,))
    return cache.execute("DELETE FROM digests WHERE key = ?", (key,)).rowcount > 0


def put_open_members(cache: Cache, scope: str, members: Iterable[tuple[str, str]]) -> None:
    """Replace the scope's (key, event id) pairs, keeping their order and only open issues."""
    cache.execute("DELETE FROM open_members WHERE scope = ?", (scope,))
    sql = (
        "INSERT OR REPLACE INTO open_members "
        "SELECT key, scope, ?, ? FROM issues WHERE key = ? AND is_open"
    )
    for position, (key, event_id) in enumerate(members):
        cache.execute(sql, (event_id, position, key))


def open_members(cache: Cache, event_id: str, limit: int) -> list[str]:
    """The first open issues of an event that is too large for its issues to list each other."""
    sql = (
        "SELECT key FROM open_members CROSS JOIN issues USING (key) "
        "WHERE event = ? AND is_open ORDER BY position LIMIT ?"
    )
    return [key for (key,) in cache.query(sql, (event_id, limit))]
