"""The cache's file. Anything wrong with it is mended by starting it again."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from perftriage.core.errors import CacheRebuiltError
from perftriage.core.store.database import Database

T = TypeVar("T")

# Raise this when a table or a stored type changes shape, or when a reader reads the same text
# differently. The old cache is then dropped.
_FORMAT = 34
_SCHEMA = """
CREATE TABLE notes (
    namespace TEXT,
    name TEXT,
    record BLOB NOT NULL,
    PRIMARY KEY (namespace, name)
);
CREATE TABLE issues (
    key TEXT PRIMARY KEY,
    scope TEXT NOT NULL,
    repo TEXT NOT NULL,
    is_open INTEGER NOT NULL,
    updated_at REAL NOT NULL,
    history_due REAL NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX issues_by_scope ON issues (scope, repo, is_open, history_due, updated_at, key);
CREATE TABLE filings (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    record BLOB NOT NULL
);
CREATE TABLE stale (key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE, stage INTEGER);
CREATE INDEX stale_by_stage ON stale (stage);
CREATE TABLE ungrouped (revision INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT UNIQUE, urgent);
CREATE TABLE judged (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    former_key TEXT,
    record BLOB NOT NULL
);
CREATE INDEX judged_by_former_key ON judged (former_key);
CREATE TABLE events (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    hash BLOB NOT NULL,
    record BLOB NOT NULL
);
CREATE TABLE assessments (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    record BLOB NOT NULL
);
CREATE TABLE rows (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    scope TEXT NOT NULL,
    revision INTEGER NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX rows_by_revision ON rows (scope, revision);
CREATE TABLE digests (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    scope TEXT NOT NULL,
    record BLOB NOT NULL
);
CREATE TABLE open_members (
    key TEXT PRIMARY KEY REFERENCES issues ON DELETE CASCADE,
    scope TEXT NOT NULL,
    event TEXT NOT NULL,
    position INTEGER NOT NULL
);
CREATE INDEX open_members_by_event ON open_members (event, position);
CREATE TABLE axes (id BLOB PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE histories (
    key TEXT REFERENCES issues ON DELETE CASCADE,
    test TEXT,
    axis BLOB,
    record BLOB NOT NULL,
    PRIMARY KEY (key, test)
);
"""


class Cache(Database):
    synchronous = "NORMAL"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.notice = ""
        self._inode = 0
        try:
            self._open()
        except CacheRebuiltError as error:
            self.notice = str(error)

    def damaged(self, cause: str) -> CacheRebuiltError:
        self.rebuild()
        return CacheRebuiltError(
            "The cache was damaged and has been rebuilt. Your journal is intact; a sync refills it."
        )

    def get(self, table: str, key: str, record_type: type[T]) -> T | None:
        """Reads an issue's record from one of the tables that have one for each."""
        record = self.value(f"SELECT record FROM {table} WHERE key = ?", (key,))
        return None if record is None else self.decode(record, record_type)

    def decode(self, record: bytes, record_type: type[T]) -> T:
        return self.decode_all([(record,)], record_type)[0]

    def decode_all(self, rows: Sequence[tuple[bytes]], record_type: type[T]) -> list[T]:
        """SQLite does not notice damage inside a record."""
        decode = msgspec.msgpack.Decoder(record_type).decode
        try:
            return [decode(record) for (record,) in rows]
        except (ValueError, TypeError) as error:
            raise self.damaged(str(error)) from error

    def reopen_if_replaced(self) -> bool:
        """The file may be deleted or rebuilt under a running console. True if it was."""
        if self._current_inode() == self._inode:
            return False
        self.close()
        self._open()
        return True

    def recall(self, namespace: str, name: str, record_type: type[T]) -> T | None:
        """Reads a note; `store.notes` has the typed way. None if missing or of another shape."""
        sql = "SELECT record FROM notes WHERE namespace = ? AND name = ?"
        record = self.value(sql, (namespace, name))
        try:
            return None if record is None else msgspec.msgpack.decode(record, type=record_type)
        except (ValueError, TypeError):
            return None

    def remember(self, namespace: str, name: str, record: Any) -> None:
        sql = "INSERT OR REPLACE INTO notes VALUES (?, ?, ?)"
        self.execute(sql, (namespace, name, msgspec.msgpack.encode(record)))

    def _open(self) -> None:
        found = self.value("PRAGMA user_version")
        if found == 0:
            self._create()
        elif found != _FORMAT:
            self.rebuild()
        self._inode = self._current_inode()

    def _current_inode(self) -> int:
        return self.path.stat().st_ino if self.path.exists() else 0

    def rebuild(self) -> None:
        self.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        self._inode = 0
        self._create()

    def _create(self) -> None:
        self.share()
        with self.transaction():
            if self.value("PRAGMA user_version") == 0:
                self.run_script(_SCHEMA)
                self.execute(f"PRAGMA user_version = {_FORMAT}")
