"""Between a job, which speaks of commits, and the search, which speaks of positions."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from perftriage.core.lab.pooled_runs import change_between
from perftriage.core.lab.search import direction, sentences
from perftriage.core.lab.search.findings import Conclusion, Found, SearchFinding
from perftriage.core.lab.search.model import Problem, Sample, Span
from perftriage.core.model import job
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Culprit, JobCommits, Outcome, Request, Result, Run
from perftriage.core.model.reading import AllocationChange

_FAILURES_IN_A_ROW = 3
_TIMEOUTS_IN_A_ROW = 2  # the first may be a cold checkout's, or a hiccup
_CLEAR_OF_LIMIT = 2.0  # how many times a finished run must fit into one that timed out


def positions(line: JobCommits) -> dict[str, int]:
    """Those before the good end are negative."""
    every = (*line.earlier, *line.commits, *line.later)
    return {commit.sha: position for position, commit in enumerate(every, -len(line.earlier))}


def to_problem(
    request: Request, line: JobCommits, cheap: Collection[str], runs: Sequence[Run] = ()
) -> Problem:
    """Its direction and sizes are those of the runs' own unit."""
    at, hint, last = positions(line), line.hint, len(line.commits) - 1
    own, step = direction.in_own_terms(request, runs), line.step_percent
    if step and request.filed_percent and direction.is_inverse(request, runs):
        step = abs(direction.inverted(math.copysign(step, request.filed_percent)))
    return Problem(
        request.kind,
        last,
        own.higher_is_better != request.of_improvement,
        own.filed_percent,
        {at[sha]: score for sha, score in (line.scores or {}).items() if sha in at},
        (at[hint.baseline], at[hint.compare]) if hint else None,
        frozenset(at[sha] for sha in cheap if sha in at),
        cold=frozenset(position for sha, position in at.items() if sha not in cheap),
        step_percent=step,
        of_improvement=request.of_improvement,
        least_odds=line.least_odds,
        limit_percent=request.fail_above,
        apart=line.apart,
        scatter_percent=line.scatter_percent,
        outside=tuple(position for position in at.values() if not 0 <= position <= last),
        is_known_cause=line.is_known_cause,
        is_frugal=bool(line.least_odds),
    )


def to_samples(line: JobCommits, runs: Sequence[Run]) -> list[Sample]:
    at, good = positions(line), line.commits[0].sha
    return [
        Sample(
            0 if run.side == (good, False) else at[run.commit], run.value, run.round, run.machine
        )
        for run in runs
        if run.value is not None
    ]


def unmeasurable(builds: Sequence[job.Build], runs: Sequence[Run]) -> dict[str, str]:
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


def to_result(line: JobCommits, conclusion: Conclusion, skipped: Mapping[str, str]) -> Result:
    commits, outcome = line.commits, conclusion.outcome
    remarks = tuple(sentences.remarks(line, conclusion, skipped))
    if outcome is Outcome.FAILED:
        summary = sentences.failure(conclusion, skipped)
        return Result(outcome, summary, merge_base=line.merge_base, remarks=remarks)

    def to_range(span: Span | None) -> CommitRange | None:
        return CommitRange(commits[span[0]].sha, commits[span[1]].sha) if span else None

    def to_culprit(step: SearchFinding) -> Culprit:
        at = commits[step.span[1]]
        return Culprit(at.sha, at.title, step.effect, step.share, merge=at.merge, via=at.via)

    culprits = tuple(map(to_culprit, conclusion.culprits))
    return Result(
        outcome,
        sentences.summary(conclusion, culprits),
        culprits,
        to_range(conclusion.narrowed),
        conclusion.findings[0].effect,
        conclusion.findings[0].detectable_percent,
        tuple(commits[one.span[1]].sha for one in conclusion.having(Found.CLEARED)),
        bool(conclusion.shortage),
        undone=tuple(
            job.UndoneStep(commits[at].sha, commits[at].title, commits[gone].sha)
            for at, gone in (one.span for one in conclusion.having(Found.UNDONE))
        ),
        spread=to_range(conclusion.span_of(Found.SPREAD)),
        timeouts=to_range(conclusion.span_of(Found.TIMEOUTS)),
        merge_base=line.merge_base,
        remarks=remarks,
        suspects=tuple(map(to_culprit, conclusion.suspects)),
    )


def completed(result: Result, request: Request, line: JobCommits, runs: Sequence[Run]) -> Result:
    """Of a job of any kind: adds what its runs allocated, and words its whole summary."""
    if result.outcome is Outcome.UNSUPPORTED:
        return result
    if request.bad_env:  # what the variables may have caused is blamed on no commit
        result = replace(result, culprits=(), cleared=(), suspects=())

    def between(good: str, bad: str) -> AllocationChange | None:
        before = [run.allocation for run in runs if run.side == (good, False)]
        after = [r.allocation for r in runs if r.commit == bad and (r.bad_env or good != bad)]
        return change_between(before, after)

    told = None
    if result.outcome.is_answer and any(run.allocation for run in runs):
        lines = (line.commits, *line.branches.values())
        parents = {child.sha: parent.sha for each in lines for parent, child in pairwise(each)}
        culprits = tuple(
            replace(one, allocation=between(parents.get(one.sha, ""), one.sha))
            for one in result.culprits
        )
        ends = between(line.commits[0].sha, line.commits[-1].sha)
        told = culprits[0].allocation if len(culprits) == 1 else ends
        result = replace(result, culprits=culprits, allocation=ends)
    if result.effect and direction.is_inverse(request, runs):
        result = replace(result, remarks=(*result.remarks, sentences.as_filed(result.effect)))
    return replace(result, summary=sentences.full_summary(result, request, told))
