"""What a job would measure and what that should cost. Nothing starts here."""

from contextlib import suppress
from pathlib import Path
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.commits.clone import Clone
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.ancestry import path_revisions, revisions
from perftriage.core.desk.jobs.hosts_and_recipes import host_for, recipe_for
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.errors import InputError
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.requirements import suitable_host, why_unequipped, why_unsupported
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import Commit
from perftriage.core.model.disassembly import LISTING_RUNS
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.job import Budget, Commands, JobCommits, JobKind, Request, Revision
from perftriage.core.model.profile import USUAL_RUNS
from perftriage.core.settings import Settings
from perftriage.core.store.decisions import PICKED_RANGES
from perftriage.core.store.jobs import JobRecord
from perftriage.core.text import counted


class JobSpec(Struct, frozen=True):
    request: Request
    job_commits: JobCommits

    def on(self, host: str) -> "JobSpec":
        return replace(self, request=replace(self.request, host=host))

    def with_commands(self, commands: Commands) -> "JobSpec":
        return replace(self, request=replace(self.request, commands=commands))


class Estimate(Struct, frozen=True):
    builds: int
    runs: int
    seconds: float | None  # None until a job like it has run on that host


def commands_of(settings: Settings) -> Commands:
    lab = settings.lab
    return Commands(lab.build, lab.run, lab.wall_clock, lab.bdn_json, lab.result, lab.match)


def prepare_range(
    kind: JobKind,
    clone: str,
    good: str,
    bad: str,
    commands: Commands,
    host: str,
    test: str = "",
    *,
    may_be_one: bool = False,
) -> JobSpec:
    """A job on a bare clone. Raises InputError for commits that it cannot use."""
    source = Clone(Path(clone))
    if may_be_one and source.resolve(good) == source.resolve(bad):
        job_commits = JobCommits(revisions([source.describe(good)] * 2))
    else:
        job_commits = _between(source, CommitRange(good, bad), kind)
    request = Request(
        kind, _ends(job_commits.commits), _absolute(clone), test, host, commands=commands
    )
    return JobSpec(request, job_commits)


def prepare_issue(
    desk: Desk,
    assessment: Assessment,
    kind: JobKind,
    test_id: str | None = None,
    commit: str | None = None,
    settings: Settings | None = None,
    within: CommitRange | None = None,
) -> JobSpec:
    """Specifies an issue's job: its range, or `commit` against its parent.

    Without `commit`, a profile or a disassembly is of the test's culprit, if it has one.
    What a host cannot run, the job will say.
    `settings` stands in for the desk's, and `within` for the test's range.
    """
    settings = settings or desk.settings
    test = _chosen_test(assessment, test_id)
    filed = test.filed
    if reason := why_unequipped(settings):
        raise InputError(reason)
    if filed.is_improvement and (kind is not JobKind.VERIFY or commit):
        raise InputError(f"{filed.id} was filed as an improvement. Choose a test that regressed.")
    if not kind.is_search and not commit:
        commit = next((found.commit.sha for found in test.culprits if found.commit), None)
    if filed.range and why_unsupported(settings, filed.config):
        # The job will only say why, which must not wait for commits or for their ranking.
        job_commits = JobCommits(tuple(map(Revision, _pair(filed.range))), scores={})
    else:
        clone = settings.code.clone
        source = Clone(Path(clone)) if clone else CommitSource.of_code(desk)
        if commit:
            job_commits = JobCommits(_with_parent(source, commit))
        else:
            picked = PICKED_RANGES.get(desk.journal, assessment.key)
            job_commits = (
                _between(source, within, kind)
                if within
                else _job_commits(source, test, picked, kind)
            )
    request = Request(
        kind,
        _ends(job_commits.commits),
        _absolute(settings.code.clone),
        filed.name,
        suitable_host(settings, filed.config),
        "" if settings.lab.run else settings.lab.recipe,
        commands_of(settings),
        filed.higher_is_better,
        assessment.key,
        filed.id,
        filed.config,
        filed.change_percent,
        filed.compare.unit,
        of_suspect=bool(commit),
        counter=filed.counter,
    )
    return JobSpec(request, job_commits)


def describe(desk: Desk, request: Request) -> list[tuple[str, str]]:
    """The commands, for people. Raises InputError if the recipe or the host is misnamed."""
    host_for(desk, request.host, request.clone, "", SilentObserver())
    return recipe_for(desk, request).describe()


def estimate(desk: Desk, spec: JobSpec) -> Estimate:
    """Estimates the cost from earlier jobs with these commands on this host."""

    def setup(request: Request) -> object:
        return request.host, request.recipe, request.commands, request.clone

    earlier = [job for job in list_jobs(desk) if setup(job.request) == setup(spec.request)]
    records = [JobRecord(desk.journal, job.id) for job in earlier[:10]]
    builds = [build for record in records for build in record.builds() if not build.problem]
    runs = [run for record in records for run in record.runs() if not run.problem]
    cost = _cost(spec, {run.commit for run in runs})
    if not runs:
        return cost
    seconds = cost.runs * fmean(run.seconds for run in runs)
    seconds += cost.builds * fmean(build.seconds for build in builds) if builds else 0
    return replace(cost, seconds=seconds)


def check_budget(desk: Desk, spec: JobSpec, budget: Budget) -> None:
    """Raises InputError for a search that would run out before it could say anything."""
    from perftriage.core.lab.search.progress import fewest_runs
    from perftriage.core.lab.search.results import to_problem

    request = spec.request
    host = host_for(desk, request.host, request.clone, "", SilentObserver())
    problem = to_problem(request, spec.job_commits, cheap=())
    fewest = fewest_runs(problem if host.warms_up else replace(problem, cold=frozenset()))
    if budget.runs < fewest:
        usual = _cost(spec, set()).runs
        usually = f", and usually about {usual}" if usual > fewest else ""
        raise InputError(
            f"A budget of {counted(budget.runs, 'run')} is too small to decide anything. "
            f"It takes at least {fewest}{usually}. "
            "Raise --max-runs, or max_runs under [lab]."
        )
    if budget.builds < 2:
        raise InputError(
            f"A budget of {counted(budget.builds, 'build')} is too small to compare two commits. "
            "Raise max_builds under [lab]."
        )


def _cost(spec: JobSpec, built: set[str]) -> Estimate:
    if not spec.request.kind.is_search:
        runs = USUAL_RUNS if spec.request.kind is JobKind.PROFILE else LISTING_RUNS
        return Estimate(len(set(_pair(spec.request.range)) - built), runs, None)
    from perftriage.core.lab.search.progress import expected_cost
    from perftriage.core.lab.search.results import to_problem

    cost = expected_cost(to_problem(spec.request, spec.job_commits, built))
    return Estimate(cost.builds, cost.runs, None)


def _chosen_test(assessment: Assessment, wanted: str | None) -> TestAssessment:
    if wanted or not assessment.tests:
        return find_test(assessment, wanted or None)
    return min(assessment.tests, key=_clearest_first)


def _clearest_first(test: TestAssessment) -> tuple[bool, int, float, float]:
    change = abs(test.filed.change_percent or 0)
    return test.filed.is_improvement, test.verdict.rank, -test.judgement.score, -change


def _job_commits(
    source: Clone | CommitSource, test: TestAssessment, picked: CommitRange | None, kind: JobKind
) -> JobCommits:
    """The filed range, widened if the history puts the step outside it."""
    filed, best = picked or test.filed.range or test.range, test.range
    if filed is None or best is None:
        raise InputError(
            f"{test.filed.id} has no commit range. Pick one on its chart, or measure with "
            "--clone, --good and --bad."
        )
    spans = (
        filed,
        CommitRange(best.baseline, filed.compare),
        CommitRange(filed.baseline, best.compare),
        best,
    )
    for span in spans:
        with suppress(InputError):
            commits = _line(source, span)
            if (hint := _within(commits, best)) and _within(commits, filed):
                job_commits = _along(source, commits, kind)
                is_of_use = job_commits.commits == commits and hint != _ends(commits)
                return replace(job_commits, hint=hint if is_of_use else None)
    return _between(source, filed, kind)


def _between(source: Clone | CommitSource, span: CommitRange, kind: JobKind) -> JobCommits:
    """A bisection needs a line of commits. The other jobs can compare any two."""
    if isinstance(source, Clone):
        good, bad = source.describe(span.baseline), source.describe(span.compare)
        if kind is not JobKind.BISECT and not source.git.is_ancestor(good.sha, bad.sha):
            return JobCommits(revisions([good, bad]), apart=True)
        if base := source.merge_base(span):
            job_commits = _between(source, CommitRange(base, bad.sha), kind)
            return replace(job_commits, given_good=good.sha, merge_base=base)
    return _along(source, _line(source, span), kind)


def _along(source: Clone | CommitSource, line: tuple[Revision, ...], kind: JobKind) -> JobCommits:
    """If the good end is on a side branch, a bisection follows that branch to its merge."""
    if not isinstance(source, Clone) or source.describe(line[1].sha).parents[:1] == (line[0].sha,):
        return JobCommits(line)
    if kind is JobKind.BISECT:
        return JobCommits(path_revisions([source.describe(line[0].sha), *source.path(_ends(line))]))
    return JobCommits(line, apart=len(line) == 2)


def _within(commits: tuple[Revision, ...], span: CommitRange) -> CommitRange | None:
    ends = [c.sha for c in commits if any(same_commit(c.sha, end) for end in _pair(span))]
    return CommitRange(*ends) if len(ends) == 2 else None


def _pair(span: CommitRange) -> tuple[str, str]:
    return span.baseline, span.compare


def _ends(commits: tuple[Revision, ...]) -> CommitRange:
    return CommitRange(commits[0].sha, commits[-1].sha)


def _absolute(clone: str) -> str:
    return clone and str(Path(clone).expanduser().resolve())


def _describe(source: Clone | CommitSource, revision: str) -> Commit:
    return source.describe(revision) if isinstance(source, Clone) else source.commit(revision)


def _line(source: Clone | CommitSource, span: CommitRange) -> tuple[Revision, ...]:
    """The good end, then the range's first-parent line."""
    good, later = _describe(source, span.baseline), source.commits(span)
    if not later:
        raise InputError(f"The ends of {span} are the same commit. Choose two different ones.")
    return revisions([good, *later])


def _with_parent(source: Clone | CommitSource, commit: str) -> tuple[Revision, ...]:
    found = _describe(source, commit)
    if not found.parents:
        raise InputError(f"{commit} has no parent to compare it with. Choose a later commit.")
    return revisions([_describe(source, found.parents[0]), found])
