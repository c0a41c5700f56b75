"""One SQLite file, shared by threads and processes."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from perftriage.core.errors import StoreError
from perftriage.core.home import private_file

_BUSY_SECONDS = 30.0
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """Each thread gets its own connection. SQLite's errors come out as StoreError."""

    synchronous = "FULL"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()

    def damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"{self.path} is damaged ({cause}). It was left as it is. "
            "Restore it from a backup, or move it away to start anew."
        )

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._explained():
            return self._connection().execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        with self._explained():
            return self._connection().execute(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, holding the write lock. An inner transaction joins the outer one."""
        with self._explained():
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    @property
    def in_transaction(self) -> bool:
        return self._connection().in_transaction

    def revision(self) -> int:
        """Changes when another thread or process commits. Compare it within one thread."""
        return int(self.value("PRAGMA data_version"))

    def close(self) -> None:
        """Close this thread's connection; other threads reconnect at their next use."""
        connection = getattr(self._local, "connection", None)
        self._local = threading.local()
        if connection is not None:
            connection.close()

    def run_script(self, script: str) -> None:
        """Unlike executescript, this stays inside the current transaction."""
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.execute(statement)
                statement = ""

    def share(self) -> None:
        """Let readers work beside a writer. The mode is kept in the file."""
        with self._explained():
            try:
                self._connection().execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                # This pragma does not wait. Whoever holds the lock is setting the same mode.
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            try:
                private_file(self.path)
            except OSError as error:
                raise StoreError(
                    f"Cannot create {self.path}: {error.strerror}. "
                    "Set PERFTRIAGE_HOME to a folder that you can write."
                ) from error
            connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            connection.execute(f"PRAGMA synchronous = {self.synchronous}")
            connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection = connection
        return connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGE:
                raise self.damaged(str(error)) from error
            if code == sqlite3.SQLITE_BUSY:
                raise StoreError(f"Another process holds {self.path}. Try again.") from error
            raise StoreError(
                f"Cannot use {self.path}: {error}. What it held is intact; "
                "check the disk's free space and the file's permissions, and try again."
            ) from error
