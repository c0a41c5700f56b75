"""What a job's result means for its issue."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.assess import reassess
from perftriage.core.desk.sources.owners import blame
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.job import Job, JobKind, Outcome, Result
from perftriage.core.store.decisions import add_evidence
from perftriage.core.store.jobs import JobRecord

_FINDINGS = {
    Outcome.CONFIRMED: Finding.REPRODUCED,
    Outcome.NARROWED: Finding.NARROWED,
    Outcome.NOT_REPRODUCED: Finding.NOT_REPRODUCED,
}


def submit_evidence(desk: Desk, job: Job, result: Result) -> None:
    issue = job.request.issue
    if not issue or job.request.kind is JobKind.PROFILE or result.outcome is Outcome.CANCELLED:
        return
    records = evidence_from(job, result, partial(blame, desk), desk.clock.now())
    with desk.journal.transaction():
        JobRecord(desk.journal, job.id).withdraw_evidence(issue)
        for record in records:
            add_evidence(desk.journal, issue, record)
    reassess(desk, issue)


def evidence_from(
    job: Job, result: Result, blame: Callable[[str], Blame], now: float
) -> list[Evidence]:
    request = job.request
    whole = Evidence(
        Level.MEASURED,
        _FINDINGS.get(result.outcome, Finding.INCONCLUSIVE),
        request.test_id,
        range=result.range or request.range,
        effect=result.effect,
        note=result.summary,
        job=job.id,
        at=now,
    )
    culprits = [
        replace(whole, finding=Finding.CULPRIT, commit=blame(c.sha), effect=c.effect, share=c.share)
        for c in result.culprits
    ]
    if request.of_suspect and not culprits:
        # That one suspect is innocent says nothing of the rest of the range.
        innocent = result.outcome is Outcome.NOT_REPRODUCED
        finding = Finding.CLEARED if innocent else Finding.INCONCLUSIVE
        return [replace(whole, finding=finding, commit=Blame(request.range.compare))]
    note = "It measured no worse than its parent."
    cleared = [
        replace(whole, finding=Finding.CLEARED, commit=Blame(sha), effect=None, note=note)
        for sha in result.cleared
    ]
    return cleared + (culprits or [whole])
