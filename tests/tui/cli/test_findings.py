"""What a search says of reverts and diverged commits, and `verify` as a check in CI."""

import pytest

from perftriage.core.desk.jobs.status import job_of, measured_commits
from perftriage.core.report.jobs import verify_comment
from tests.support.lab import commit_speed


def test_a_reverted_step_is_passed_over_from_the_merge_base(cli, lab):
    line = lab.plant(100, 130, 130, 130, 100, 131)
    release = commit_speed(lab, 99, line[0])
    lab.commits = [release, line[-1]]

    found = cli("bisect", *lab.arguments(), "--into-merges").json
    assert (found["culprits"], found["mergeBase"]) == ([line[5]], line[0])
    assert [(step["sha"], step["goneAt"]) for step in found["undone"]] == [(line[1], line[4])]
    assert "merge base" in found["summary"] and "undone" in found["summary"]

    ranked = cli("suspects", *lab.arguments()[:6], "--test", "speed", "--json")
    assert len(ranked.json) == 5 and f"merge base, {line[0][:7]}" in ranked.err


def test_a_pull_request_is_checked_against_a_base_that_has_moved(cli, lab):
    fork, base = lab.plant(100, 100)
    lab.commits = [base, commit_speed(lab, 108, fork)]

    failed = cli("verify", *lab.arguments()[:-1], "--fail-above", "5%", "--markdown")
    assert failed.status == 3 and failed.out.startswith("**Regression confirmed:**")
    assert "above the limit of 5%" in failed.out and "@all" not in failed.out

    passed = cli("verify", *lab.arguments(), "--fail-above", "10%")
    assert (passed.status, passed.json["outcome"], passed.json["culprits"]) == (0, "confirmed", [])
    desk = lab.desk()
    assert verify_comment(job_of(desk, 2), measured_commits(desk, 2)).startswith(
        "**Within the limit"
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--max-runs", 10), "too small to decide anything"),
        (("--fail-above", "0.05"), "such as 5%"),
        (("--fail-above", "5%", "--detach"), "Drop --detach"),
        (("--markdown",), "Choose one"),
    ],
)
def test_what_cannot_give_an_answer_starts_nothing(cli, lab, options, complaint):
    lab.plant(100, 130)
    done = cli("verify", *lab.arguments(), *options)
    assert done.status == 2 and complaint in done.err
    assert cli("jobs", "--json").json == []
