import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.investigation.coverage import queue_coverage
from perftriage.core.desk.issues.elsewhere import fetch_elsewhere
from perftriage.core.desk.issues.queue import stored_rows
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.issues.sync import sync
from perftriage.core.desk.sources.owners import blame
from perftriage.core.errors import GitError
from perftriage.core.home import Home
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import CaveatKind
from perftriage.core.model.plan import Rule
from perftriage.core.sandbox.demo import ensure_demo, places, plants
from perftriage.core.sandbox.demo.build import FIRST_ISSUE
from perftriage.core.sandbox.demo.cases import CASES, Twist
from perftriage.core.units import parse_quantity
from tests.support.clock import FakeClock

VERDICTS = {
    "regression": {"thread pool", "array store", "step", "mixed", "outside the range"},
    "noise": {"spike", "bimodal", "continued"},
    "recovered": {"recovered"},
    "improvement": {"improvement"},
    "unclear": {"no history", "odd page", "size", "too early", "young"},
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    home = Home.under(tmp_path_factory.mktemp("it's a home")).demo()
    ensure_demo(home, FakeClock())
    desk = Desk(home, clock=FakeClock())
    sync(desk, places.ISSUES)
    return desk


def assessed(desk, *names):
    return [
        assessment_of(desk, f"{places.ISSUES}#{number}")
        for number, case in enumerate(CASES, FIRST_ISSUE)
        if case.name in names and case.twist is not Twist.TRANSFERRED
    ]


def git(home, *arguments):
    command = ["git", "-C", home.sandbox / places.CODE_CLONE, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.mark.parametrize("verdict", VERDICTS)
def test_each_case_gets_the_verdict_it_stands_for(desk, verdict):
    found = {(one.number, one.verdict.value) for one in assessed(desk, *VERDICTS[verdict])}
    assert found == {(number, verdict) for number, _ in found}


def test_every_report_is_read_whole_and_many_can_be_closed(desk):
    issues = assessed(desk, *(case.name for case in CASES))
    assert [one.problems for one in issues if one.problems] == []
    assert len(assessed(desk, "continued")[0].tests) == 8
    assert sum(one.closable for one in issues) > len(issues) / 3
    assert not any(one.closable for one in assessed(desk, "contradicted", "drift", "new benchmark"))


def test_its_one_box_leaves_issues_that_wait_are_too_small_or_step_only_elsewhere(desk):
    rows = {row.key: row for row in stored_rows(desk)}
    assert rows[assessed(desk, "small")[0].key].rule is Rule.TOO_SMALL
    assert all(rows[one.key].awaited for one in assessed(desk, "too early"))
    assert {"Linux/arm64", "Windows/x64"} < queue_coverage(desk, rows.values()).missing.keys()
    issue = assessed(desk, "arm64 only")[0]
    found = [one for one in fetch_elsewhere(desk, issue.key, issue.tests[0], []) if one.test]
    assert {(o.config.arch, o.steps_alike) for o in found} == {("arm64", True), ("x64", False)}


def test_the_doubtful_steps_carry_their_caveats(desk):
    for name, kind in (
        ("new benchmark", CaveatKind.HARNESS_CHANGED),
        ("outside the range", CaveatKind.OUTSIDE_FILED_RANGE),
    ):
        (test,) = assessed(desk, name)[0].tests
        assert kind in {caveat.kind for caveat in test.judgement.caveats}


def test_one_cause_is_one_event_even_when_its_lead_has_moved(desk):
    pool = assessed(desk, "thread pool")
    assert len({one.event.id for one in pool}) == 1
    assert pool[0].second_opinion.likely_commit
    assert all(one.event.lead.startswith(places.CODE) for one in assessed(desk, "array store"))


def test_a_bots_commit_leads_to_a_person_and_a_pull_request(desk):
    sha = git(desk.home, "log", "--format=%H", "--fixed-strings", f"--grep={plants.TAR.title}")
    found = blame(desk, sha)
    assert found.authors == ("demo-io-dev",)
    assert "demo/io-team" in found.area_owners
    assert desk.github.comments(IssueRef(places.CODE, found.pull)) == ()


def test_the_benchmark_really_slows_down_in_the_filed_range(desk, tmp_path):
    filed = assessed(desk, "thread pool")[0].tests[0].filed
    git(desk.home, "clone", "--quiet", ".", tmp_path / "work")

    def measure(commit):
        git(desk.home, "-C", tmp_path / "work", "checkout", "--quiet", commit)
        printed = subprocess.check_output(
            desk.settings.lab.run,
            shell=True,
            cwd=tmp_path / "work",
            env=os.environ | {"PERFTRIAGE_TEST": filed.name},
            text=True,
        )
        return parse_quantity(printed).value

    pairs = [(measure(filed.range.baseline), measure(filed.range.compare)) for _ in range(4)]
    good, bad = map(min, zip(*pairs, strict=True))
    assert filed.baseline.value / 5 < good < filed.baseline.value * 5
    assert bad > 1.2 * good  # 2.5 times the work, in CPU time


def test_no_other_host_is_answered(desk):
    with pytest.raises(httpx.ConnectError):
        httpx.Client(transport=desk.transport).get("https://other.invalid/")


def test_it_is_built_once_and_the_same_each_time(desk, home_dir, clock):
    home = Home.under(home_dir).demo()
    (home_dir / "config.toml").write_text("# mine")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: ensure_demo(home, clock), range(3)))
    assert git(home, "rev-parse", "HEAD") == git(desk.home, "rev-parse", "HEAD")
    home.journal.write_text("kept")
    ensure_demo(home, clock)
    assert home.journal.exists()
    ensure_demo(home, clock, reset=True)
    assert not home.journal.exists()
    assert (home_dir / "config.toml").read_text() == "# mine"


def test_a_demo_that_was_moved_finds_its_clone_again(desk, home_dir):
    home = Home.under(home_dir).demo()
    shutil.copytree(desk.home.sandbox, home.sandbox)
    shutil.copy(desk.home.config, home.config)
    ensure_demo(home)
    assert str(home.sandbox) in home.config.read_text()


def test_without_git_it_says_so_and_leaves_no_half_demo(home_dir, monkeypatch):
    home = Home.under(home_dir).demo()
    monkeypatch.setenv("PATH", str(home_dir))
    with pytest.raises(GitError, match="Install git"):
        ensure_demo(home)
    assert not home.sandbox.exists()


def test_a_real_home_is_never_reset(home_dir):
    with pytest.raises(ValueError, match="real home"):
        ensure_demo(Home.under(home_dir), reset=True)
    assert home_dir.exists()
