import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perftriage.core.errors import InputError
from perftriage.core.history.files.detect import looks_like_results
from perftriage.core.history.files.read import read_results
from perftriage.core.settings.history import FileSettings
from tests.support import results as made
from tests.support.results import day, sha, write

WRITERS = {
    "BenchmarkDotNet": (made.benchmark_dotnet, "Shop.Cart.Total", "Linux x64"),
    "perf-lab-report": (made.perf_lab, "Shop.Cart.Total", "Linux x64 Small RunKind:micro"),
    "asv": (made.asv, "cart.time_total", "box Environment:py3.12"),
    "pytest-benchmark": (
        made.pytest_benchmark,
        "test_cart.py::test_total",
        "Linux x86_64 Python:3.12",
    ),
}


def read(*paths):
    return read_results(paths, FileSettings())


@pytest.mark.parametrize("name", WRITERS)
def test_a_folder_of_runs_becomes_a_series_in_date_order(tmp_path, name):
    writer, test_name, config = WRITERS[name]
    for index in range(6):
        path = write(tmp_path / "runs" / sha(index) / "report.json", writer(index, 100 + index))
    results = read(tmp_path / "runs")
    test = results.tests[0]
    assert (results.files, results.problems) == ({name: 6}, ())
    assert (test.id, str(test.config), test.series.unit) == (test_name, config, "ns")
    assert test.series.values == pytest.approx(range(100, 106))
    assert test.series.commits == tuple(map(sha, range(6)))
    assert test.series.dates == tuple(map(day, range(6)))
    assert looks_like_results(path)


def test_a_missing_commit_is_said_and_a_date_is_not_taken_for_one(tmp_path):
    results = read(write(tmp_path / "20260105" / "report.json", made.benchmark_dotnet(0, 5)))
    assert results.tests[0].series.commits == ()
    assert "commit is missing" in results.notices[0]


def test_jobs_stay_apart_made_up_job_names_do_not_and_failures_are_said(tmp_path):
    runs = [("Job-ABCDEF(Gc=1)", 1), ("Job-UVWXYZ(Gc=1)", 2), ("Short", 3), ("Short", None)]
    for index, (job, value) in enumerate(runs):
        write(tmp_path / sha(index) / "report.json", made.benchmark_dotnet(index, value, job))
    results = read(tmp_path)
    assert [test.series.values for test in results.tests] == [(1, 2), (3,)]
    assert "Shop.Cart.Total has no result" in results.notices[0]


def test_the_combined_lab_report_gives_its_main_counters(tmp_path):
    results = read(write(tmp_path / "combined.json", [made.perf_lab(i, 5) for i in range(2)]))
    assert [(t.id, t.series.values, t.series.higher_is_better) for t in results.tests] == [
        ("Shop.Cart.Total", (5, 5), False),
        ("Shop.Cart.Total - Rate", (7, 7), True),
    ]


def test_asv_parameters_units_and_companion_files(tmp_path):
    run = made.asv(0, 1)
    run["results"] = {
        "a.track_size": [[1, float("nan"), 3, 4], [["1", "2"], ["'x'", "'y'"]], "v2"],
        "a.peakmem_load": [[2048], []],
    }
    write(tmp_path / "asv.conf.json", '{\n// a comment\n"version": 1}')
    write(tmp_path / ".asv/results/benchmarks.json", {"a.track_size": {"unit": "rows"}})
    write(tmp_path / ".asv/results/box/machine.json", {"machine": "box"})
    write(tmp_path / ".asv/results/box/run.json", run)
    write(tmp_path / ".asv/env/lib/broken.json", "{")
    results = read(tmp_path)
    assert [(t.name, t.series.values[0], t.series.unit) for t in results.tests] == [
        ("a.peakmem_load", 2048, "B"),
        ("a.track_size(1, 'x')", 1, "rows"),
        ("a.track_size(2, 'x')", 3, "rows"),
        ("a.track_size(2, 'y')", 4, "rows"),
    ]
    assert results.tests[1].series.harness_commits == ("v2",)
    assert results.notices == results.problems == ()


def test_the_first_version_of_asv_results(tmp_path):
    run = {"commit_hash": sha(0), "results": {"time_a": 2, "time_b": {"result": [3]}}}
    assert [t.series.values for t in read(write(tmp_path / "r.json", run)).tests] == [
        (2e9,),
        (3e9,),
    ]


@pytest.mark.parametrize(
    ("unit", "tool", "expected"),
    [
        ("ns/iter", "cargo", ("ns", False)),
        ("ops/sec", "benchmarkjs", ("ops/s", True)),
        ("ns/op\t  4 allocs/op", "go", ("ns", False)),
        ("points", "customBiggerIsBetter", ("points", True)),
        ("errors/s", "customSmallerIsBetter", ("errors/s", False)),
    ],
)
def test_action_benchmark_units_and_directions(tmp_path, unit, tool, expected):
    test, *_ = read(write(tmp_path / "data.js", made.data_js([1, 2], unit, tool) + ";\n")).tests
    assert (test.series.unit, test.series.higher_is_better) == expected
    assert (test.series.values, str(test.config)) == ((1, 2), "Cart")


def test_a_broken_file_is_a_problem_and_a_foreign_one_a_notice(tmp_path):
    write(tmp_path / "good.json", made.asv(0, 1))
    write(tmp_path / "cut.json", json.dumps(made.asv(1, 1))[:50])
    write(tmp_path / "package.json", {"name": "site"})
    results = read(tmp_path)
    assert len(results.tests) == 1
    assert "cut.json: it is not valid JSON at line 1" in results.problems[0]
    assert "Skipped" in results.notices[0] and "package.json" in results.notices[0]


@pytest.mark.parametrize("depth", [65, 100_000])
def test_deep_json_is_refused(tmp_path, depth):
    with pytest.raises(InputError, match="nested more than 64"):
        read(write(tmp_path / "deep.json", "[" * depth + "]" * depth))


@pytest.mark.parametrize(("name", "megabytes"), [("big.csv", 1024), ("big.json", 256)])
def test_a_huge_file_is_refused_unread(tmp_path, name, megabytes):
    with (tmp_path / name).open("wb") as file:
        file.truncate((megabytes + 1) * 2**20)
    with pytest.raises(InputError, match=f"limit of {megabytes} MB"):
        read(tmp_path / name)


def test_deep_folders_are_refused(tmp_path):
    tmp_path.joinpath(*"d" * 40).mkdir(parents=True)
    with pytest.raises(InputError, match="32 folders deep"):
        read(tmp_path)


def test_saved_issues_are_not_results(tmp_path):
    body = '### Run Information\n\nName | Value\n-- | --\nOS | {"value": 1}\n'
    assert not looks_like_results(write(tmp_path / "issue.md", body))
    assert not looks_like_results(write(tmp_path / "issue.json", {"title": "t", "body": body}))
    assert not looks_like_results(tmp_path / "missing.txt")
    assert looks_like_results(write(tmp_path / "export.txt", made.table([])))


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


ODD = [None, True, "", "x", -1, 10**400, 1e308, float("nan"), [], [[]], [None], {}, {"a": {}}]


@pytest.mark.parametrize("name", WRITERS)
@given(data=st.data())
def test_a_damaged_document_gives_a_result_or_a_clear_error(tmp_path, name, data):
    document = WRITERS[name][0](1, 100)
    parent, key = data.draw(st.sampled_from(list(places(document))))
    parent[key] = data.draw(st.sampled_from(ODD))
    try:
        results = read(write(tmp_path / "fuzzed.json", document))
    except InputError as error:
        assert "fuzzed.json" in str(error)
    else:
        assert all(abs(v) < 1e100 for test in results.tests for v in test.series.values)
