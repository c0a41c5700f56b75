"""An agent's jobs: the settings' own commands, hosts and budgets, and only a few at a time."""

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.agents.access import fetch_in_range, in_clone
from perftriage.core.desk.jobs.control import enter_merges, start
from perftriage.core.desk.jobs.fixes import prepare_fix
from perftriage.core.desk.jobs.prepare import job_for, prepare_issue
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.errors import InputError
from perftriage.core.locks import holding
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.job import Job, JobKind, JobSpec, JobState, Outcome

MOST_RUNNING = 3  # anyone's, so that a second server gains nothing


def measure(
    desk: Desk,
    issue: Assessment,
    kind: JobKind,
    test: str | None = None,
    commit: str | None = None,
    *,
    into_merges: bool = False,
) -> Job:
    chosen = find_test(issue, test or None)  # by default, the one that the other tools show
    sha = fetch_in_range(desk, issue, commit, chosen) if commit else None
    spec = prepare_issue(desk, issue, kind, chosen.filed.id, sha)
    return _start(desk, JobSpec(spec.request, replace(spec.job_commits, into_merges=into_merges)))


def measure_fix(desk: Desk, issue: Assessment, commit: str, test: str | None = None) -> Job:
    return _start(desk, prepare_fix(desk, issue, in_clone(desk, commit), test, only_in_clone=True))


def _start(desk: Desk, spec: JobSpec) -> Job:
    """An answer is given again, since measuring until chance gives another would mislead."""
    with holding(desk.home.data_dir / "agents.lock", "another agent's call", desk.say_waiting):
        known = job_for(desk, spec)
        goes_on = known and known.can_enter_merge and spec.job_commits.into_merges
        if known and known.state is not JobState.INTERRUPTED and not goes_on:
            return known
        jobs = list_jobs(desk)
        last = next((job for job in jobs if job.request == spec.request), None)
        if last and (last.cancelling or last.status == Outcome.CANCELLED):
            raise InputError(f"A person cancelled this as job {last.id}. Only they can resume it.")
        if sum(job.state is JobState.RUNNING for job in jobs) >= MOST_RUNNING:
            raise InputError(f"{MOST_RUNNING} jobs are running already. Wait for one to end.")
        return enter_merges(desk, known.id) if known and goes_on else start(desk, spec)
