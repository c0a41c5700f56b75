"""A job's answer as text for a comment."""

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.disassemblies import disassembly_of
from perftriage.core.desk.jobs.profiles import profile_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.errors import InputError
from perftriage.core.report.explanations import explanation


def explanation_of(desk: Desk, job_id: int) -> str:
    job = job_of(desk, job_id)
    if job.result is None or not job.result.outcome.is_answer:
        raise InputError(f"Job {job_id} has no answer to tell. It is {job.status}.")
    return explanation(job, profile_of(desk, job), disassembly_of(desk, job))
