"""A job's answer, staged as a comment on its issue."""

from perftriage.core.actions.manual import post_analysis
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.numbers import locate
from perftriage.core.desk.jobs.kinds import explanation_of
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.desk.writes.stage import stage
from perftriage.core.errors import InputError


def stage_answer(desk: Desk, job_id: int) -> str:
    if (ref := locate(desk, job_of(desk, job_id).request.issue)) is None:
        raise InputError(f"Job {job_id} has no issue on GitHub to comment on.")
    text = explanation_of(desk, job_id)
    return stage(desk, [str(ref)], lambda plan, issue: post_analysis(plan, issue, text))
