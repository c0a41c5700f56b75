"""The readers of benchmark tools, on text laid out as each tool writes it."""

import json

import pytest
from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.history.files.detect import looks_like_results
from perftriage.core.history.files.launch import read_launch
from perftriage.core.history.files.read import read_results
from perftriage.core.lab.protocols import UnmeasurableError
from perftriage.core.lab.recipes.samples import choose
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import JobKind, Request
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


def test_the_refusal_names_the_neutral_formats(tmp_path):
    with pytest.raises(
        InputError, match="CSV or JSON Lines with .* Bencher Metric Format, or Go's"
    ):
        read_results([write(tmp_path / "r" / "a.xml", "<took>3</took>").parent], FileSettings())


def test_a_time_rounded_to_zero_is_no_result_and_a_failure_is_listed_once(tmp_path):
    text = "BM_A  0.000 s  0.000 s  5\n" + "BM_B  ERROR OCCURRED: 'no disk'\n" * 3
    assert values(text) == [("BM_A", None, None), ("BM_B", None, None)]
    path = write(tmp_path / "a.txt", text + "BM_C  1 ns  1 ns  5\n")
    assert not any("other run" in each for each in read_results([path], FileSettings()).notices)


def test_pyperf_with_one_value_and_a_program_that_only_looks_like_it():
    assert values("a: 7 ns\nb: 1.5 us\n") == [("a", 7, "ns"), ("b", 1500, "ns")]
    assert values("Starting\nset-up: 7 ms\n") == []


CUT = "a lon(...)rings [30]"
SUMMARY = [
    ("Method", "Runtime", "Size", "text", "Mean", "Error"),
    ("Join", ".NET 9.0", "4", CUT, "10.5 ns", "1 ns"),
    ("Join", ".NET 9.0", "4", CUT, "12.5 ns", "1 ns"),
    ("Join", ".NET 9.0", "4", "a|b", "7.5 ns", "1 ns"),
    ("Sum", ".NET 9.0", "4", "?", "2.5 ns", "1 ns"),
]
_MARKDOWN = "".join(f"| {' | '.join(row)} |\n" for row in SUMMARY)
SUMMARIES = {
    "My_Lib.Map_Int32_ Char_-report.csv": "\n".join(map(",".join, SUMMARY)),
    "My_Lib.Map_Int32_ Char_-report-github.md": _MARKDOWN,
    "output": f"// * Export *\n  results/My_Lib.Map_Int32_ Char_-report.html\n\n{_MARKDOWN}",
}


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_summary_is_named_like_the_json_and_merges_nothing(name):
    found = readings(SUMMARIES[name], name)
    owner = "My_Lib.Map<Int32, Char>"

    def sample(test):
        return choose(found, Request(JobKind.VERIFY, CommitRange("a", "b"), test=test)).value

    assert [(each.test, each.value) for each in found[:2]] == [
        (f"{owner}.Join(text: {CUT}, Size: 4)", 10.5),
        (f"{owner}.Join(text: {CUT}, Size: 4) #2", 12.5),
    ]
    assert (sample("Sum"), sample(f'{owner}.Join(text: "a|b", Size: 4)')) == (2.5, 7.5)
    for unclear in ("Join", f'{owner}.Join(text: "a long way to join two strings", Size: 4)'):
        with pytest.raises(UnmeasurableError, match="has [23] results"):
            sample(unclear)


def test_a_counter_is_chosen_by_its_printed_name_or_as_a_tests_only_figure():
    found = readings(tools.GO + "BenchmarkSize-2 1 900 text-bytes\n")
    request = Request(JobKind.VERIFY, CommitRange("a", "b"))
    names = ("Total", "Total - allocs/op", "Size")
    assert [choose(found, replace(request, test=name)).value for name in names] == [220.5, 2, 900]
