"""What an ended job leaves for comments, which can read only the assessment."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from msgspec.structs import replace

from perftriage.core.commits.benchmark import code_of
from perftriage.core.commits.paths import places_of
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.status import measured_commits
from perftriage.core.desk.sources.benchmarks import benchmark_source
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.errors import PerftriageError, StoreError
from perftriage.core.lab.diagnosis import diagnose_code, diagnose_profile
from perftriage.core.lab.free_samples import runs_of
from perftriage.core.lab.platforms import may_cover
from perftriage.core.lab.pooled_runs import pooled_values
from perftriage.core.model.diagnosis import Diagnosis
from perftriage.core.model.disassembly import DISASSEMBLY_NOTE, Disassembly
from perftriage.core.model.evidence import (
    FRAMEWORK_NOTE,
    CommitLevel,
    Evidence,
    Finding,
    MeasuredLevels,
)
from perftriage.core.model.filing import FiledTest, method_of, same_commit
from perftriage.core.model.job import Job, JobKind, Result, without_logs
from perftriage.core.model.profile import PROFILE_NOTE, Profile
from perftriage.core.store.facts import DIAGNOSES
from perftriage.core.store.jobs import JobRecord

_MOST_LOOKED_UP = 3  # of the tests beside the job's own: those that a comment shows unfolded
_DIGITS = 12  # of a hash that is only linked
_CALLED = re.compile(r"\b([^\W\d]\w{2,})\s*[(<]")


def with_details(desk: Desk, job: Job, records: Sequence[Evidence]) -> list[Evidence]:
    """Adds to each culprit the levels that were measured, and where its benchmark's source is.

    What a build or a run wrote stays with the job, since comments repeat these records.
    """
    problems = JobRecord(desk.journal, job.id).problems()
    records = [_without_logs(record, problems) for record in records]
    issue = assessment_of(desk, job.request.issue)
    tests = {test.filed.id: test.filed for test in issue.tests} if issue else {}
    blamed = [r for r in records if r.finding is Finding.CULPRIT and r.test in tests]
    if not blamed:
        return list(records)
    blamed.sort(key=lambda record: -abs(record.effect.percent) if record.effect else 0.0)
    shown = {job.request.test_id, *(record.test for record in blamed[:_MOST_LOOKED_UP])}
    request = job.request
    # Own commands know no options, so they count as run only on a host that was declared for them.
    is_covered = may_cover(desk.settings, request.host, request.config, blamed[0].platform)
    options = tuple(request.config.unusual_options) if request.recipe or is_covered else ()
    levels, detailed = _Levels(desk, job), {}
    framework = JobRecord(desk.journal, job.id).recall(FRAMEWORK_NOTE, str) or ""
    for record in blamed:
        test, sha = tests[record.test], record.commit.sha if record.commit else ""
        detailed[record] = replace(
            record, levels=levels.of(test, sha), framework=framework, options=options
        )
        if test.id in shown:
            detailed[record] = _with_source(desk, detailed[record], test, sha)
    return [detailed.get(record, record) for record in records]


def _without_logs(record: Evidence, problems: Sequence[str]) -> Evidence:
    remarks = tuple(without_logs(remark, problems) for remark in record.remarks)
    note = record.note if record.has_failed else without_logs(record.note, problems)
    return replace(record, note=note, remarks=remarks)


class _Levels:
    def __init__(self, desk: Desk, job: Job) -> None:
        record = JobRecord(desk.journal, job.id)
        self._own_test, self._runs = job.request.test_id, record.runs()
        commits = record.job_commits()
        self._order = list(dict.fromkeys(row.commit.sha for row in measured_commits(desk, job.id)))
        lines = (*commits.branches.values(), commits.commits)
        self._parents = {one.sha: before.sha for line in lines for before, one in pairwise(line)}

    def of(self, test: FiledTest, sha: str) -> MeasuredLevels | None:
        is_own = test.id == self._own_test
        runs = self._runs if is_own else runs_of(test, self._runs)
        found = {
            commit: CommitLevel(commit, float(f"{median(values):.6g}"), len(values))
            for (commit, _), values in pooled_values(runs).items()
        }
        good, bad = found.get(self._parents.get(sha, "")), found.get(sha)
        if not (good and bad):
            return None
        line = [replace(found[one], sha=one[:_DIGITS]) for one in self._order if one in found]
        unit = next(run.unit for run in reversed(runs) if run.value is not None)
        return MeasuredLevels(good, bad, unit, tuple(line) if is_own and len(line) > 2 else ())


def _with_source(desk: Desk, record: Evidence, test: FiledTest, sha: str) -> Evidence:
    try:
        if (source := benchmark_source(desk, test)) is None:
            return record
        record = replace(record, benchmark="" if test.source_url else source.address)
        repository = CommitSource.of_code(desk)
        (commit,) = repository.with_files([repository.commit(sha)])
    except StoreError:
        raise
    except PerftriageError:
        return record
    called = set(_CALLED.findall(code_of(source))) - set(re.findall(r"\w+", method_of(test.id)))
    changed = (place.change for place in places_of(commit, desk.settings.ranking) if not place.kind)
    symbols = (symbol for change in changed for symbol in change.symbols if symbol in called)
    return replace(record, used_symbol=next(symbols, ""))


def submit_diagnosis(desk: Desk, job: Job, result: Result) -> None:
    """Keeps what a profile or a disassembly of one commit showed, whoever asked for it."""
    request = job.request
    if request.kind.is_search or not result.outcome.is_answer or request.env or request.bad_env:
        return
    commits, sha = JobRecord(desk.journal, job.id).job_commits(), request.range.compare
    is_one_commit = len(commits.commits) == 2 and not commits.apart
    issue = assessment_of(desk, request.issue) if request.issue and is_one_commit else None
    if issue is None or request.range.baseline == sha:
        return
    # The issue that hands the commit over may be a sibling.
    causes = issue.event.causes if issue.event else ()
    leads = (str(c.lead) for c in causes if c.lead and same_commit(c.commit.sha, sha))
    found, subject = _diagnosis(desk, job), f"{request.kind} {sha} {request.test_id}"
    if found:
        for key in (issue.key, *leads):
            DIAGNOSES.put(desk.journal, key, found, subject)
        refresh(desk)


def _diagnosis(desk: Desk, job: Job) -> Diagnosis | None:
    record, request = JobRecord(desk.journal, job.id), job.request
    if request.kind is JobKind.PROFILE:
        profile = record.recall(PROFILE_NOTE, Profile)
        return (
            diagnose_profile(profile, request.range.compare, request.test_id) if profile else None
        )
    listed = record.recall(DISASSEMBLY_NOTE, Disassembly)
    return diagnose_code(listed, request.range.compare, request.test_id) if listed else None
