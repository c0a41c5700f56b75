"""What a search says of merges, reverts and diverged commits, and `verify` as a check in CI."""

import pytest

from tests.support.lab import git


def commit(lab, speed, *parents, author="Demo"):
    blob = git(lab.clone, "hash-object", "-w", "--stdin", text=f"{speed}\n")
    tree = git(lab.clone, "mktree", text=f"100644 blob {blob}\tspeed\n")
    options = [word for parent in parents for word in ("-p", parent)]
    return git(lab.clone, "-c", f"user.name={author}", "commit-tree", tree, *options, "-m", "@all")


def test_a_merge_is_named_and_then_entered(cli, lab):
    fork, main = lab.plant(100, 100)
    harmless = commit(lab, 101, fork, author="Writer")
    slow = commit(lab, 130, harmless, author="Writer")
    merge = commit(lab, 130, main, slow, author="Merger")
    lab.commits = [main, merge]

    found = cli("bisect", *lab.arguments()).json
    (step,) = found["steps"]
    assert (step["sha"], step["merge"], step["author"]) == (merge, True, "Writer")
    assert "is a merge of a branch by Writer" in found["summary"]

    (step,) = cli("jobs", "resume", 1, "--into-merges", "--json").json["steps"]
    assert (step["sha"], step["merge"], step["mergedBy"]) == (slow, False, merge)
    assert "no merge to go into" in cli("jobs", "resume", 1, "--into-merges").err


def test_a_reverted_step_is_passed_over_from_the_merge_base(cli, lab):
    line = lab.plant(100, 130, 130, 130, 100, 131)
    release = commit(lab, 99, line[0])
    lab.commits = [release, line[-1]]

    found = cli("bisect", *lab.arguments()).json
    assert (found["culprits"], found["mergeBase"]) == ([line[5]], line[0])
    assert [(step["sha"], step["goneAt"]) for step in found["undone"]] == [(line[1], line[4])]
    assert "merge base" in found["summary"] and "undone" in found["summary"]

    ranked = cli("suspects", *lab.arguments()[:6], "--test", "speed", "--json")
    assert len(ranked.json) == 5 and f"merge base, {line[0][:7]}" in ranked.err


def test_a_pull_request_is_checked_against_a_base_that_has_moved(cli, lab):
    fork, base = lab.plant(100, 100)
    lab.commits = [base, commit(lab, 108, fork)]

    failed = cli("verify", *lab.arguments()[:-1], "--fail-above", "5%", "--markdown")
    assert failed.status == 3 and failed.out.startswith("**Regression confirmed:**")
    assert "above the limit of 5%" in failed.out and "@all" not in failed.out

    passed = cli("verify", *lab.arguments(), "--fail-above", "10%")
    assert (passed.status, passed.json["outcome"], passed.json["culprits"]) == (0, "confirmed", [])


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
