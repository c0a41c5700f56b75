"""Results that only their levels tell apart, and durations that are no results."""

import json
import random

import pytest

from perftriage.core.history.files.launch import read_launch
from perftriage.core.history.files.read import read_results
from perftriage.core.settings.history import FileSettings
from tests.support.results import HEADER, rows_of, sha, table, write


def read(path):
    return read_results([path], FileSettings())


def labelled(folder, column, pairs, name="r.csv", seed=0):
    """One result a commit, from pairs of a label and a level."""
    rng = random.Random(seed)
    values = [level * rng.gauss(1, 0.01) for _, level in pairs]
    rows = [[*row, label] for row, (label, _) in zip(rows_of("a", values), pairs, strict=True)]
    header = (*HEADER, column)
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    return read(write(folder / name, lines if name.endswith("l") else table(rows, header)))


def configs(results):
    return [str(test.config) for test in results.tests]


@pytest.mark.parametrize("levels", [(100, 160, 220, 280, 340), (100, 100, 130, 100, 100)])
def test_a_pool_whose_machines_plainly_differ_is_parted(tmp_path, levels):
    pairs = [(f"m{n % 5}", levels[n % 5] * (1.5 if n > 21 else 1)) for n in range(45)]
    assert configs(labelled(tmp_path, "machine", pairs)) == [f"Machine:m{n}" for n in range(5)]


def test_a_pool_of_like_machines_is_one_series_with_a_notice(tmp_path):
    pairs = [(f"m{n % 5}", 150 if n > 21 else 100) for n in range(45)]
    results = labelled(tmp_path, "machine", pairs)
    assert configs(results) == [""] and "pooled" in results.notices[0]


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
@pytest.mark.parametrize("since", [0, 24])
def test_an_unknown_column_parts_levels_that_take_turns(tmp_path, name, since):
    pairs = [("xy"[n % 2], 150 if n % 2 and n > since else 100) for n in range(40)]
    assert configs(labelled(tmp_path, "db", pairs, name)) == ["db:x", "db:y"]


def test_an_unknown_column_parts_no_step_and_no_modes(tmp_path):
    (test,) = labelled(tmp_path, "db", [("x", 100)] * 9 + [("y", 150)] * 9).tests
    assert test.changes == ((9, "db changed at the same point, from x to y"),)
    for seed in range(10):
        rng = random.Random(seed)
        pairs = [(rng.choice("uvwxyz"), rng.choice((100, 100, 150))) for _ in range(60)]
        assert configs(labelled(tmp_path, "owner", pairs, seed=seed)) == [""]
    pairs = [(10, 100), (5, 200)] * 10
    assert configs(labelled(tmp_path, "iterations", pairs)) == [""]


def test_a_branch_under_another_heading(tmp_path):
    pairs = [("main", 100)] * 5 + [("next", 130)] * 5
    assert configs(labelled(tmp_path, "git_branch", pairs)) == ["Branch:main", "Branch:next"]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (("3.11.2", "3.13.0") * 2, ["Python:3.11", "Python:3.13"]),
        (("3.11.2", "3.11.3", "3.12.0", "3.12.0"), [""]),
    ],
)
def test_pyperfs_versions_of_python(tmp_path, versions, expected):
    for n, version in enumerate(versions):
        facts = {"name": "a", "date": f"2026-01-0{n + 1}", "python_version": version}
        suite = {"version": "1.0", "metadata": facts, "benchmarks": [{"runs": [{"values": [1]}]}]}
        write(tmp_path / f"{sha(n)}.json", suite)
    assert configs(read(tmp_path)) == expected


def test_a_launchs_repetitions_may_differ_in_an_unknown_column():
    (reading,) = read_launch({"r.csv": "test,value,seed\na,1,x\na,2,y\na,9,z\n"})
    assert reading.value == 2


def test_a_duration_of_zero_is_left_out_and_other_zeros_are_kept(tmp_path):
    units = {"a": "ms", "b": "ms/frame", "c": "B", "d": ""}
    rows = [row for test, unit in units.items() for row in rows_of(test, [0, -1, 5], unit)]
    results = read(write(tmp_path / "r.csv", table(rows + rows_of("e", [0, 0]))))
    assert {t.name: len(t.series.values) for t in results.tests} == {"a": 1, "b": 1, "c": 3, "d": 3}
    assert "6 values of a and 2 other tests" in results.notices[0] and not results.problems
