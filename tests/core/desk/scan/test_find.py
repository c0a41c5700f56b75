"""A planted step, written as each tool and each layout writes it, is found at its commit."""

import json

import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.scan import drafts
from perftriage.core.desk.scan.find import scan
from perftriage.core.errors import InputError
from perftriage.core.history.files.read import no_progress
from perftriage.core.home import Home
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.scan import ScanOptions
from tests.support.results import HEADER, benchmark_dotnet, rows_of, sha, table, write

RUNS, STEP = 14, 7
IN_FOLDER = "{day}-{sha}/"


def day(n):
    return f"2026-05-{n + 1:02}"


def lay_out(root, layout, make, before=200, after=260):
    for n in range(RUNS):
        name = layout.format(day=day(n), sha=sha(n)[:9], hour=f"{n * 5 % 3 + 7:02}", n=n)
        write(root / "r" / name, make(after if n >= STEP else before, n))
    return root / "r"


@pytest.fixture
def scanned(home_dir):
    def run(path, settings="", **options):
        write(home_dir / "config.toml", f'profile = "none"\n[history.files]\n{settings}\n')
        return scan(Desk(Home.under(home_dir)), [path], ScanOptions(**options), no_progress)

    return run


def steps(found):
    assert found.problems == ()
    return [
        (f.test, round(f.before, 6), round(f.after, 6), f.verdict.value) for f in found.findings
    ]


def google(time=5, context=(), **counters):
    row = {"name": "BM_Sort", "iterations": 9, "threads": 1, "real_time": time, "cpu_time": time}
    return {"context": dict(context), "benchmarks": [row | counters]}


def pyperf(value, **facts):
    runs = [{"values": [value / 1e9]}]
    return {"version": "1.0", "metadata": {"name": "sort", **facts}, "benchmarks": [{"runs": runs}]}


def jmh(score, prefix=""):
    lines = (
        "Benchmark  Mode  Cnt  Score  Error  Units",
        f"B.sort  avgt  5  {score}.000 ± 1.0  ns/op",
    )
    return "".join(f"{prefix}{line}\n" for line in lines)


def jmh_json(metrics):
    secondary = {name: {"score": score, "scoreUnit": unit} for name, score, unit in metrics}
    primary = {"score": 5, "scoreUnit": "ns/op"}
    return [{"benchmark": "B.sort", "primaryMetric": primary, "secondaryMetrics": secondary}]


def summary(mean, allocated="-", prefix=""):
    lines = ("| Method | Mean | Error | Allocated |", "|---|--:|--:|--:|")
    row = f"| **Sort** | **{mean}.0 ns** | 1.0 ns | {allocated} |"
    return "".join(f"{prefix}{line}\n" for line in ("```", "", *lines, row))


def dotnet_metric(value, n):
    report = benchmark_dotnet(n, 5)
    names = ("BranchMispredictions/Op", "Gen0")
    metrics = [{"Value": value, "Descriptor": {"DisplayName": name}} for name in names]
    report["Benchmarks"][0]["Metrics"] = metrics
    return report


def hyperfine(value, n):
    """Upgraded to version 2 on the way."""
    if n < 3:
        return {"results": [{"command": "sort", "mean": value / 1e9}]}
    time = {"time_wall_clock": {"mean": value / 1e9, "unit": "second"}}
    return {"schema_version": 2, "results": [{"command": "./a", "name": "sort", "summary": time}]}


JMH_CSV = '"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit","Param: n"\n'
GOOGLE_ROW = "BM_Sort  5.0 ns  5.0 ns  900 "
GOOGLE_TABLE = "Benchmark Time CPU Iterations cache misses       size\n"
FILES = {
    "sbt": ("jmh.log", lambda v, n: jmh(v, "[info] "), "B.sort"),
    "mill": ("jmh.log", lambda v, n: jmh(v, "[62] "), "B.sort"),
    "CI's log": ("ci.txt", lambda v, n: jmh(v, "j\ts\t2026-05-01T10:00:00.5Z [INFO] "), "B.sort"),
    "JMH text": ("jmh-result.text", lambda v, n: jmh(v), "B.sort"),
    "JMH CSV": ("a.csv", lambda v, n: f'{JMH_CSV}B.a,avgt,1,5,"{v},000",NaN,ns/op,8\n', "B.a(n=8)"),
    "JMH metric": (
        "a.json",
        lambda v, n: jmh_json([("·L1-misses", v, "#/op"), ("gc.count", v, "counts")]),
        "B.sort - L1-misses",
    ),
    "JMH bytes": (
        "a.json",
        lambda v, n: jmh_json([("gc.alloc.rate.norm", v + n / 1e4, "B/op")]),
        "B.sort - B/op",
    ),
    "Markdown": ("Lib.Set_Int32_-report-github.md", lambda v, n: summary(v), "Lib.Set<Int32>.Sort"),
    "logged": ("a.log", lambda v, n: summary(5, f"{v} B", "box-1> "), "Sort - B/op"),
    ".NET metric": ("a.json", dotnet_metric, "Shop.Cart.Total - BranchMispredictions/Op"),
    "Bencher": ("a.json", lambda v, n: {"a::b": {"latency": {"value": v}}}, "a::b"),
    "Bencher's own": ("a.json", lambda v, n: {"a": {"pages": {"value": v}}}, "a - pages"),
    "Go, no time": ("a.txt", lambda v, n: f"BenchmarkA 1 {v} pages\n", "BenchmarkA - pages"),
    "Go allocations": (
        "a.out",
        lambda v, n: f"BenchmarkA 1 5 ns/op 8 B/op {v} allocs/op\n",
        "BenchmarkA - allocs/op",
    ),
    "counter": ("a.json", lambda v, n: google(misses=v), "BM_Sort - misses"),
    "printed counter": ("a.txt", lambda v, n: f"{GOOGLE_ROW}a b={v / 1000}k\n", "BM_Sort - a b"),
    "counter's column": (
        "a.txt",
        lambda v, n: f"{GOOGLE_TABLE}{GOOGLE_ROW}{v:12} {4:10} label\n",
        "BM_Sort - cache misses",
    ),
    "rates": ("a.json", lambda v, n: google(v, items_per_second=9 / v, fom=1 / v), "BM_Sort"),
    "Google CSV": (
        "a.csv",
        lambda v, n: f'Running ./a\nname,iterations,real_time,cpu_time,time_unit\n"A",9,{v},1,ns\n',
        "A",
    ),
    "hyperfine 2": ("a.json", hyperfine, "sort"),
    "hyperfine CSV": ("a.csv", lambda v, n: f"command,mean,stddev\nls,{v / 1e9},0\n", "ls"),
    "pyperf, one value": ("a.txt", lambda v, n: f".\nWARNING: unstable\n\nsort: {v} ns\n", "sort"),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file(tmp_path, scanned, kind):
    name, make, test = FILES[kind]
    found = scanned(lay_out(tmp_path, IN_FOLDER + name, make))
    assert steps(found) == [(test, 200, 260, "regression")]
    assert str(found.findings[0].range) == f"{sha(STEP - 1)[:7]}..{sha(STEP)[:7]}"


def test_go_says_which_way_is_better_even_in_one_file_of_many(tmp_path, scanned):
    def make(value, n):
        return "Unit hits assume=exact better=higher\n" * (n == 2) + f"BenchmarkA 1 {value} hits\n"

    found = scanned(lay_out(tmp_path, IN_FOLDER + "a.txt", make, 90, 60))
    assert steps(found) == [("BenchmarkA - hits", 90, 60, "regression")]


def test_a_tools_csv_of_many_runs_with_its_columns_moved(tmp_path, scanned):
    rows = [(sha(n), day(n), 0, 0.26 if n >= STEP else 0.2, "ls") for n in range(RUNS)]
    header = ("Commit", "Date", "Stddev", "Mean", "Command")
    path = write(tmp_path / "r.csv", table([*rows, ("", "", 0, 3, "")], header))
    assert steps(scanned(path)) == [("ls", 2e8, 2.6e8, "regression")]


def test_a_first_allocation(tmp_path, scanned):
    path = lay_out(tmp_path, IN_FOLDER + "a.md", lambda v, n: summary(5, v), "-", "24 B")
    assert steps(scanned(path)) == [("Sort - B/op", 0, 24, "regression")]


def test_one_go_file_of_many_commits_newest_first(tmp_path, scanned):
    blocks = (
        f"commit: {sha(n)}\ncommit-time: {day(n)}T08:00:00Z\n"
        + "".join(f"BenchmarkA 9 {(260 if n >= STEP else 200) + d} ns/op\n" for d in (-1, 0, 50))
        for n in reversed(range(RUNS))
    )
    found = scanned(write(tmp_path / "all.txt", "".join(blocks)))
    assert steps(found) == [("BenchmarkA", 200, 260, "regression")]
    assert found.findings[0].series.commits == tuple(map(sha, range(RUNS)))


@pytest.mark.parametrize(
    ("key", "settings"),
    [("GIT_COMMIT_HASH", ""), ("git-sha", ""), ("built", 'commit = "context.built"')],
)
def test_a_commit_among_the_fields(tmp_path, scanned, key, settings):
    def make(value, n):
        return google(value, {"library version": sha(99), key: sha(n), "date": day(n)})

    (found,) = scanned(lay_out(tmp_path, "{n}.json", make), settings).findings
    assert (found.range.baseline, found.range.compare) == (sha(STEP - 1), sha(STEP))


def test_a_folder_may_be_named_as_the_commit(tmp_path, scanned):
    path = lay_out(tmp_path, "v1.{n}/{day}.json", lambda v, n: google(v))
    (found,) = scanned(path, 'commit = "Folder"').findings
    assert (found.range.baseline, found.range.compare) == ("v1.6", "v1.7")


@pytest.mark.parametrize(
    "time", ["_T{hour}-15-00", "T{hour}:15:00Z", "-{hour}h15", "-{hour}1500", "_{hour}-15-00PM"]
)
def test_a_time_in_a_name_parts_nothing(tmp_path, scanned, time):
    found = scanned(lay_out(tmp_path, "sort_{day}" + time + ".json", lambda v, n: google(v)))
    assert [len(each.series.values) for each in found.findings] == [RUNS]


@pytest.mark.parametrize("branch", [sha, lambda n: f"nightly-{day(n)}", lambda n: f"ci/{sha(n)}"])
def test_a_hash_or_a_date_in_a_branch_parts_nothing(tmp_path, scanned, branch):
    path = lay_out(tmp_path, IN_FOLDER + "a.json", lambda v, n: pyperf(v, commit_branch=branch(n)))
    assert steps(scanned(path)) == [("sort", 200, 260, "regression")]


def test_a_scan_of_short_series_fails_and_the_setting_mends_it(tmp_path, scanned):
    path = lay_out(tmp_path, IN_FOLDER + "a.json", lambda v, n: pyperf(v, commit_branch=f"pr-{n}"))
    found = scanned(path)
    assert 'split by Branch (14 values, such as "pr-0"' in found.problems[0]
    assert "no lasting step" not in drafts.tally(found, [])
    assert steps(scanned(path, "configuration = []")) == [("sort", 200, 260, "regression")]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda v, n: f"BenchmarkA/seed={n} 1 {v} ns/op\n", "split by their names"),
        (lambda v, n: f"commit: {sha(0)}\nBenchmarkA 1 {v} ns/op\n", "only 1 commit or run"),
        (lambda v, n: f"pkg: p{n}\nBenchmarkA 1 {v} ns/op\n", "split by Package (14 values"),
    ],
)
def test_what_else_makes_series_short(tmp_path, scanned, make, cause):
    found = scanned(lay_out(tmp_path, IN_FOLDER + "a.txt", make))
    assert found.has_failed and cause in found.problems[0]


def test_many_side_branches_do_not_fail_a_scan(tmp_path, scanned):
    rows = [[*row, "main"] for row in rows_of("a", [5] * RUNS)]
    rows += [[*row, f"pr-{n}"] for n, row in enumerate(rows_of("a", [5] * 30))]
    assert steps(scanned(write(tmp_path / "r.csv", table(rows, (*HEADER, "branch"))))) == []


def test_a_named_configuration_keeps_what_one_run_tells_apart(tmp_path, scanned):
    def make(value, n):
        rows = (f"pkg: {p}\nBenchmarkA-{n + 2} 1 {v} ns/op\n" for p, v in (("a", value), ("b", 9)))
        return "".join(rows)

    (found,) = scanned(lay_out(tmp_path, IN_FOLDER + "a.txt", make), "configuration = []").findings
    assert (str(found.config), found.before, found.after) == ("Package:a", 200, 260)


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
def test_named_columns(tmp_path, scanned, name):
    header = ("test", "build", "date", "value", "Run mode", "host")
    rows = [
        ("a", sha(n), day(n), 204 if n >= STEP and mode == "jit" else 200, mode, f"h{n % 2}")
        for n in range(RUNS)
        for mode in ("jit", "aot")
    ]
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    path = write(tmp_path / name, lines if name.endswith("l") else table(rows, header))
    (found,) = scanned(path, 'commit = "build"\nconfiguration = ["run_mode"]').findings
    assert (str(found.config), found.range.compare, found.after) == ("run_mode:jit", sha(STEP), 204)
    with pytest.raises(InputError, match="No result has the field 'mood'"):
        scanned(path, 'configuration = ["mood"]')


@pytest.mark.parametrize(("added", "asked"), [(27_000, 0.1), (270, 0.002)])
def test_a_small_exact_step_is_found_when_asked_for(tmp_path, home_dir, scanned, added, asked):
    levels = [6_000_000] * 8 + [9_000_000] * 8 + [9_000_000 + added] * 8
    values = [level + n % 3 for n, level in enumerate(levels)]
    path = write(tmp_path / "r.csv", table(rows_of("a", values, "instructions")))
    assert [each.index for each in scanned(path).findings] == [8]
    large, small = scanned(path, min_change_percent=asked).findings
    assert (large.index, small.index, small.verdict) == (8, 16, Verdict.REGRESSION)
    assert (small.before, small.after) == pytest.approx((9e6, 9e6 + added), abs=2)


def test_a_run_with_a_report_is_not_read_again_from_its_log(tmp_path, scanned):
    lay_out(tmp_path, IN_FOLDER + "run.log", lambda v, n: summary(v))
    lay_out(tmp_path, IN_FOLDER + "results/Shop.Cart-report-github.md", lambda v, n: summary(v))
    report = IN_FOLDER + "results/Shop.Cart-report-full.json"
    path = lay_out(tmp_path, report, lambda v, n: benchmark_dotnet(n, v))
    write(path / "README.md", summary(1))
    write(path / "notes.md", "BenchmarkA 1 5 ns/op\n")
    found = scanned(path)
    assert steps(found) == [("Shop.Cart.Total", 200, 260, "regression")]
    assert found.summary.startswith("Read 1 series")
