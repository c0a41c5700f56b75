"""Made-up results, laid out as each benchmark tool writes them, and what they hold."""

import json

GO = """goos: linux
goarch: amd64
pkg: example.test/shop
BenchmarkTotal-2   \t     100\t       220.5 ns/op\t 453.02 MB/s\t     112 B/op\t       2 allocs/op
BenchmarkTotal-2   \t     100\t       900 ns/op\t 111.11 MB/s\t     112 B/op\t       2 allocs/op
BenchmarkTotal-2   \t     100\t       210 ns/op\t 476.19 MB/s\t     112 B/op\t       2 allocs/op
BenchmarkTalks-2   \thello 12
     100\t       709.7 ns/op
BenchmarkPack/n-10-2         \t     100\t        52 ns/op\t   3.000 boxes/op
PASS
ok  \texample.test/shop\t0.204s
"""
_GO_VALUES = {
    ("BenchmarkTotal", 220.5, "ns"),
    ("BenchmarkTotal - B/op", 112, "B"),
    ("BenchmarkTotal - allocs/op", 2, "allocs/op"),
    ("BenchmarkTalks", 709.7, "ns"),
    ("BenchmarkPack/n-10", 52, "ns"),
    ("BenchmarkPack/n-10 - boxes/op", 3, "boxes/op"),
}
_GO_EVENTS = "".join(
    json.dumps({"Action": "output", "Package": "shop", "Output": GO[at : at + 30]}) + "\n"
    for at in range(0, len(GO), 30)
)
GOOGLE = """Running ./bench
------------------------------------------------------------------
Benchmark                        Time             CPU   Iterations
------------------------------------------------------------------
\x1b[0;32mBM_Total/64          \x1b[m       68.6 ns         60.1 ns       729960 items=2.9G/s
BM_Total_BigO                 1.06 N          0.33 N
BM_Total_RMS                     0 %             0 %
BM_Pack<int, long>            1.00 us         1.00 us         4720
BM_Pack<int, long>            3.00 us         3.00 us         4720
BM_Pack<int, long>_mean       2.00 us         2.00 us            2
BM_Pack<int, long>_median     2.00 us         2.00 us            2
BM_Pack<int, long>_stddev     1.41 us         1.41 us            2
BM_Pack<int, long>_cv        70.71 %         70.71 %             2
"""
_GOOGLE_ROWS = [
    {"name": "BM_Total/64", "iterations": 729960, "real_time": 68.6, "cpu_time": 60.1},
    {"name": "BM_Total_BigO", "aggregate_name": "BigO", "real_coefficient": 1.06},
    *(
        {"name": f"BM_Pack<int, long>{end}", "iterations": n, "real_time": t, "time_unit": "us"}
        for end, n, t in [("", 99, 1), ("", 99, 3), ("_mean", 2, 2), ("_stddev", 2, 1.41)]
    ),
]
_GOOGLE_VALUES = {("BM_Total/64", 68.6, "ns"), ("BM_Pack<int, long>", 2000, "ns")}
CRITERION = """Benchmarking total 20: Analyzing
total 20                time:   [1.4322 µs 1.5332 µs 1.6322 µs]
                        change: [-13.387% +2.0118% +19.723%] (p = 0.84 > 0.05)
Benchmarking a long group of carts/pack: Analyzing
a long group of carts/pack
                        time:   [999.46 ps 1.0275 ns 1.1410 ns]
                        thrpt:  [128.17 MiB/s 135.71 MiB/s 144.61 MiB/s]
                 change:
                        time:   [-34.854% -21.269% -5.6670%] (p = 0.01 < 0.05)
"""
LIBTEST = """running 3 tests
test cart::works ... ignored
test cart::total ... bench:       1,234.50 ns/iter (+/- 56.10) = 810 MB/s
test Pack (big) ... bench:          77 cycles/iter (+/- 2)
"""
HYPERFINE = """Benchmark 1: ./shop total
  Time (mean ± σ):      13.2 ms ±   3.5 ms    [User: 1.5 ms, System: 0.0 ms]
  Range (min … max):     9.2 ms …  15.5 ms    3 runs
"""
PYPERF = "....\nWARNING: the result may be unstable\n\ntotal: Mean +- std dev: 1.50 us +- 0.03 us\n"
TIMEIT = "1 loop, best of 5: 1.18e+03 usec per loop\n"
_JMH = """Benchmark                       (size)   Mode  Cnt    Score    Error   Units
Cart.total                         a b   avgt    5    1,500 ±  0,010   us/op
Cart.total:gc.alloc.rate.norm      a b   avgt    5   24,000 ±  0,001    B/op
Cart.pack                          N/A  thrpt       200,000           ops/ms
"""
_JMH_ROWS = [
    {
        "benchmark": "Cart.total",
        "mode": "avgt",
        "params": {"size": "a b"},
        "primaryMetric": {"score": 1.5, "scoreError": "NaN", "scoreUnit": "us/op"},
        "secondaryMetrics": {"·gc.alloc.rate.norm": {"score": 24, "scoreUnit": "B/op"}},
    },
    {"benchmark": "Cart.pack", "primaryMetric": {"score": 200, "scoreUnit": "ops/ms"}},
]
_JMH_VALUES = {
    ("Cart.total(size=a b)", 1500, "ns"),
    ("Cart.total(size=a b) - B/op", 24, "B"),
    ("Cart.pack", 200_000, "ops/s"),
}
_PYPERF_SUITE = {
    "version": "1.0",
    "metadata": {"name": "total", "unit": "second", "date": "2026-01-05 08:30:00.5"},
    "benchmarks": [{"runs": [{"warmups": [[1, 9]]}, {"values": [1, 3]}, {"values": [5]}]}],
}
_DOTNET_CSV = """Method,Job,Platform,WarmupCount,Size,Mean,Error,StdDev,Gen0,Allocated
Total,DefaultJob,X64,Default,10,"1,753.9 μs",2.1 μs,1.9 μs,0.1,1.5 KB
'Pack all',DefaultJob,X64,Default,?,2.5 μs,0.1 μs,0.1 μs,-,-
"""
_OLD_DOTNET = {
    "HostEnvironmentInfo": {"ProcessorName": {"IsValueCreated": True, "Value": "Some CPU"}},
    "Benchmarks": [
        {
            **{"Namespace": "Shop", "Type": "Bench", "Method": "Total"},
            **{"Statistics": {"Mean": 125.5}, "Memory": {"BytesAllocatedPerOperation": 48}},
        }
    ],
}
_ESTIMATES = {name: {"point_estimate": 7} for name in ("mean", "median_abs_dev")}

# By file name: its content, and each test's id, value and unit.
EXAMPLES = {
    "go.txt": (GO, _GO_VALUES),
    "go.json": (_GO_EVENTS, _GO_VALUES),
    "google.txt": (GOOGLE, {*_GOOGLE_VALUES, ("BM_Total/64 - items", 2.9e9, None)}),
    "google.json": ({"context": {}, "benchmarks": _GOOGLE_ROWS}, _GOOGLE_VALUES),
    "criterion.log": (
        CRITERION,
        {("total 20", 1533.2, "ns"), ("a long group of carts/pack", 1.0275, "ns")},
    ),
    "criterion/cart/total/new/estimates.json": (
        _ESTIMATES | {"slope": {"point_estimate": 6}},
        {("cart/total", 6, "ns")},
    ),
    "cargo.txt": (LIBTEST, {("cart::total", 1234.5, "ns"), ("Pack (big)", 77, "cycles/iter")}),
    "hyperfine.txt": (HYPERFINE, {("./shop total", 13.2e6, "ns")}),
    "hyperfine.json": ({"results": [{"command": "ls", "mean": 0.5}]}, {("ls", 5e8, "ns")}),
    "pyperf.txt": (PYPERF, {("total", 1500, "ns")}),
    "pyperf.json": (_PYPERF_SUITE, {("total", 3e9, "ns")}),
    "timeit.txt": (TIMEIT, {("timeit", 1.18e6, "ns")}),
    "jmh.txt": (_JMH, _JMH_VALUES),
    "jmh.json": (_JMH_ROWS, _JMH_VALUES),
    "Shop.Cart-report.csv": (
        _DOTNET_CSV,
        {
            ("Shop.Cart.Total(Size: 10)", 1753900, "ns"),
            ("Shop.Cart.Pack all", 2500, "ns"),
            ("Shop.Cart.Total(Size: 10) - B/op", 1536, "B"),
            ("Shop.Cart.Pack all - B/op", 0, "B"),
        },
    ),
    "old-report.json": (
        _OLD_DOTNET,
        {("Shop.Bench.Total", 125.5, "ns"), ("Shop.Bench.Total - B/op", 48, "B")},
    ),
}
