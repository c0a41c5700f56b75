"""The readers of benchmark tools, on text laid out as each tool writes it."""

import json

import pytest

from perftriage.core.errors import InputError
from perftriage.core.history.files.detect import looks_like_results
from perftriage.core.history.files.launch import read_launch
from perftriage.core.history.files.read import read_results
from perftriage.core.model.reading import Allocation
from perftriage.core.settings.history import FileSettings
from tests.support import tool_output as tools
from tests.support.results import benchmark_dotnet, sha, write


def readings(text, name="output"):
    return read_launch({name: text if isinstance(text, str) else json.dumps(text)})


def values(text, name="output"):
    return [(each.test, each.value, each.unit) for each in readings(text, name)]


@pytest.mark.parametrize("name", tools.EXAMPLES)
def test_each_tool_is_scanned(tmp_path, name):
    text, expected = tools.EXAMPLES[name]
    path = write(tmp_path / sha(1) / name, text)

    results = read_results([tmp_path], FileSettings())

    assert {(t.id, *t.series.values, t.series.unit) for t in results.tests} == expected
    assert {t.series.commits for t in results.tests} == {(sha(1),)}
    assert results.problems == ()
    assert looks_like_results(path) or name.endswith("estimates.json")


@pytest.mark.parametrize(
    ("name", "allocation"),
    [
        ("go.txt", Allocation(112, 2)),
        ("jmh.json", Allocation(24)),
        ("jmh.txt", Allocation(24)),
        ("Shop.Cart-report.csv", Allocation(1536)),
        ("old-report.json", Allocation(48)),
    ],
)
def test_allocations_are_kept(name, allocation):
    assert readings(tools.EXAMPLES[name][0], name)[0].allocation == allocation


def test_go_keeps_packages_and_processor_counts_apart():
    text = "pkg: a\nBenchmarkX 1 5 ns/op\nBenchmarkX-4 1 6 ns/op\npkg: b\nBenchmarkX 1 7 ns/op\n"
    assert [(each.test, dict(each.options), each.value) for each in readings(text)] == [
        ("BenchmarkX", {"Package": "a"}, 5),
        ("BenchmarkX", {"Package": "a", "Procs": "4"}, 6),
        ("BenchmarkX", {"Package": "b"}, 7),
    ]


def test_a_go_name_may_end_in_a_number_of_its_own():
    text = "BenchmarkX/n-10 1 5 ns/op\nBenchmarkX/n-20 1 6 ns/op\n"
    assert [each.test for each in readings(text)] == ["BenchmarkX/n-10", "BenchmarkX/n-20"]


@pytest.mark.parametrize(
    "text",
    [
        "--- FAIL: BenchmarkX\n    x_test.go:7: no\n",
        "BenchmarkX 100 12,5 ns/op\n",
        "BM_X    ERROR OCCURRED: 'no disk'\n",
        "Method,Job,Mean,Error\nX,Dry,NA,NA\n",
        "Benchmark  Mode  Cnt  Score  Error  Units\nX.y  avgt  5  ≈ 10⁻⁴   ms/op\n",
    ],
)
def test_a_benchmark_without_a_result_has_failed(text):
    assert [each.value for each in readings(text)] == [None]


def test_google_benchmark_with_only_statistics_gives_the_median():
    rows = {"BM_A_mean": 9, "BM_A_median": 8, "BM_A_stddev": 1, "BM_A_max": 12, "BM_mean": 4}
    text = "".join(f"{name}   {time} ns   1 ns   3\n" for name, time in rows.items())
    assert values(text) == [("BM_A", 8, "ns"), ("BM_mean", 4, "ns")]


def test_namesakes_are_not_averaged():
    text = "test sort ... bench: 5 ns/iter (+/- 1)\ntest sort ... bench: 50 ns/iter (+/- 1)\n"
    assert values(text) == [("sort", 5, "ns"), ("sort #2", 50, "ns")]


def test_benchmark_dotnet_jobs_differ_by_their_settings():
    text = (
        "Method;Job;Runtime;WarmupCount;Mean [us];Error [us]\n"
        "Sum;Job-ABCDEF;.NET 8.0;3;1.234,5;0,5\nSum;Job-GHIJKL;.NET 9.0;3;2,5;0,5\n"
    )
    assert [(each.options, each.value) for each in readings(text)] == [
        ((("Runtime", ".NET 8.0"),), 1234500),
        ((("Runtime", ".NET 9.0"),), 2500),
    ]


def test_benchmark_dotnet_csv_gives_way_to_its_json(tmp_path):
    write(tmp_path / "Shop.Cart-report-full-compressed.json", benchmark_dotnet(0, 5.0))
    write(tmp_path / "Shop.Cart-report.csv", "Method,Mean,Error\nTotal,5.0 ns,0.1 ns\n")
    assert read_results([tmp_path], FileSettings()).files == {"BenchmarkDotNet": 1}


def test_criterions_ratios_are_not_times():
    text = tools.EXAMPLES["criterion/cart/total/new/estimates.json"][0]
    assert readings(text, "criterion/cart/change/estimates.json") == []


def test_an_issue_that_quotes_a_tool_is_an_issue(tmp_path):
    assert not looks_like_results(write(tmp_path / "issue.md", f"Slow:\n```\n{tools.GO}```\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", {"Benchmarks": [{"title": "x", "took": 3}]}),
        ("a.json", {"Benchmarks": {"x": 3}}),
        ("a.json", {"benchmarks": [{"name": "x", "runs": 3}], "context": {}}),
        ("a.json", {"entries": {"x": [1, 2]}}),
        ("a.json", {"commit_hash": "abc1234", "results": [{"took": 3}]}),
        ("a.json", {"commit_hash": "abc1234", "results": {"x": {"took": 3}}}),
        ("a.json", {"build": 7, "tests": ["x"]}),
        ("a.json", '{"event": "start"}\n{"event": "end"}\n'),
        ("a.jsonl", '{"event": "start"}\n{"event": "end"}\n'),
        ("a.csv", "Method,Mean,Error\nlasso,0.3,0.1\n"),
        ("a.xml", "<results><took>3</took></results>"),
    ],
)
def test_an_unknown_kind_is_told_so(tmp_path, name, content):
    with pytest.raises(InputError, match="known format. The kinds that are read .*hyperfine, JMH"):
        read_results([write(tmp_path / name, content)], FileSettings())


def test_a_damaged_file_of_a_known_kind_is_called_that(tmp_path):
    path = write(tmp_path / "a.json", {"results": [{"command": "ls", "mean": "slow"}]})
    with pytest.raises(InputError, match=r"not laid out as expected .*results\[0\].mean"):
        read_results([path], FileSettings())
