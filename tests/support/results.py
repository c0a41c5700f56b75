"""Result files in each format, made from the same small history."""

import csv
import hashlib
import io
import json
import random

from perftriage.core.clock import DAY, format_iso, parse_iso

FIRST_DAY = parse_iso("2026-01-05T08:30:00")
HEADER = ("test", "commit", "date", "value", "unit")


def sha(index):
    return hashlib.sha1(str(index).encode()).hexdigest()


def day(index):
    return FIRST_DAY + index * DAY


def stepping(count=40, at=20, before=100.0, after=130.0, seed=0):
    noise = random.Random(seed)
    return [round((after if i >= at else before) * noise.gauss(1, 0.005), 2) for i in range(count)]


def rows_of(test, values, unit="ms", commits=None):
    return [
        [test, commits[i] if commits else sha(i), format_iso(day(i)), value, unit]
        for i, value in enumerate(values)
    ]


def table(rows, header=HEADER, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def benchmark_dotnet(index, value, job="DefaultJob"):
    stamp = format_iso(day(index)).translate(str.maketrans("T", "-", "-:Z"))
    return {
        "Title": f"Shop.Cart-{stamp}",
        "HostEnvironmentInfo": {"OsVersion": "Ubuntu 24.04 LTS", "Architecture": "X64"},
        "Benchmarks": [
            {
                "DisplayInfo": f"Cart.Total: {job}",
                "FullName": "Shop.Cart.Total",
                "Statistics": None if value is None else {"Mean": value},
            }
        ],
    }


def perf_lab(index, value):
    counters = [
        {"name": "Duration", "defaultCounter": True, "metricName": "ns", "results": [value] * 2},
        {"name": "Rate", "topCounter": True, "higherIsBetter": True, "results": [7]},
        {"name": "Operations", "metricName": "Count", "results": [16]},
    ]
    return {
        "tests": [{"name": "Shop.Cart.Total", "counters": counters}],
        "run": {"queue": "Small", "perfRepoHash": None, "configurations": {"RunKind": "micro"}},
        "os": {"name": "ubuntu 22.04", "architecture": "X64"},
        "build": {"gitHash": sha(index), "timeStamp": format_iso(day(index))},
    }


def asv(index, value):
    return {
        "commit_hash": sha(index),
        "env_name": "py3.12",
        "date": day(index) * 1000,
        "params": {"machine": "box"},
        "result_columns": ["result", "params", "version"],
        "results": {"cart.time_total": [[value / 1e9], [], "v1"]},
    }


def pytest_benchmark(index, value):
    return {
        "machine_info": {"system": "Linux", "machine": "x86_64", "python_version": "3.12.4"},
        "commit_info": {"id": sha(index), "time": format_iso(day(index))},
        "benchmarks": [{"fullname": "test_cart.py::test_total", "stats": {"median": value / 1e9}}],
    }


def data_js(values, unit="ns/iter", tool="cargo"):
    entries = [
        {
            "commit": {"id": sha(i), "timestamp": format_iso(day(i))},
            "tool": tool,
            "benches": [{"name": "total", "value": value, "unit": unit}],
        }
        for i, value in enumerate(values)
    ]
    return "window.BENCHMARK_DATA = " + json.dumps({"entries": {"Cart": entries}}, indent=1)
