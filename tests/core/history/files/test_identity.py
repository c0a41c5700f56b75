import json
import random

import pytest

from perftriage.core.history.files import read
from perftriage.core.history.files.memo import Memo
from perftriage.core.history.files.read import read_results
from perftriage.core.history.files.source import FileSource
from perftriage.core.model.filing import CommitRange, Config, FiledTest
from perftriage.core.settings.history import FileSettings
from perftriage.core.units import Quantity
from tests.support import results as made
from tests.support.results import HEADER, rows_of, sha, stepping, table, write

RUNS = 12


def levels(path, **options):
    results = read_results([path], FileSettings(**options))
    return {str(t.config): round(t.series.values[-1], -1) for t in results.tests}


def flat(level, seed=0):
    return rows_of("a", stepping(RUNS, before=level, seed=seed), "ns")


@pytest.mark.parametrize(
    ("column", "option"), [("host", "Machine"), ("os", "OS"), ("ref", "Branch")]
)
@pytest.mark.parametrize("share_commits", [True, False])
def test_a_column_tells_series_apart(tmp_path, column, option, share_commits):
    one, two = ([[*row, name] for row in flat(level)] for name, level in (("x", 100), ("y", 200)))
    rows = one + two if share_commits else one[::2] + two[1::2]
    path = write(tmp_path / "r.csv", table(rows, (*HEADER, column)))
    assert levels(path) == {f"{option}:x": 100, f"{option}:y": 200}


@pytest.mark.parametrize("name", [lambda n: "old" if n < 6 else "new", lambda n: f"rented-{n}"])
def test_a_machine_that_is_replaced_keeps_the_series(tmp_path, name):
    rows = [[*row, name(n)] for n, row in enumerate(flat(100))]
    assert levels(write(tmp_path / "r.csv", table(rows, (*HEADER, "machine")))) == {"": 100}


def test_files_side_by_side_are_apart_and_repetitions_are_not(tmp_path):
    for system, level in (("alpine", 100), ("mac", 200)):
        for n, row in enumerate(flat(level)):
            for run in (1, 2):
                write(tmp_path / sha(n) / f"{system}-run{run}.csv", table([row]))
    assert list(levels(tmp_path).values()) == [100, 200]


def test_namesakes_in_a_run_are_told_apart_by_extra(tmp_path):
    def entry(n):
        benches = [
            {"name": "B", "value": 800 / p, "unit": "ns/op", "extra": f"{n + p} times\n{p} procs"}
            for p in (1, 8)
        ]
        return {"commit": {"id": sha(n)}, "date": made.day(n) * 1000, "benches": benches}

    data = json.dumps({"entries": {"S": [entry(n) for n in range(RUNS)]}})
    path = write(tmp_path / "data.js", f"window.BENCHMARK_DATA = {data}")
    assert levels(path) == {"S Variant:1 procs": 800, "S Variant:8 procs": 100}


def test_namesakes_with_no_name_go_by_position_or_are_refused_and_never_averaged(tmp_path):
    pairs = [list(pair) for pair in zip(flat(100), flat(200, 1), strict=True)]
    path = write(tmp_path / "r.csv", table(sum(pairs, [])))
    assert levels(path) == {"Position:1": 100, "Position:2": 200}
    for pair in pairs[::2]:
        pair.reverse()
    results = read_results([write(path, table(sum(pairs, [])))], FileSettings())
    assert not results.tests and "nothing tells them apart" in results.problems[0]


@pytest.mark.parametrize("seed", range(10))
def test_noisy_repetitions_with_outliers_stay_one_series(tmp_path, seed):
    rng = random.Random(seed)
    draw = lambda: 100 * rng.gauss(1, 0.03) * (2 if rng.random() < 0.1 else 1)  # noqa: E731
    rows = [row for _ in range(3) for row in rows_of("a", [draw() for _ in range(30)], "ns")]
    assert list(levels(write(tmp_path / "r.csv", table(rows)))) == [""]


def test_addresses_do_not_split_a_series_and_two_lambdas_stay_two(tmp_path):
    for n in range(3):
        params = [[f"<function <lambda> at 0x7f00000{n}{k}0>" for k in (1, 2)]]
        run = made.asv(n, 1) | {"result_columns": []}
        run["results"] = {"time_a": {"params": params, "result": [1, 2]}}
        write(tmp_path / "box" / f"{n}.json", run)
    tests = read_results([tmp_path], FileSettings()).tests
    assert [(t.name, len(t.series.values)) for t in tests] == [
        ("time_a(<function <lambda>>)", 3),
        ("time_a(<function <lambda>>) #2", 3),
    ]


def test_a_colon_in_a_description_is_not_the_job(tmp_path):
    for n, job in enumerate(("Job-ABCDEF", "Job-GHIJKL")):
        report = made.benchmark_dotnet(n, 100)
        report["Benchmarks"][0]["DisplayInfo"] = f"Cart.'Total: sorted': {job} [n=a: b]"
        write(tmp_path / sha(n) / "report.json", report)
    assert levels(tmp_path) == {"Linux x64": 100}


@pytest.mark.parametrize(("dirty", "commits"), [({2}, (sha(0), sha(1))), ({0, 1, 2}, ())])
def test_a_dirty_tree_is_not_its_commit(tmp_path, dirty, commits):
    for n in range(3):
        run = made.pytest_benchmark(n, 100)
        run["commit_info"]["dirty"] = n in dirty
        write(tmp_path / f"{sha(n)}.json", run)
    (test,) = read_results([tmp_path], FileSettings()).tests
    assert (test.series.commits, len(test.series.values)) == (commits, len(commits) or 3)


def test_the_labs_files_serve_an_issue_by_its_short_queue_and_its_branch(tmp_path):
    for n in range(6):
        report = made.perf_lab(n, 100 + n % 2 * 50)
        report["build"]["branch"] = "refs/heads/" + ("main", "release/9.0")[n % 2]
        write(tmp_path / sha(n) / "report.json", report)
    config = Config("ubuntu", "x64", "Tiny", (("RunKind", "micro"),))
    value = Quantity(1, "ns")
    filed = FiledTest("Shop.Cart.Total", value, value, CommitRange(sha(0), sha(2)), config)
    (series,) = FileSource([tmp_path], FileSettings(), None, {"Tiny": "Small"}).fetch([filed])
    assert series.values == (100, 100, 100)


def test_only_changed_files_are_read_again_and_the_result_is_the_same(tmp_path, monkeypatch):
    memo, opened = Memo(), []
    for n in (0, 2, 3, 4):
        write(tmp_path / f"run{n}.csv", f"test,value\na,{n}\nb{n},1\n")
    write(tmp_path / "bad.csv", "test,value\nc,1\nc,fast\n")
    read_results([tmp_path], FileSettings(), memo=memo)
    write(tmp_path / "run1.csv", "test,value\na,1\n")
    write(tmp_path / "run2.csv", "test,value\na,22\n")
    (tmp_path / "run3.csv").unlink()
    fresh, read_text = read_results([tmp_path], FileSettings()), read.read_text
    monkeypatch.setattr(read, "read_text", lambda p, n: opened.append(p.name) or read_text(p, n))
    assert read_results([tmp_path], FileSettings(), memo=memo) == fresh
    assert opened == ["bad.csv", "run1.csv", "run2.csv"]
    assert fresh.tests[0].series.values == (0, 1, 22, 4)
