import json

import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of, issue_of
from perftriage.core.desk.scan import drafts
from perftriage.core.desk.scan.ledger import Ledger
from perftriage.core.desk.triage.suspects import fetch_ranking
from perftriage.core.errors import InputError
from perftriage.core.history.files.source import FileSource
from perftriage.core.home import Home
from perftriage.core.intake.parse import read_filing
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.issue import Issue
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.scan import ScanOptions
from perftriage.core.settings.history import FileSettings
from perftriage.core.store import facts, issues
from tests.support.github import ControlledGitHub
from tests.support.lab import make_history
from tests.support.results import HEADER, rows_of, sha, stepping, table, write
from tests.support.server import serve

REPO = "demo/reports"


class Lab:
    def __init__(self, home_dir):
        self.home = Home.under(home_dir)
        self.path = home_dir / "results.csv"
        self.configure("http://127.0.0.1:9")

    def configure(self, url):
        github = f'[github]\napi_url = "{url}"\nissues = "{REPO}"\n'
        files = '[history.files]\npaths = ["results.csv"]\n'
        write(self.home.config, f'profile = "none"\n{github}{files}')
        self.desk = Desk(self.home)

    def scan(self, **series):
        """The tests of each draft, by key."""
        write(self.path, table([r for test, v in series.items() for r in rows_of(test, v)]))
        return self.open()

    def open(self):
        scope, _ = drafts.open_results(self.desk, [self.path], ScanOptions())
        found = (assessment_of(self.desk, key) for key in issues.keys_in(self.desk.cache, scope))
        return {each.key: [test.filed.id for test in each.tests] for each in found}

    def lose_cache(self):
        self.desk.cache.close()
        for path in self.home.cache_dir.glob("cache.sqlite*"):
            path.unlink()
        self.desk = Desk(self.home)


@pytest.fixture
def lab(home_dir):
    return Lab(home_dir)


@pytest.mark.parametrize("name", ["Shop.Cart.Total(n: 5)", "a | <b>@c</b> - [d]", "t.py::x[1-2]"])
def test_a_draft_reads_back_and_is_judged_at_its_step(lab, name):
    (key,) = lab.scan(**{name: stepping()})
    filing = read_filing(issue_of(lab.desk, key))
    (test,) = assessment_of(lab.desk, key).tests
    assert (filing.problems, [one.name for one in filing.tests]) == ((), [name])
    assert (test.verdict, test.judgement.filed_index) == (Verdict.REGRESSION, 20)
    assert (test.range.compare, test.history_source) == (sha(20), "results.csv")


@pytest.mark.parametrize("commit", ["", "build-{}"])
def test_a_draft_without_hashes_is_judged_and_stays_dismissed(lab, commit):
    rows = rows_of("a", stepping(count=50), commits=[commit.format(n) for n in range(50)])
    write(lab.path, table(rows[:40]))
    (key,) = lab.open()
    (test,) = assessment_of(lab.desk, key).tests
    assert (test.verdict, test.judgement.filed_index) == (Verdict.REGRESSION, 20)
    drafts.dismiss(lab.desk, key)
    write(lab.path, table(rows[8:]))
    assert lab.open() == {}


def test_configurations_get_a_draft_each(lab):
    rows = [[*row, config] for config in ("arm", "x64") for row in rows_of("a", stepping())]
    write(lab.path, table(rows, (*HEADER, "config")))
    arm, x64 = sorted(lab.open(), key=lambda key: assessment_of(lab.desk, key).platform)
    drafts.dismiss(lab.desk, arm)
    assert list(lab.open()) == [x64]


def test_a_draft_keeps_its_key_as_it_grows_and_moves(lab):
    (key,) = lab.scan(b=stepping())
    later = stepping(count=60, at=22)
    assert lab.scan(a=later, b=later) == {key: ["a", "b"]}


def test_a_step_that_recovers_leaves_the_queue(lab):
    assert lab.scan(a=stepping())
    assert lab.scan(a=stepping() + stepping(after=100)) == {}


def test_a_dismissal_outlives_the_cache_and_hides_no_other_step(lab):
    (key,) = lab.scan(a=stepping())
    drafts.dismiss(lab.desk, key)
    assert assessment_of(lab.desk, key) is None
    lab.lose_cache()
    moved = stepping(at=18)
    found = lab.scan(a=moved + stepping(count=20, at=0, after=170), b=moved)
    ranges = {assessment_of(lab.desk, k).tests[0].range.compare: v for k, v in found.items()}
    assert key not in found
    assert ranges == {sha(18): ["b"], sha(40): ["a"]}


def test_a_dismissed_draft_can_be_restored(lab, cli):
    (key,) = lab.scan(a=stepping())
    assert cli("scan", lab.path, "--dismiss", key, "--json").json[0]["status"] == "dismissed"
    drafts.restore(lab.desk, key)
    assert assessment_of(lab.desk, key).verdict is Verdict.REGRESSION
    with pytest.raises(InputError):
        drafts.restore(lab.desk, key)


def test_a_staged_draft_takes_no_tests_that_its_text_lacks(lab):
    (key,) = lab.scan(a=stepping())
    facts.STAGED.put(lab.desk.journal, key, propose(lab.desk, assessment_of(lab.desk, key)))
    found = lab.scan(a=stepping(), b=stepping())
    assert found.pop(key) == ["a"]
    assert list(found.values()) == [["b"]]


def test_a_large_group_is_split_into_bodies_that_github_takes(lab):
    series = {f"Shop.Cart.{'Total' * 250}{n}": stepping() for n in range(60)}
    found = lab.scan(**series)
    assert sorted(test for tests in found.values() for test in tests) == sorted(series)
    assert len(found) > 1
    assert all(len(issue_of(lab.desk, key).body) < 65_536 for key in found)
    assert lab.open() == found


def test_a_step_that_someone_else_filed_is_no_draft(lab):
    (key,) = lab.scan(a=stepping())
    draft = issue_of(lab.desk, key)
    theirs = draft.body.replace(sha(19), sha(10)).replace(sha(20), sha(30))
    inputs.store_issue(lab.desk, Issue(f"{REPO}#7", draft.title, theirs, repo=REPO, number=7), REPO)
    refresh(lab.desk)
    assert list(lab.scan(a=stepping(), b=stepping()).values()) == [["b"]]


def test_a_draft_is_filed_once_and_comes_back_with_its_history(lab, cli, clock, monkeypatch):
    github = ControlledGitHub(lab.home.data_dir / "github", clock)
    github.add_repo(REPO)
    monkeypatch.setenv("GH_TOKEN", "sandbox")
    with serve(github.transport()) as url:
        lab.configure(url)
        (key,) = lab.scan(a=stepping())
        found_out = Evidence(Level.MEASURED, Finding.CULPRIT, "a", Blame(sha(20)))
        facts.add_evidence(lab.desk.journal, key, found_out)
        assert cli("approve", key, "--yes").status == 0
        assert cli("apply").status == 0
        lab.lose_cache()
        assert lab.scan(a=stepping(count=50, at=21)) == {}
        (found,) = cli("scan", lab.path, "--json").json
        assert (found["status"], found["filedAs"]) == ("filed", f"{REPO}#1")
        assert cli("sync").status == 0
    assert len(github.issues(REPO)) == 1
    (test,) = assessment_of(lab.desk, f"{REPO}#1").tests
    assert (test.verdict, test.history_source) == (Verdict.REGRESSION, "results.csv")
    assert test.culprits == (found_out,)
    github.close()


def test_the_clone_that_orders_the_results_gives_their_suspects(lab, tmp_path):
    commits = make_history(tmp_path / "clone", range(40))
    write(lab.path, table(rows_of("a", stepping(), commits=commits)))
    scope, _ = drafts.open_results(lab.desk, [lab.path], ScanOptions(clone=str(tmp_path / "clone")))
    (key,) = issues.keys_in(lab.desk.cache, scope)
    (suspect,) = fetch_ranking(lab.desk, assessment_of(lab.desk, key)).candidates
    assert suspect.commit.sha == commits[20]


@pytest.mark.parametrize("added", ["BenchmarkA/x-20", "BenchmarkB-10"])
def test_a_dismissal_outlives_another_reading_of_a_go_name(lab, added):
    lab.path = lab.path.parent / "go"
    others = ["BenchmarkA/x-20"] if added == "BenchmarkB-10" else []

    def run(n, value, *names):
        rows = "".join(f"{name} 1 5 ns/op\n" for name in names)
        text = f"pkg: shop\nBenchmarkA/x-10 1 {value} ns/op\n{rows}"
        write(lab.path / f"2026-01-{n + 1:02}-{sha(n)}.txt", text)

    for n, value in enumerate(stepping(count=24, at=12)):
        run(n, value, *others)
    (key,) = lab.open()
    drafts.dismiss(lab.desk, key)
    run(24, 130, *others, added)
    _, (group,) = drafts.scan_and_draft(lab.desk, [lab.path], ScanOptions())
    assert (group.claim.key, group.is_draft) == (key, False)
    assert len(group.findings[0].series.values) == 25


def test_a_change_of_machine_at_the_step_is_told_and_drafted(lab):
    rows = [[*row, "old" if n < 20 else "new"] for n, row in enumerate(rows_of("a", stepping()))]
    write(lab.path, table(rows, (*HEADER, "machine")))
    found, (group,) = drafts.scan_and_draft(lab.desk, [lab.path], ScanOptions())
    for text in (found.notices[0], issue_of(lab.desk, group.claim.key).body):
        assert "the machine changed at the same point. " in text


@pytest.mark.parametrize("form", ["column", "folder", "asv", "command"])
def test_a_draft_names_no_machine_or_path_and_is_known_again_once_filed(lab, form):
    lab.path = lab.path.with_name("results")
    every = []
    for name, values in (("anns-laptop", stepping()), ("bobs-laptop", stepping(before=9, after=9))):
        rows = rows_of(f"/home/{name}/tool" if form == "command" else "a", values)
        every += ([*row, name if form == "column" else ""] for row in rows)
        if form == "folder":
            write(lab.path / name / "all.csv", table(rows))
        for n, value in enumerate(values if form == "asv" else ()):
            run = {"commit_hash": sha(n), "date": 1.7e12 + n * 1e8, "env_name": "py"}
            run |= {"params": {"machine": name}, "results": {"time_a": {"result": [value]}}}
            write(lab.path / name / f"{n}.json", json.dumps(run))
    if form in ("column", "command"):
        write(lab.path / "all.csv", table(every, (*HEADER, "machine")))
    found, (group,) = drafts.scan_and_draft(lab.desk, [lab.path], ScanOptions())
    (filing,) = propose(lab.desk, assessment_of(lab.desk, group.claim.key)).steps
    assert "laptop" not in filing.exact_text

    filed = Issue(f"{REPO}#1", filing.title, filing.text, repo=REPO, number=1)
    (history,) = FileSource([lab.path], FileSettings(), None, {}).fetch(read_filing(filed).tests)
    assert history.values == group.findings[0].series.values
    inputs.store_issue(lab.desk, filed, REPO)
    refresh(lab.desk)
    assert Ledger(lab.desk, found.findings).claims[found.findings[0]].issue == filed.ref


def test_a_dismissal_outlives_a_name_for_its_position(lab):
    pairs = zip(rows_of("a", stepping()), rows_of("a", stepping(before=9, after=9)), strict=True)
    rows = [[*row, branch] for pair in pairs for row, branch in zip(pair, "xy", strict=True)]
    write(lab.path, table(rows, (*HEADER, "line")))
    (key,) = lab.open()
    drafts.dismiss(lab.desk, key)
    write(lab.path, table(rows, (*HEADER, "git_branch")))
    assert lab.open() == {}
