"""A verification or bisection at work: ask the search, measure its round, and ask again.

The journal has its runs, its builds and the round in progress. All else is worked out from those
again, so it carries on from wherever it was stopped.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Ancestry, DisconnectedError, Host, Recipe, Round
from perftriage.core.lab.search import results
from perftriage.core.lab.search.findings import Conclusion, Found, SearchFinding
from perftriage.core.lab.search.merges import next_merge, with_branch
from perftriage.core.lab.search.model import BudgetLeft, NextRound, Problem, Sample, Span
from perftriage.core.lab.search.next_round import decide, find_onset
from perftriage.core.lab.search.progress import SearchView, expected_cost, view
from perftriage.core.lab.search.state import SearchState
from perftriage.core.lab.search.undone import lasting_steps
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.job import (
    CommitStatus,
    JobCommits,
    JobKind,
    Outcome,
    Request,
    Result,
    Run,
)

_ROUND = "round"
_MOST_ASKED = 100  # commits of a range, each for what may have undone it
_QUICK_BUILD_SECONDS = 20
_RECONNECTIONS = 20
_LONGEST_PAUSE_SECONDS = 60
_PAUSE_STEP_SECONDS = 0.25


def on_host(
    host: Host, recipe: Recipe, observer: JobObserver, clock: Clock, work: Callable[[], Result]
) -> Result:
    """Open the host and do the work, which starts again whenever the connection drops."""
    reached, failures, progress = bool(observer.runs), 0, -1
    while True:
        try:
            observer.doing("Connecting")
            platform = host.open()
            reached = True
            if reason := recipe.why_unsupported(platform):
                return Result(Outcome.UNSUPPORTED, reason)
            system = f"{platform.os}/{platform.arch}"
            return replace(work(), platform=system, processor=platform.processor)
        except DisconnectedError as error:
            done = len(observer.runs) + len(observer.builds)
            failures, progress = failures + 1 if done == progress else 0, done
            if not reached or failures >= _RECONNECTIONS:
                raise
            observer.note(str(error))
            observer.doing("Reconnecting")
            pause = min(2**failures / 2, _LONGEST_PAUSE_SECONDS)
            for _ in range(round(pause / _PAUSE_STEP_SECONDS)):
                observer.check()
                clock.sleep(_PAUSE_STEP_SECONDS)


def run_search(
    request: Request, recipe: Recipe, host: Host, observer: JobObserver, ancestry: Ancestry
) -> Result:
    """Searches the job's range, and then the branches of the merges that are to be entered."""
    record = observer.record

    def search(line: JobCommits, *, is_branch: bool) -> tuple[Conclusion, Result]:
        return _Search(request, line, is_branch, recipe, host, observer, ancestry).run()

    line = record.job_commits()
    if not observer.runs and _may_blame(request, line):
        earlier, later = ancestry.around(line.commits[0].sha, line.commits[-1].sha)
        record.keep_job_commits(line := replace(line, earlier=earlier, later=later))
    trunk, result = search(line, is_branch=False)
    while not result.out_of_budget:
        known = record.job_commits()
        if not (merge := next_merge(result, into_merges=known.into_merges)):
            break
        observer.note(f"Going on inside the merge {short_sha(merge.sha)}")
        branch = ancestry.branch(merge.sha, merge.via)
        record.keep_job_commits(replace(known, branches=known.branches | {merge.sha: branch[1:]}))
        inner = JobCommits(
            branch, step_percent=line.step_percent, scatter_percent=line.scatter_percent
        )
        inside = search(inner, is_branch=True)[1] if branch else None
        result = with_branch(result, trunk, merge, inside)
    while merge := next_merge(result, into_merges=False):  # the budget ran out before it
        result = with_branch(result, trunk, merge, None)
    named = (c if c.via else replace(c, author=ancestry.author(c.sha)) for c in result.culprits)
    return replace(result, culprits=tuple(named))


def _may_blame(request: Request, line: JobCommits) -> bool:
    """A gate asks only for the size of a change, so it builds nothing but its ends."""
    if request.bad_env or request.fail_above is not None or line.apart or line.is_known_cause:
        return False
    return request.kind is JobKind.BISECT or len(line.commits) == 2


@dataclass
class _Search:
    """The search of one line of commits: the job's range, or the branch of a merge."""

    request: Request
    line: JobCommits
    is_branch: bool
    recipe: Recipe
    host: Host
    observer: JobObserver
    ancestry: Ancestry
    rewrites: dict[int, dict[int, float]] = field(default_factory=dict)

    def run(self) -> tuple[Conclusion, Result]:
        observer, shas = self.observer, [commit.sha for commit in self.line.commits]
        beyond = [commit.sha for commit in (*self.line.later, *self.line.earlier)]
        every = shas + beyond  # so that a position before the good end counts from the back
        kept = set(self.host.built(self.recipe))
        cheap = kept.union(self.recipe.prebuilt(every, observer))
        current = observer.recall(_ROUND, Round) or Round(-1, ())
        is_own = self._own_rounds(every, current)
        while True:
            observer.check()
            runs = [run for run in observer.runs if is_own(run.round)]
            skipped = results.unmeasurable([b for b in observer.builds if b.commit in every], runs)
            samples = results.to_samples(self.line, runs)
            problem = self._with_rewrites(self._problem(kept, cheap, runs, skipped), samples)
            step = decide(problem, samples)
            if not samples and {shas[0], shas[-1]} <= skipped.keys():
                # The commands are at fault far more often than every commit is.
                step = Conclusion(problem, (SearchFinding(Found.NEITHER_END, (0, problem.last)),))
            self._show(problem, view(problem, samples, step))
            if is_own(current.number) and (unfinished := self._unfinished(current, skipped)):
                self.host.measure(self.recipe, unfinished)
            elif isinstance(step, NextRound):
                current = Round(
                    current.number + 1, tuple(enumerate(every[at] for at in step.positions))
                )
                if self.request.bad_env:
                    at_bad_end = (n for n, at in enumerate(step.positions) if at == problem.last)
                    current = replace(current, bad_env=frozenset(at_bad_end))
                observer.remember(_ROUND, current)
                observer.purpose = step.purpose
                self.host.measure(self.recipe, current)
            elif not (step.narrowed and self._ask_rewrites(step.narrowed)):
                return step, results.to_result(self.line, step, skipped)

    def _own_rounds(self, shas: list[str], current: Round) -> Callable[[int], bool]:
        """Tells this line's rounds from another's. A branch shares only its first commit."""
        ran = {(run.round, run.commit) for run in self.observer.runs}
        ran |= {(current.number, sha) for sha in current.commits}
        others = {number for number, sha in ran if sha not in shas}
        begun = (number for number, sha in ran if sha in shas[1:])
        first = min(begun, default=current.number + 1) if self.is_branch else 0
        return lambda number: number >= first and number not in others

    def _with_rewrites(self, problem: Problem, samples: list[Sample]) -> Problem:
        if problem.kind is JobKind.BISECT and len(problem.measurable) > 1:
            for step in lasting_steps(SearchState(problem, samples)):
                self._ask_rewrites(step)
            if (onset := find_onset(problem, samples)) and not problem.inside(onset):
                self._ask_rewrites(onset)
        return replace(problem, rewrites=self.rewrites)

    def _ask_rewrites(self, step: Span) -> bool:
        """Asks the repository what may have undone a step's commits. False if it has already."""
        commits, at = self.line.commits, results.positions(self.line)
        span, (good, bad) = CommitRange(commits[0].sha, commits[-1].sha), step
        suspects = range(good + 1, bad + 1)[-_MOST_ASKED:] if bad < len(commits) - 1 else ()
        unasked = [suspect for suspect in suspects if suspect not in self.rewrites]
        for suspect in unasked:
            weights = self.ancestry.rewrites(span, commits[suspect].sha)
            self.rewrites[suspect] = {at[sha]: weights[sha] for sha in weights.keys() & at}
        return bool(unasked)

    def _unfinished(self, current: Round, skipped: dict[str, str]) -> Round | None:
        done = {run.position for run in self.observer.runs if run.round == current.number}
        left = tuple((at, c) for at, c in current.launches if at not in done and c not in skipped)
        return replace(current, launches=left) if left else None

    def _problem(
        self, kept: set[str], cheap: set[str], runs: list[Run], skipped: dict[str, str]
    ) -> Problem:
        observer, at = self.observer, results.positions(self.line)
        budget = observer.record.budget()
        built = {build.commit for build in observer.builds}
        from_source = [build.seconds for build in observer.builds if build.commit not in cheap]
        problem = results.to_problem(self.request, self.line, cheap | built, runs)
        hung = results.timed_out(runs, skipped, good=self.line.commits[0].sha)
        return replace(
            problem,
            unmeasurable=frozenset(at[sha] for sha in skipped),
            timed_out=frozenset(at[sha] for sha in hung).difference(problem.outside),
            min_round=self.host.min_round,
            builds_are_quick=max(from_source, default=math.inf) < _QUICK_BUILD_SECONDS,
            cold=frozenset(at[sha] for sha in at.keys() - kept - built if self.host.warms_up),
            budget=BudgetLeft(
                budget.runs - len(observer.runs),
                budget.builds - len(observer.builds),
                observer.seconds_spent >= budget.seconds,
            ),
        )

    def _show(self, problem: Problem, seen: SearchView) -> None:
        statuses = self.observer.record.standings() if self.is_branch else {}
        for at, commit in enumerate(self.line.commits):
            is_candidate = at and problem.kind is JobKind.BISECT
            probability = round(seen.probabilities[at], 4) if is_candidate else None
            if at or not self.is_branch:  # where a branch begins keeps what the range made of it
                statuses[commit.sha] = CommitStatus(seen.sides[at], probability)
        self.observer.record.keep_standings(statuses)
        odds = replace(problem, prior=dict(enumerate(seen.probabilities)), hint=None)
        self.observer.expect(seen.runs_left, expected_cost(odds).builds)
