"""What tells results apart in each format and layout, and what must not."""

import random

import pytest

from perftriage.core.history.files.collector import without_addresses
from perftriage.core.history.files.memo import Memo
from perftriage.core.history.files.read import read_results
from perftriage.core.settings.history import FileSettings
from perftriage.core.units import is_rate
from tests.support.results import HEADER, rows_of, sha, table, write


def read(path, **options):
    return read_results([path], FileSettings(**options))


def levels(path):
    """Each series' last value, and its length."""
    return sorted((round(t.series.values[-1], -1), len(t.series.values)) for t in read(path).tests)


def google(value, host="", rows=()):
    rows = rows or [{"name": "BM_Add", "real_time": value}]
    return {"context": {"host_name": host}, "benchmarks": [{"cpu_time": 1} | row for row in rows]}


def pyperf(value, **facts):
    run = {"values": [value * 1e-9], "warmups": []}
    return {"version": "1.0", "metadata": {"name": "add", **facts}, "benchmarks": [{"runs": [run]}]}


def jmh(value, version):
    metric = {"score": value, "scoreUnit": "ns/op"}
    return [{"benchmark": "a.B.add", "jdkVersion": version, "primaryMetric": metric}]


JMH_TABLE = "Benchmark  Mode  Cnt  Score   Error  Units\nB.add  avgt    5  {}.000 ± 1.000  ns/op\n"
GO_ROW = "BenchmarkAdd-8   1000   {} ns/op\n"
RECORDERS = {
    "google host": (".json", google),
    "jmh jvm": (".json", jmh),
    "jmh output": (".txt", lambda v, x: f"# VM version: JDK {x}\n\n" + JMH_TABLE.format(v)),
    "go cpu": (".txt", lambda v, x: f"goos: linux\ncpu: Chip {x} @ 2GHz\n" + GO_ROW.format(v)),
    "go branch": (".txt", lambda v, x: f"branch: {x}\n" + GO_ROW.format(v)),
    "pyperf host": (".json", lambda v, x: pyperf(v, hostname=x)),
    "pyperf branch": (".json", lambda v, x: pyperf(v, commit_branch=x)),
}


@pytest.mark.parametrize("kind", RECORDERS)
@pytest.mark.parametrize("commits", [(range(0, 12, 2), range(1, 12, 2)), (range(2), range(2))])
def test_what_a_tool_records_tells_series_apart(tmp_path, kind, commits):
    suffix, make = RECORDERS[kind]
    for number, (value, own) in enumerate(zip((100, 200), commits, strict=True)):
        for n in own:
            name = f"2026-01-{n + 1:02}-{sha(n)[:9]}/run{number}{suffix}"
            write(tmp_path / name, make(value, f"x{number}"))
    assert levels(tmp_path) == [(100, len(commits[0])), (200, len(commits[1]))]


def test_one_log_of_two_machines(tmp_path):
    log = "".join(f"cpu: Chip {value}\n" + GO_ROW.format(value) * 3 for value in (100, 200))
    assert levels(write(tmp_path / sha(1) / "bench.txt", log)) == [(100, 1), (200, 1)]


@pytest.mark.parametrize(
    ("one", "two", "expected"),
    [
        (range(12), [11], [(100, 12), (200, 1)]),
        (range(12), [3, 4], [(100, 12), (200, 2)]),
        (range(6), range(5, 12), [(200, 12)]),  # the new machine began with the old one's last
    ],
)
def test_a_machine_that_has_the_others_commits(tmp_path, one, two, expected):
    rows = [
        [*rows_of("a", [level] * 12, "ns")[n], f"box{level}"]
        for level, own in ((100, one), (200, two))
        for n in own
    ]
    assert levels(write(tmp_path / "r.csv", table(rows, (*HEADER, "host")))) == expected


def lay_out(root, layout, names):
    for name, level in names.items():
        for n, row in enumerate(rows_of("a", [level] * 8, "ns")):
            write(root / layout.format(x=name, sha=sha(n)[:8], n=n + 95), table([row]))
    return sorted(str(test.config) for test in read(root).tests)


@pytest.mark.parametrize(
    "layout",
    ["{x}/{sha}.csv", "{sha}/{x}/out/r.csv", "{x}-{n}.csv", "{n}/{x}.csv", "{x}_{sha}/r.csv"],
)
@pytest.mark.parametrize("names", [("linux", "mac"), ("win-2019", "win-2022"), ("3.11", "3.12")])
def test_a_file_or_folder_for_each_system_is_named_even_at_one_level(tmp_path, layout, names):
    configs = lay_out(tmp_path, layout, dict.fromkeys(names, 100))
    assert [config.partition(":")[2] for config in configs] == list(names)


@pytest.mark.parametrize("layout", ["{sha}/{x}.csv", "{sha}/bench-{x}.csv", "try{x}/{n}.csv"])
def test_numbered_files_of_one_commit_are_repetitions(tmp_path, layout):
    assert lay_out(tmp_path, layout, {1: 100, 2: 101, 3: 102}) == [""]


def test_one_of_three_alike_namesakes_that_has_just_doubled(tmp_path):
    columns = [[100 + (n * k) % 3 / 2 for n in range(30)] for k in (1, 2, 4)]
    columns[1] = [*columns[1][:25], *(2 * value for value in columns[1][25:])]
    rows = [row for values in columns for row in rows_of("a", values, "ns")]
    assert levels(write(tmp_path / "r.csv", table(rows))) == [(100, 30), (100, 30), (200, 30)]


def test_a_system_before_a_version_in_the_name(tmp_path):
    assert lay_out(tmp_path, "{x}-v1.{n}.csv", {"mac": 100, "win": 100}) == ["File:mac", "File:win"]


def test_namesakes_in_no_order_that_were_alike_until_one_doubled_are_refused(tmp_path):
    rng = random.Random(0)
    runs = [rng.sample((100, 101, 102 if n < 12 else 204), 3) for n in range(24)]
    rows = [row for values in zip(*runs, strict=True) for row in rows_of("a", values, "ns")]
    assert "nothing tells them apart" in read(write(tmp_path / "r.csv", table(rows))).problems[0]


def test_google_benchmarks_namesakes_are_not_its_repetitions(tmp_path):
    rows = [
        {"name": "BM_Add", "real_time": value, "family_index": family, "repetitions": 2}
        for family, value in ((0, 100), (0, 100), (1, 300), (1, 300))
    ]
    assert levels(write(tmp_path / "r.json", google(0, rows=rows))) == [(100, 1), (300, 1)]
    launch = "Benchmark   Time   CPU   Iterations\nBM_A  100 ns  1 ns  5\nBM_A  300 ns  1 ns  5\n"
    assert levels(write(tmp_path / "r.txt", launch * 2)) == [(100, 1), (300, 1)]


@pytest.mark.parametrize(
    "name",
    [
        "f(<Grid object at 0x000001F3A2B4C5D{}>)",
        "BM_Copy/0x7ffd5e8c10a{}",
        "sum(data=[Ljava.lang.String;@1b6d358{})",
        "sum(f=Bench$$Lambda$12/0x0000000800c0123{0}@6d06d69{0})",
    ],
)
def test_addresses_of_other_languages(name):
    assert without_addresses(name.format(1)) == without_addresses(name.format(2))


@pytest.mark.parametrize("name", ["sort@1048576", "Fill@1000000", "mask/0xffffffffffff"])
def test_a_size_or_a_constant_is_no_address(name):
    assert without_addresses(name) == name


def test_an_address_in_a_column_of_parameters(tmp_path):
    rows = [[*row, f"<f at 0x7f00a{n}0>"] for n, row in enumerate(rows_of("a", [100] * 4, "ns"))]
    assert levels(write(tmp_path / "r.csv", table(rows, (*HEADER, "params")))) == [(100, 4)]


@pytest.mark.parametrize("mark", ["-dirty", "+dirty", "_DIRTY", " (dirty)", "+"])
def test_a_commit_or_folder_that_is_marked_dirty(tmp_path, mark):
    rows = rows_of("a", [100, 100, 500], "ns")
    rows[2][1] = rows[1][1] + mark
    assert levels(write(tmp_path / "r.csv", table(rows))) == [(100, 2)]
    for folder, value in ((sha(1), 100), (sha(1) + mark, 500)):
        write(tmp_path / "runs" / folder / "r.json", google(value))
    assert levels(tmp_path / "runs") == [(100, 1)]


def test_a_column_or_a_patch_marks_a_dirty_tree(tmp_path):
    rows = rows_of("a", [100, 100, 500], "ns")
    marked = [[*row, mark] for row, mark in zip(rows, ("", "false", "True"), strict=True)]
    assert levels(write(tmp_path / "r.csv", table(marked, (*HEADER, "dirty")))) == [(100, 2)]
    write(tmp_path / "runs" / "run1.json", pyperf(100, commit_id=sha(1)))
    write(tmp_path / "runs" / "run2.json", pyperf(500, commit_id=sha(1), patch_file="try.patch"))
    assert levels(tmp_path / "runs") == [(100, 1)]


def test_rates():
    rates = "ops/ns,req/min,jobs/day,rows/hours,ops/10s,items_per_second,FPS,qps,kHz,GFLOPS,Mbps"
    assert [unit for unit in rates.split(",") if not is_rate(unit)] == []
    assert not any(map(is_rate, ("ns/op", "s/it", "ms/s", "ps", "ops", "steps", "B/row", None)))


def test_a_pattern_that_matches_no_test_is_told(tmp_path):
    path = write(tmp_path / "r.csv", table(rows_of("score", [1, 2], "")))
    notices = read(path, higher_is_better=("sco*", "Score")).notices
    assert [notice for notice in notices if "higher" in notice] == [
        'No test matches "Score", which was given as higher-is-better.'
    ]


def test_a_direction_goes_with_the_file_that_stated_it(tmp_path):
    memo = Memo()
    write(tmp_path / "run1.csv", "test,value\na,1\n")
    for stated, expected in (("true", True), ("false", False), ("true", True), ("", False)):
        write(tmp_path / "run2.csv", f"test,value,higher_is_better\na,2,{stated}\n")
        (test,) = read_results([tmp_path], FileSettings(), memo=memo).tests
        assert (test.series.higher_is_better, test.series.values) == (expected, (1, 2))


def test_hosts_that_replace_one_another_with_overlaps_and_a_stray_one(tmp_path):
    hosts = list("aaaaaaaaaaaaababbbbbbbbbbbbxbbbbcbcccccccccccccc")
    rows = [[*row, host] for row, host in zip(rows_of("a", [100] * 48, "ns"), hosts, strict=True)]
    path = write(tmp_path / "r.csv", table(rows, (*HEADER, "host")))
    assert levels(path) == [(100, 1), (100, 47)]


def test_repetitions_in_two_modes_are_one_series(tmp_path):
    rng = random.Random(1)
    runs = ([rng.choice((100, 100, 150)) + rng.random() for _ in range(20)] for _ in range(10))
    rows = [row for values in runs for row in rows_of("a", values, "ns")]
    assert len(levels(write(tmp_path / "r.csv", table(rows)))) == 1


def test_namesakes_of_one_date_without_commits(tmp_path):
    rows = "".join(f"a,2026-01-{day:02},{v + day / 9}\n" for day in range(1, 9) for v in (100, 200))
    assert levels(write(tmp_path / "r.csv", f"test,date,value\n{rows}")) == [(100, 8), (200, 8)]
