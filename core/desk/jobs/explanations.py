"""A job's answer as text for a comment."""

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.disassemblies import disassembly_of
from perftriage.core.desk.jobs.profiles import profile_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.errors import InputError
from perftriage.core.model.job import Job
from perftriage.core.privacy import without_private_names
from perftriage.core.report.explanations import explanation


def explanation_of(desk: Desk, job_id: int) -> str:
    job = job_of(desk, job_id)
    if job.result is None or not job.result.outcome.is_answer:
        raise InputError(f"Job {job_id} has no answer to tell. It is {job.status}.")
    return about_job(desk, job, explanation(job, profile_of(desk, job), disassembly_of(desk, job)))


def about_job(desk: Desk, job: Job, text: str) -> str:
    """Generated text about a job, fit to be posted."""
    titles = (one.title for one in job.result.culprits) if job.result else ()
    public = (job.request.test_id, job.request.test, *titles)
    return without_private_names(text, desk.settings, [job.request.host], public)
