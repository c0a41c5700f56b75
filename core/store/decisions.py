"""What triagers decided and what was measured, kept in the journal."""

from typing import Generic, TypeVar

import msgspec

from perftriage.core.model.evidence import Evidence, Override
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.hand_over import Acknowledgement
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan
from perftriage.core.store.journal import Journal

T = TypeVar("T")


class Decision(Generic[T]):
    """One kind of decision, with at most one record for each issue and subject."""

    def __init__(self, kind: str, record_type: type[T]) -> None:
        self._kind = kind
        self._decoder = msgspec.json.Decoder(record_type)

    def get(self, journal: Journal, issue: str, subject: str = "") -> T | None:
        return self.of_issue(journal, issue).get(subject)

    def of_issue(self, journal: Journal, issue: str) -> dict[str, T]:
        """The issue's records, by subject."""
        sql = "SELECT subject, record FROM decisions WHERE kind = ? AND issue = ?"
        rows = journal.query(sql, (self._kind, issue))
        return {subject: self._decoder.decode(record) for subject, record in rows}

    def of_all(self, journal: Journal) -> dict[str, T]:
        """The records about whole issues, by issue, oldest first."""
        sql = "SELECT issue, record FROM decisions WHERE kind = ? AND subject = '' ORDER BY rowid"
        rows = journal.query(sql, (self._kind,))
        return {issue: self._decoder.decode(record) for issue, record in rows}

    def put(self, journal: Journal, issue: str, record: T, subject: str = "") -> None:
        journal.execute(
            "INSERT INTO decisions VALUES (?, ?, ?, ?) "
            "ON CONFLICT (kind, issue, subject) DO UPDATE SET record = excluded.record",
            (issue, self._kind, subject, msgspec.json.encode(record).decode()),
        )

    def drop(self, journal: Journal, issue: str, subject: str = "") -> None:
        sql = "DELETE FROM decisions WHERE kind = ? AND issue = ? AND subject = ?"
        journal.execute(sql, (self._kind, issue, subject))


OVERRIDES = Decision("override", Override)  # per test
PICKED_RANGES = Decision("range", CommitRange)
GROUPINGS = Decision("grouping", str)  # the key of the issue it was joined to; "" when split off
SNOOZES = Decision("snooze", int)  # wakes when its worst test has this many later points
SNOOZED_AS = Decision("snoozed as", Verdict)  # it wakes sooner if it is decided otherwise
ACKNOWLEDGED = Decision("acknowledged", Acknowledgement)  # of a handed-over issue
MARKS = Decision("mark", bool)
STAGED = Decision("staged", Plan)
UNSENT_TEXTS = Decision("unsent", str)  # a comment being written
DISMISSED = Decision("dismissed", str)  # a draft, with what identifies its steps


def add_evidence(journal: Journal, issue: str, evidence: Evidence) -> None:
    """Adding the same record twice keeps one, so that a resumed job can repeat itself."""
    journal.execute(
        "INSERT INTO evidence (issue, record) SELECT ?1, ?2 "
        "WHERE NOT EXISTS (SELECT 1 FROM evidence WHERE issue = ?1 AND record = ?2)",
        (issue, msgspec.json.encode(evidence).decode()),
    )


def evidence_of(journal: Journal, issue: str) -> tuple[Evidence, ...]:
    """The issue's evidence, oldest first."""
    rows = journal.query("SELECT record FROM evidence WHERE issue = ? ORDER BY id", (issue,))
    return tuple(msgspec.json.decode(record, type=Evidence) for (record,) in rows)
