"""A verification or bisection at work: ask the search, measure its round, and ask again.

All that it knows is in the journal, so it carries on from wherever it was stopped.
"""

from collections.abc import Callable

from msgspec.structs import replace

from perftriage.core.clock import Clock
from perftriage.core.lab.observers import JobObserver
from perftriage.core.lab.protocols import Ancestry, DisconnectedError, Host, Recipe, Round
from perftriage.core.lab.search import model as search
from perftriage.core.lab.search.findings import Findings, measurable
from perftriage.core.lab.search.merges import BranchSearch, next_merge, with_branch
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.problem import (
    first_problem,
    positions,
    timed_out,
    to_problem,
    to_result,
    to_samples,
    to_statuses,
    unmeasurable,
)
from perftriage.core.lab.search.progress import expected_cost, view
from perftriage.core.lab.search.rank_test import Span
from perftriage.core.lab.search.timeouts import find_onset, untried
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.job import JobCommits, JobKind, Outcome, Request, Result, Run

_ROUND = "round"
_BRANCH = "branch"
_MOST_ASKED = 100  # commits of a range, each for what may have undone it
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
    record, is_filed = observer.record, bool(request.filed_percent)

    def search_line(line: JobCommits, first_round: int) -> Result:
        return _Search(request, line, first_round, recipe, host, observer, ancestry).run()

    def search_branch(branch: BranchSearch) -> Result:
        line = JobCommits(branch.commits)
        inside = search_line(line, branch.first_round) if branch.commits else None
        return with_branch(branch.found, branch.merge, inside, is_filed=is_filed)

    branch = observer.recall(_BRANCH, BranchSearch)
    result = search_branch(branch) if branch else search_line(record.course(), 0)
    while not result.out_of_budget:
        course = record.course()
        if not (merge := next_merge(result, into_merges=course.into_merges)):
            break
        latest = observer.recall(_ROUND, Round) or Round(-1, ())
        line = ancestry.branch(merge.sha, merge.via)
        branch = BranchSearch(result, merge.sha, line, latest.number + 1)
        observer.note(f"Going on inside the merge {short_sha(merge.sha)}")
        branches = course.branches | {merge.sha: branch.commits[1:]}
        record.keep_course(replace(course, branches=branches))
        observer.remember(_BRANCH, branch)
        result = search_branch(branch)
    while merge := next_merge(result, into_merges=False):  # the budget ran out before it
        result = with_branch(result, merge.sha, None, is_filed=is_filed)
    culprits = tuple(
        one if one.via else replace(one, author=ancestry.author(one.sha)) for one in result.culprits
    )
    merges = [
        f"{short_sha(one.sha)} is a merge"
        + (f" of a branch by {one.author}." if one.author else ".")
        for one in culprits
        if one.merge
    ]
    summary = " ".join((result.summary, *merges, *result.remarks))
    return replace(result, culprits=culprits, summary=summary)


class _Search:
    """The search of one line of commits. The runs before `first_round` are another line's."""

    def __init__(
        self,
        request: Request,
        job_commits: JobCommits,
        first_round: int,
        recipe: Recipe,
        host: Host,
        observer: JobObserver,
        ancestry: Ancestry,
    ) -> None:
        self._request = request
        self._job_commits = job_commits
        self._first_round = first_round
        self._recipe = recipe
        self._host = host
        self._observer = observer
        self._ancestry = ancestry
        self._rewrites: dict[int, dict[int, float]] = {}

    def run(self) -> Result:
        observer = self._observer
        shas = [commit.sha for commit in self._job_commits.commits]
        kept = set(self._host.built(self._recipe))
        cheap = kept.union(self._recipe.prebuilt(shas, observer))
        current = observer.recall(_ROUND, Round) or Round(-1, ())
        while True:
            observer.check()
            runs = [run for run in observer.runs if run.round >= self._first_round]
            builds = [build for build in observer.builds if build.commit in shas]
            skipped = unmeasurable(builds, runs)
            samples = to_samples(self._job_commits, runs)
            problem = self._with_rewrites(self._problem(kept, cheap, runs, skipped), samples)
            self._show(problem, samples)
            if not samples and {shas[0], shas[-1]} <= skipped.keys():
                # The commands are at fault far more often than every commit is.
                why = first_problem(skipped)
                return Result(Outcome.FAILED, f"Neither end could be measured. {why}")
            unfinished = self._unfinished(current, skipped)
            if unfinished and current.number >= self._first_round:
                self._host.measure(self._recipe, unfinished)
                continue
            step = decide(problem, samples)
            if isinstance(step, search.Conclusion):
                if step.narrowed and self._ask_rewrites(step.narrowed):
                    continue
                result = to_result(self._job_commits, step, skipped)
                self._show(problem, samples, result)
                return result
            current = Round(current.number + 1, tuple(enumerate(shas[at] for at in step.positions)))
            if self._request.bad_env:
                at_bad_end = (n for n, at in enumerate(step.positions) if at == len(shas) - 1)
                current = replace(current, bad_env=frozenset(at_bad_end))
            observer.remember(_ROUND, current)
            observer.purpose = step.purpose
            self._host.measure(self._recipe, current)

    def _with_rewrites(
        self, problem: search.Problem, samples: list[search.Sample]
    ) -> search.Problem:
        if problem.kind is JobKind.BISECT and len(measurable(problem)) > 1:
            for step in Findings(problem, samples).steps:
                self._ask_rewrites(step)
            if (onset := find_onset(problem, samples)) and not untried(problem, onset):
                self._ask_rewrites(onset)
        return replace(problem, rewrites=self._rewrites)

    def _ask_rewrites(self, step: Span) -> bool:
        """Asks the repository what may have undone a step's commits. False if it has already."""
        commits, at = self._job_commits.commits, positions(self._job_commits)
        span, (good, bad) = CommitRange(commits[0].sha, commits[-1].sha), step
        suspects = range(good + 1, bad + 1)[-_MOST_ASKED:] if bad < len(commits) - 1 else ()
        unasked = [suspect for suspect in suspects if suspect not in self._rewrites]
        for suspect in unasked:
            weights = self._ancestry.rewrites(span, commits[suspect].sha)
            self._rewrites[suspect] = {at[sha]: weights[sha] for sha in weights.keys() & at}
        return bool(unasked)

    def _unfinished(self, current: Round, skipped: dict[str, str]) -> Round | None:
        done = {run.position for run in self._observer.runs if run.round == current.number}
        left = tuple((at, c) for at, c in current.launches if at not in done and c not in skipped)
        return replace(current, launches=left) if left else None

    def _problem(
        self, kept: set[str], cheap: set[str], runs: list[Run], skipped: dict[str, str]
    ) -> search.Problem:
        observer, at = self._observer, positions(self._job_commits)
        budget = observer.record.budget()
        built = {build.commit for build in observer.builds}
        return replace(
            to_problem(self._request, self._job_commits, cheap | built),
            higher_is_better=self._seeks_a_fall(),
            unmeasurable=frozenset(at[sha] for sha in skipped),
            timed_out=frozenset(at[sha] for sha in timed_out(runs, skipped, good=next(iter(at)))),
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
        return request.higher_is_better or self._observer.higher_is_better

    def _show(
        self, problem: search.Problem, samples: list[search.Sample], result: Result | None = None
    ) -> None:
        seen = view(problem, samples)
        culprits = [culprit.sha for culprit in result.culprits] if result else []
        statuses = to_statuses(self._job_commits, problem, seen, culprits)
        if self._first_round:  # the range's own commits keep what its search made of them
            del statuses[self._job_commits.commits[0].sha]
            statuses = self._observer.record.standings() | statuses
        self._observer.record.keep_standings(statuses)
        odds = replace(problem, prior=dict(enumerate(seen.probabilities)), hint=None)
        self._observer.expect(seen.runs_left, expected_cost(odds).builds)
