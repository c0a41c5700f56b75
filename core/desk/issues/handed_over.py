"""What is known of an issue that we, or a colleague, handed over. No network."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.actions.outbox.culprit_marker import distrust_note, marked_evidence
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.remarks import remark_in
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import FiledTest, same_commit
from perftriage.core.model.hand_over import Acknowledgement, HandOver
from perftriage.core.model.issue import Comment, Issue, is_signed_by
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import WriteKind
from perftriage.core.store.decisions import ACKNOWLEDGED


def with_marked_evidence(
    own: Sequence[Evidence], issue: Issue, tests: Sequence[FiledTest]
) -> tuple[Evidence, ...]:
    """Our evidence, with what hand-over comments add to it, in order of time."""
    known = [(r.test, r.commit.sha) for r in own if r.finding is Finding.CULPRIT and r.commit]
    added = [
        record
        for comment in issue.comments
        for record in marked_evidence(comment, tests)
        if record.commit
        if not any(t in ("", record.test) and same_commit(s, record.commit.sha) for t, s in known)
    ]
    return tuple(sorted([*added, *own], key=lambda record: record.at) if added else own)


def with_hand_over(desk: Desk, assessment: Assessment, issue: Issue) -> Assessment:
    """Add the hand-over that a member's comment, or a transfer in our journal, shows."""
    tests = [test.filed for test in assessment.tests]
    if ignored := [note for c in issue.comments if (note := distrust_note(c, tests))]:
        assessment = replace(assessment, notes=(*assessment.notes, *dict.fromkeys(ignored)))
    told = {c: found for c in issue.comments if (found := list(marked_evidence(c, tests)))}
    if first := next(iter(told), None):
        shas = (record.commit.sha for found in told.values() for record in found if record.commit)
        start = HandOver(first.author, first.created_at or 0.0, tuple(dict.fromkeys(shas)))
        later: Sequence[Comment] = issue.comments[issue.comments.index(first) + 1 :]
    elif transfer := _our_transfer(desk, issue):
        start = transfer
        later = [c for c in issue.comments if (c.created_at or 0) >= int(transfer.at)]
    else:
        return assessment
    said = [(one, remark) for one in later if (remark := remark_in(desk, assessment, one))]
    hand_over = replace(
        start,
        last_word_at=max([start.at, *(comment.created_at or 0 for comment, _ in said)]),
        closed_as="" if issue.is_open else issue.state_reason.replace("_", " ") or "completed",
        recovered=_has_recovered(assessment),
        seen=_acknowledged(desk, issue),
    )
    if said and not is_signed_by(said[-1][0], audit.known_login(desk)):
        hand_over = replace(hand_over, reply=said[-1][1], reply_id=said[-1][0].id)
    return replace(assessment, hand_over=hand_over)


def _acknowledged(desk: Desk, issue: Issue) -> Acknowledgement:
    """A reopening voids the acknowledgement of the close, so that the next close is news."""
    seen = ACKNOWLEDGED.get(desk.journal, issue.key) or Acknowledgement()
    if seen.closed and issue.is_open:
        seen = replace(seen, closed=False)
        ACKNOWLEDGED.put(desk.journal, issue.key, seen)
    return seen


def _our_transfer(desk: Desk, issue: Issue) -> HandOver | None:
    if issue.ref is None or issue.repo == desk.settings.github.issues:
        return None
    for approval in audit.that_made(desk, issue.ref):
        if done := approval.did(WriteKind.TRANSFER):
            return HandOver(approval.login, done.at or approval.approved_at)
    return None


def _has_recovered(assessment: Assessment) -> bool:
    """Whether the histories of the tests that were blamed, or else of all, are back."""
    tests = assessment.tests
    blamed = [t for t in tests if any(c.level is not Level.GUESSED for c in t.culprits)]
    verdicts = [test.judgement.verdict for test in blamed or tests]
    return Verdict.RECOVERED in verdicts and all(verdict.closable for verdict in verdicts)
