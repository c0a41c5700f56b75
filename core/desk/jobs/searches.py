"""Verifications and bisections: their cost, their task, and what they ask of the repository."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.commits.clone import Clone
from perftriage.core.commits.messages import Versions, weigh_rewrites
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.triage.suspects import fetch_ranking
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Host, Recipe
from perftriage.core.model.commit import Commit
from perftriage.core.model.explanation import Explanation
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Budget, Estimate, Job, JobSpec, Result, Revision
from perftriage.core.text import counted

_MARGIN = 4  # commits beyond each end of a range


def revisions(commits: list[Commit]) -> tuple[Revision, ...]:
    return tuple(Revision(c.sha, c.title, merge=len(c.parents) > 1) for c in commits)


def path_revisions(path: list[Commit]) -> tuple[Revision, ...]:
    """Of commits that are each a parent of the next."""
    vias = ["", *(one.sha * (one.sha != child.parents[0]) for one, child in pairwise(path))]
    return tuple(replace(one, via=via) for one, via in zip(revisions(path), vias, strict=False))


class JobAncestry:
    """Reads the job's clone. Without one, it knows only the messages that the API has given."""

    def __init__(self, desk: Desk, clone: str) -> None:
        self._source = (
            CommitSource(desk, "", Clone(Path(clone))) if clone else CommitSource.of_code(desk)
        )
        self._lines: dict[CommitRange, tuple[list[Commit], Mapping[str, Versions]]] = {}

    def rewrites(self, span: CommitRange, sha: str) -> dict[str, float]:
        with suppress(PerftriageError):
            if span not in self._lines:
                self._lines[span] = self._line(span)
            return weigh_rewrites(*self._lines[span], sha)
        return {}

    def _line(self, span: CommitRange) -> tuple[list[Commit], Mapping[str, Versions]]:
        """The commits, and the files that each changes from the one before."""
        if (clone := self._source.clone) is None:
            return self._source.commits(span), {}
        path = clone.path(span)
        before = [span.baseline, *(commit.sha for commit in path)]
        steps = [replace(one, parents=(sha,)) for one, sha in zip(path, before, strict=False)]
        return path, clone.file_versions(steps)

    def branch(self, merge: str, via: str) -> tuple[Revision, ...]:
        clone = self._source.clone
        return path_revisions(clone.branch(merge, via)) if clone else ()

    def around(self, good: str, bad: str) -> tuple[tuple[Revision, ...], tuple[Revision, ...]]:
        if clone := self._source.clone:
            with suppress(PerftriageError):
                earlier, later = clone.before(good, _MARGIN), clone.after(bad, _MARGIN)
                return revisions(earlier), revisions(later)
        return (), ()

    def author(self, sha: str) -> str:
        clone = self._source.clone
        return clone.credit_branches([clone.describe(sha)])[0].author if clone else ""


def search_task(
    desk: Desk, job: Job, recipe: Recipe, host: Host, observer: JobObserver
) -> Callable[[], Result]:
    from perftriage.core.lab.search_job import run_search

    ancestry = JobAncestry(desk, job.request.clone)
    return partial(run_search, job.request, recipe, host, observer, ancestry)


def bisection_task(
    desk: Desk, job: Job, recipe: Recipe, host: Host, observer: JobObserver
) -> Callable[[], Result]:
    """The ranking is asked for once, so that a resumed search starts from the same prior."""
    job_commits, request = observer.record.job_commits(), job.request
    if job_commits.scores is None and request.issue:
        observer.doing("Ranking the suspects")
        scores = {}
        try:
            if assessment := assessment_of(desk, request.issue):
                ranking = fetch_ranking(desk, assessment, request.test_id)
                scores = {candidate.commit.sha: candidate.score for candidate in ranking.candidates}
                scores = _favouring(scores, assessment.explanations)
        except PerftriageError as error:
            observer.note(f"Searching without a ranking: {error}")
        observer.record.keep_job_commits(replace(job_commits, scores=scores))
    return search_task(desk, job, recipe, host, observer)


def _favouring(scores: dict[str, float], explanations: Sequence[Explanation]) -> dict[str, float]:
    """An agent's suspects share half of the ranking's weight, which samples can still overrule."""
    named = [one.suspect for one in explanations if one.suspect in scores]
    whole = sum(max(score, 0) for score in scores.values()) or 1.0
    return scores | {sha: max(scores[sha], 0) + whole / len(named) for sha in named}


def search_cost(spec: JobSpec, built: set[str]) -> Estimate:
    from perftriage.core.lab.search.progress import expected_cost
    from perftriage.core.lab.search.results import to_problem

    cost = expected_cost(to_problem(spec.request, spec.job_commits, built))
    return Estimate(cost.builds, cost.runs)


def check_search(spec: JobSpec, budget: Budget, host: Host) -> None:
    """Refuses a search that would run out before it could say anything."""
    from perftriage.core.lab.search.progress import fewest_runs
    from perftriage.core.lab.search.results import to_problem

    problem = to_problem(spec.request, spec.job_commits, cheap=())
    fewest = fewest_runs(problem if host.warms_up else replace(problem, cold=frozenset()))
    if budget.runs < fewest:
        usual = search_cost(spec, set()).runs
        usually = f", and usually about {usual}" if usual > fewest else ""
        raise InputError(
            f"A budget of {counted(budget.runs, 'run')} is too small to decide anything. "
            f"It takes at least {fewest}{usually}. Raise --max-runs, or max_runs under [lab]."
        )
    if budget.builds < 2:
        raise InputError(
            f"A budget of {counted(budget.builds, 'build')} is too small to compare two commits. "
            "Raise max_builds under [lab]."
        )


def check_bisection(spec: JobSpec, budget: Budget, host: Host) -> None:
    check_search(spec, budget, host)
    if spec.request.bad_env:
        raise InputError("A bisection has no bad side for --bad-env. Use --env, or `verify`.")
