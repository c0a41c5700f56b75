"""Jobs on the sandbox's issues, and the evidence that they leave."""

import pytest
from msgspec.structs import replace

from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.desk.jobs.run import evidence_from
from perftriage.core.desk.jobs.status import measured_values
from perftriage.core.errors import InputError
from perftriage.core.model.evidence import Blame, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import (
    Budget,
    Job,
    JobKind,
    JobProgress,
    JobState,
    Outcome,
    Request,
    Result,
)
from perftriage.core.sandbox.demo import plants
from perftriage.core.store.facts import PICKED_RANGES
from tests.support.lab import git
from tests.support.lab_demo import demo_with_issue, read_knob


def test_measurements_clear_a_suspect_blame_the_culprit_and_change_the_plan(cli, lab):
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL)
    clone, path = desk.settings.code.clone, plants.THREAD_POOL.file.path
    commits = [
        commit.sha for commit in prepare_issue(desk, issue, JobKind.BISECT).job_commits.commits
    ]
    culprit = git(clone, "log", "-1", "--first-parent", "--format=%H", commits[-1], "--", path)
    innocent = next(sha for sha in commits[1:] if sha != culprit)
    job = (issue.number, "--demo", "--json", "--run", read_knob(plants.THREAD_POOL))

    suspect = cli("verify", *job, "--commit", innocent).json
    assert cli("vouch", issue.number, "--demo", "--json").json == {"vouched": True}
    test = assessment_of(desk, issue.key).test(suspect["test"])
    assert suspect["outcome"] == "not_reproduced" and suspect["detectablePercent"] is not None
    measured = [(e.finding, e.commit.sha) for e in test.evidence if e.level is Level.MEASURED]
    assert measured == [(Finding.CLEARED, innocent)]

    found = cli("bisect", *job).json
    (evidence,) = assessment_of(desk, issue.key).test(found["test"]).culprits
    assert found["culprits"] == [culprit] == [evidence.commit.sha]
    assert evidence.level is Level.MEASURED and evidence.commit.authors
    assert evidence.share == pytest.approx(1, abs=0.15)
    assert "  known cause: " in cli("plan", issue.number, "--demo").out
    assert {innocent, culprit} <= measured_values(desk, issue.key).keys()


def test_the_commits_follow_the_history_and_a_picked_range(lab):
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL)
    test = issue.tests[0]
    filed = prepare_issue(desk, issue, JobKind.BISECT, test.filed.id).job_commits.commits

    def job_commits(known):
        changed = replace(issue, tests=(replace(test, range=known),))
        return prepare_issue(desk, changed, JobKind.BISECT).job_commits

    inside = CommitRange(filed[1].sha, filed[2].sha)
    assert (job_commits(inside).commits, job_commits(inside).hint) == (filed, inside)
    assert (
        prepare_issue(desk, issue, JobKind.BISECT, within=inside).job_commits.commits == filed[1:3]
    )

    earlier = git(desk.settings.code.clone, "rev-parse", f"{filed[0].sha}~3")
    widened = job_commits(CommitRange(earlier, filed[0].sha)).commits
    assert (widened[0].sha, widened[3:]) == (earlier, filed)

    PICKED_RANGES.put(desk.journal, issue.key, inside)
    assert job_commits(inside).commits == filed[1:3]

    better = replace(test, filed=replace(test.filed, higher_is_better=True))
    with pytest.raises(InputError, match="improvement"):
        prepare_issue(desk, replace(issue, tests=(better,)), JobKind.BISECT)
    ends = prepare_issue(desk, replace(issue, tests=(better,)), JobKind.VERIFY)
    assert ends.request.of_improvement


@pytest.mark.parametrize(
    ("outcome", "of_suspect", "finding"),
    [
        (Outcome.CONFIRMED, False, Finding.REPRODUCED),
        (Outcome.NARROWED, False, Finding.NARROWED),
        (Outcome.NOT_REPRODUCED, False, Finding.NOT_REPRODUCED),
        (Outcome.NOT_REPRODUCED, True, Finding.CLEARED),
        (Outcome.INCONCLUSIVE, True, Finding.INCONCLUSIVE),
        (Outcome.FAILED, False, Finding.INCONCLUSIVE),
    ],
)
def test_what_an_outcome_says_of_the_issue(outcome, of_suspect, finding):
    request = Request(JobKind.VERIFY, CommitRange("a", "b"), test_id="T", of_suspect=of_suspect)
    job = Job(1, request, Budget(1, 1, 1), JobState.RUNNING, JobProgress(), None, 0)
    (record,) = evidence_from(job, Result(outcome, ""), Blame, 0)
    assert (record.finding, record.test, record.job) == (finding, "T", 1)
