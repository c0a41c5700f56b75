"""The outbox in the journal: approvals, recent writes, and what the executor is doing."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from perftriage.core.clock import HOUR
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import WriteKind
from perftriage.core.store.journal import Journal, new_id

_DECODER = msgspec.json.Decoder(Approval)
_ACTIVE = "state IN ('pending', 'started')"
_UNFINISHED = "state IN ('pending', 'started', 'failed', 'unknown')"


class ExecutorState(NamedTuple):
    began: bool
    held_until: float
    waiting_until: float
    problem: str


def add(journal: Journal, approval: Approval) -> Approval:
    """Adds the approval, and returns it with its id."""
    with journal.transaction():
        last_id, batch, busy = journal.query(
            "SELECT (SELECT max(id) FROM approvals), (SELECT max(batch) FROM approvals), "
            f"EXISTS (SELECT 1 FROM approvals WHERE {_ACTIVE})"
        )[0]
        added = replace(approval, id=(last_id or 0) + 1, token=new_id())
        journal.execute(
            "INSERT INTO approvals VALUES (?, ?, ?, ?, '', 0, NULL, '')",
            (added.id, (batch or 0) + (not busy), added.origin, added.key),
        )
        return save(journal, added)


def save(journal: Journal, approval: Approval) -> Approval:
    moments = [approval.approved_at, approval.ended_at, *(p.at for p in approval.progress)]
    with journal.transaction():
        if approval.did(WriteKind.REOPEN):
            sql = "UPDATE approvals SET closed_as_noise_at = NULL WHERE issue = ? AND origin = ?"
            journal.execute(sql, (approval.key, approval.origin))
        journal.execute(
            "UPDATE approvals SET state = ?, touched_at = ?, closed_as_noise_at = ?, record = ?, "
            "batch = (SELECT max(batch) FROM approvals) WHERE id = ?",
            (
                approval.state.value,
                max(moment or 0 for moment in moments),
                approval.closed_as_noise_at,
                msgspec.json.encode(approval).decode(),
                approval.id,
            ),
        )
        # A plan counts once it has stopped. One that moves its issue, or leads a cause, at once.
        moved = approval.ref != approval.plan.issue
        if approval.plan.hands_over or moved or not approval.state.active:
            for key in {approval.key, str(approval.ref or approval.key)}:
                journal.touch(key)
    return approval


def _select(journal: Journal, condition: str, parameters: Sequence[object] = ()) -> list[Approval]:
    rows = journal.query(f"SELECT record FROM approvals WHERE {condition} ORDER BY id", parameters)
    return [_DECODER.decode(record) for (record,) in rows]


def get(journal: Journal, approval_id: int) -> Approval:
    return _select(journal, "id = ?", (approval_id,))[0]


def of_issue(journal: Journal, key: str, origin: str) -> list[Approval]:
    """The issue's approvals but the withdrawn. Oldest first, like every list here."""
    return _select(journal, "issue = ? AND origin = ? AND state != 'withdrawn'", (key, origin))


def that_led_to(journal: Journal, ref: IssueRef, origin: str) -> list[Approval]:
    """The approvals whose transfer or filing made this issue."""
    made = (
        """instr(record, '"result":') AND """  # spares parsing the many that made nothing
        "EXISTS (SELECT 1 FROM json_each(record, '$.progress') WHERE "
        "json_extract(value, '$.result.repo') = ? AND json_extract(value, '$.result.number') = ?)"
    )
    return _select(journal, f"origin = ? AND {made}", (origin, ref.repo, ref.number))


def with_results(journal: Journal, origin: str) -> list[Approval]:
    """The approvals that transferred or filed an issue."""
    return _select(journal, """origin = ? AND instr(record, '"result":')""", (origin,))


def of_rule(journal: Journal, rule: str, origin: str) -> list[Approval]:
    ruled = "instr(record, ?) AND json_extract(record, '$.plan.rule') = ?"  # spares most parsing
    return _select(journal, f"origin = ? AND {ruled}", (origin, f'"{rule}"', rule))


def unfinished(journal: Journal) -> list[Approval]:
    return _select(journal, _UNFINISHED)


def unfinished_of_issue(journal: Journal, key: str) -> list[Approval]:
    """The issue's unfinished approvals, whatever origin they were approved for."""
    return _select(journal, f"issue = ? AND {_UNFINISHED}", (key,))


def touched_since(journal: Journal, since: float) -> list[Approval]:
    return _select(journal, "touched_at >= ?", (since,))


def latest_states(journal: Journal, origin: str) -> dict[str, ApprovalState]:
    rows = journal.query(
        "SELECT issue, state FROM approvals INDEXED BY approvals_by_issue "
        "WHERE origin = ? AND state != 'withdrawn' ORDER BY issue, id",
        (origin,),
    )
    return {key: ApprovalState(state) for key, state in rows}


def closed_as_noise(journal: Journal, origin: str, since: float) -> dict[str, float]:
    sql = "SELECT issue, closed_as_noise_at FROM approvals WHERE closed_as_noise_at >= ?"
    return dict(journal.query(f"{sql} AND origin = ? ORDER BY closed_as_noise_at", (since, origin)))


def counts(journal: Journal) -> dict[ApprovalState, int]:
    """Counts everything unfinished, and what has ended in the latest batch.

    What someone else finished counts as done.
    """
    rows = journal.query(
        "SELECT CASE WHEN state = 'skipped' AND json_extract(record, '$.finished_elsewhere') "
        f"THEN 'done' ELSE state END AS outcome, count(*) FROM approvals WHERE {_UNFINISHED} "
        "OR batch = (SELECT max(batch) FROM approvals) GROUP BY outcome"
    )
    return dict.fromkeys(ApprovalState, 0) | {ApprovalState(state): n for state, n in rows}


def recent_writes(journal: Journal, now: float) -> list[float]:
    """The last hour's times, in order. None from the future: the clock may have been set back."""
    sql = "SELECT at FROM writes WHERE at > ? AND at <= ? ORDER BY at"
    return [at for (at,) in journal.query(sql, (now - HOUR, now + 1))]


def follow_clock_back(journal: Journal, now: float) -> None:
    """If the last write lies in the future, move all writes and the hold back by that much."""
    ahead = (journal.query("SELECT max(at) FROM writes")[0][0] or 0) - now
    if ahead > 1:
        with journal.transaction():
            journal.execute("UPDATE writes SET at = at - ?", (ahead,))
            journal.execute("UPDATE executor SET held_until = max(held_until - ?, 0)", (ahead,))


def count_write(journal: Journal, now: float) -> None:
    journal.execute("DELETE FROM writes WHERE at <= ?", (now - HOUR,))
    journal.execute("INSERT INTO writes (at) VALUES (?)", (now,))


def redate_last_write(journal: Journal, now: float) -> None:
    journal.execute("UPDATE writes SET at = ? WHERE id = (SELECT max(id) FROM writes)", (now,))


def executor(journal: Journal) -> ExecutorState:
    return ExecutorState(*journal.query("SELECT * FROM executor")[0])


def note_run(journal: Journal, *, began: bool, problem: str = "") -> None:
    sql = "UPDATE executor SET began = ?, problem = ?, waiting_until = 0"
    journal.execute(sql, (began, problem))


def note_wait(journal: Journal, until: float) -> None:
    journal.execute("UPDATE executor SET waiting_until = ?", (until,))


def hold(journal: Journal, until: float) -> None:
    journal.execute("UPDATE executor SET held_until = ?", (until,))
