"""A person's pasted table has no history, so only the clone can say whose commits it names."""

import pytest

from perftriage.core.commits.clone import Clone, fetch_missing
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.errors import InputError
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.issue import Issue
from perftriage.core.model.job import JobKind
from tests.support.lab import commit_speed, git
from tests.support.world import CODE, REPO

BODY = """Slower since the upgrade

https://github.com/{code}/compare/{good}...{bad}

| Method | Toolchain |    Mean | Ratio |
|------- |---------- |--------:|------:|
| Total  | old       | 41.2 ns |  1.00 |
| Total  | new       | 57.9 ns |  1.41 |
"""


def prepare(world, clone, good, bad, *, saved_as=None, commit=None):
    world.configure(f'run = "cat speed"\n[code]\nclone = "{clone}"\n')
    body = BODY.format(code=CODE, good=good, bad=bad)
    if saved_as:
        saved_as.write_text(body)
    ref = saved_as or world.github.add_issues(REPO, [Issue("", "Slow", body, author="demo-ann")])[0]
    desk = world.desk()
    spec = prepare_issue(desk, fetch_assessment(desk, str(ref)), JobKind.VERIFY, commit=commit)
    return spec.request.range


def cloned(lab, *options):
    git(lab.folder, "clone", "-q", "--template=", *options, lab.clone.as_uri(), "copy")
    return lab.folder / "copy"


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        (["--bare"], []),
        (["--depth=4"], []),
        ([], ["checkout -q --detach HEAD~5", "branch -D main"]),
        ([], ["checkout -q --detach", "branch -D main", "remote remove origin"]),
        ([], ["tag v1", "reset -q --hard HEAD~5", "remote remove origin"]),
    ],
    ids=["bare", "shallow", "remote branch", "detached", "tag"],
)
def test_any_kind_of_clone_vouches_for_its_own_commits(world, lab, options, changes):
    commits, clone = lab.plant(*range(6)), cloned(lab, *options)
    for change in changes:
        git(clone, *change.split())

    assert prepare(world, clone, commits[2], commits[4]) == CommitRange(commits[2], commits[4])


def test_a_range_that_was_fetched_from_the_default_branch_is_built(world, lab):
    commits, clone = lab.plant(*range(6)), cloned(lab, "--depth=1")
    span = CommitRange(commits[1], later := commit_speed(lab, 7, commits[-1]))
    git(lab.clone, "update-ref", "refs/heads/main", later)
    fetch_missing(Clone(clone), span)

    assert prepare(world, clone, span.baseline, span.compare) == span


def test_a_suspect_is_measured_in_a_clone_too_shallow_for_its_range(world, lab):
    commits, clone = lab.plant(*range(6)), cloned(lab, "--depth=3")

    span = prepare(world, clone, commits[0], commits[5], commit=commits[4])

    assert span == CommitRange(commits[3], commits[4])


def test_a_pull_request_is_built_for_a_saved_file_but_at_neither_end_of_an_issue(world, lab):
    commits = lab.plant(*range(3))
    theirs = commit_speed(lab, 7, commits[0])
    git(lab.clone, "update-ref", "refs/pull/7/head", theirs)

    for ends in ((commits[0], theirs), (theirs, commits[2])):
        with pytest.raises(InputError, match="from a fork"):
            prepare(world, lab.clone, *ends)
    saved = lab.folder / "issue.md"
    assert prepare(world, lab.clone, commits[0], theirs, saved_as=saved).compare == theirs
