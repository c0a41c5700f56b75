"""What a job would measure and what that should cost. Nothing starts here."""

from contextlib import suppress
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from perftriage.core.commits.clone import Clone
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.hosts_and_recipes import host_for, recipe_for
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.desk.jobs.provenance import check_range_is_the_projects
from perftriage.core.desk.jobs.searches import path_revisions, revisions
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.errors import InputError
from perftriage.core.lab.investigation.open_tests import with_history
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.requirements import (
    current_setup,
    recipe_and_commands,
    suitable_host,
    why_unequipped,
    why_unsupported,
)
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import Commit
from perftriage.core.model.filing import CommitRange, is_among
from perftriage.core.model.job import (
    Commands,
    Estimate,
    Job,
    JobCommits,
    JobKind,
    JobSpec,
    Request,
    Revision,
    Variables,
)
from perftriage.core.settings import Settings
from perftriage.core.store.facts import PICKED_RANGES
from perftriage.core.store.jobs import JobRecord


def prepare_range(
    kind: JobKind,
    clone: str,
    good: str,
    bad: str,
    commands: Commands,
    host: str,
    test: str = "",
    bad_env: Variables = (),
    recipe: str = "",
) -> JobSpec:
    """A job on a bare clone. Raises InputError for commits that it cannot use."""
    source = Clone(Path(clone))
    may_be_one = bad_env or KINDS[kind].takes_one_commit
    if may_be_one and source.resolve(good) == source.resolve(bad):
        job_commits = JobCommits(revisions([source.describe(good)] * 2))
    else:
        job_commits = _between(source, CommitRange(good, bad), kind)
    request = Request(kind, _ends(job_commits.commits), _absolute(clone), test, host, recipe)
    return JobSpec(request, job_commits).asking(commands=commands, bad_env=bad_env)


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
    if filed.is_improvement and (commit or not KINDS[kind].takes_improvement):
        raise InputError(f"{filed.id} was filed as an improvement. Choose a test that regressed.")
    if KINDS[kind].product and not commit:
        commit = next((found.commit.sha for found in test.culprits if found.commit), None)
    clone = settings.code.clone
    source = Clone(Path(clone)) if clone else CommitSource.of_code(desk)
    if filed.range and why_unsupported(settings, filed.config):
        # The job will only say why, which must not wait for commits or for their ranking.
        job_commits = JobCommits(tuple(map(Revision, _pair(filed.range))), scores={})
    elif commit:
        job_commits = JobCommits(_with_parent(source, commit))
    elif within:
        job_commits = _between(source, within, kind)
    else:
        picked = PICKED_RANGES.get(desk.journal, assessment.key)
        job_commits = _job_commits(source, test, picked, kind)
    check_range_is_the_projects(desk, source, assessment, test)
    request = Request(
        kind,
        _ends(job_commits.commits),
        _absolute(settings.code.clone),
        filed.name,
        suitable_host(settings, filed.config),
        *recipe_and_commands(settings),
        filed.higher_is_better,
        assessment.key,
        filed.id,
        filed.config,
        filed.change_percent,
        filed.compare.unit,
        of_suspect=bool(commit),
        counter=filed.counter,
        by_flags=current_setup(settings) != current_setup(desk.settings),
    )
    return JobSpec(request, with_history(job_commits, test))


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
    cost = KINDS[spec.request.kind].cost(spec, {run.commit for run in runs})
    if not runs:
        return cost
    seconds = cost.runs * fmean(run.seconds for run in runs)
    seconds += cost.builds * fmean(build.seconds for build in builds) if builds else 0
    return replace(cost, seconds=seconds)


def _chosen_test(assessment: Assessment, wanted: str | None) -> TestAssessment:
    if wanted or not assessment.tests:
        return find_test(assessment, wanted or None)
    return min(assessment.ranked_tests, key=lambda test: test.filed.is_improvement)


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
        if not KINDS[kind].needs_line and not source.git.is_ancestor(good.sha, bad.sha):
            return JobCommits(revisions([good, bad]), apart=True)
        if base := source.merge_base(span):
            job_commits = _between(source, CommitRange(base, bad.sha), kind)
            return replace(job_commits, given_good=good.sha, merge_base=base)
    return _along(source, _line(source, span), kind)


def _along(source: Clone | CommitSource, line: tuple[Revision, ...], kind: JobKind) -> JobCommits:
    """If the good end is on a side branch, a bisection follows that branch to its merge."""
    if not isinstance(source, Clone) or source.describe(line[1].sha).parents[:1] == (line[0].sha,):
        return JobCommits(line)
    if KINDS[kind].needs_line:
        return JobCommits(path_revisions([source.describe(line[0].sha), *source.path(_ends(line))]))
    return JobCommits(line, apart=len(line) == 2)


def _within(commits: tuple[Revision, ...], span: CommitRange) -> CommitRange | None:
    ends = [c.sha for c in commits if is_among(c.sha, _pair(span))]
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


def plan_after(desk: Desk, job: Job, culprit: str | None, kind: JobKind) -> JobSpec:
    """A job like this one, on a culprit and its parent, or else on the range that is left."""
    job_commits, before = JobRecord(desk.journal, job.id).job_commits(), job.request
    commits, shas = job_commits.commits, [commit.sha for commit in job_commits.commits]
    if before.fix:  # the regression's ends come first
        commits = commits[:2]
    elif culprit and culprit not in shas:  # it lies inside a merge
        commits = revisions([*map(Clone(Path(before.clone)).describe, (f"{culprit}^", culprit))])
    elif culprit:
        commits = commits[shas.index(culprit) - 1 :][:2]
    elif (left := job.result and job.result.range) and {left.baseline, left.compare} <= {*shas}:
        commits = commits[shas.index(left.baseline) : shas.index(left.compare) + 1]
    request = replace(
        before,
        kind=kind,
        range=_ends(commits),
        of_suspect=bool(culprit) or before.of_suspect,
        profiler=None,
        fail_above=None,
        methods=(),
        fix=None,
    )
    step, scatter = job_commits.step_percent, job_commits.scatter_percent
    line = JobCommits(commits, step_percent=step, apart=job_commits.apart, scatter_percent=scatter)
    return JobSpec(request, line)


def on_both_sides(spec: JobSpec, variables: Variables) -> JobSpec:
    """Asks whether the change survives these variables."""
    return spec.asking(env=tuple(sorted(dict(spec.request.env + variables).items())))


def on_the_bad_commit(spec: JobSpec, variables: Variables) -> JobSpec:
    """Asks what these variables do to the bad commit alone. The filed change is no guide there."""
    bad = spec.job_commits.commits[-1]
    request = replace(
        spec.request,
        range=CommitRange(bad.sha, bad.sha),
        bad_env=variables,
        filed_percent=None,
        of_suspect=False,
    )
    return JobSpec(request, JobCommits((bad, bad)))


def job_for(desk: Desk, spec: JobSpec) -> Job | None:
    """The newest job, on any host, that has answered this spec or is still at it."""
    for job in list_jobs(desk, spec.request.issue):
        if (job.answer or not job.result) and spec.on(job.request.host).request == job.request:
            return job
    return None
