"""Runs one pytest-benchmark test by the name in its results, and prints its sample.

This is copied to a host and run by the project's own Python, so it imports nothing of ours.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Generator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

import pytest

# What a project's `addopts` may say for its usual runs, and what would hide or spoil the test.
_OVERRIDES: dict[str, object] = {
    "markexpr": "",
    "keyword": "",
    "deselect": [],
    "numprocesses": 0,
    "dist": "no",
    "benchmark_skip": False,
    "benchmark_disable": False,
    "benchmark_compare": [],
    "benchmark_compare_fail": None,
    "benchmark_autosave": None,
    "benchmark_save": None,
    "benchmark_histogram": [],
}


def answer(**fields: object) -> None:
    print(f"\nperftriage sample: {json.dumps(fields)}", flush=True)


def refuse(problem: str, is_final: bool = True) -> NoReturn:
    answer(problem=problem, is_final=is_final)
    sys.exit(1)


def git_paths(*arguments: str) -> list[str]:
    listing = subprocess.run(["git", *arguments], stdout=subprocess.PIPE, check=False).stdout
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def files_of(path: str, test: str) -> list[str]:
    """A name's path starts at pytest's root, which may be a folder of the checkout."""
    if path:
        tracked = (name for name in git_paths("ls-files", "-z") if name.endswith(f"/{path}"))
        return [path] if Path(path).is_file() else list(tracked)
    function = re.sub(r"\W", ".", test.partition("[")[0].rpartition("::")[2])
    pattern = rf"def {function}\(" if test else r"def test\w*\((.*\W)?benchmark\W"
    files = git_paths("grep", "-zlE", pattern, "--", "*.py")
    return files if test else files[:1]


class Selection:
    """A plugin that keeps only the wanted test. Its name never passes through pytest's parser."""

    def __init__(self, test: str) -> None:
        self.test = test
        self.found: list[str] = []
        self.others: list[str] = []
        self.failure = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, None, None]:
        for name, value in _OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        self.others = [item.nodeid.partition("::")[2] for item in items]
        if self.test:
            exact = [item for item in items if item.nodeid.partition("::")[2] == self.test]
            items[:] = exact or [item for item in items if item.name == self.test]
        else:
            items[:] = [item for item in items if "benchmark" in item.fixturenames][:1]
        self.found = [item.nodeid for item in items]
        if len(items) > 1:
            items.clear()

    def pytest_exception_interact(self, report: Any) -> None:
        lines = str(report.longrepr).splitlines()
        errors = [line[1:].strip() for line in lines if line.startswith("E ")]
        self.failure = self.failure or (errors or lines or ["no reason"])[0]


def sample_of(benchmark: dict[str, Any]) -> tuple[float, str | None]:
    """The statistic that the history holds: github-action-benchmark keeps the mean's inverse."""
    if counter := os.environ.get("PERFTRIAGE_COUNTER"):
        value = benchmark["extra_info"].get(counter)
        if not isinstance(value, (int, float)):
            refuse(f"the test reports no {counter}")
        return value, None
    stats = benchmark["stats"]
    return (stats["ops"], "ops/s") if os.environ.get("PERFTRIAGE_RATE") else (stats["median"], "s")


def main() -> None:
    wanted = os.environ["PERFTRIAGE_TEST"]
    path, _, test = wanted.partition("::")
    if not path.endswith(".py"):
        path, test = "", wanted
    missing = f"it has no benchmark named {wanted!r}" if wanted else "it has no benchmark"
    files, selection = files_of(path, test) or refuse(missing), Selection(test)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = [f"--benchmark-json={report}", *(["--no-cov"] if find_spec("pytest_cov") else [])]
        status = pytest.main([*options, *(f"./{name}" for name in files)], plugins=[selection])
        text = report.read_text(encoding="utf-8") if report.exists() else ""
    if selection.failure:
        refuse(f"the test failed ({selection.failure})", is_final=False)
    if len(selection.found) > 1:
        refuse(f"it has several tests of that name: {', '.join(selection.found[:6])}")
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        sys.exit(status)
    if not selection.found:
        refuse(f"{missing}, only {', '.join(selection.others[:6]) or 'other things'}")
    benchmarks = json.loads(text)["benchmarks"] if text else []
    if not benchmarks:
        refuse("the test was skipped, or measured nothing")
    value, unit = sample_of(benchmarks[0])
    answer(test=selection.found[0], value=value, unit=unit)


if __name__ == "__main__":
    main()
