"""Calls by eye: noise, real or later, on an issue or on its tests. Each can be taken back."""

from collections.abc import Sequence
from enum import StrEnum

from perftriage.core.actions.resolutions import check_as_seen, noise_by_eye, without_close
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import queued_assessment
from perftriage.core.desk.triage.decisions import USUAL_SNOOZE, snooze
from perftriage.core.desk.writes.stage import stage, unstage
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Override
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan, WriteKind
from perftriage.core.store.facts import MARKS, OVERRIDES, SNOOZES, STAGED


class EyeCall(StrEnum):
    NOISE = "noise"
    REAL = "real"
    LATER = "later"


def call_issue(desk: Desk, seen: Assessment, test_id: str | None, call: EyeCall) -> None:
    """Noise stages the close, real overrides the test that was shown, and later snoozes.

    `seen` is the issue as it was drawn. A call replaces an earlier one.
    """
    now = queued_assessment(desk, seen.key)
    check_as_seen(seen, now)
    staged = STAGED.get(desk.journal, seen.key)
    if staged and staged.has(WriteKind.CLOSE) and not _closes_as_noise(staged):
        raise InputError(f"A close is staged for {seen.label} already. Take that back first.")
    if call is EyeCall.REAL and test_id is None:
        raise InputError(f"{seen.label} has no test that could be read.")
    if call is EyeCall.NOISE:
        noise_by_eye(staged, now, desk.settings, desk.user)  # refuse before anything is undone
    _withdraw(desk, now)
    refresh(desk)
    if call is EyeCall.NOISE:
        stage(desk, [now.key], lambda plan, it: noise_by_eye(plan, it, desk.settings, desk.user))
    elif call is EyeCall.LATER:
        snooze(desk, [now.key], USUAL_SNOOZE)
    elif test_id:
        call_tests(desk, now.key, [test_id], call)
        MARKS.drop(desk.journal, now.key)


def take_back_issue(desk: Desk, key: str) -> None:
    """Undo the call, and keep what was staged beside it. If there is no call, unstage the plan."""
    issue = queued_assessment(desk, key)
    if call_on_issue(desk, issue):
        _withdraw(desk, issue)
    elif not unstage(desk, [key]):
        raise InputError(f"{issue.label} has no call to take back, and nothing staged.")


def call_tests(desk: Desk, key: str, test_ids: Sequence[str], call: EyeCall) -> None:
    """Override the tests' verdicts. Later makes a test unclear, which keeps its issue open."""
    with desk.journal.transaction():
        for test in filter(None, map(queued_assessment(desk, key).test, test_ids)):
            earlier = test.override
            written = earlier.replaces if earlier and earlier.by_eye else earlier
            override = Override(
                _verdict(test, call),
                "",
                desk.user,
                desk.clock.now(),
                history_said=test.judgement.verdict,
                replaces=written,
            )
            OVERRIDES.put(desk.journal, key, override, test.filed.id)


def take_back_tests(desk: Desk, key: str, test_ids: Sequence[str]) -> None:
    """Undo the calls on these tests. An override that a call replaced comes back."""
    with desk.journal.transaction():
        for test_id, override in OVERRIDES.of_issue(desk.journal, key).items():
            if test_id not in test_ids or not override.by_eye:
                continue
            if override.replaces:
                OVERRIDES.put(desk.journal, key, override.replaces, test_id)
            else:
                OVERRIDES.drop(desk.journal, key, test_id)


def call_on_issue(desk: Desk, issue: Assessment) -> EyeCall | None:
    """The call that stands on the issue."""
    staged, worst = STAGED.get(desk.journal, issue.key), issue.worst_test
    if staged and _closes_as_noise(staged):
        return EyeCall.NOISE
    if (worst.judgement.later_points if worst else 0) < (SNOOZES.get(desk.journal, issue.key) or 0):
        return EyeCall.LATER
    return EyeCall.REAL if EyeCall.REAL in map(call_on_test, issue.tests) else None


def call_on_test(test: TestAssessment) -> EyeCall | None:
    if test.override is None or not test.override.by_eye:
        return None
    if test.verdict is Verdict.UNCLEAR:
        return EyeCall.LATER
    return EyeCall.NOISE if test.verdict.closable else EyeCall.REAL


def _closes_as_noise(plan: Plan) -> bool:
    return plan.rule.traits.closes_as_noise and plan.has(WriteKind.CLOSE)


def _verdict(test: TestAssessment, call: EyeCall) -> Verdict:
    if call is EyeCall.REAL:
        return Verdict.IMPROVEMENT if test.filed.is_improvement else Verdict.REGRESSION
    return Verdict.NOISE if call is EyeCall.NOISE else Verdict.UNCLEAR


def _withdraw(desk: Desk, issue: Assessment) -> None:
    with desk.journal.transaction():
        SNOOZES.drop(desk.journal, issue.key)
        if (staged := STAGED.get(desk.journal, issue.key)) and _closes_as_noise(staged):
            if (rest := without_close(staged, desk.settings)).steps:
                STAGED.put(desk.journal, issue.key, rest)
            else:
                STAGED.drop(desk.journal, issue.key)
    if real := [test.filed.id for test in issue.tests if call_on_test(test) is EyeCall.REAL]:
        take_back_tests(desk, issue.key, real)
