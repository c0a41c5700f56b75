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
    to_standings,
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
    host: Host, recipe: Recipe, reporter: JobObserver, clock: Clock, work: Callable[[], Result]
) -> Result:
    """Open the host and do the work, which starts again whenever the connection drops."""
    reached, failures, progress = bool(reporter.launches), 0, -1
    while True:
        try:
            reporter.doing("Connecting")
            platform = host.open()
            reached = True
            if reason := recipe.why_unsupported(platform):
                return Result(Outcome.UNSUPPORTED, reason)
            return work()
        except DisconnectedError as error:
            done = len(reporter.launches) + len(reporter.builds)
            failures, progress = failures + 1 if done == progress else 0, done
            if not reached or failures >= _RECONNECTIONS:
                raise
            reporter.note(str(error))
            reporter.doing("Reconnecting")
            pause = min(2**failures / 2, _LONGEST_PAUSE_SECONDS)
            for _ in range(round(pause / _PAUSE_STEP_SECONDS)):
                reporter.check()
                clock.sleep(_PAUSE_STEP_SECONDS)


class Search:
    def __init__(
        self,
        request: Request,
        course: JobCommits,
        recipe: Recipe,
        host: Host,
        reporter: JobObserver,
    ) -> None:
        self._request = request
        self._course = course
        self._recipe = recipe
        self._host = host
        self._reporter = reporter

    def run(self) -> Result:
        reporter = self._reporter
        shas = [commit.sha for commit in self._course.commits]
        cheap = {*self._host.built(self._recipe), *self._recipe.prebuilt(shas, reporter)}
        current = reporter.recall(_ROUND, Round) or Round(-1, ())
        while True:
            reporter.check()
            skipped = unmeasurable(reporter.builds, reporter.launches)
            problem = self._problem(cheap, skipped)
            samples = to_samples(self._course, reporter.launches)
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
                result = to_result(self._course, step, skipped)
                self._show(problem, samples, result)
                return result
            current = Round(current.number + 1, tuple(enumerate(shas[at] for at in step.positions)))
            reporter.remember(_ROUND, current)
            reporter.purpose = step.purpose
            self._host.measure(self._recipe, current)

    def _unfinished(self, current: Round, skipped: dict[str, str]) -> Round | None:
        done = {run.position for run in self._reporter.launches if run.round == current.number}
        left = tuple((at, c) for at, c in current.launches if at not in done and c not in skipped)
        return Round(current.number, left) if left else None

    def _problem(self, cheap: set[str], skipped: dict[str, str]) -> search.Problem:
        reporter, at = self._reporter, positions(self._course)
        budget = reporter.record.budget()
        built = {build.commit for build in reporter.builds}
        return replace(
            to_problem(self._request, self._course, cheap | built),
            higher_is_better=self._request.higher_is_better or is_rate(reporter.unit),
            unmeasurable=frozenset(at[sha] for sha in skipped),
            min_round=self._host.min_round,
            budget=search.BudgetLeft(
                budget.runs - len(reporter.launches),
                budget.builds - len(reporter.builds),
                reporter.seconds_spent >= budget.seconds,
            ),
        )

    def _show(
        self, problem: search.Problem, samples: list[search.Sample], result: Result | None = None
    ) -> None:
        seen = view(problem, samples)
        culprits = [culprit.sha for culprit in result.culprits] if result else []
        standings = to_standings(self._course, problem, seen, culprits)
        self._reporter.record.keep_standings(standings)
        odds = replace(problem, prior=dict(enumerate(seen.probabilities)), hint=None)
        self._reporter.expect(seen.runs_left, expected_cost(odds).builds)
