"""The queue's rows in the cache. Each write takes the next revision, so readers load only news."""

from collections.abc import Iterable, Mapping

from msgspec import msgpack

from perftriage.core.model.row import Row
from perftriage.core.store.cache import Cache
from perftriage.core.store.notes import Namespace

_REVISION = Namespace("rows revision", int)


def followed_scope(scope: str) -> str:
    """Where the rows of its handed-over issues are kept, apart from its queue."""
    return f"{scope} followed"


def put_row(cache: Cache, scope: str, row: Row) -> None:
    """Stores the row under the next revision. Call it inside a transaction."""
    revision = _revision(cache) + 1
    _REVISION.put(cache, "", revision)
    sql = "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)"
    cache.execute(sql, (row.key, scope, revision, msgpack.encode(row)))


def drop_row(cache: Cache, key: str) -> None:
    cache.execute("DELETE FROM rows WHERE key = ?", (key,))


def load_rows(
    cache: Cache, scope: str, known: Mapping[str, Row], known_revision: int
) -> tuple[Mapping[str, Row], int]:
    """The scope's rows and their revision. `known` itself comes back when nothing changed."""
    revision = _revision(cache)
    if revision < known_revision:  # the cache was started again
        known, known_revision = {}, 0
    sql = "SELECT record FROM rows WHERE scope = ? AND revision > ?"
    news = cache.decode_all(cache.query(sql, (scope, known_revision)), Row)
    rows = {**known, **{row.key: row for row in news}} if news else known
    if known and len(rows) != count_rows(cache, scope):
        keys = cache.query("SELECT key FROM rows WHERE scope = ?", (scope,))
        rows = {key: rows[key] for (key,) in keys if key in rows}
    return rows, revision


def count_rows(cache: Cache, scope: str) -> int:
    return int(cache.value("SELECT count(*) FROM rows WHERE scope = ?", (scope,)))


def rows_of(cache: Cache, keys: Iterable[str]) -> dict[str, Row]:
    sql = "SELECT record FROM rows WHERE key = ?"
    records = [record for key in keys for record in cache.query(sql, (key,))]
    return {row.key: row for row in cache.decode_all(records, Row)}


def _revision(cache: Cache) -> int:
    return _REVISION.get(cache) or 0
