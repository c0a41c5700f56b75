"""A verification or bisection at work: ask the search, measure its round, and ask again.

All that it knows is in the journal, so it carries on from wherever it was stopped.
"""

from collections.abc import Callable

from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import DisconnectedError, Host, Recipe, Round
from perftriage.core.lab.search import model as search
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.problem import (
    first_problem,
    positions,
    to_problem,
    to_result,
    to_samples,
    to_statuses,
    unmeasurable,
)
from perftriage.core.lab.search.progress import expected_cost, view
from perftriage.core.model.job import JobCommits, Outcome, Request, Result
from perftriage.core.units import is_rate

_ROUND = "round"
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
            return replace(work(), platform=f"{platform.os}/{platform.arch}")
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


class Search:
    def __init__(
        self,
        request: Request,
        job_commits: JobCommits,
        recipe: Recipe,
        host: Host,
        observer: JobObserver,
    ) -> None:
        self._request = request
        self._job_commits = job_commits
        self._recipe = recipe
        self._host = host
        self._observer = observer

    def run(self) -> Result:
        observer = self._observer
        shas = [commit.sha for commit in self._job_commits.commits]
        kept = set(self._host.built(self._recipe))
        cheap = kept.union(self._recipe.prebuilt(shas, observer))
        current = observer.recall(_ROUND, Round) or Round(-1, ())
        while True:
            observer.check()
            skipped = unmeasurable(observer.builds, observer.runs)
            problem = self._problem(kept, cheap, skipped)
            samples = to_samples(self._job_commits, observer.runs)
            self._show(problem, samples)
            if not samples and {shas[0], shas[-1]} <= skipped.keys():
                # The commands are at fault far more often than every commit is.
                why = first_problem(skipped)
                return Result(Outcome.FAILED, f"Neither end could be measured. {why}")
            if unfinished := self._unfinished(current, skipped):
                self._host.measure(self._recipe, unfinished)
                continue
            step = decide(problem, samples)
            if isinstance(step, search.Conclusion):
                result = to_result(self._job_commits, step, skipped)
                self._show(problem, samples, result)
                return result
            current = Round(current.number + 1, tuple(enumerate(shas[at] for at in step.positions)))
            observer.remember(_ROUND, current)
            observer.purpose = step.purpose
            self._host.measure(self._recipe, current)

    def _unfinished(self, current: Round, skipped: dict[str, str]) -> Round | None:
        done = {run.position for run in self._observer.runs if run.round == current.number}
        left = tuple((at, c) for at, c in current.launches if at not in done and c not in skipped)
        return Round(current.number, left) if left else None

    def _problem(self, kept: set[str], cheap: set[str], skipped: dict[str, str]) -> search.Problem:
        observer, at = self._observer, positions(self._job_commits)
        budget = observer.record.budget()
        built = {build.commit for build in observer.builds}
        return replace(
            to_problem(self._request, self._job_commits, cheap | built),
            higher_is_better=self._seeks_a_fall(),
            unmeasurable=frozenset(at[sha] for sha in skipped),
            min_round=self._host.min_round,
            cold=frozenset(at[sha] for sha in at.keys() - kept - built if self._host.warms_up),
            budget=search.BudgetLeft(
                budget.runs - len(observer.runs),
                budget.builds - len(observer.builds),
                observer.seconds_spent >= budget.seconds,
            ),
        )

    def _seeks_a_fall(self) -> bool:
        """The search looks for a change for the worse, so an improvement is turned over for it."""
        request = self._request
        if request.of_improvement:
            return not request.higher_is_better
        return request.higher_is_better or is_rate(self._observer.unit)

    def _show(
        self, problem: search.Problem, samples: list[search.Sample], result: Result | None = None
    ) -> None:
        seen = view(problem, samples)
        culprits = [culprit.sha for culprit in result.culprits] if result else []
        statuses = to_statuses(self._job_commits, problem, seen, culprits)
        self._observer.record.keep_standings(statuses)
        odds = replace(problem, prior=dict(enumerate(seen.probabilities)), hint=None)
        self._observer.expect(seen.runs_left, expected_cost(odds).builds)
