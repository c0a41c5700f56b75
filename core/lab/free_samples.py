"""What a job's runs say of an issue's other tests, when each launch reports many."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.lab.investigation.open_tests import family_of, open_tests, with_history
from perftriage.core.lab.recipes.samples import readings_of
from perftriage.core.lab.search.direction import in_filed_terms
from perftriage.core.lab.search.findings import Conclusion
from perftriage.core.lab.search.merges import next_merge
from perftriage.core.lab.search.model import Span
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.results import positions, to_problem, to_result, to_samples
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.filing import CommitRange, FiledTest, same_commit
from perftriage.core.model.job import JobCommits, JobKind, Outcome, Request, Result, Run
from perftriage.core.units import NANOSECONDS, is_duration, is_rate

_ANSWERS = (Outcome.CULPRIT, Outcome.CONFIRMED, Outcome.NOT_REPRODUCED)


def wanted_tests(request: Request, commits: JobCommits, issue: Assessment) -> list[str]:
    """The issue's open tests that the job could settle as well. Each class gets a turn."""
    seen: Counter[str] = Counter()
    turns = {}
    for test in open_tests(issue):
        filed = test.filed
        is_reached = request.of_suspect or request.kind is JobKind.BISECT or _covers(commits, test)
        if is_reached and _is_other(request, filed) and not (filed.counter or filed.ordinal):
            seen[family_of(test)] += 1
            turns[filed.name] = seen[family_of(test)]
    return sorted(turns, key=turns.__getitem__)


def free_results(
    request: Request,
    commits: JobCommits,
    result: Result,
    runs: Sequence[Run],
    tests: Sequence[TestAssessment],
) -> Iterator[tuple[Request, Result, int]]:
    """The jobs that these runs already decide, each with its number of samples.

    That is the same bisection for another test. Failing that, it is the comparison of the job's
    ends, and that of each culprit with its parent.
    """
    if not any(len(run.readings) > 1 for run in runs):
        return
    at, ends = positions(commits), (0, len(commits.commits) - 1)
    steps = [(at[c.sha] - 1, at[c.sha]) for c in result.culprits if 0 < at.get(c.sha, 0) <= ends[1]]
    for test in tests:
        filed = test.filed
        if not _is_other(request, filed):
            continue
        job_commits = with_history(replace(commits, hint=None, scores=None), test)
        covers = not request.of_suspect and _covers(commits, test)
        own = [run for run in runs_of(filed, runs) if run.commit in at]
        # Where the job went inside a merge, a search of its range alone would blame the merge.
        if covers and request.kind is JobKind.BISECT and len(steps) == len(result.culprits):
            asked = _request_for(request, filed, JobKind.BISECT, job_commits, of_suspect=False)
            if found := _decided(asked, job_commits, own):
                yield (
                    asked,
                    replace(found, platform=result.platform, processor=result.processor),
                    len(own),
                )
                continue
        for span in dict.fromkeys([ends, *steps] if covers or request.of_suspect else steps):
            pair = _pair(job_commits, span, {run.commit for run in own})
            of_suspect = span != ends or not covers
            asked = _request_for(request, filed, JobKind.VERIFY, pair, of_suspect)
            if found := _decided(asked, pair, paired := _paired(own, pair)):
                yield (
                    asked,
                    replace(found, platform=result.platform, processor=result.processor),
                    len(paired),
                )


def _is_other(request: Request, test: FiledTest) -> bool:
    return test.id != request.test_id and test.config == request.config and not test.is_improvement


def _covers(commits: JobCommits, test: TestAssessment) -> bool:
    """Whether the job's ends enclose both the filed range and the history's."""
    ends = [end for r in (test.filed.range, test.range) if r for end in (r.baseline, r.compare)]
    return bool(ends) and all(any(same_commit(c.sha, end) for c in commits.commits) for end in ends)


def runs_of(test: FiledTest, runs: Sequence[Run]) -> list[Run]:
    """The runs, with this test's values in place of the job's own."""
    own = []
    for run in runs:
        found = readings_of(run.readings, test.name, test.counter, test.config)
        if test.ordinal or len(found) != 1 or (value := found[0].value) is None:
            continue
        unit = found[0].unit
        if _converts(test.compare.unit, unit) and (value > 0 or unit != NANOSECONDS):
            own.append(replace(run, value=value, unit=unit, readings=(found[0],)))
    return own


def _converts(filed: str | None, unit: str | None) -> bool:
    is_inverse = is_rate(filed) and is_duration(unit) or is_duration(filed) and is_rate(unit)
    return filed in (None, unit) or is_inverse


def _pair(line: JobCommits, span: Span, measured: set[str]) -> JobCommits:
    """Two commits of a line. For a commit and its parent, the builds around them are kept."""
    good, bad = (line.commits[position] for position in span)
    pair = replace(line, commits=(good, bad), earlier=(), later=())
    if line.apart or span[1] - span[0] > 1:
        return replace(pair, apart=True)
    earlier, later = (
        tuple(commit for commit in side if commit.sha in measured)
        for side in (
            line.earlier + line.commits[: span[0]],
            line.commits[span[1] + 1 :] + line.later,
        )
    )
    return replace(pair, earlier=earlier, later=later)


def _paired(runs: Sequence[Run], pair: JobCommits) -> list[Run]:
    """The pair's runs in rounds that measured both, so that drift favours neither."""
    wanted = {commit.sha for commit in pair.commits}
    around = positions(pair).keys() - wanted
    measured: defaultdict[int, set[str]] = defaultdict(set)
    for run in runs:
        measured[run.round].add(run.commit)
    return [
        run
        for run in runs
        if run.commit in around or run.commit in wanted and wanted <= measured[run.round]
    ]


def _request_for(
    job: Request, test: FiledTest, kind: JobKind, job_commits: JobCommits, of_suspect: bool
) -> Request:
    return Request(
        kind,
        CommitRange(job_commits.commits[0].sha, job_commits.commits[-1].sha),
        test=test.name,
        host=job.host,
        higher_is_better=test.higher_is_better,
        test_id=test.id,
        filed_percent=test.change_percent,
        filed_unit=test.compare.unit,
        of_suspect=of_suspect,
    )


def _decided(request: Request, job_commits: JobCommits, runs: Sequence[Run]) -> Result | None:
    """The search's answer, if it would ask for no further run."""
    if not runs:
        return None
    step = decide(to_problem(request, job_commits, (), runs), to_samples(job_commits, runs))
    if not isinstance(step, Conclusion) or step.outcome not in _ANSWERS:
        return None
    result = in_filed_terms(to_result(job_commits, step, {}), request, runs)
    return None if next_merge(result, into_merges=False) else result
