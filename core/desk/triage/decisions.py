"""A triager's own word on an issue. Each is kept in the journal, and answers with a sentence."""

from collections.abc import Sequence

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.issues.stored import history_of, queued_assessment
from perftriage.core.errors import InputError
from perftriage.core.model.evidence import Evidence, Finding, Level, Override
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.series import Series
from perftriage.core.store.facts import (
    GROUPINGS,
    MARKS,
    OVERRIDES,
    PICKED_RANGES,
    SNOOZED_AS,
    SNOOZES,
    add_evidence,
)
from perftriage.core.text import counted

USUAL_SNOOZE = 8  # points


def override_verdict(
    desk: Desk, key: str, test_ids: Sequence[str], verdict: Verdict, note: str
) -> str:
    override = Override(verdict, note, desk.user, desk.clock.now())
    for test_id in test_ids:
        OVERRIDES.put(desk.journal, key, override, test_id)
    subject = "The test is" if len(test_ids) == 1 else f"{len(test_ids)} tests are"
    return f"{subject} {verdict} by your word. {_issue_verdict(desk, key)}"


def drop_override(desk: Desk, key: str, test_ids: Sequence[str]) -> str:
    for test_id in test_ids:
        OVERRIDES.drop(desk.journal, key, test_id)
    return f"The history decides again. {_issue_verdict(desk, key)}"


def pick_point(desk: Desk, key: str, test_id: str, index: int, *, as_baseline: bool) -> str:
    """Move one end of the issue's range to a point of this test's history.

    If that passes the other end, the other end comes along, one commit away.
    """
    series, assessment = history_of(desk, key, test_id), queued_assessment(desk, key)
    if not isinstance(series, Series) or not series.commits or not series.commits[index]:
        raise InputError("This point has no commit, so it cannot end a range.")
    commits, test = series.commits, assessment.test(test_id)
    current = PICKED_RANGES.get(desk.journal, key) or (test.filed.range if test else None)
    picked = commits[index]
    side = commits[index + 1 :] if as_baseline else commits[:index][::-1]
    beyond = [commit for commit in side if commit and commit != picked]
    if not beyond:
        raise InputError("No commit lies beyond this point. Move the cursor inwards.")
    wanted = (current.compare if as_baseline else current.baseline) if current else ""
    other = next((commit for commit in beyond if same_commit(commit, wanted)), beyond[0])
    chosen = CommitRange(picked, other) if as_baseline else CommitRange(other, picked)
    PICKED_RANGES.put(desk.journal, key, chosen)
    return f"The range is {chosen}. {_issue_verdict(desk, key)}"


def reset_range(desk: Desk, key: str) -> str:
    if PICKED_RANGES.get(desk.journal, key) is None:
        raise InputError("The range is the filed one already.")
    PICKED_RANGES.drop(desk.journal, key)
    return f"The range is the filed one again. {_issue_verdict(desk, key)}"


def record_outside_cause(desk: Desk, keys: Sequence[str], note: str) -> str:
    said = Evidence(
        Level.CONFIRMED, Finding.OUTSIDE_CAUSE, note=note, by=desk.user, at=desk.clock.now()
    )
    for key in keys:
        add_evidence(desk.journal, key, said)
    return f"Recorded an outside cause for {counted(len(keys), 'issue')}."


def snooze(desk: Desk, keys: Sequence[str], more_points: int) -> str:
    with desk.journal.transaction():
        for key in keys:
            assessment = queued_assessment(desk, key)
            worst = assessment.worst_test
            have = worst.judgement.later_points if worst else 0
            SNOOZES.put(desk.journal, key, have + more_points)
            SNOOZED_AS.put(desk.journal, key, assessment.verdict)
            MARKS.drop(desk.journal, key)
    return f"Snoozed {counted(len(keys), 'issue')} for {counted(more_points, 'more point')}."


def wake(desk: Desk, keys: Sequence[str]) -> str:
    with desk.journal.transaction():
        for key in keys:
            SNOOZES.drop(desk.journal, key)
            SNOOZED_AS.drop(desk.journal, key)
    return f"Woke {counted(len(keys), 'issue')}."


def split(desk: Desk, key: str) -> str:
    """Splitting an issue that was split off gives it back to the grouping."""
    assessment = queued_assessment(desk, key)
    if assessment.event and assessment.event.siblings:
        GROUPINGS.put(desk.journal, key, "")
        sentence = f"{assessment.label} is an event of its own."
    elif GROUPINGS.get(desk.journal, key) == "":
        GROUPINGS.drop(desk.journal, key)
        sentence = f"{assessment.label} is grouped by its evidence again."
    else:
        raise InputError(f"{assessment.label} is not part of an event.")
    return sentence


def join(desk: Desk, keys: Sequence[str]) -> str:
    if len(keys) < 2:
        raise InputError("Mark two or more issues to join them.")
    with desk.journal.transaction():
        for key in keys:
            MARKS.drop(desk.journal, key)
        for key in keys[1:]:
            GROUPINGS.put(desk.journal, key, keys[0])
    return f"Joined {len(keys)} issues into one event."


def _issue_verdict(desk: Desk, key: str) -> str:
    assessment = fresh_assessment(desk, key)
    return f"{assessment.label} is now: {assessment.verdict}."
