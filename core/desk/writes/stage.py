"""Staged plans: kept in the journal, shown in Review, and never sent from here."""

from collections.abc import Callable, Sequence

from perftriage.core.actions.manual import after_claim, only_claims
from perftriage.core.actions.outbox.preview import summarise
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of, queued_assessment
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan
from perftriage.core.store.facts import MARKS, STAGED, UNSENT_TEXTS
from perftriage.core.text import counted

Edit = Callable[[Plan | None, Assessment], Plan]


def stage(desk: Desk, keys: Sequence[str], edit: Edit) -> str:
    """Pass each issue's staged plan through `edit`, and say in a sentence what came of it.

    An issue that refuses keeps its mark, and does not stop the others.
    """
    staged: list[tuple[Assessment, Plan]] = []
    refusals: list[str] = []
    with desk.journal.transaction():
        for key in keys:
            try:
                assessment = _stageable(desk, key)
                plan = edit(STAGED.get(desk.journal, key), assessment)
            except InputError as error:
                refusals.append(str(error))
                continue
            if plan.steps:
                STAGED.put(desk.journal, key, plan)
            else:
                STAGED.drop(desk.journal, key)
            MARKS.drop(desk.journal, key)
            staged.append((assessment, plan))
    if not staged:
        raise InputError(refusals[0] if refusals else "There is no issue here to stage.")
    left_out = f" Left out {len(refusals)}: {refusals[0]}" if refusals else ""
    return _sentence(staged) + left_out


def stage_proposals(desk: Desk, keys: Sequence[str]) -> str:
    return stage(desk, keys, lambda staged, assessment: _proposal(desk, staged, assessment))


def stage_closable(desk: Desk, keys: Sequence[str]) -> str:
    """Stage the closes of the closable issues. What is staged already stays as it is."""
    # A sibling that was judged a moment ago may contradict a close.
    refresh(desk)
    taken = {k for k, plan in STAGED.of_all(desk.journal).items() if not only_claims(plan)}
    found = (assessment_of(desk, key) for key in keys if key not in taken)
    closable = [assessment.key for assessment in found if assessment and _is_noise(assessment)]
    if not closable:
        raise InputError("Every closable issue under this filter is staged already.")
    return stage_proposals(desk, closable)


def current_plan(desk: Desk, assessment: Assessment) -> tuple[Plan, bool]:
    """The staged plan, else the proposed one; and whether it is staged."""
    staged = STAGED.get(desk.journal, assessment.key)
    return (staged, True) if staged else (propose(desk, assessment), False)


def edit_plan(desk: Desk, key: str, shown: Plan, edit: Callable[[Plan], Plan]) -> str:
    """Edit the plan that is shown. Editing a proposal stages it."""

    def edited(staged: Plan | None, assessment: Assessment) -> Plan:
        if (staged or propose(desk, assessment)).steps != shown.steps:
            raise InputError("The plan changed meanwhile. Look at it again.")
        return edit(shown)

    return stage(desk, [key], edited)


def unstage(desk: Desk, keys: Sequence[str]) -> int:
    with desk.journal.transaction():
        staged = [key for key in keys if STAGED.get(desk.journal, key)]
        for key in staged:
            STAGED.drop(desk.journal, key)
    return len(staged)


def unsent_text(desk: Desk, key: str, purpose: str) -> str | None:
    return UNSENT_TEXTS.get(desk.journal, key, purpose)


def keep_unsent_text(desk: Desk, key: str, purpose: str, text: str | None) -> None:
    """What a person is typing outlives the terminal. None forgets it."""
    if text is None:
        UNSENT_TEXTS.drop(desk.journal, key, purpose)
    else:
        UNSENT_TEXTS.put(desk.journal, key, text, purpose)


def _is_noise(assessment: Assessment) -> bool:
    unclear = assessment.verdict is Verdict.UNCLEAR
    return assessment.closable or (unclear and assessment.not_reproduced)


def _stageable(desk: Desk, key: str) -> Assessment:
    assessment = queued_assessment(desk, key)
    if assessment.source is IssueSource.FILE:
        raise InputError("A saved file is never written to. Open the issue by its repository.")
    return assessment


def _proposal(desk: Desk, staged: Plan | None, assessment: Assessment) -> Plan:
    plan = propose(desk, assessment)
    if not plan.steps:
        raise InputError(f"{assessment.label} has no writes to propose. {plan.reason}")
    if staged and only_claims(staged):
        return after_claim(staged, plan)
    if staged and staged.steps != plan.steps:
        raise InputError(f"{assessment.label} has another plan staged. Unstage it first.")
    return plan


def _sentence(staged: Sequence[tuple[Assessment, Plan]]) -> str:
    if len(staged) > 1:
        return f"Staged {counted(len(staged), 'issue')}."
    assessment, plan = staged[0]
    if not plan.steps:
        return f"Nothing is staged for {assessment.label} now."
    return f"Staged for {assessment.label}: {summarise(plan)}."
