"""Series in the cache. Tests of one lab lane share dates and commits, so those are kept once."""

import hashlib
import zlib
from functools import lru_cache

from msgspec import Struct, msgpack

from perftriage.core.model.series import History, NoHistory, Series
from perftriage.core.store.cache import Cache


class _Axis(Struct, frozen=True, array_like=True):
    dates: tuple[float, ...]
    commits: tuple[str, ...]
    harness_commits: tuple[str, ...]
    machines: tuple[str, ...]


class _Values(Struct, frozen=True, array_like=True):
    values: tuple[float, ...]
    unit: str | None
    higher_is_better: bool
    source: str


_SELECT = (
    "SELECT test, histories.record, axes.record FROM histories "
    "LEFT JOIN axes ON axes.id = axis WHERE key = ?"
)


def put_history(cache: Cache, key: str, test_id: str, history: History) -> None:
    record: _Values | NoHistory
    if isinstance(history, Series):
        axis_id = _put_axis(cache, history)
        record = _Values(history.values, history.unit, history.higher_is_better, history.source)
    else:
        axis_id, record = None, history
    sql = "INSERT OR REPLACE INTO histories VALUES (?, ?, ?, ?)"
    cache.execute(sql, (key, test_id, axis_id, msgpack.encode(record)))


def histories_of(cache: Cache, key: str) -> dict[str, History]:
    return {test: _read(cache, *stored) for test, *stored in cache.query(_SELECT, (key,))}


def get_history(cache: Cache, key: str, test_id: str) -> History | None:
    rows = cache.query(f"{_SELECT} AND test = ?", (key, test_id))
    return _read(cache, *rows[0][1:]) if rows else None


def drop_unused_axes(cache: Cache) -> None:
    cache.execute(
        "DELETE FROM axes WHERE id NOT IN (SELECT axis FROM histories WHERE axis IS NOT NULL)"
    )


def _put_axis(cache: Cache, series: Series) -> bytes:
    packed = msgpack.encode(
        _Axis(series.dates, series.commits, series.harness_commits, series.machines)
    )
    axis_id = hashlib.sha1(packed, usedforsecurity=False).digest()
    if cache.value("SELECT 1 FROM axes WHERE id = ?", (axis_id,)) is None:
        cache.execute("INSERT INTO axes VALUES (?, ?)", (axis_id, zlib.compress(packed, 1)))
    return axis_id


@lru_cache(maxsize=32)
def _decode_axis(compressed: bytes) -> _Axis:
    return msgpack.decode(zlib.decompress(compressed), type=_Axis)


def _read(cache: Cache, record: bytes, compressed_axis: bytes | None) -> History:
    try:
        return _decode(record, compressed_axis)
    except (ValueError, TypeError, zlib.error) as error:
        raise cache.damaged(str(error)) from error


def _decode(record: bytes, compressed_axis: bytes | None) -> History:
    if compressed_axis is None:
        return msgpack.decode(record, type=NoHistory)
    own, axis = msgpack.decode(record, type=_Values), _decode_axis(compressed_axis)
    return Series(
        own.values,
        own.unit,
        axis.dates,
        axis.commits,
        axis.harness_commits,
        axis.machines,
        own.higher_is_better,
        own.source,
    )
