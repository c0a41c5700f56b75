"""The kinds of job: what each costs, checks, does and leaves to show."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs import disassemblies, fix_jobs, profiles, searches
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Host, Recipe
from perftriage.core.model.disassembly import LISTING_RUNS
from perftriage.core.model.fix import USUAL_FIX_RUNS
from perftriage.core.model.job import Budget, Estimate, Job, JobKind, JobSpec, Result
from perftriage.core.model.profile import USUAL_RUNS
from perftriage.core.report.jobs import disassembly_section, profile_section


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
    comment: Callable[[Desk, Job, Result], str] | None = None  # in place of the usual one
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
