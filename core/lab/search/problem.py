"""Between a job, which speaks of commits, and the search, which speaks of positions."""

from collections.abc import Collection, Mapping, Sequence

from perftriage.core.lab.search import model as search
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.job import (
    Build,
    CommitStatus,
    Culprit,
    JobCommits,
    JobKind,
    Outcome,
    Request,
    Result,
    Run,
    Side,
)

_FAILURES_IN_A_ROW = 3


def positions(job_commits: JobCommits) -> dict[str, int]:
    return {commit.sha: position for position, commit in enumerate(job_commits.commits)}


def to_problem(request: Request, job_commits: JobCommits, cheap: Collection[str]) -> search.Problem:
    at, hint = positions(job_commits), job_commits.hint
    return search.Problem(
        request.kind,
        len(job_commits.commits) - 1,
        request.higher_is_better,
        request.filed_percent,
        {at[sha]: score for sha, score in (job_commits.scores or {}).items() if sha in at},
        (at[hint.baseline], at[hint.compare]) if hint else None,
        frozenset(at[sha] for sha in cheap if sha in at),
        cold=frozenset(position for sha, position in at.items() if sha not in cheap),
        step_percent=job_commits.step_percent,
        of_improvement=request.of_improvement,
        least_odds=job_commits.least_odds,
    )


def to_samples(job_commits: JobCommits, runs: Sequence[Run]) -> list[search.Sample]:
    at = positions(job_commits)
    return [
        search.Sample(at[run.commit], run.value, run.round, run.machine)
        for run in runs
        if run.value is not None
    ]


def unmeasurable(builds: Sequence[Build], runs: Sequence[Run]) -> dict[str, str]:
    """The commits to skip, and why. One that has given samples is forgiven a stray failure."""
    skipped = {build.commit: build.problem for build in builds if build.problem}
    failures: dict[str, int] = {}
    sampled = set()
    for run in runs:
        commit = run.commit
        failures[commit] = failures.get(commit, 0) + 1 if run.problem else 0
        if not run.problem:
            sampled.add(commit)
        elif failures[commit] >= _FAILURES_IN_A_ROW or (run.final and commit not in sampled):
            skipped[commit] = run.problem
    return skipped


def to_statuses(
    job_commits: JobCommits,
    problem: search.Problem,
    view: search.SearchView,
    culprits: Collection[str] = (),
) -> dict[str, CommitStatus]:
    statuses = {}
    for position, commit in enumerate(job_commits.commits):
        side = Side(view.marks[position]) if view.marks[position] else None
        if position in problem.unmeasurable:
            side = Side.SKIPPED
        elif commit.sha in culprits:
            side = Side.CULPRIT
        is_candidate = position and problem.kind is JobKind.BISECT
        probability = round(view.probabilities[position], 4) if is_candidate else None
        statuses[commit.sha] = CommitStatus(side, probability)
    return statuses


def to_result(
    job_commits: JobCommits, conclusion: search.Conclusion, skipped: Mapping[str, str]
) -> Result:
    commits, outcome = job_commits.commits, conclusion.outcome
    found = conclusion.culprits
    if outcome is Outcome.CONFIRMED and len(commits) == 2:
        found = (search.CulpritPosition(1, conclusion.effect, conclusion.share),)
    narrowed = conclusion.narrowed
    summary = conclusion.sentence
    if outcome is Outcome.FAILED:
        summary = f"{summary} {first_problem(skipped)}"
    return Result(
        outcome,
        summary,
        tuple(
            Culprit(commits[c.position].sha, commits[c.position].title, c.effect, c.share)
            for c in found
        ),
        CommitRange(commits[narrowed[0]].sha, commits[narrowed[1]].sha) if narrowed else None,
        conclusion.effect,
        conclusion.detectable_percent,
        tuple(commits[position].sha for position in conclusion.cleared),
        conclusion.out_of_budget,
    )


def first_problem(skipped: Mapping[str, str]) -> str:
    commit, problem = next(iter(skipped.items()))
    return (
        f"At {short_sha(commit)}, {problem}. Check the commands against the job's log; "
        "their checkout has only committed files."
    )
