"""Series in the cache. Tests of one lab lane share dates and commits, so those are kept once."""

import hashlib
import zlib
from functools import lru_cache

from msgspec import Struct, msgpack
from msgspec.structs import asdict

from perftriage.core.model.series import Failures, History, NoHistory, PageVersion, Series
from perftriage.core.store.cache import Cache
from perftriage.core.store.notes import Namespace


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
    page: PageVersion | None = None
    fetched_at: float = 0.0
    kept_because: NoHistory | None = None


_BY_PAGE = Namespace("series by page", tuple[str, str])  # the issue and test that read it last
_FAILURES = Namespace("reading failures", Failures)  # by issue
_TRIED = Namespace("histories tried", int)  # by issue
_OF_OPEN_ISSUES = (
    "SELECT notes.record FROM notes CROSS JOIN issues ON key = name "  # CROSS: notes first
    "WHERE namespace = ? AND scope = ? AND is_open"
)
_SELECT = (
    "SELECT test, histories.record, axes.record FROM histories LEFT JOIN axes ON axes.id = axis"
)


def put_history(cache: Cache, key: str, test_id: str, history: History) -> None:
    record: _Values | NoHistory
    if isinstance(history, Series):
        axis_id = _put_axis(cache, history)
        record = _Values(*(getattr(history, name) for name in _Values.__struct_fields__))
        if history.page and not history.kept_because:
            _BY_PAGE.put(cache, history.page.link, (key, test_id))
    else:
        axis_id, record = None, history
    sql = "INSERT OR REPLACE INTO histories VALUES (?, ?, ?, ?)"
    cache.execute(sql, (key, test_id, axis_id, msgpack.encode(record)))


def drop_history(cache: Cache, key: str, test_id: str) -> None:
    cache.execute("DELETE FROM histories WHERE key = ? AND test = ?", (key, test_id))


def histories_of(cache: Cache, key: str) -> dict[str, History]:
    rows = cache.query(f"{_SELECT} WHERE key = ?", (key,))
    return {test: _read(cache, *stored) for test, *stored in rows}


def tests_of(cache: Cache, key: str) -> set[str]:
    """The ids of those whose history has been asked for."""
    return {test for (test,) in cache.query("SELECT test FROM histories WHERE key = ?", (key,))}


def get_history(cache: Cache, key: str, test_id: str) -> History | None:
    rows = cache.query(f"{_SELECT} WHERE key = ? AND test = ?", (key, test_id))
    return _read(cache, *rows[0][1:]) if rows else None


def series_from_page(cache: Cache, link: str) -> Series | None:
    """The newest series that any issue has from this page."""
    reader = _BY_PAGE.get(cache, link)
    history = get_history(cache, *reader) if reader else None
    is_from_page = isinstance(history, Series) and history.page and history.page.link == link
    return history if isinstance(history, Series) and is_from_page else None


def record_failures(cache: Cache, key: str, failures: Failures) -> None:
    """Notes how reading an issue went, so that counting failures reads no series."""
    _TRIED.put(cache, key, failures.tried)
    if failures.failed:
        _FAILURES.put(cache, key, failures)
    else:
        _FAILURES.drop(cache, key)


def failures_in(cache: Cache, scope: str) -> list[Failures]:
    """One for each of the scope's open issues that has any."""
    return cache.decode_all(cache.query(_OF_OPEN_ISSUES, (_FAILURES.kind, scope)), Failures)


def tried_in(cache: Cache, scope: str) -> list[int]:
    """`Failures.tried` of each of the scope's open issues."""
    return cache.decode_all(cache.query(_OF_OPEN_ISSUES, (_TRIED.kind, scope)), int)


def forget_failures(cache: Cache, key: str) -> None:
    _FAILURES.drop(cache, key)
    _TRIED.drop(cache, key)


def forget_notes(cache: Cache, key: str) -> None:
    """Drops the notes on an issue's histories. Call it before dropping the issue."""
    forget_failures(cache, key)
    for test_id, history in histories_of(cache, key).items():
        page = history.page if isinstance(history, Series) else None
        if page and _BY_PAGE.get(cache, page.link) == (key, test_id):
            _BY_PAGE.drop(cache, page.link)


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
