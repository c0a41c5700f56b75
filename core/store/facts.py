"""What was measured, decided and observed. Writing a fact marks its issue for the next refresh."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from perftriage.core.clock import HOUR
from perftriage.core.model.deed import Deed
from perftriage.core.model.diagnosis import Diagnosis
from perftriage.core.model.evidence import Evidence, Override
from perftriage.core.model.explanation import Explanation
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.hand_over import Acknowledgement
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan
from perftriage.core.model.scan import Fingerprint
from perftriage.core.model.suspects import Shortlist
from perftriage.core.store.journal import Journal, new_id

T = TypeVar("T")

SHARED_KINDS: dict[str, "FactKind[Any]"] = {}  # all are declared in this module
_TICK = 0.001  # seconds


class FactKind(Generic[T]):
    """One kind of fact, with at most one record for each issue and subject.

    A fact that is taken back leaves a trace, which can outrank its copy in another journal. One
    that is `personal` does not, and never leaves this machine. Any other goes to the team's
    record: `as_shared` gets it and its author's account, and then core/team/public.py guards every
    field. `bears` says whether a record can change what is derived.
    """

    def __init__(
        self,
        kind: str,
        record_type: type[T],
        *,
        personal: bool = False,
        bears: Callable[[T], bool] = lambda record: True,
        as_shared: Callable[[T, str], T] = lambda record, account: record,
    ) -> None:
        self.kind, self.personal, self.bears, self.as_shared = kind, personal, bears, as_shared
        self.record_type, self._decoder = record_type, msgspec.json.Decoder(record_type)
        if not personal:
            SHARED_KINDS[kind] = self

    def decode(self, record: str) -> T:
        return self._decoder.decode(record)

    def get(self, journal: Journal, issue: str, subject: str = "") -> T | None:
        sql = "SELECT record FROM facts WHERE issue = ? AND kind = ? AND subject = ?"
        record = journal.value(sql, (issue, self.kind, subject))
        return None if record is None else self._decoder.decode(record)

    def of_issue(self, journal: Journal, issue: str) -> dict[str, T]:
        """The issue's records, by subject, oldest first."""
        return self.among(read_facts(journal, issue))

    def among(self, facts: "Facts") -> dict[str, T]:
        return {about: self._decoder.decode(one) for kind, about, one in facts if kind == self.kind}

    def of_all(self, journal: Journal) -> dict[str, T]:
        """The records about whole issues, by issue, oldest first."""
        rows = journal.query(
            "SELECT issue, record FROM facts WHERE kind = ? AND subject = '' "
            "AND record IS NOT NULL ORDER BY rowid",
            (self.kind,),
        )
        return {issue: self._decoder.decode(record) for issue, record in rows}

    def since(self, journal: Journal, moment: float) -> list[tuple[str, str, float, T]]:
        """The issue, author and time of each record that was stored since then, oldest first."""
        rows = journal.query(
            "SELECT issue, author, at, record FROM facts WHERE kind = ? AND at >= ? "
            "AND record IS NOT NULL ORDER BY at, id",
            (self.kind, moment),
        )
        return [(issue, author, at, self.decode(record)) for issue, author, at, record in rows]

    def put(self, journal: Journal, issue: str, record: T, subject: str = "") -> None:
        self._write(journal, issue, subject, record)

    def drop(self, journal: Journal, issue: str, subject: str = "") -> None:
        self._write(journal, issue, subject, None)

    def _write(self, journal: Journal, issue: str, subject: str, new: T | None) -> None:
        place = (issue, self.kind, subject)
        with journal.transaction():
            if (old := self.get(journal, issue, subject)) == new:
                return
            if new is None and self.personal:
                sql = "DELETE FROM facts WHERE issue = ? AND kind = ? AND subject = ?"
                journal.execute(sql, place)
            else:
                text = None if new is None else msgspec.json.encode(new).decode()
                journal.execute(
                    "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, 0) "
                    "ON CONFLICT (issue, kind, subject) DO UPDATE "
                    "SET record = ?4, id = ?5, author = ?6, at = ?7, is_received = 0",
                    (*place, text, new_id(), *_signature(journal, issue)),
                )
                if not self.personal:
                    mark_unshared(journal, issue)
            if any(record is not None and self.bears(record) for record in (old, new)):
                journal.touch(issue)


def _signature(journal: Journal, issue: str) -> tuple[str, float]:
    """A fact is dated after all that are known of its issue, whatever the clocks say."""
    author, now = journal.signature()
    latest = journal.value("SELECT max(at) FROM facts WHERE issue = ?", (issue,)) or 0.0
    return author, round(max(now, latest + _TICK), 3)


def mark_unshared(journal: Journal, issue: str) -> None:
    journal.execute("REPLACE INTO unshared VALUES (?, ?)", (issue, new_id()))


Facts = list[tuple[str, str, str]]  # kind, subject and record


def read_facts(journal: Journal, issue: str) -> Facts:
    """All that stand about an issue, in one query. `FactKind.among` picks from them."""
    sql = "SELECT kind, subject, record FROM facts WHERE issue = ? AND record IS NOT NULL"
    return journal.query(f"{sql} ORDER BY at, id", (issue,))


def never(record: object) -> bool:
    return False


def _evidence_as_shared(record: Evidence, account: str) -> Evidence:
    return replace(record.for_others, job=None, colleague=account) if record.host else record


# What a job measured, and what a person said of a cause.
EVIDENCE = FactKind("evidence", Evidence, as_shared=_evidence_as_shared)
DIAGNOSES = FactKind("diagnosis", Diagnosis)  # per kind of job, commit and test

# What a person decided.
OVERRIDES = FactKind("override", Override)  # per test
PICKED_RANGES = FactKind("range", CommitRange)
GROUPINGS = FactKind("grouping", str)  # the key of the issue it was joined to; "" when split off
SNOOZES = FactKind("snooze", int, bears=never)  # wakes when its worst test has this many points
SNOOZED_AS = FactKind("snoozed as", Verdict, bears=never)  # it wakes sooner if decided otherwise
LAB = "lab"  # stands in for an issue's key, in facts that bear on every issue
# By setup: its commands run the tests that they are given.
VOUCHED = FactKind("vouched", bool)
RETIRED = FactKind("retired", bool)  # by `account_setup`: they have other commands now
DISMISSED = FactKind("dismissed", str, bears=never)  # a draft, with its title
NOTES = FactKind("note", str, bears=never)  # for the summary; by repository, not by issue
ACKNOWLEDGED = FactKind("acknowledged", Acknowledgement, personal=True)  # of a handed-over issue
MARKS = FactKind("mark", bool, personal=True, bears=never)
STAGED = FactKind("staged", Plan, personal=True, bears=lambda plan: plan.hands_over)
UNSENT_TEXTS = FactKind("unsent", str, personal=True, bears=never)  # a comment being written

# What was observed, and could not be seen again.
EDITED = FactKind("edited", bool)  # while its close was pending
CLOSED_AT = FactKind("closed", float, bears=never)  # of an issue that may bear on open ones
SHORTLISTS = FactKind("shortlists", tuple[Shortlist, ...])  # the rankings shown
DRAFT_STEPS = FactKind("draft steps", tuple[Fingerprint, ...], bears=never)  # under public names
# Of an issue that we closed, by configuration.
CLOSED_TESTS = FactKind("closed tests", dict[str, tuple[str, ...]], bears=never)

# What was done on GitHub, by its approval's token. It stands under the issue's new key too.
DEEDS = FactKind("deed", Deed)

# What an agent guessed, the newest first. Nobody has read it, so it stays on this machine.
EXPLANATIONS = FactKind("explanations", tuple[Explanation, ...], personal=True)


def add_evidence(journal: Journal, issue: str, evidence: Evidence) -> None:
    """Adding the same record twice keeps one, so that a resumed job can repeat itself."""
    with journal.transaction():
        # Evidence that is borrowed across issues is weighed by this time, and clocks differ.
        ahead = journal.value(
            "SELECT max(at) FROM facts WHERE kind = ? AND at BETWEEN ? AND ? AND is_received",
            (EVIDENCE.kind, evidence.at, evidence.at + HOUR),
        )
        evidence = replace(evidence, at=ahead + _TICK) if ahead else evidence
        if evidence not in evidence_of(journal, issue):
            EVIDENCE.put(journal, issue, evidence, new_id())


def evidence_of(journal: Journal, issue: str) -> tuple[Evidence, ...]:
    """The issue's evidence, oldest first."""
    return tuple(EVIDENCE.of_issue(journal, issue).values())


def withdraw_evidence(journal: Journal, issue: str, job_token: str) -> None:
    """Takes back what a job concluded before it was resumed or extended."""
    for subject, record in EVIDENCE.of_issue(journal, issue).items():
        if record.job_token == job_token:
            EVIDENCE.drop(journal, issue, subject)
