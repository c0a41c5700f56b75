"""Runs a job in its own process, and turns its result into evidence for its issue."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import takewhile
from statistics import median

from filelock import FileLock, Timeout
from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import fetch_and_refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.comment_facts import submit_diagnosis, with_details
from perftriage.core.desk.jobs.hosts_and_recipes import host_for, recipe_for
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.desk.jobs.status import job_of, list_jobs, lock_path, log_path
from perftriage.core.desk.sources.owners import blame
from perftriage.core.errors import PerftriageError, StoreError
from perftriage.core.home import private_file, private_folder
from perftriage.core.lab.free_samples import free_results, runs_of, wanted_tests
from perftriage.core.lab.hosts.host import ShellHost
from perftriage.core.lab.observers import JobObserver, UnreadOutputError
from perftriage.core.lab.platforms import declared_for
from perftriage.core.lab.protocols import CancelledError, Host, MissingTestError, Recipe
from perftriage.core.lab.requirements import setup_with
from perftriage.core.lab.search.direction import in_filed_terms
from perftriage.core.lab.search.results import completed
from perftriage.core.lab.search_job import on_host
from perftriage.core.model.evidence import (
    Attempt,
    Blame,
    Conditions,
    Evidence,
    Finding,
    Level,
    OuterCheck,
)
from perftriage.core.model.job import Job, Outcome, Request, Result, Run
from perftriage.core.store.facts import add_evidence, withdraw_evidence
from perftriage.core.store.jobs import JobRecord
from perftriage.core.units import Quantity

_FINDINGS = {
    Outcome.CONFIRMED: Finding.REPRODUCED,
    Outcome.NARROWED: Finding.NARROWED,
    Outcome.NOT_REPRODUCED: Finding.NOT_REPRODUCED,
}
_SHOW_A_CHANGE = (Outcome.CULPRIT, Outcome.CONFIRMED, Outcome.NARROWED)
_AT_A_LATER_COMMIT = {Outcome.CONFIRMED: Finding.STILL_THERE, Outcome.NOT_REPRODUCED: Finding.GONE}


def submit_evidence(desk: Desk, job: Job, result: Result) -> None:
    issue = job.request.issue
    if not issue or not job.request.gives_evidence or result.outcome is Outcome.CANCELLED:
        return
    runs = JobRecord(desk.journal, job.id).runs()
    samples = sum(run.value is not None for run in runs)
    filed = in_filed_terms(result, job.request, runs)
    own = evidence_from(job, filed, partial(blame, desk), desk.clock.now(), samples)
    attempt, conditions = _attempt_of(desk, job, result), _conditions_of(desk, job.request)
    have_failed = bool(result.platform) and any(run.problem for run in runs)
    could_not = attempt is None and (result.lacks_test or have_failed)
    records = [
        replace(record, typical=_typical(runs), attempt=attempt, could_not_run=could_not)
        for record in own
    ]
    records += _free_evidence(desk, job, result)
    records = with_details(desk, job, records)
    with desk.journal.transaction():
        token = JobRecord(desk.journal, job.id).token()
        withdraw_evidence(desk.journal, issue, token)
        for record in records:
            add_evidence(
                desk.journal, issue, replace(record, job_token=token, conditions=conditions)
            )
    fetch_and_refresh(desk)


def _typical(runs: Sequence[Run]) -> Quantity | None:
    samples = [Quantity(run.value, run.unit) for run in runs if run.value is not None]
    return Quantity(median(s.value for s in samples), samples[-1].unit) if samples else None


def _conditions_of(desk: Desk, request: Request) -> Conditions:
    setup = setup_with(desk.settings, request.recipe, request.commands)
    return replace(
        declared_for(desk.settings, request.host), setup=setup, by_flags=request.by_flags
    )


def _attempt_of(desk: Desk, job: Job, result: Result) -> Attempt | None:
    if not result.outcome.is_answer:
        return None
    request, builds = job.request, JobRecord(desk.journal, job.id).builds()
    lacked_runs = result.out_of_budget and job.budget.runs < desk.settings.lab.max_runs
    is_open = result.outcome in (Outcome.NARROWED, Outcome.INCONCLUSIVE)
    lacked_builds = is_open and any(build.problem for build in builds)
    commit = request.range.compare if request.of_suspect else ""
    return Attempt(request.kind, commit, request.check, is_final=not (lacked_runs or lacked_builds))


def _free_evidence(desk: Desk, job: Job, result: Result) -> Iterator[Evidence]:
    """What the job's launches also settled, for the issue's other tests."""
    record, issue = JobRecord(desk.journal, job.id), assessment_of(desk, job.request.issue)
    tests, runs = issue.tests if issue else (), record.runs()
    filed = {test.filed.id: test.filed for test in tests}
    for request, answer, count in free_results(
        job.request, record.job_commits(), result, runs, tests
    ):
        asked, typical = (
            replace(job, request=request),
            _typical(runs_of(filed[request.test_id], runs)),
        )
        found = evidence_from(asked, answer, partial(blame, desk), desk.clock.now(), count)
        yield from (replace(one, typical=typical) for one in found)


def evidence_from(
    job: Job, result: Result, blame: Callable[[str], Blame], now: float, runs: int = 0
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
        host=request.host,
        platform=result.platform,
        processor=result.processor,
        runs=runs,
        detectable_percent=result.detectable_percent,
        remarks=result.remarks,
    )
    if request.check and request.check is not OuterCheck.WIDER and result.outcome.is_answer:
        return [
            replace(whole, finding=_AT_A_LATER_COMMIT.get(result.outcome, Finding.INCONCLUSIVE))
        ]
    culprits = [
        replace(
            whole,
            finding=Finding.CULPRIT,
            commit=blame(c.sha),
            effect=c.effect,
            share=c.share,
            allocation=c.allocation,
        )
        for c in result.culprits
        if not request.of_improvement
    ]
    suspects = [
        replace(
            whole,
            finding=Finding.SUSPECT,
            commit=Blame(c.sha, c.title),
            effect=c.effect,
            share=c.share,
        )
        for c in result.suspects
        if not request.of_improvement
    ]
    if request.of_suspect and suspects:
        return suspects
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
    return cleared + suspects + (culprits or [whole])


# The process before this one may be on its way out.
_LOCK_SECONDS = 10
_NO_SHELL_ON_HELIX = (
    "A profile or a disassembly needs a shell on the machine, to read what a run recorded, and "
    "Helix gives none. Choose the local host or one over SSH."
)


def work(desk: Desk, number: str) -> None:
    job_id = int(number)
    private_folder(lock_path(desk, job_id).parent)
    with suppress(Timeout), FileLock(lock_path(desk, job_id), timeout=_LOCK_SECONDS):
        record = JobRecord(desk.journal, job_id)
        record.claim()
        job = job_of(desk, job_id)
        if job.result is None:
            observer = JobObserver(job, record, private_file(log_path(desk, job_id)), desk.clock)
            result = _attempt(desk, job, observer)
            observer.note(f"{result.outcome}: {result.summary}")
            # Before the job ends, so that whoever sees it end also sees what it changed.
            submit_evidence(desk, job, result)
            submit_diagnosis(desk, job, result)
            _drop_doubted_builds(desk, job, observer)
            record.finish(result, desk.clock.now())


def _drop_doubted_builds(desk: Desk, job: Job, observer: JobObserver) -> None:
    """A script can be mended without a change to the command, which is all that names a build."""
    request, token = job.request, observer.record.token()
    issue = assessment_of(desk, request.issue) if request.issue and request.commands.build else None
    if not (issue and issue.event and token in issue.event.doubts):
        return
    on_it = (one for one in list_jobs(desk) if one.request.host == request.host)
    since = takewhile(lambda one: not (one.result and one.result.outcome in _SHOW_A_CHANGE), on_it)
    commits = {b.commit for one in since for b in JobRecord(desk.journal, one.id).builds()}
    with (
        suppress(PerftriageError, CancelledError),
        closing(host_for(desk, request.host, request.clone, token, observer)) as host,
    ):
        if isinstance(host, ShellHost):
            host.open()
            host.drop_builds(recipe_for(desk, request), commits)
            observer.note("The host is in doubt, so its latest builds were dropped.")


def _attempt(desk: Desk, job: Job, observer: JobObserver) -> Result:
    request = job.request
    try:
        recipe = recipe_for(desk, request, _other_tests(desk, job))
        host = host_for(desk, request.host, request.clone, observer.record.token(), observer)
        observer.note(f"{request.kind} {request.range} on {request.host}")
        with closing(host):
            return _until_cancelled(desk, job, recipe, host, observer)
    except StoreError:
        raise
    except UnreadOutputError as error:
        return Result(Outcome.FAILED, str(error), output=error.output)
    except PerftriageError as error:
        return Result(Outcome.FAILED, str(error), lacks_test=isinstance(error, MissingTestError))
    except Exception as error:
        observer.log(traceback.format_exc())
        return Result(Outcome.FAILED, f"The job broke ({error!r}). Its log has the details.")


def _other_tests(desk: Desk, job: Job) -> list[str]:
    request = job.request
    issue = assessment_of(desk, request.issue) if request.issue and request.gives_evidence else None
    record = JobRecord(desk.journal, job.id)
    return wanted_tests(request, record.job_commits(), issue) if issue else []


def _until_cancelled(
    desk: Desk, job: Job, recipe: Recipe, host: Host, observer: JobObserver
) -> Result:
    try:
        observer.check()
        traits = KINDS[job.request.kind]
        if traits.needs_shell and not isinstance(host, ShellHost):
            return Result(Outcome.UNSUPPORTED, _NO_SHELL_ON_HELIX)
        task = traits.task(desk, job, recipe, host, observer)
        result = on_host(host, recipe, observer, desk.clock, task)
        return completed(result, job.request, observer.record.job_commits(), observer.runs)
    except CancelledError:
        try:
            host.cancel()
        except PerftriageError as error:
            observer.note(str(error))
        if all(run.problem or run.warm_up for run in observer.runs):
            return Result(Outcome.CANCELLED, "It was cancelled before it had any samples.")
        return Result(Outcome.CANCELLED, "It was cancelled. Its samples are kept for a resume.")
