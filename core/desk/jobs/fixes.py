"""Specifies the job that measures a commit, a branch or a pull request against a regression."""

import re
from contextlib import suppress
from math import copysign
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.commits.api import CommitApi
from perftriage.core.commits.clone import Clone
from perftriage.core.commits.fixes import fetch_pull, fetch_revision, is_users_own, starting_point
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.desk.jobs.searches import revisions
from perftriage.core.desk.sources.commits import HASH, CommitSource
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.lab.requirements import why_unsupported
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import CommitRange, short_sha
from perftriage.core.model.fix import Fix
from perftriage.core.model.job import JobCommits, JobKind, JobSpec
from perftriage.core.settings import Settings

_PULL = re.compile(r"(?:([\w.-]+/[\w.-]+)?#|(?=\d{1,6}$))(\d{1,12})", re.ASCII)
_PULL_ADDRESS = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/pull/(\d{1,12})([/#?].*)?", re.ASCII)


def prepare_fix(
    desk: Desk,
    assessment: Assessment,
    ref: str,
    test_id: str | None = None,
    settings: Settings | None = None,
    *,
    only_in_clone: bool = False,
) -> JobSpec:
    """`control.start` takes the spec. The job's result has the answer, as `recovery`.

    Building a commit runs its code. So unless a person gave `ref`, pass `only_in_clone`: nothing
    is then fetched, and no pull request is taken.
    """
    settings, ref = settings or desk.settings, ref.strip()
    test = find_test(assessment, test_id or None)
    if reason := why_unsupported(settings, test.filed.config):
        raise InputError(reason)
    culprits = {found.commit.sha for found in test.firm_culprits if found.commit}
    culprit = culprits.pop() if len(culprits) == 1 else None
    spec = prepare_issue(desk, assessment, JobKind.FIX, test.filed.id, culprit, settings)
    good, *_, bad = spec.job_commits.commits
    clone = Clone(Path(spec.request.clone)) if spec.request.clone else None
    number = _pull_number(desk, ref)
    if only_in_clone and (number or not (clone and is_users_own(clone, ref))):
        raise InputError(
            f"{ref} is not a commit or a branch in the clone. A person can have it fetched and "
            "built, with `perftriage verify ISSUE --fix REF`."
        )
    landed = _landed_as(desk, clone, number) if number else None
    if clone is None:
        source = CommitSource.of_code(desk)
        fix = Fix(_without_clone(source, landed or ref, bad.sha), number)
        ends = [source.commit(sha) for sha in (fix.range.baseline, fix.range.compare)]
    else:
        repo = settings.github.code_repo
        if number and not landed:
            tip, name = fetch_pull(clone, number, repo), ref
        else:
            tip = _find(clone, name := landed or ref, repo)
        fix = Fix(CommitRange(starting_point(clone, tip, name, bad.sha), tip), number)
        ends = [clone.describe(sha) for sha in (fix.range.baseline, tip)]
    commits = tuple({one.sha: one for one in (good, bad, *revisions(ends))}.values())
    # A filed point can be a spike on a smaller step, which is all that there is to take back.
    size = test.filed.change_percent
    size = size and copysign(min(abs(size), abs(test.change_percent or size)), size)
    return JobSpec(replace(spec.request, fix=fix, filed_percent=size), JobCommits(commits))


def _pull_number(desk: Desk, ref: str) -> int | None:
    """An address is only read for its number, and never fetched."""
    if not (found := _PULL.fullmatch(ref) or _PULL_ADDRESS.fullmatch(ref)):
        return None
    repo = desk.settings.github.code_repo
    if found[1] and found[1].lower() != repo.lower():
        raise InputError(f"{ref} is not in {repo}. Name one of that repository's pull requests.")
    if not int(found[2]):
        raise InputError("There is no pull request 0. Check its number.")
    return int(found[2])


def _landed_as(desk: Desk, clone: Clone | None, number: int) -> str | None:
    """The one commit that a merged pull request became. One that was rebased has none."""
    if repo := desk.settings.github.code_repo:
        with suppress(PerftriageError):
            if sha := CommitApi(desk.github.sparing(), repo).merged_as(number):
                commit = CommitSource(desk, repo, clone).commit(sha)
                return commit.sha if len(commit.parents) > 1 or commit.pull == number else None
    return None


def _find(clone: Clone, name: str, repo: str) -> str:
    if sha := clone.git.find_commits([name]).get(name) or fetch_revision(clone, name, repo):
        return sha
    raise InputError(
        f"There is no commit or branch {name!r} in the clone, or at its remote. Give a hash, a "
        "branch, or a pull request as #NUMBER."
    )


def _without_clone(source: CommitSource, sha: str, regressed: str) -> CommitRange:
    if not HASH.fullmatch(sha):
        raise InputError(
            f"It takes a clone to build {sha}. Set clone under [code], or give a merged commit."
        )
    commit = source.commit(sha)
    if not source.commits(CommitRange(regressed, commit.sha)):
        raise InputError(f"{short_sha(sha)} has the regression itself. Name a later commit.")
    return CommitRange(commit.parents[0], commit.sha)
