"""Disassemblies: making them in a job's process, and reading them afterwards."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.ancestry import JobAncestry
from perftriage.core.desk.jobs.profiles import fetch_diffs, profile_of
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.errors import PerftriageError
from perftriage.core.lab.disassembly.disassembler import DISASSEMBLY, Disassembler, Leads
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Recipe
from perftriage.core.model.disassembly import Disassembly
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Job, JobKind, Outcome, Request, Result
from perftriage.core.model.judgement import Effect
from perftriage.core.store.jobs import JobRecord

_HOT_SHARE = 0.05


def disassembly_task(
    desk: Desk, job: Job, recipe: Recipe, host: ShellHost, observer: JobObserver
) -> Callable[[], Result]:
    from perftriage.core.lab.search_job import run_search

    verify = replace(job.request, kind=JobKind.VERIFY)
    search = partial(run_search, verify, recipe, host, observer, JobAncestry(desk, verify.clone))
    return Disassembler(
        job.request, recipe, host, observer, lambda: _fetch_leads(desk, job, observer), search
    ).run


def disassembly_of(desk: Desk, job: Job) -> Disassembly | None:
    """The job's disassembly, or None until the job has its answer."""
    is_answered = job.result is not None and job.result.outcome.is_answer
    record = JobRecord(desk.journal, job.id)
    return record.recall(DISASSEMBLY, Disassembly) if is_answered else None


def _fetch_leads(desk: Desk, job: Job, observer: JobObserver) -> Leads:
    try:
        diffs = fetch_diffs(desk, job)
    except PerftriageError as error:
        observer.note(f"The diff points to no method: {error}")
        diffs = []
    span = job.request.range
    earlier = [other for other in list_jobs(desk) if _setup(other.request) == _setup(job.request)]
    profiles = (profile_of(desk, other) for other in earlier if other.request.range == span)
    profiled = [
        function.name
        for profile in filter(None, profiles)
        for function in profile.functions
        if function.time.is_real or function.time.bad.mean >= _HOT_SHARE * profile.total.bad.mean
    ]
    effects = (_confirmed_effect(desk, other, span) for other in earlier)
    return Leads(diffs, profiled, next(filter(None, effects), None))


def _setup(request: Request) -> object:
    where = (request.host, request.clone, request.env, request.bad_env)
    return (*where, request.recipe, request.commands, request.test, request.config.options)


def _confirmed_effect(desk: Desk, job: Job, span: CommitRange) -> Effect | None:
    """The change across `span`, if this job measured one."""
    if (result := job.result) is None:
        return None
    if result.outcome is Outcome.CONFIRMED and job.request.range == span:
        return result.effect
    shas = [commit.sha for commit in JobRecord(desk.journal, job.id).job_commits().commits]
    is_step = (span.baseline, span.compare) in zip(shas, shas[1:], strict=False)
    return next((c.effect for c in result.culprits if is_step and c.sha == span.compare), None)
