"""Disassemblies: making them in a job's process, and reading them afterwards."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.profiles import fetch_diffs, profile_of
from perftriage.core.desk.jobs.searches import search_task
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.lab.disassembly.disassembler import Disassembler, Leads
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Host, Recipe
from perftriage.core.model.disassembly import DISASSEMBLY_NOTE, LISTING_RUNS, Disassembly
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Budget, Job, JobKind, JobSpec, Outcome, Request, Result
from perftriage.core.model.judgement import Effect
from perftriage.core.store.jobs import JobRecord

_HOT_SHARE = 0.05


def check_disassembly(spec: JobSpec, budget: Budget, host: Host) -> None:
    if budget.runs < LISTING_RUNS:
        raise InputError(f"A disassembly takes {LISTING_RUNS} runs. Raise --max-runs.")


def disassembly_task(
    desk: Desk, job: Job, recipe: Recipe, host: ShellHost, observer: JobObserver
) -> Callable[[], Result]:
    as_verify = replace(job, request=replace(job.request, kind=JobKind.VERIFY))
    verify = search_task(desk, as_verify, recipe, host, observer)
    leads = partial(_fetch_leads, desk, job, observer)
    return Disassembler(job.request, recipe, host, observer, leads, verify).run


def disassembly_of(desk: Desk, job: Job) -> Disassembly | None:
    """The job's disassembly, or None until the job has its answer."""
    record = JobRecord(desk.journal, job.id)
    return record.recall(DISASSEMBLY_NOTE, Disassembly) if job.answer else None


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
