"""The kinds of job: what each costs, checks, does and leaves to show."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs import disassemblies, fix_jobs, profiles, searches
from perftriage.core.desk.jobs.reservations import as_it_counts
from perftriage.core.desk.jobs.status import job_of, summary_for_others
from perftriage.core.errors import InputError
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Host, Recipe
from perftriage.core.model.disassembly import LISTING_RUNS
from perftriage.core.model.fix import USUAL_FIX_RUNS
from perftriage.core.model.job import Budget, Estimate, Job, JobKind, JobSpec, Result
from perftriage.core.model.profile import USUAL_RUNS
from perftriage.core.privacy import without_private_names
from perftriage.core.report.explanations import disassembly_section, explanation, profile_section


class JobProduct(Struct, frozen=True):
    """What a job leaves beside its result."""

    noun: str
    read: Callable[[Desk, Job], Any]
    markdown: Callable[[Any], str]


class JobTraits(Struct, frozen=True):
    cost: Callable[[JobSpec, set[str]], Estimate]  # given the commits that are built
    check: Callable[[JobSpec, Budget, Host], None]  # raises InputError, before it starts
    task: Callable[[Desk, Job, Recipe, Any, JobObserver], Callable[[], Result]]
    product: JobProduct | None = None
    comment: Callable[[Desk, Job, Result], str] | None = None  # in place of the usual explanation
    runs: int | None = None  # its usual budget, in place of [lab] max_runs
    needs_shell: bool = False  # its task's host is a ShellHost
    needs_line: bool = False  # it measures the commits between its ends too
    takes_one_commit: bool = False  # as both ends
    takes_improvement: bool = False


def _cost_of_ends(runs: int, spec: JobSpec, built: set[str]) -> Estimate:
    return Estimate(len({spec.request.range.baseline, spec.request.range.compare} - built), runs)


KINDS = {
    JobKind.VERIFY: JobTraits(
        searches.search_cost, searches.check_search, searches.search_task, takes_improvement=True
    ),
    JobKind.BISECT: JobTraits(
        searches.search_cost, searches.check_bisection, searches.bisection_task, needs_line=True
    ),
    JobKind.PROFILE: JobTraits(
        partial(_cost_of_ends, USUAL_RUNS),
        profiles.check_profile,
        profiles.profile_task,
        JobProduct("profile", profiles.profile_of, profile_section),
        runs=USUAL_RUNS,  # a search stops once it knows, but this makes all that it is given
        needs_shell=True,
        takes_one_commit=True,
    ),
    JobKind.DISASM: JobTraits(
        partial(_cost_of_ends, LISTING_RUNS),
        disassemblies.check_disassembly,
        disassemblies.disassembly_task,
        JobProduct("code", disassemblies.disassembly_of, disassembly_section),
        needs_shell=True,
    ),
    JobKind.FIX: JobTraits(
        fix_jobs.fix_cost,
        fix_jobs.check_fix,
        fix_jobs.fix_task,
        comment=fix_jobs.comment_on_fix,
        runs=USUAL_FIX_RUNS,
    ),
}


def product_of(desk: Desk, job: Job) -> Any:
    """Such as its profile. None if it has none, or none yet."""
    product = KINDS[job.request.kind].product
    return product and product.read(desk, job)


def answer_for_others(desk: Desk, job: Job) -> Result | None:
    """Without logs, and without culprits if its issue's standards have a reservation."""
    job = as_it_counts(desk, job)
    return job.answer and replace(job.answer, summary=summary_for_others(desk, job))


def explanation_of(desk: Desk, job_id: int) -> str:
    """A job's answer as text for a comment."""
    job = job_of(desk, job_id)
    if (answer := answer_for_others(desk, job)) is None:
        raise InputError(f"Job {job_id} has no answer to tell. It is {job.status}.")
    if comment := KINDS[job.request.kind].comment:
        return about_job(desk, job, comment(desk, job, answer))
    product, made = KINDS[job.request.kind].product, product_of(desk, job)
    section = product.markdown(made) if product and made else ""
    return about_job(desk, job, explanation(job.request, answer, section))


def about_job(desk: Desk, job: Job, text: str) -> str:
    """Generated text about a job, fit to be posted."""
    titles = (one.title for one in job.result.culprits) if job.result else ()
    public = (job.request.test_id, job.request.test, *titles)
    return without_private_names(text, desk.settings, [job.request.host], public)
