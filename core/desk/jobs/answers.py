"""A job's answer, as others may read it: in a comment, or through an agent."""

from msgspec.structs import replace

from perftriage.core.actions.manual import post_analysis
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.numbers import locate
from perftriage.core.desk.jobs.kinds import KINDS, product_of
from perftriage.core.desk.jobs.reservations import as_it_counts
from perftriage.core.desk.jobs.status import job_of, summary_for_others
from perftriage.core.desk.writes.stage import stage
from perftriage.core.errors import InputError
from perftriage.core.model.job import Job, Result
from perftriage.core.privacy import without_private_names
from perftriage.core.report.jobs import answer_comment


def answer_for_others(desk: Desk, job: Job) -> Result | None:
    """Without logs, and without culprits if its issue's standards have a reservation."""
    job = as_it_counts(desk, job)
    return job.answer and replace(job.answer, summary=summary_for_others(desk, job))


def comment_of(desk: Desk, job_id: int) -> str:
    """A job's answer as text for a comment."""
    job = job_of(desk, job_id)
    if (answer := answer_for_others(desk, job)) is None:
        raise InputError(f"Job {job_id} has no answer to tell. It is {job.status}.")
    if comment := KINDS[job.request.kind].comment:
        return about_job(desk, job, comment(desk, job, answer))
    product, made = KINDS[job.request.kind].product, product_of(desk, job)
    section = product.markdown(made) if product and made else ""
    return about_job(desk, job, answer_comment(job.request, answer, section))


def about_job(desk: Desk, job: Job, text: str) -> str:
    """Generated text about a job, fit to be posted."""
    titles = (one.title for one in job.result.culprits) if job.result else ()
    public = (job.request.test_id, job.request.test, *titles)
    return without_private_names(text, desk.settings, [job.request.host], public)


def stage_answer(desk: Desk, job_id: int) -> str:
    if (ref := locate(desk, job_of(desk, job_id).request.issue)) is None:
        raise InputError(f"Job {job_id} has no issue on GitHub to comment on.")
    text = comment_of(desk, job_id)
    return stage(desk, [str(ref)], lambda plan, issue: post_analysis(plan, issue, text))
