"""The journal's side of the team's record: facts as rows, and what is still to be shared."""

from collections.abc import Iterable

from msgspec import Struct

from perftriage.core.model.deed import Deed
from perftriage.core.model.team import Fact, Hold
from perftriage.core.store.facts import DEEDS, SHARED_KINDS, FactKind, never
from perftriage.core.store.journal import Journal


class RecordBookmark(Struct, frozen=True):
    """How far this journal has come. It is written together with the facts that it covers."""

    reader: str = ""  # a hash of the record's address, and of what this program can read
    commit: str = ""
    deeds_until: float = 0.0  # the approvals before then are among the facts
    setup: str = ""  # the lab's, when colleagues were last told which ones we gave up
    holds: dict[str, Hold] = {}  # by holder


BOOKMARK = FactKind("record", RecordBookmark, personal=True, bears=never)  # of no issue


def facts_of(journal: Journal, issue: str) -> list[tuple[Fact, bool]]:
    """The issue's facts of the shared kinds, oldest first, and whether each was received."""
    rows = journal.query("SELECT * FROM facts WHERE issue = ? ORDER BY at, id", (issue,))
    return [(Fact(*row[:-1]), bool(row[-1])) for row in rows if row[1] in SHARED_KINDS]


def receive(journal: Journal, issue: str, winners: Iterable[Fact]) -> None:
    """Stores facts that outrank ours."""
    for f in winners:
        row = (issue, f.kind, f.subject, f.record, f.id, f.author, f.at)
        journal.execute("REPLACE INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, 1)", row)
    journal.touch(issue)


def unshared(journal: Journal) -> dict[str, str]:
    """The issues of which the record may lack a fact, each with a token for `mark_shared`."""
    return dict(journal.query("SELECT issue, id FROM unshared"))


def mark_shared(journal: Journal, shared: dict[str, str]) -> None:
    """An issue that has had another fact meanwhile stays unshared."""
    with journal.transaction():
        for row in shared.items():
            journal.execute("DELETE FROM unshared WHERE issue = ? AND id = ?", row)


def issues_with_facts(journal: Journal) -> set[str]:
    return {issue for (issue,) in journal.query("SELECT DISTINCT issue FROM facts")}


def own_setups(journal: Journal) -> list[str]:
    """Those that this journal's jobs have measured with."""
    rows = journal.query(
        "SELECT DISTINCT json_extract(record, '$.conditions.setup') FROM facts "
        "WHERE kind = 'evidence' AND NOT is_received"
    )
    return [setup for (setup,) in rows if setup]


def has_news(journal: Journal) -> bool:
    """Whether anything was decided, measured or done since the last push."""
    until = (BOOKMARK.get(journal, "") or RecordBookmark()).deeds_until
    sql = "SELECT 1 FROM unshared UNION ALL SELECT 1 FROM approvals WHERE touched_at > ? LIMIT 1"
    return bool(journal.value(sql, (until,)))


def deeds_with_culprits(journal: Journal) -> list[Deed]:
    """Those that name a culprit, and those that undo another."""
    rows = journal.query(
        "SELECT record FROM facts INDEXED BY deeds_with_culprits WHERE kind = 'deed' "
        """AND (instr(record, '"culprits"') OR instr(record, '"undoes"')) ORDER BY at"""
    )
    return [DEEDS.decode(record) for (record,) in rows]
