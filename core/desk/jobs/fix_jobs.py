"""The job that measures a fix: its cost, its task and its comment."""

from collections.abc import Callable, Sequence
from statistics import median

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.status import measured_commits
from perftriage.core.errors import InputError
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Host, Recipe
from perftriage.core.lab.requirements import setup_with
from perftriage.core.model.fix import FIX_PASSES
from perftriage.core.model.job import Budget, Estimate, Job, JobSpec, Outcome, Request, Result, Run
from perftriage.core.report.jobs import fix_comment
from perftriage.core.store.facts import LAB, VOUCHED
from perftriage.core.units import Quantity


def fix_cost(spec: JobSpec, built: set[str]) -> Estimate:
    shas = {commit.sha for commit in spec.job_commits.commits}
    return Estimate(len(shas - built), len(shas) * FIX_PASSES + len(shas - built))


def check_fix(spec: JobSpec, budget: Budget, host: Host) -> None:
    least = fix_cost(spec, set())
    if budget.runs < least.runs or budget.builds < least.builds:
        raise InputError(
            f"Measuring this fix takes {least.builds} builds and at least {least.runs} runs. "
            "Raise --max-runs, or max_builds under [lab]."
        )
    if spec.request.bad_env or spec.request.fail_above is not None:
        raise InputError("--fix takes neither --bad-env nor --fail-above. Drop them.")


def fix_task(
    desk: Desk, job: Job, recipe: Recipe, host: Host, observer: JobObserver
) -> Callable[[], Result]:
    from perftriage.core.lab.recovery import measure_fix

    def measure() -> Result:
        result = measure_fix(job.request, recipe, host, observer)
        why = _why_implausible(desk, job.request, observer.runs) if result.recovery else ""
        return Result(Outcome.INCONCLUSIVE, why) if why else result

    return measure


def _why_implausible(desk: Desk, request: Request, runs: Sequence[Run]) -> str:
    """A command that runs another test would speak for that one."""
    from perftriage.core.derive.standards import is_near

    issue = assessment_of(desk, request.issue)
    if (test := issue.test(request.test_id) if issue else None) is None:
        return ""
    good = [
        (r.value, r.unit)
        for r in runs
        if r.commit == request.range.baseline and r.value is not None
    ]
    level = Quantity(median(value for value, _ in good), good[-1][1])
    setup = setup_with(desk.settings, request.recipe, request.commands)
    is_vouched = setup in VOUCHED.of_issue(desk.journal, LAB)
    if is_vouched or is_near(level, test.filed.baseline, test.filed.compare):
        return ""
    return (
        f"It measured {level} for a test that was filed at {test.filed.baseline}, so the command "
        "may run another test. If it does not, verify the issue and vouch for the command."
    )


def comment_on_fix(desk: Desk, job: Job, result: Result) -> str:
    commits = measured_commits(desk, job.id)
    return fix_comment(job.request, result, commits, desk.settings.github.code_repo)
