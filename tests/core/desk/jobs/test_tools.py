"""Jobs whose samples come from a tool's output or files."""

from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.model.evidence import Finding, Level
from tests.support.results import rows_of, stepping, table, write


def test_a_job_stops_at_a_first_run_that_is_not_understood(cli, lab):
    lab.plant(100, 130)

    done = cli("bisect", *lab.arguments(f"{lab.tallied()}; echo all; echo done"))

    assert len(lab.lines("runs")) == 1
    assert (done.json["outcome"], done.json["output"]) == ("failed", "all\ndone")
    assert all(part in done.err for part in ("--result", "--match", "\n  all\n  done"))


def test_a_pattern_that_finds_nothing_is_not_answered_with_the_advice_to_use_one(cli, lab):
    lab.plant(100, 130)

    done = cli("verify", *lab.arguments("echo done"), "--match", r"p50=(\d+)")

    assert "no number that matches p50=" in done.err
    assert "--match" not in done.err


def test_one_bisection_by_result_files_blames_for_every_test(cli, lab):
    commits = lab.plant(*[100] * 11, *[130] * 11)
    measured = commits[:10] + commits[12:]
    rows = [
        row
        for seed, name in enumerate(("BenchmarkA", "BenchmarkB"))
        for row in rows_of(name, stepping(20, 10, seed=seed), "ns", measured)
    ]
    path = write(lab.folder / "results.csv", table(rows))
    # It adds to its file, so a file that was left there would mix two runs.
    run = 'for t in A B; do echo \\"Benchmark$t 9 $(cat speed) ns/op\\"; done >>out.txt'
    lab.configure(f'[code]\nclone = "{lab.clone}"\n[lab]\nrun = "{run}"\nresult = "*.txt"')
    desk = lab.desk()
    (key,) = {step["draft"] for step in cli("scan", path, "--json").json}

    assert cli("bisect", key, "--json").json["culprits"] == [commits[11]]

    one, other = assessment_of(desk, key).tests
    for test in (one, other):
        (found,) = (each for each in test.evidence if each.level is Level.MEASURED)
        assert (found.finding, found.commit.sha) == (Finding.CULPRIT, commits[11])
