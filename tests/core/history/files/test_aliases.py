"""One test under several names."""

import pytest

from perftriage.core.history.files.collector import without_addresses
from perftriage.core.history.files.memo import Memo
from perftriage.core.history.files.read import read_results
from perftriage.core.settings.history import FileSettings
from tests.support.results import sha, write


def lengths(path):
    """Of each series, by name and processor count. A second reading uses the memo."""
    memo = Memo()
    first, second = (read_results([path], FileSettings(), memo=memo) for _ in range(2))
    assert first == second
    return {(t.name, t.config.option("Procs")): len(t.series.values) for t in first.tests}


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (["A/x-10", "A/x-10 A/x-20"], {("A/x-10", ""): 2, ("A/x-20", ""): 1}),
        (
            ["A/x-2 A/x-4", "A/x-2 A/x-4 B-2 B-4"],
            {("A/x", "2"): 2, ("A/x", "4"): 2, ("B", "2"): 1, ("B", "4"): 1},
        ),
        (["A/x-100"], {("A/x-100", ""): 1}),
        (["A/size-8"], {("A/size-8", ""): 1}),
        (["A/size-100-8"], {("A/size-100", "8"): 1}),
        (["A/x-4", "A/x-8"], {("A/x", "4"): 1, ("A/x", "8"): 1}),
        (
            ["A/x-4 A/x-4-4 B B-4"],
            {("A/x-4", ""): 1, ("A/x-4", "4"): 1, ("B", ""): 1, ("B", "4"): 1},
        ),
    ],
)
def test_a_go_name_reads_alike_in_every_file(tmp_path, runs, expected):
    for n, names in enumerate(runs):
        rows = "".join(f"Benchmark{name} 10 5 ns/op\n" for name in names.split())
        write(tmp_path / f"2026-01-0{n + 1}-{sha(n)}.txt", f"pkg: shop\n{rows}")
    assert lengths(tmp_path) == {(f"Benchmark{a}", b): n for (a, b), n in expected.items()}


def test_a_runs_own_commit_is_no_part_of_a_name_and_a_fixed_one_is(tmp_path):
    reference = f"./ref-{sha(0)[:8]}"
    for n in range(3):
        results = [{"command": c, "mean": 1} for c in (f"./{sha(n)[:7]}/app", reference)]
        write(tmp_path / f"2026-01-0{n + 1}-{sha(n)[:10]}.json", {"results": results})
    assert lengths(tmp_path) == {("./{commit}/app", ""): 3, (reference, ""): 3}


def test_rubys_addresses():
    name = "f(#<A::B:0x000040409e64c16c>, #<C:0x007fa1b2c3d4e5 @n=1>, mask:0x00ff)"
    assert without_addresses(name) == "f(#<A::B>, #<C @n=1>, mask:0x00ff)"
