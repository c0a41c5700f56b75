import random
import subprocess

import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import issue_of
from perftriage.core.desk.scan import drafts
from perftriage.core.desk.sources.histories import history_sources
from perftriage.core.history.source import fetch_histories
from perftriage.core.home import Home
from perftriage.core.intake.parse import read_filing
from perftriage.core.model.filing import Config, FiledTest
from perftriage.core.units import Quantity
from tests.support.results import asv, data_js, day, rows_of, sha, stepping, table, write


@pytest.fixture(autouse=True)
def settings(home_dir):
    return write(home_dir / "config.toml", 'profile = "none"\n')


def test_only_lasting_steps_are_listed(cli, tmp_path):
    spike = stepping(after=100)
    spike[20] = 200
    reverted = stepping(count=30, at=15) + stepping(count=20, after=100)
    series = {"slower": stepping(), "faster": stepping(after=70), "spike": spike, "back": reverted}
    rows = [row for name, values in series.items() for row in rows_of(name, values)]
    outcome = cli("scan", write(tmp_path / "results.csv", table(rows)), "--json")
    slower, faster = outcome.json
    assert (outcome.status, outcome.err) == (0, "")
    assert (slower["test"], slower["verdict"], slower["unit"]) == ("slower", "regression", "ns")
    assert (slower["baseline"], slower["compare"]) == pytest.approx((100e6, 130e6), rel=0.01)
    assert (slower["baselineCommit"], slower["compareCommit"]) == (sha(19), sha(20))
    assert (faster["test"], faster["verdict"]) == ("faster", "improvement")


def test_fewer_operations_a_second_is_a_regression(cli, tmp_path):
    path = write(tmp_path / "data.js", data_js(stepping(after=70), "ops/sec"))
    assert [each["verdict"] for each in cli("scan", path, "--json").json] == ["regression"]


def test_the_text_groups_by_range_and_says_what_was_read(cli, tmp_path):
    rows = rows_of("a", stepping()) + rows_of("b", stepping()) + rows_of("c", stepping(at=12))
    out = cli("scan", write(tmp_path / "results.csv", table(rows))).out
    headings = [line for line in out.splitlines() if line.startswith("draft:")]
    assert f"2 regressions  {sha(19)[:7]}..{sha(20)[:7]}  2026-01-25" in headings[0]
    assert f"1 regression  {sha(11)[:7]}..{sha(12)[:7]}" in headings[1]
    assert "Read 3 series with 120 points from 1 file (table). Found 3 lasting steps" in out


def test_a_bad_row_fails_the_scan_in_part(cli, tmp_path):
    text = table(rows_of("a", stepping())) + "a,abc,2026-01-01,fast,ms\n"
    outcome = cli("scan", write(tmp_path / "results.csv", text), "--json")
    assert (outcome.status, len(outcome.json)) == (1, 1)
    assert "line 42" in outcome.err


def test_ambiguity_is_settled_by_a_flag_or_a_setting(cli, tmp_path, settings):
    path = write(
        tmp_path / "results.csv",
        "test,date,value\n" + "".join(f"a,0{n}/02/2026,1\n" for n in range(1, 10)),
    )
    refused = cli("scan", path, "--json")
    assert (refused.status, refused.out) == (2, "") and "--dates" in refused.err
    assert cli("scan", path, "--dates", "day-first").status == 0
    write(settings, 'profile = "none"\n[history.files]\ndates = "month-first"\n')
    assert cli("scan", path).status == 0


def test_nothing_to_read_is_bad_input(cli, tmp_path):
    assert cli("scan", tmp_path / "missing.csv").status == 2
    assert cli("scan", write(tmp_path / "notes.txt", "hello")).status == 2


def test_the_clone_orders_commits_and_tags_whatever_their_dates(cli, tmp_path):
    def git(*arguments, feed=None):
        command = ["git", "-C", str(tmp_path), *arguments]
        return subprocess.check_output(command, input=feed, text=True)

    git("init", "-q", "-b", "main")
    commit = "commit refs/heads/main\ncommitter T <t@example.com> {} +0000\ndata 0\n\n"
    git("fast-import", "--quiet", feed="".join(commit.format(10**9 - n) for n in range(40)))
    shas = git("rev-list", "--reverse", "main").split()
    git("tag", "v2", shas[20])
    names = ["v2" if at == 20 else each[:10] for at, each in enumerate(shas)]
    rows = rows_of("a", stepping()[::-1], commits=names[::-1])
    path = write(tmp_path / "results.csv", table(rows))
    assert cli("scan", path, "--json").json[0]["verdict"] == "improvement"
    (found,) = cli("scan", path, "--clone", tmp_path, "--json").json
    assert found["verdict"] == "regression"
    assert (found["baselineCommit"], found["compareCommit"]) == (shas[19][:10], shas[20])
    assert [each["sha"] for each in cli("suspects", found["draft"], "--json").json] == [shas[20]]
    assert [row["key"] for row in cli("list", "--json").json] == [found["draft"]]
    # It gets as far as its budget, which needs the clone.
    refused = cli("bisect", found["draft"], "--run", "echo 1", "--max-runs", "1")
    assert "clone" not in refused.err and "runs" in refused.err


@pytest.mark.parametrize("run_late", [True, False])
def test_old_commits_run_late_at_the_new_level_point_away_from_the_code(
    cli, home_dir, tmp_path, run_late
):
    for index, value in enumerate(stepping(count=60, at=40)):
        is_odd = index in (25, 32)
        run = asv(index, 130 if is_odd else value)
        run["result_columns"].append("started_at")
        run["results"]["cart.time_total"].append(day(50 if is_odd and run_late else index) * 1000)
        write(tmp_path / "results" / f"{index}.json", run)
    outcome = cli("scan", tmp_path / "results", "--json")
    assert len(outcome.json) == 1
    assert ("Suspect the machine" in outcome.err) == run_late
    draft = issue_of(Desk(Home.under(home_dir)), outcome.json[0]["draft"])
    assert ("Suspect the machine" in draft.body) == run_late
    filing = read_filing(draft)
    assert (len(filing.tests), filing.problems, filing.notes) == (1, (), ())


def test_names_that_are_not_unicode_can_be_stored(cli, tmp_path):
    text = data_js(stepping()).replace('"total"', r'"half \ud800, whole \ud83d\ude00"')
    (found,) = cli("scan", write(tmp_path / "data.js", text), "--json").json
    assert found["test"] == "half \ufffd, whole \U0001f600"


def fetched(home_dir, *configs):
    sources = history_sources(Desk(Home.under(home_dir)))
    tests = [FiledTest("a", Quantity(1, "ns"), Quantity(2, "ns"), config=c) for c in configs]
    try:
        return fetch_histories(sources, tests)
    finally:
        for source in sources:
            source.close()


def test_sources_that_are_not_configured_say_nothing(home_dir):
    (history,) = fetched(home_dir, Config())
    assert "Kusto" not in history.reason and "result files" not in history.reason


def test_files_serve_only_the_configuration_that_was_filed(home_dir, settings):
    write(home_dir / "r.csv", "test,value,config\na,1,Small\na,2,Linux/arm64\n")
    write(settings, 'profile = "none"\n[history.files]\npaths = ["r.csv"]\n')
    configs = Config(queue="Small"), Config("ubuntu", "arm64"), Config(queue="Large")
    small, arm, large = fetched(home_dir, *configs)
    assert (small.values, arm.values, small.source) == ((1,), (2,), "r.csv")
    assert large.reason.startswith("The result files have this test only for other")


def test_a_benchmark_that_fails_in_every_run_is_named_once(cli, tmp_path):
    for index, value in enumerate(stepping()):
        run = asv(index, value)
        run["results"]["cart.time_broken"] = [[None], [], "v1"]
        write(tmp_path / "results" / f"{index}.json", run)
    (notice,) = cli("scan", tmp_path / "results", "--json").err.splitlines()
    assert "cart.time_broken has no result, nor in 39 other runs" in notice


def test_a_partly_repaired_regression_and_a_creep_are_reported(cli, tmp_path):
    repaired = stepping(60, 30, 10, 100) + stepping(30, 0, after=13)
    creep = [value * (1 + max(0, n - 10) / 150) for n, value in enumerate(stepping(60, 60))]
    stairs = [v * 1.1 ** (n // 15) for n, v in enumerate(stepping(75, 75))]
    rows = rows_of("repaired", repaired) + rows_of("creep", creep) + rows_of("stairs", stairs)
    path = write(tmp_path / "results.csv", table(rows))
    found = [each for each in cli("scan", path, "--json").json if each["verdict"] == "regression"]
    kinds = [(each["test"], each["gradual"], each["latest"] is not None) for each in found]
    assert sorted(kinds) == [
        ("creep", True, False),
        ("repaired", False, True),
        *[("stairs", False, False)] * 4,
    ]
    out = cli("scan", path).out
    assert "crept up by 3" in out and "partly repaired, and is still at 1" in out


def test_the_largest_come_first_and_the_rest_are_summed_up(cli, tmp_path):
    rows = [row for n in range(12) for row in rows_of(f"t{n}", stepping(at=12 + n, after=110))]
    rows += [
        row for n in range(8) for row in rows_of(f"big{n}", stepping(at=11, after=300 + n * 50))
    ]
    lines = cli("scan", write(tmp_path / "results.csv", table(rows))).out.splitlines()
    assert lines[1].endswith("big7") and "and 3 smaller ones" in lines[6]
    assert any(line.startswith("Not shown: 3 regressions") for line in lines)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--since", "2026-01-22"), {"late": "regression"}),
        (("--min-change", "20%"), {"early": "regression"}),
        (("--higher-is-better", "ear*"), {"early": "improvement", "late": "regression"}),
    ],
)
def test_a_scan_is_narrowed_and_given_directions(cli, tmp_path, options, expected):
    rows = rows_of("early", stepping(at=12)) + rows_of("late", stepping(after=110))
    found = cli("scan", write(tmp_path / "results.csv", table(rows)), *options, "--json").json
    assert {each["test"]: each["verdict"] for each in found} == expected


def test_a_dismissed_step_stays_so_when_its_series_is_told_from_a_namesake(cli, tmp_path):
    folder = tmp_path / "results"
    write(folder / "linux.csv", table(rows_of("a", stepping())))
    (step,) = cli("scan", folder, "--json").json
    write(folder / "mac.csv", table(rows_of("a", stepping(after=100))))
    (again,) = cli("scan", folder, "--dismiss", step["draft"], "--json").json
    assert (again["config"], again["status"]) == ("File:linux", "dismissed")


def test_a_draft_is_written_for_a_person(cli, tmp_path, home_dir):
    path = write(tmp_path / "results.csv", table(rows_of("a", stepping())))
    (step,) = cli("scan", path, "--json").json
    issue = issue_of(Desk(Home.under(home_dir)), step["draft"])
    assert issue.title == "a is 30% slower"
    assert not any(word in issue.body for word in ("Queue", "IR", "Duration", "<details>"))
    assert read_filing(issue).tests[0].range.compare == sha(20)


def test_open_after_scan_reads_nothing_until_a_file_changes(cli, tmp_path, monkeypatch):
    path = write(tmp_path / "results.csv", table(rows_of("a", stepping())))
    cli("scan", path, "--min-change", "5%")
    scans, scan = [], drafts.scan
    monkeypatch.setattr(drafts, "scan", lambda *given: scans.append(given[2]) or scan(*given))
    assert "needs a terminal" in cli("open", path).err and not scans
    write(path, table(rows_of("b", stepping())))
    cli("open", path)
    assert [options.min_change_percent for options in scans] == [5]


@pytest.mark.parametrize("noise", [0.01, 0.04])
def test_a_creeps_draft_shows_the_whole_creep_and_blames_no_step(cli, tmp_path, noise):
    rng = random.Random(1)
    values = [(100 + at / 10) * rng.gauss(1, noise) for at in range(300)]
    (found,) = cli("scan", write(tmp_path / "r.csv", table(rows_of("a", values))), "--json").json
    report = " ".join(cli("report", found["draft"]).out.split())
    size = round(100 * (found["compare"] / found["baseline"] - 1))
    assert found["gradual"] and 20 < size < 35 and "no single step to blame" in report
    assert f"is {size}% slower" in report and f"+{size}%" in cli("list").out


def test_a_creep_that_was_half_repaired_has_not_recovered(cli, tmp_path):
    shape = [100 + 1.5 * min(max(at - 20, 0), 60) - 50 * (at > 100) for at in range(130)]
    values = [level * noise / 100 for level, noise in zip(shape, stepping(130, 130), strict=True)]
    cli("scan", write(tmp_path / "r.csv", table(rows_of("a", values))))
    assert {row["verdict"] for row in cli("list", "--json").json} == {"improvement", "unclear"}


def test_a_scan_of_too_few_points_fails_and_claims_nothing(cli, tmp_path):
    outcome = cli("scan", write(tmp_path / "r.csv", table(rows_of("a", [1, 2, 3]))))
    assert outcome.status == 1 and "too few to judge" in outcome.err
    assert "lasting step" not in outcome.out
