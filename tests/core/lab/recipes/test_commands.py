"""How a run of the user's own commands gives its sample."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from perftriage.core.errors import InputError
from perftriage.core.lab.protocols import Output, read_run
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Commands, Run
from perftriage.core.model.reading import Allocation
from tests.support import tool_output as tools
from tests.support.lab import own_commands

TWO_PACKAGES = "pkg: a\nBenchmarkX 1 5 ns/op\npkg: b\nBenchmarkX 1 7 ns/op\n"


def run_of(output, test="", commands=None, **request):
    recipe = own_commands(commands or Commands(), test, **request)
    return read_run(recipe, Output(0, output) if isinstance(output, str) else output, Run(0, 0, ""))


@pytest.mark.parametrize(
    ("printed", "test", "value"),
    [
        (tools.TIMEIT, "", 1.18e6),
        (tools.TIMEIT, "any name", 1.18e6),
        (tools.HYPERFINE, "any name", 13.2e6),
        (tools.PYPERF, "", 1500),
        (tools.GO, "BenchmarkTotal", 220.5),
        (tools.GO, "BenchmarkTotal-2", 220.5),
        (tools.GO, "Total", 220.5),
        (tools.GO.replace("\n", "\r\n"), "BenchmarkPack/n-10", 52),
        (tools.GO + "17 ms\n", "BenchmarkTotal", 17e6),
        (tools.TIMEIT + "17\n", "", 17),
        (tools.TIMEIT + "3 passed\n", "", 1.18e6),
        ("warming up\n12 widgets\n", "", 12),
        ("{ready}\n12 widgets\n", "", 12),
        (TWO_PACKAGES, "BenchmarkX [Package=b]", 7),
        (tools.GOOGLE, "BM_Total/64", 68.6),
        (tools.CRITERION, "total 20", 1533.2),
        (tools.LIBTEST, "total", 1234.5),
        (tools.EXAMPLES["jmh.txt"][0], "org.shop.Cart.total(size=a b)", 1500),
    ],
)
def test_what_tools_print_is_understood(printed, test, value):
    assert run_of(printed, test).value == value


def test_an_issues_counter_and_configuration_choose_among_namesakes():
    assert run_of(tools.GO, "BenchmarkPack/n-10", counter="boxes/op").value == 3
    assert run_of(TWO_PACKAGES, "BenchmarkX", config=Config(options=(("Package", "b"),))).value == 7


def test_every_test_of_a_launch_is_kept_with_its_own_first():
    own, total, *rest = run_of(tools.GO, "BenchmarkTalks").readings
    assert (own.value, total.allocation, len(rest)) == (709.7, Allocation(112, 2), 4)


@pytest.mark.parametrize(
    ("printed", "test", "problem", "stops"),
    [
        ("done\n", "", "its last line was 'done'", True),
        ('{"took": ', "", "not valid JSON", True),
        (tools.GO, "", "3 results ('BenchmarkTotal', 'BenchmarkTalks'", True),
        (tools.GO + "3 passed\n", "", "3 results", True),
        (TWO_PACKAGES, "BenchmarkX", "'BenchmarkX [Package=a]'", True),
        ("BenchmarkSortAll 1 5 ns/op\n", "BenchmarkSort", "only 'BenchmarkSortAll'", False),
        ("BM_X   ERROR OCCURRED: 'no'\n", "", "BM_X failed", False),
        ("0 ms\n", "", "no duration", False),
        ("-3 s\n", "", "no duration", False),
    ],
)
def test_a_run_without_one_clear_sample(printed, test, problem, stops):
    run = run_of(printed, test)
    assert run.value is None and problem in run.problem
    assert (run.unread is not None) == stops


def test_a_count_may_be_zero():
    assert run_of("0\n").value == 0


@pytest.mark.parametrize(
    ("match", "output", "sample"),
    [
        (r"took (\S+ \w+)", Output(0, "took 1 s\ntook 2 ms\n7\n"), (2e6, "ns")),
        (r"took ([\d.]+)", Output(0, "took 1.2 GB/s\n"), (1.2e9, "B/s")),
        (r"^score: (\d+)", Output(0, "a\nscore: 12 points\n"), (12, None)),
        (r"real ([\d.]+)", Output(0, "", "real 0.25\n"), (0.25, None)),
        (r"([\d.]+)s$", Output(0, "real 1m2.5s\n"), (62.5e9, "ns")),
        (r"(\d+)x", Output(0, "12x\n"), (12, "x")),
        (r"took (\w+)", Output(0, "took 3\ntook ages\n"), (None, None)),
    ],
)
def test_a_match(match, output, sample):
    run = run_of(output, commands=Commands(match=match))
    assert (run.value, run.unit) == sample


@pytest.mark.parametrize("match", [r"is ([\d.]+)", r"is (\S+)"])
@pytest.mark.parametrize(
    ("printed", "sample"),
    [
        ("1.20k  950.00", (1200, None)),
        ("2.5M ops/s", (2.5e6, "ops/s")),
        ("2Ki", (2048, None)),
        ("2KiB", (2048, "B")),
        ("1.5e-3 s", (1.5e6, "ns")),
        ("12ms", (12e6, "ns")),
        ("1m2.500s", (62.5e9, "ns")),
        ("0m 2.5s and more", (2.5e9, "ns")),
        ("1h2m", (3720e9, "ns")),
        ("1.5h", (5400e9, "ns")),
        ("3 hits", (3, None)),
    ],
)
def test_a_match_keeps_the_letters_of_its_number(match, printed, sample):
    run = run_of(f"it is {printed}\n", commands=Commands(match=match))
    assert (run.value, run.unit) == sample


@pytest.mark.parametrize("printed", ["1.50m", "1m30", "2d4h", "12x"])
def test_a_match_is_refused_when_its_letters_are_not_understood(printed):
    run = run_of(f"it is {printed}\n", commands=Commands(match=r"is ([\d.]+)"))
    assert run.value is None and run.unread and repr(printed) in run.problem


def test_a_bad_expression_is_refused():
    with pytest.raises(InputError, match="not a regular expression"):
        own_commands(Commands(match="(a"))


def test_a_result_file_outranks_the_output_and_gives_its_latest_run():
    table = b"test,commit,value,unit\na,aaaaaaa,1,ms\na,bbbbbbb,2,ms\n"
    assert run_of(Output(0, "7", files={"r.csv": table}), "a", Commands(result="*")).value == 2e6


_GO_TEST = """package shop
import ("testing"; "time")
func BenchmarkNap(b *testing.B) { for i := 0; i < b.N; i++ { time.Sleep(5 * time.Millisecond) } }
"""
_GOOGLE = """#include <benchmark/benchmark.h>
#include <unistd.h>
void Nap(benchmark::State& state) { for (auto _ : state) usleep(5000); }
BENCHMARK(Nap)->Iterations(2);
BENCHMARK_MAIN();
"""
_NAP = "-s 'import time' 'time.sleep(0.005)'"
_REAL_TOOLS = {
    "timeit": (True, f"{sys.executable} -m timeit -n1 -r2 {_NAP}", ""),
    "pyperf": (
        find_spec("pyperf"),
        f"{sys.executable} -m pyperf timeit --worker -l1 -w0 -n2 -o r.json {_NAP}",
        "r.json",
    ),
    "hyperfine": (
        shutil.which("hyperfine"),
        "hyperfine -N -r2 --export-json r.json 'sleep 0.005'",
        "r.json",
    ),
    "go": (shutil.which("go"), "go test -vet=off -bench . -benchtime 2x nap_test.go", ""),
    "libbenchmark-dev": (
        shutil.which("g++") and Path("/usr/include/benchmark/benchmark.h").exists(),
        "g++ nap.cc -lbenchmark && ./a.out --benchmark_out=r.json",
        "r.json",
    ),
}


@pytest.mark.parametrize("tool", _REAL_TOOLS)
def test_the_real_tool(tool, tmp_path):
    is_installed, script, result = _REAL_TOOLS[tool]
    if not is_installed:
        pytest.skip(f"{tool} is not installed")
    (tmp_path / "nap_test.go").write_text(_GO_TEST)
    (tmp_path / "nap.cc").write_text(_GOOGLE)

    printed = subprocess.check_output(script, shell=True, cwd=tmp_path, text=True)

    run = run_of(printed)
    assert run.unit == "ns" and 4.9e6 < run.value < 4e9
    if result:
        files = {result: (tmp_path / result).read_bytes()}
        saved = run_of(Output(0, files=files), commands=Commands(result=result))
        assert saved.value == pytest.approx(run.value, rel=0.02)
