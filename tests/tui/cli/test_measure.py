"""`verify` and `bisect` on real repositories, through real job processes."""

import pytest

from tests.support.lab import git, is_running, wait_for


def fingerprint(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_bisection_finds_the_commit_and_leaves_the_clone_alone(cli, lab, monkeypatch):
    commits = lab.plant(*[100] * 5, *[130] * 4)
    (lab.clone / "speed").write_text("uncommitted")
    before = fingerprint(lab.clone)
    monkeypatch.setenv("GH_TOKEN", "secret")
    monkeypatch.setenv("GIT_INDEX_FILE", str(lab.clone / ".git" / "index"))
    name = "A.B('x' \"y\") $(exit 1); `z`\n*"
    build = f"{lab.tallied('builds')}; cp speed built; git add built"
    run = (
        f'{lab.tallied()}; printf %s "$GH_TOKEN$PERFTRIAGE_TEST" >{lab.path("seen")}; '
        'test "$(git rev-parse HEAD)" = $PERFTRIAGE_COMMIT && echo 1 && echo $(cat built) ms'
    )

    done = cli("bisect", *lab.arguments(run, "--build", build, "--test", name))

    assert (done.status, done.json["outcome"]) == (0, "culprit")
    assert done.json["culprits"] == [commits[5]]
    assert done.json["steps"][0]["effect"]["percent"] == pytest.approx(30)
    assert done.json["runs"] == len(lab.lines("runs"))
    assert done.json["builds"] == len(lab.lines("builds")) == len(set(lab.lines("builds")))
    assert (lab.folder / "seen").read_text() == name
    assert fingerprint(lab.clone) == before

    other = cli("verify", *lab.arguments("cat built", "--build", build, "--test", "another"))
    assert (other.json["outcome"], other.json["builds"]) == ("confirmed", 0)


@pytest.mark.parametrize(
    ("broken", "outcome"), [((1, 2), "culprit"), ((3,), "narrowed")], ids=["afar", "beside"]
)
def test_skipped_commits_are_never_blamed_through(cli, lab, broken, outcome):
    values = [100] * 4 + [130] * 2
    commits = lab.plant(*("skip" if at in broken else v for at, v in enumerate(values)))
    done = cli("bisect", *lab.arguments("grep -v skip speed || exit 125"))
    assert (done.status, done.json["outcome"]) == (0, outcome)
    if outcome == "culprit":
        assert done.json["culprits"] == [commits[4]]
    else:
        assert done.json["culprits"] == []
        assert done.json["narrowed"] == {"good": commits[2], "bad": commits[4]}


def test_a_run_that_prints_no_number_fails_at_once_and_can_be_retried(cli, lab):
    lab.plant(*[100] * 5, 130)
    done = cli("verify", *lab.arguments(f"cat speed; test -e {lab.path('mended')} || echo Done"))
    assert (done.status, done.json["outcome"], done.json["builds"]) == (1, "failed", 2)
    assert "printed no number" in done.err and "'Done'" in done.err
    (lab.folder / "mended").touch()
    assert cli("jobs", "resume", 1, "--json").json["outcome"] == "confirmed"


def test_a_hung_run_times_out_and_keeps_its_log(cli, lab):
    lab.plant(100, 100, 130)
    lab.configure("[lab]\nrun_timeout_minutes = 0.01")
    done = cli("bisect", *lab.arguments(f"echo stuck >&2; echo $$ >>{lab.path('pids')}; sleep 600"))
    assert (done.status, done.json["outcome"], done.json["runs"]) == (1, "failed", 4)
    assert "timed out" in done.json["summary"]
    assert (lab.home / "logs" / "job-1.log").read_text().count("stuck") == len(lab.lines("pids"))
    wait_for(lambda: not any(map(is_running, lab.lines("pids"))), seconds=10)


def test_a_budget_ends_without_blame_and_can_be_extended(cli, lab):
    commits = lab.plant(*[130] * 3, *[100] * 3)
    run = f"{lab.tallied()}; cat speed"
    done = cli("bisect", *lab.arguments(run, "--higher-is-better", "--max-runs", 18))
    assert (done.status, done.json["culprits"]) == (0, [])
    assert done.json["outcome"] in ("narrowed", "inconclusive")
    more = cli("jobs", "extend", 1, "--json").json
    assert (more["culprits"], more["runs"]) == ([commits[3]], len(lab.lines("runs")))
    assert "would not help" in cli("jobs", "extend", 1).err
    assert commits[3][:7] in cli("jobs").out


@pytest.mark.parametrize(
    ("good", "bad", "complaint"),
    [
        ("main", "main~1", "reversed"),
        ("other", "main", "unrelated"),
        ("main", "main", "the same"),
        ("--all", "main", "not a commit"),
    ],
)
def test_a_bad_pair_of_commits_starts_nothing(cli, lab, good, bad, complaint):
    lab.plant(100, 130)
    git(lab.clone, "branch", "other", git(lab.clone, "commit-tree", "-m", "Root", "main^{tree}"))
    done = cli("bisect", "--clone", lab.clone, f"--good={good}", "--bad", bad, "--run", "true")
    assert done.status == 2 and complaint in done.err and done.err.count("\n") == 1
    assert cli("jobs", "--json").json == []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("verify", "--good", "a"), "--clone is missing"),
        (("verify", "--clone", "nowhere", "--good", "a", "--bad", "b", "--run", "x"), "not a git"),
        (("jobs", "cancel"), "Name the job"),
        (("jobs", "follow", "7"), "no job 7"),
    ],
)
def test_bad_usage(cli, lab, arguments, complaint):
    done = cli(*arguments)
    assert done.status == 2 and complaint in done.err


def test_a_good_end_on_a_side_branch_does_not_get_its_merge_blamed(cli, lab):
    fork, _, culprit = lab.plant(100, 100, 130)
    side = git(lab.clone, "commit-tree", f"{fork}^{{tree}}", "-p", fork, "-m", "Side")
    merge = git(lab.clone, "commit-tree", "main^{tree}", "-p", "main", "-p", side, "-m", "Merge")
    lab.commits = [side, merge]
    found = cli("bisect", *lab.arguments()).json
    assert (found["culprits"], found["good"]) == ([culprit], side)
    assert found["steps"][0]["mergedBy"] is None
    found = cli("verify", *lab.arguments()).json
    assert (found["outcome"], found["culprits"], found["good"]) == ("confirmed", [], side)


def test_a_script_that_was_never_committed_is_explained(cli, lab):
    lab.plant(100, 130)
    (lab.clone / "bench.sh").write_text("cat speed")
    done = cli("verify", *lab.arguments("sh bench.sh"))
    assert (done.status, done.json["outcome"]) == (1, "failed")
    assert "only committed files" in done.err
