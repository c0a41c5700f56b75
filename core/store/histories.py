"""Series in the cache. Tests of one lab lane share dates and commits, so those are kept once."""

import hashlib
import zlib
from functools import lru_cache

from msgspec import Struct, msgpack
from msgspec.structs import asdict

from perftriage.core.model.series import (
    Failure,
    History,
    NoHistory,
    PageVersion,
    Series,
    failure_of,
)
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
    page: PageVersion | None
    fetched_at: float
    kept_because: NoHistory | None


_SELECT = (
    "SELECT test, histories.record, axes.record FROM histories LEFT JOIN axes ON axes.id = axis"
)


def put_history(cache: Cache, key: str, test_id: str, history: History) -> None:
    record: _Values | NoHistory
    if isinstance(history, Series):
        axis_id = _put_axis(cache, history)
        record = _Values(*(getattr(history, name) for name in _Values.__struct_fields__))
        page, fetched_at = history.page.link if history.page else None, history.fetched_at
    else:
        axis_id, record, page, fetched_at = None, history, None, 0.0
    failure = failure_of(history)
    misread = failure.page if failure and failure.failure is Failure.NOT_UNDERSTOOD else None
    is_kept = isinstance(history, Series) and failure is not None
    cache.execute(
        "INSERT OR REPLACE INTO histories VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (key, test_id, axis_id, page, fetched_at, misread, is_kept, msgpack.encode(record)),
    )


def drop_history(cache: Cache, key: str, test_id: str) -> None:
    cache.execute("DELETE FROM histories WHERE key = ? AND test = ?", (key, test_id))


def histories_of(cache: Cache, key: str) -> dict[str, History]:
    rows = cache.query(f"{_SELECT} WHERE key = ?", (key,))
    return {test: _read(cache, *stored) for test, *stored in rows}


def get_history(cache: Cache, key: str, test_id: str) -> History | None:
    rows = cache.query(f"{_SELECT} WHERE key = ? AND test = ?", (key, test_id))
    return _read(cache, *rows[0][1:]) if rows else None


def series_from_page(cache: Cache, link: str) -> Series | None:
    """The newest series that any issue has from this page."""
    rows = cache.query(f"{_SELECT} WHERE page = ? ORDER BY fetched_at DESC LIMIT 1", (link,))
    history = _read(cache, *rows[0][1:]) if rows else None
    return history if isinstance(history, Series) else None


def count_failures(cache: Cache, scope: str) -> tuple[int, int]:
    """Of the scope's open issues: the pages that were not understood, and the series kept."""
    [(pages, kept)] = cache.query(
        "SELECT count(DISTINCT page_not_understood), total(is_kept) "
        "FROM histories CROSS JOIN issues USING (key) "  # CROSS: start from the few that failed
        "WHERE (page_not_understood IS NOT NULL OR is_kept) AND scope = ? AND is_open",
        (scope,),
    )
    return pages, int(kept)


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
    return Series(**asdict(own), **asdict(axis))
