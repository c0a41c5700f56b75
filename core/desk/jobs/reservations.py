"""Why a job's answer decides less for its issue than it seems to."""

from msgspec.structs import replace

from perftriage.core.actions.rules.waits import odd_levels
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.model.evidence import Finding
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Job, Outcome


def as_it_counts(desk: Desk, job: Job) -> Job:
    """For showing. With a reservation, its summary says so and it names no culprit."""
    if not (job.answer and (reservation := reservation_about(desk, job)[0])):
        return job
    answer = job.answer
    outcome = Outcome.INCONCLUSIVE if answer.outcome is Outcome.CULPRIT else answer.outcome
    summary = f"{answer.summary} {reservation}"
    return replace(job, result=replace(answer, outcome=outcome, summary=summary, culprits=()))


def reservation_about(desk: Desk, job: Job) -> tuple[str, str]:
    """What the issue's standards make of the answer, and what to do about it. Either may be ""."""
    request, answer = job.request, job.answer
    issue = assessment_of(desk, request.issue) if request.issue else None
    if not (answer and issue and (test := issue.test(request.test_id))):
        return "", ""
    if test.odd and test.odd.job == job.id and not test.odd.colleague:
        return (
            f"{odd_levels(test)}, so this decides nothing.",
            f"If the command runs the right test, `perftriage vouch {issue.key}` makes it count.",
        )
    own = [r for r in test.evidence if r.job == job.id and not (r.colleague or r.source)]
    found = {culprit.sha for culprit in answer.culprits}
    suspects = [r.commit.sha for r in own if r.commit and r.finding is Finding.SUSPECT]
    said = [f"{short_sha(sha)} is only a suspect." for sha in suspects if sha in found]
    said += dict.fromkeys(record.reservation for record in own)
    advice = f"`perftriage investigate {issue.key}` measures whether it lasts."
    reservation = " ".join(filter(None, said))
    return reservation, advice if reservation and test.awaits_check else ""
