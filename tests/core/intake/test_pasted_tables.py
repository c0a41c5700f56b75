import pytest

from perftriage.core.errors import InputError
from perftriage.core.model.filing import CommitRange
from tests.support.reports import BAD, GOOD, LATER, read

TITLE = "Totals got slower"


def values(body):
    return [(t.name, t.baseline.value, t.compare.value) for t in read(body, TITLE).tests]


def table(*rows):
    rule = "|" + "---|" * (rows[0].count("|") + 1)
    return "\n".join([f"| {rows[0]} |", rule, *(f"| {row} |" for row in rows[1:])]) + "\n\n"


@pytest.mark.parametrize("wrap", ["{}", "```\n{}```", "<details>\n\n{}</details>"])
def test_the_row_with_the_ratio_one_is_the_baseline(wrap):
    body = table(
        "Method | Toolchain | Mean | Ratio",
        r"Total | \new\corerun.exe | 57.9 ns | 1.41",
        r"Total | \old\corerun.exe | 41.2 ns | 1.00",
    )
    assert values(wrap.format(body)) == [("Total", 41.2, 57.9)]


def test_parameters_tell_tests_apart_and_jobs_do_not():
    body = table(
        "Type | Method | Job | Runtime | Size | Mean | Error | Ratio | Allocated",
        "**Cart** | **'Add - sorted'** | A | .NET 8.0 | **4** | **1,200.5 ns** | 1 | **1.00** |",
        "Cart | 'Add - sorted' | B | .NET 9.0 | 4 | 1.5 μs | 1 ns | 1.25 | -",
        " | | | | | | | | ",
        "Cart | Clear | A | .NET 8.0 | ? | 2 ms | 1 ns | 1.00 | -",
        "Cart | Clear | B | .NET 9.0 | ? | 3 ms | 1 ns | 1.50 | -",
        "Cart | Clear | C | .NET 10.0 | ? | 1 ms | 1 ns | 0.50 | -",
    )
    assert values(body) == [
        ("Cart.Add - sorted(Size: 4)", 1200.5, 1500),
        ("Cart.Clear [.NET 9.0]", 2e6, 3e6),
        ("Cart.Clear [.NET 10.0]", 2e6, 1e6),
    ]


def test_a_table_before_and_a_table_after():
    before, after = (table("Method | Mean [us]", f"Total | {mean}") for mean in (2, 3))
    link = f"https://github.invalid/demo/app/compare/{GOOD}...{BAD}"
    filing = read(f"Before:\n{before}After {link}:\n{after}", TITLE)
    (test,) = filing.tests
    assert (test.baseline.value, test.compare.value) == (2000, 3000)
    assert test.range == CommitRange(GOOD, BAD)
    assert any("first result" in note for note in filing.notes)


def test_results_comparer():
    columns = "Base Median (ns) | Diff Median (ns) | Modality"
    slower = table(
        f"Slower | diff/base | {columns}", "Shop.Cart.Add(n: 1) | 1.60 | 10.00 | 16.00 |"
    )
    faster = table(f"Faster | base/diff | {columns}", "Shop.Cart.Clear | 2.00 | 8.00 | 4.00 |")
    assert values(slower + faster) == [("Shop.Cart.Add(n: 1)", 10, 16), ("Shop.Cart.Clear", 8, 4)]


def test_a_failed_or_lone_result_is_a_problem():
    rows = ("A | old | 1 ns", "A | new | 2 ns", "B | old | 1 ns", "B | new | NA", "C | old | 1 ns")
    filing = read(table("Method | Job | Mean", *rows), TITLE)
    assert [test.name for test in filing.tests] == ["A"] and len(filing.problems) == 2


@pytest.mark.parametrize("quote", ["", "> "])
def test_what_compares_nothing_or_is_quoted_is_no_report(quote):
    rows = ("A | old | 1 ns", "A | new | 2 ns") if quote else ("A | x | 1 ns", "B | x | 2 ns")
    lines = table("Method | Job | Mean", *rows).splitlines()
    with pytest.raises(InputError, match="two results for a test"):
        read("\n".join(quote + line for line in lines), TITLE)


def group(heading, baseline, compare, name):
    facts = f"Architecture | x64\n-- | --\nBaseline | {baseline}\nCompare | {compare}\n\n"
    rows = "Benchmark | Baseline | Test\n-- | -- | --\nAdd | 1 ns | 2 ns\n\n"
    return f"{heading}\n\n{facts if heading else ''}### Regressions in {name}\n\n{rows}"


@pytest.mark.parametrize(
    "heading",
    [
        '<span style="color: gray">### Run Information</span>',
        "### <font color=red>Run Information</font>",
        "**Run Information**",
        "### About this run",
    ],
)
def test_a_group_keeps_its_own_range_whatever_its_heading(heading):
    filing = read(group(heading, GOOD, BAD, "Shop.A") + group(heading, BAD, LATER, "Shop.B"))
    assert [t.range for t in filing.tests] == [CommitRange(GOOD, BAD), CommitRange(BAD, LATER)]


def test_a_shared_range_is_noted():
    filing = read(group("### Run Information", GOOD, BAD, "Shop.A") + group("", "", "", "Shop.B"))
    assert any("no Run Information of its own" in note for note in filing.notes)


@pytest.mark.parametrize("bare", ["Add", "Add(Size: 4)"])
def test_a_bare_histogram_heading_gains_its_class(bare):
    body = group("### Run Information", GOOD, BAD, "Shop.A") + f"### Histogram\n#### {bare}\n"
    assert [test.name for test in read(body).tests] == [f"Shop.A.{bare}"]
