"""Between a job, which speaks of commits, and the search, which speaks of positions."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import median

from perftriage.core.lab.search import model as search
from perftriage.core.model.filing import CommitRange, merge_base_note, short_sha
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
    UndoneStep,
)

_FAILURES_IN_A_ROW = 3
_TIMEOUTS_IN_A_ROW = 2  # the first may be a cold checkout's, or a hiccup
_CLEAR_OF_LIMIT = 2.0  # how many times a finished run must fit into one that timed out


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
        limit_percent=request.fail_above,
    )


def to_samples(job_commits: JobCommits, runs: Sequence[Run]) -> list[search.Sample]:
    at, good = positions(job_commits), job_commits.commits[0].sha
    return [
        search.Sample(
            0 if run.side == (good, False) else at[run.commit], run.value, run.round, run.machine
        )
        for run in runs
        if run.value is not None
    ]


def unmeasurable(builds: Sequence[Build], runs: Sequence[Run]) -> dict[str, str]:
    """The commits to skip, and why. One that has given samples is forgiven a stray failure."""
    skipped = {build.commit: build.problem for build in builds if build.problem}
    failures: dict[tuple[str, bool], int] = {}
    sampled = set()
    for run in runs:
        commit = run.commit
        failures[run.side] = failures.get(run.side, 0) + 1 if run.problem else 0
        if not run.problem:
            sampled.add(run.side)
            continue
        allowed = _FAILURES_IN_A_ROW
        if run.final and run.side not in sampled:
            allowed = _TIMEOUTS_IN_A_ROW if run.timed_out else 1
        if failures[run.side] >= allowed:
            skipped[commit] = run.problem
    return skipped


def timed_out(runs: Sequence[Run], skipped: Collection[str], good: str) -> set[str]:
    """The skipped commits that time out, where the good end's runs finish well within the limit."""
    finished = [run.seconds for run in runs if run.commit == good and run.value is not None]
    latest = {run.commit: run for run in runs if run.commit in skipped}
    return {
        commit
        for commit, run in latest.items()
        if run.timed_out and finished and _CLEAR_OF_LIMIT * median(finished) <= run.seconds
    }


def to_statuses(
    job_commits: JobCommits,
    problem: search.Problem,
    view: search.SearchView,
    culprits: Collection[str] = (),
) -> dict[str, CommitStatus]:
    statuses = {}
    for position, commit in enumerate(job_commits.commits):
        side = Side(view.marks[position]) if view.marks[position] else None
        if position in problem.timed_out and view.onset and position >= view.onset[1]:
            side = Side.BAD
        elif position in problem.unmeasurable:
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
    """Its summary still lacks its remarks, to which the search of a branch may add."""
    commits, outcome = job_commits.commits, conclusion.outcome

    def to_range(span: tuple[int, int] | None) -> CommitRange | None:
        return CommitRange(commits[span[0]].sha, commits[span[1]].sha) if span else None

    found = conclusion.culprits
    if outcome is Outcome.CONFIRMED and len(commits) == 2 and not job_commits.apart:
        found = (search.CulpritPosition(1, conclusion.effect, conclusion.share),)
    summary = conclusion.sentence
    if outcome is Outcome.FAILED:
        summary = f"{summary} {first_problem(skipped)}"
    return Result(
        outcome,
        summary,
        tuple(
            Culprit(at.sha, at.title, one.effect, one.share, merge=at.merge, via=at.via)
            for one in found
            for at in [commits[one.position]]
        ),
        to_range(conclusion.narrowed),
        conclusion.effect,
        conclusion.detectable_percent,
        () if job_commits.apart else tuple(commits[at].sha for at in conclusion.cleared),
        conclusion.out_of_budget,
        undone=tuple(
            UndoneStep(commits[at].sha, commits[at].title, commits[gone].sha)
            for at, gone in conclusion.undone
        ),
        spread=to_range(conclusion.spread),
        timeouts=to_range(conclusion.timeouts),
        merge_base=job_commits.merge_base,
        remarks=tuple(_remarks(job_commits, conclusion, skipped)),
    )


def _remarks(
    job_commits: JobCommits, conclusion: search.Conclusion, skipped: Mapping[str, str]
) -> Iterator[str]:
    shas = [commit.sha for commit in job_commits.commits]
    names = [short_sha(sha) for sha in shas]
    if conclusion.spread:
        good, bad = conclusion.spread
        what = "The rest of the change" if conclusion.culprits else "The change"
        yield f"{what} is spread out over the {bad - good} commits of {names[good]}..{names[bad]}."
    if conclusion.timeouts:
        good, bad = conclusion.timeouts
        if conclusion.outcome is not Outcome.CONFIRMED:
            yield f"Runs finish at {names[good]}, and time out from {names[bad]} on."
    elif conclusion.outcome is not Outcome.FAILED:
        for end in (shas[0], shas[-1]):
            if end in skipped:
                yield f"The end {short_sha(end)} was skipped: {skipped[end]}."
    for at, gone in conclusion.undone:
        yield (
            f"{names[at]} is also worse than its parent, but is not blamed: "
            f"its change is undone by the time of {names[gone]}."
        )
    if job_commits.merge_base:
        yield merge_base_note(CommitRange(job_commits.given_good, shas[-1]), job_commits.merge_base)
        if not conclusion.culprits:
            given = short_sha(job_commits.given_good)
            yield f"{given} itself was not run; verify compares it with {names[-1]}."


def first_problem(skipped: Mapping[str, str]) -> str:
    commit, problem = next(iter(skipped.items()))
    return (
        f"At {short_sha(commit)}, {problem}. Check the commands against the job's log; "
        "their checkout has only committed files."
    )
