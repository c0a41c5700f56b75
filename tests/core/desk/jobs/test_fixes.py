"""Measuring a fix against an issue's regression."""

import random
from pathlib import Path

import pytest

from perftriage.core.commits.clone import Clone
from perftriage.core.commits.fixes import fetch_pull, fetch_revision, is_users_own, starting_point
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.jobs.fixes import prepare_fix
from perftriage.core.desk.triage.culprits import fetch_and_confirm
from perftriage.core.errors import InputError
from perftriage.core.lab.recovery import conclude
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.fix import Fix
from perftriage.core.model.job import JobKind, Outcome, Request, Run
from perftriage.core.sandbox.demo import plants
from perftriage.core.store.facts import STAGED
from tests.support.lab import commit_speed, git
from tests.support.lab_demo import demo_with_issue

SHAS = ("good", "bad", "base", "fix")


def concluded(levels, noise=0.0, seed=0, passes=8, scatter=None, **asked):
    rng = random.Random(seed)
    fix = Fix(CommitRange("base", "fix"))
    request = Request(JobKind.FIX, CommitRange("good", "bad"), fix=fix, filed_percent=40, **asked)
    runs = [
        Run(0, 0, sha, level * rng.lognormvariate(0, noise))
        for _ in range(passes)
        for sha, level in zip(SHAS, levels, strict=True)
    ]
    return conclude(request, runs, scatter)


@pytest.mark.parametrize(
    ("levels", "is_rate", "share", "words"),
    [
        ((100, 140, 140, 110), False, 0.75, "takes back 75% of the regression"),
        ((100, 140, 280, 200), False, 1.0, "takes back 100%"),  # all got slower in between
        ((100, 140, 100, 100), False, 0.0, "no measurable share"),  # another commit had fixed it
        ((100, 140, 140, 160), False, -0.5, "adds 50% to the regression"),
        ((100, 70, 70, 85), True, 0.5, "takes back 50%"),
        ((0, 24, 24, 0), False, 1.0, "takes back 100%"),
    ],
)
def test_the_share_is_the_fix_s_own(levels, is_rate, share, words):
    result = concluded(levels, higher_is_better=is_rate)

    assert result.recovery.share.value == pytest.approx(share)
    assert words in result.summary and not result.out_of_budget


def test_the_interval_holds_the_true_share():
    results = [concluded((100, 140, 140, 110), 0.05, seed) for seed in range(200)]
    shares = [result.recovery.share for result in results]

    assert sum(share.low <= 0.75 <= share.high for share in shares) >= 185
    assert all(result.out_of_budget for result in results[:5])  # more runs would narrow it


def test_the_interval_allows_for_the_offsets_of_builds():
    def share(seed):
        rng = random.Random(-seed)
        built = [level * rng.lognormvariate(0, 0.03) for level in (100, 140, 140, 110)]
        result = concluded(built, 0.005, seed, scatter=3.0)
        assert not result.out_of_budget  # no number of runs would narrow it
        return result.recovery.share

    assert sum(one.low <= 0.75 <= one.high for one in map(share, range(60))) >= 54
    assert "an unclear share" in concluded((100, 140, 140, 110), scatter=12.0).summary


def test_no_share_is_given_of_a_regression_that_does_not_show():
    absent, drowned = concluded((100, 104, 104, 80), 0.01), concluded((100, 140, 140, 100), 1.5)

    assert (absent.outcome, absent.recovery) == (Outcome.NOT_REPRODUCED, None)
    assert (drowned.outcome, drowned.recovery) == (Outcome.INCONCLUSIVE, None)


def test_a_fix_starts_where_it_left_the_main_line(lab):
    good, bad, later, newest = lab.plant(1, 2, 3, 4)
    tip = commit_speed(lab, 6, commit_speed(lab, 5, later))
    git(lab.clone, "branch", "quicker", tip)
    clone = Clone(lab.clone)

    assert starting_point(clone, newest, newest, bad) == later
    assert starting_point(clone, newest, "main", bad) == bad
    assert starting_point(clone, tip, "quicker", bad) == later
    git(lab.clone, "update-ref", "refs/heads/main", commit_speed(lab, 7, newest, tip))
    assert starting_point(clone, tip, "quicker", bad) == later
    for early in (good, bad, commit_speed(lab, 8, good)):
        with pytest.raises(InputError, match="does not come after"):
            starting_point(clone, early, early, bad)


def test_a_pull_request_or_a_branch_is_fetched_beside_the_user_s_own(lab):
    _, bad = lab.plant(1, 2)
    git(lab.folder, "clone", "-q", "--no-local", lab.clone, "mine")
    pulled, pushed = commit_speed(lab, 3, bad), commit_speed(lab, 4, bad)
    git(lab.clone, "update-ref", "refs/pull/7/head", pulled)
    git(lab.clone, "branch", "quicker", pushed)
    clone = Clone(lab.folder / "mine")
    branches = git(clone.git.folder, "branch", "-a")

    assert (fetch_pull(clone, 7, ""), fetch_revision(clone, "quicker", "")) == (pulled, pushed)
    assert [is_users_own(clone, sha) for sha in (bad, pulled, pushed)] == [True, False, False]
    assert fetch_revision(clone, "absent", "") is None
    assert fetch_revision(clone, "refs/pull/7/head:refs/heads/x", "") is None
    assert git(clone.git.folder, "branch", "-a") == branches
    with pytest.raises(InputError, match="Pull request 8 could not be fetched"):
        fetch_pull(clone, 8, "")


def test_verify_says_what_a_fix_takes_back_and_leaves_no_evidence(cli, lab):
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL)
    clone, path = desk.settings.code.clone, plants.THREAD_POOL.file.path
    end = issue.tests[0].filed.range.compare
    culprit = git(clone, "log", "-1", "--first-parent", "--format=%H", end, "--", path)
    issue = fetch_and_confirm(desk, issue, culprit).assessment
    fix, good = git(clone, "rev-parse", "HEAD", f"{culprit}^").split()
    percent = f"case $PERFTRIAGE_COMMIT in {good}) p=100;; {fix}) p=140;; *) p=260;; esac"
    hundredth = round(issue.worst_test.filed.baseline.value / 100)
    asked = ("verify", issue.number, "--demo", "--fix", fix, "--run")
    another_test = cli(*asked, f"{percent}; echo $((p * {hundredth})) ms", "--json").json
    assert another_test["recovered"] is None and "another test" in another_test["summary"]
    asked += (f"{percent}; echo $((p * {hundredth})) ns",)

    found = cli(*asked, "--json").json

    assert found["recovered"] == pytest.approx(0.75) and found["outcome"] == "measured"
    assert found["recoveredLow"] <= found["recovered"] <= found["recoveredHigh"]
    assert (found["bad"], found["fix"]["sha"]) == (culprit, fix)
    assert fresh_assessment(desk, issue.key).tests == issue.tests
    shown = cli(*asked, "--markdown", "--stage").out
    (comment,) = STAGED.get(desk.journal, issue.key).steps
    assert "**takes back 75% of the regression" in shown and comment.text == shown.strip()
    assert prepare_fix(desk, issue, fix, only_in_clone=True).request.fix.range.compare == fix
    later = Clone(Path(clone)).commits(CommitRange(culprit, fix))
    merged = next(commit for commit in reversed(later) if commit.pull)
    named = prepare_fix(desk, issue, f"#{merged.pull}").request.fix
    assert named == Fix(CommitRange(merged.parents[0], merged.sha), merged.pull)
    for ref in ("#7", "7", "f" * 40, "absent"):
        with pytest.raises(InputError, match="A person can have it fetched"):
            prepare_fix(desk, issue, ref, only_in_clone=True)
    with pytest.raises(InputError, match="is not in"):
        prepare_fix(desk, issue, "https://elsewhere.invalid/other/project/pull/7")
