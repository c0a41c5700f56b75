"""A small Python project with benchmarks for asv and pytest-benchmark, and their results."""

import json
import shlex
import sys
from pathlib import Path

import pytest_benchmark

from tests.support.lab import git

_SHOP = """
def total(count):
    return sum(price(item) for item in range(count * {work}))

def price(item):
    return item * 3 % 7
"""
_PYTEST = """
import pytest, shop

@pytest.mark.slow
@pytest.mark.parametrize("name", ["a::b [1]", "a::b [1] or more"])
def test_total(benchmark, name):
    benchmark(shop.total, 100 if name == "a::b [1]" else 100_000)

def test_broken(benchmark):
    raise KeyError("no cart")
"""
_OPTIONS = "--benchmark-skip -m 'not slow' --benchmark-max-time=0.05 -p pytest_benchmark.plugin"
_ASV = """
import os, shop

class Cart:
    params = [["a.b (c)", "a+b"], [1, 2]]

    def setup_cache(self):
        return 100

    def setup(self, cache, name, count):
        if (name, count) == ("a+b", 1):
            raise NotImplementedError

    def track_total(self, cache, name, count):
        return cache * count + len(name) + int(os.environ["MODE"]) * shop.total(2)

    track_total.unit = "items"

def time_total():
    shop.total(100)
"""
_ASV_CONF = """{
    // asv allows comments
    "pythons": ["3.98", "3.99"],
    "version": 1, "project": "shop", "repo": "..", "branches": ["trunk"],
    "results_dir": ".asv/results", "matrix": {"env_nobuild": {"MODE": ["0", "1000"]}},
}"""
# Tests reach no registry, so an environment borrows our packages and needs no pip.
_INTERPRETER = """#!/bin/sh
[ "$1" != -V ] || exit 0
{python} -m venv --without-pip "$3" && cd "$3"/lib/*/site-packages && echo {packages} >ours.pth
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change the shop")
    return git(folder, "rev-parse", "HEAD")


def plant_project(folder):
    """Two commits, of which the second does ten times the work. Only it has asv's benchmarks."""
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    tests = {"perf/test_cart.py": _PYTEST, "perf/pytest.ini": f"[pytest]\naddopts = {_OPTIONS}"}
    suite = {"asv/asv.conf.json": _ASV_CONF, "asv/benchmarks/cart.py": _ASV}
    return [
        commit(folder, {"shop.py": _SHOP.format(work=1), **tests}),
        commit(
            folder, {"shop.py": _SHOP.format(work=10), "asv/benchmarks/__init__.py": "", **suite}
        ),
    ]


def offline_python(folder, monkeypatch, name="python3.99"):
    packages = shlex.quote(str(Path(pytest_benchmark.__file__).parents[1]))
    write(
        folder, {name: _INTERPRETER.format(python=shlex.quote(sys.executable), packages=packages)}
    )
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def asv_results(commits, machine, environment="virtualenv-py3.99"):
    def one(at, sha):
        run = {"commit_hash": sha, "env_name": environment, "date": 1.7e12 + at * 1e8}
        results = {"cart.time_total": {"result": 1e-5 * 10**at}}
        return json.dumps({**run, "params": {"machine": machine}, "results": results})

    return {f"asv/.asv/results/m/{sha[:8]}.json": one(at, sha) for at, sha in enumerate(commits)}


def action_data(commits, name):
    runs = [
        {
            "commit": {"id": sha},
            "date": 1.7e12 + at * 1e8,
            "tool": "pytest",
            "benches": [{"name": name, "value": 1e5 / 10**at, "unit": "iter/sec"}],
        }
        for at, sha in enumerate(commits)
    ]
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'Shop [nightly]': runs}})}"
