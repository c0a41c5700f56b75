"""The journal's file and its migrations. It is never rebuilt or overwritten.

Format N is what the scripts in migrations/1 to migrations/N make. A released folder never
changes. Records are JSON, so a type stored here may gain fields only with defaults.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from perftriage.core.errors import StoreError
from perftriage.core.model.evidence import setup_of
from perftriage.core.model.job import Request, without_logs
from perftriage.core.store.database import Database

FORMAT = 2
_MIGRATIONS = Path(__file__).parent / "migrations"


def new_id() -> str:
    """An identity that no other journal gives out."""
    return os.urandom(12).hex()


class Journal(Database):
    """`signature` says who is writing, and when."""

    def __init__(
        self, path: Path, signature: Callable[[], tuple[str, float]] = lambda: ("", time.time())
    ) -> None:
        super().__init__(path)
        self.signature = signature
        self.is_touched = False  # by this process, since its last refresh
        if self._format() < FORMAT:
            self._migrate()

    def touch(self, issue: str) -> None:
        """Notes that what was derived for the issue may be out of date."""
        self.execute("INSERT OR REPLACE INTO touches (issue) VALUES (?)", (issue,))
        self.is_touched = True

    def position(self) -> tuple[str, int]:
        """Which journal this is, and the number of its latest touch."""
        sql = "SELECT id, (SELECT coalesce(max(revision), 0) FROM touches) FROM identity"
        position: tuple[str, int] = self.query(sql)[0]
        return position

    def touched_since(self, revision: int) -> list[str]:
        rows = self.query("SELECT issue FROM touches WHERE revision > ?", (revision,))
        return [issue for (issue,) in rows]

    def _format(self) -> int:
        found = int(self.value("PRAGMA user_version"))
        if found > FORMAT:
            self.close()
            raise StoreError(
                f"{self.path} was written by a newer perftriage (format {found}; this one reads "
                f"{FORMAT}). It was left as it is. Upgrade perftriage."
            )
        return found

    def _migrate(self) -> None:
        self.share()
        self._connection().create_function("setup_of", 1, _setup_of)
        self._connection().create_function("without_logs", 2, _without_logs)
        with self.transaction():
            # Asked again under the lock: another console may have migrated meanwhile.
            for number in range(self._format() + 1, FORMAT + 1):
                for script in sorted((_MIGRATIONS / str(number)).glob("*.sql")):
                    self.run_script(script.read_text(encoding="utf-8"))
            self.execute(f"PRAGMA user_version = {FORMAT}")


def _setup_of(request: str) -> str:
    asked = msgspec.json.decode(request, type=Request)
    return setup_of(asked.recipe, asked.commands)


def _without_logs(evidence: str, problems: str) -> str:
    record, said = msgspec.json.decode(evidence), msgspec.json.decode(problems)
    record["note"] = without_logs(record.get("note", ""), said)
    record["remarks"] = [without_logs(remark, said) for remark in record.get("remarks", ())]
    return msgspec.json.encode(record).decode()


_NETWORK_KINDS = ("nfs", "cifs", "smb", "afs", "ceph", "lustre", "gpfs", "9p", "sshfs", "glusterfs")


def network_warning(journal: Path, mounts: Path = Path("/proc/self/mounts")) -> str:
    """A warning with its remedy; "" for a local disk, or where the system does not tell."""
    try:
        table = mounts.read_text(errors="replace")
    except OSError:
        return ""
    fields = (line.split() for line in table.splitlines())
    kinds = {Path(row[1].replace("\\040", " ")): row[2] for row in fields if len(row) > 2}
    kind = next((kinds[folder] for folder in journal.resolve().parents if folder in kinds), "")
    if not kind.removeprefix("fuse.").startswith(_NETWORK_KINDS):
        return ""
    return (
        f"The journal is on a network file system ({kind}), where two machines can damage it. "
        f"Move {journal.parent} to a local disk, and set PERFTRIAGE_HOME to it."
    )
