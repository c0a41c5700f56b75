import pytest

from perftriage.core.errors import InputError
from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.saved import parse_saved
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


@pytest.mark.parametrize("log", ["", "// * Detailed results *\nMean = 1 ns\nOld Kurtosis\n\n"])
def test_a_console_summary_goes_by_its_label_not_by_the_tools_banners(log):
    before, after = (
        f"{label}\n\n{log}// * Summary *\n\n" + table("Method | Mean", f"Total | {mean} ns")
        for label, mean in (("Before", 10), ("After", 20))
    )
    assert values(after + before) == [("Total", 10, 20)]
    assert "so 'Before' is taken" in " ".join(read(after + before, TITLE).notes)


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
        ("Cart.Clear [.NET 10.0]", 3e6, 1e6),
    ]


def test_a_table_before_and_a_table_after():
    before, after = (table("Method | Mean [us]", f"Total | {mean}") for mean in (2, 3))
    link = f"https://github.invalid/demo/app/compare/{GOOD}...{BAD}"
    filing = read(f"Before:\n{before}After {link}:\n{after}", TITLE)
    (test,) = filing.tests
    assert (test.baseline.value, test.compare.value) == (2000, 3000)
    assert test.range == CommitRange(GOOD, BAD)
    assert any("'Before' is taken" in note for note in filing.notes)


@pytest.mark.parametrize(
    ("column", "new", "old"),
    [
        ("Runtime", ".NET 10.0", ".NET 9.0"),
        ("Job", "After", "Before"),
        ("Toolchain", "/pr/corerun", "/main/corerun"),
        ("Version", "2.10.0", "2.9.1"),
        ("Runtime", ".NET Core 3.1", ".NET Framework 4.8"),
        ("Job", "net48", "net472"),
        ("NuGetReferences", "Lib 2.0.0-preview.10", "Lib 2.0.0-preview.2"),
        ("NuGetReferences", "Lib 2.0.0", "Lib 2.0.0-rc.1"),
    ],
)
def test_without_a_ratio_the_older_job_is_the_baseline(column, new, old):
    body = table(f"Method | {column} | Mean", f"A | {new} | 3 ns", f"A | {old} | 2 ns")
    assert values(body) == [("A", 2, 3)]
    assert any(old in note for note in read(body, TITLE).notes)


def test_the_table_after_may_come_first_and_have_decimal_commas():
    after, before = (table("Method | Mean", f"A | {mean} ns") for mean in ("1.300,5", "900,25"))
    assert values(f"### After\n```\n{after}```\n**Before:**\n{before}") == [("A", 900.25, 1300.5)]


def test_a_ratio_between_methods_marks_no_job():
    body = table(
        "Method | Runtime | Mean | Ratio",
        *("Loop | .NET 8.0 | 10 ns | 1.00", "Span | .NET 8.0 | 5 ns | 0.50"),
        *("Loop | .NET 9.0 | 10 ns | 1.00", "Span | .NET 9.0 | 10 ns | 1.00"),
        *("Linq | .NET 8.0 | 20 ns | 2.00", "Linq | .NET 9.0 | 30 ns | 3.00"),
    )
    assert values(body) == [("Loop", 10, 10), ("Span", 5, 10), ("Linq", 20, 30)]


def test_tests_whose_parameters_were_cut_alike_stay_two():
    rows = (f"A | {job} | ab(...)yz | {n} ns" for n, job in enumerate(("old", "new") * 2, 1))
    assert values(table("Method | Job | Text | Mean", *rows)) == [
        ("A(Text: ab(...)yz)", 1, 2),
        ("A(Text: ab(...)yz) #2", 3, 4),
    ]


def test_results_comparers_matrix():
    body = "## Shop.Cart<Int32>.Add(Size: 4)\n\n" + table(
        "Result | Base | Diff | Ratio | Operating System | Bit | Processor Name",
        "Slower | 100.5 | 150.25 | 0.67 | Windows 11 | X64 | Chip A",
        "Same | 90.0 | 91.0 | 0.99 | debian 12 | X64 | Chip A",
        "Slower | 200.0 | 400.0 | 0.50 | ubuntu 22.04 | Arm64 | Chip B",
    )
    name = "Shop.Cart<Int32>.Add(Size: 4)"
    assert values(body) == [(name, 100.5, 150.25), (name, 200, 400)]
    assert [(t.config.arch, t.baseline.unit) for t in read(body, TITLE).tests] == [
        ("x64", "ns"),
        ("arm64", "ns"),
    ]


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


def captioned(*pairs):
    return "".join(f"{text}\n\n{table('Method | Mean', f'A | {n} ns')}" for text, n in pairs)


def environment(runtime):
    return (
        f"```\nBenchmarkDotNet v0.14.0, Windows 11\n  DefaultJob : .NET {runtime} (1.2), X64\n```"
    )


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("### .NET 10", "### .NET 9"),
        ("Here is what I get on v2.1:", "It took 1.5 ns less on v2.0:"),
        ("After the change (commit abc1234):", "Before the change (commit def5678):"),
        ("This is what we measure now:", "And this is what it used to be:"),
        (f"**PR**\n{environment('9.0.1')}", f"**main**\n{environment('9.0.1')}"),
        (f"### v2.0\n{environment('9.0.1')}", f"### v1.9\n{environment('9.0.1')}"),
        (environment("9.0.1"), environment("8.0.4")),
    ],
)
def test_captions_give_the_direction_in_either_order(new, old):
    assert values(captioned((new, 3), (old, 2))) == [("A", 2, 3)]
    assert values(captioned((old, 2), (new, 3))) == [("A", 2, 3)]


def test_tables_without_captions_follow_their_order_or_the_caption_above():
    assert values(captioned(("It got slower, see:", 2), ("", 3))) == [("A", 2, 3)]
    after, before = (captioned(pair) for pair in (("After", 3), ("Before", 2)))
    body = after + table("Method | Mean", "B | 5 ns") + before + table("Method | Mean", "B | 4 ns")
    assert values(body) == [("A", 2, 3), ("B", 4, 5)]


@pytest.mark.parametrize(
    "pairs",
    [
        [("## x64\nBefore", 2), ("After", 3), ("## arm64\nBefore", 8), ("After", 9)],
        [("x64\n\nAfter", 3), ("Before", 2), ("arm64\n\nAfter", 9), ("Before", 8)],
        [("# Before\n## x64", 2), ("## arm64", 8), ("# After\n## arm64", 9), ("## x64", 3)],
        [("x64, .NET 8", 2), ("arm64, .NET 8", 8), ("x64, .NET 9", 3), ("arm64, .NET 9", 9)],
    ],
)
def test_each_platform_has_its_own_before_and_after(pairs):
    assert sorted(values(captioned(*pairs))) == [("A [arm64]", 8, 9), ("A [x64]", 2, 3)]


@pytest.mark.parametrize(
    ("column", "jobs", "names"),
    [
        ("Runtime", (".NET 8.0", ".NET 9.0"), ("A [.NET 8.0]", "A [.NET 9.0]")),
        ("Arguments", ("x", "y"), ("A(Arguments: x)", "A(Arguments: y)")),
    ],
)
def test_before_and_after_with_several_jobs_each(column, jobs, names):
    def side(n):
        rows = (f"A | Job-{n + at} | {job} | {n + at} ns" for at, job in enumerate(jobs))
        return table(f"Method | Job | {column} | Mean", *rows)

    assert values(f"Before\n{side(1)}After\n{side(5)}") == [(names[0], 1, 5), (names[1], 2, 6)]


@pytest.mark.parametrize("ratios", [("", "", "", ""), ("1.00", "2.00", "3.00", "4.00")])
def test_a_grid_of_jobs_is_compared_along_the_versions(ratios):
    jobs = [(runtime, arch) for arch in ("X64", "X86") for runtime in (".NET 8.0", ".NET 9.0")]
    rows = (f"A | J{n} | {a} | {b} | {n + 1} ns | {ratios[n]}" for n, (a, b) in enumerate(jobs))
    body = table("Method | Job | Runtime | Platform | Mean | Ratio", *rows)
    assert values(body) == [("A [X64]", 1, 2), ("A [X86]", 3, 4)]


@pytest.mark.parametrize(
    "body",
    [
        captioned(("Windows", 2), ("Linux", 3)),
        captioned(("Before, x64", 2), ("After, arm64", 3)),
        captioned(("Ours", 2), ("Theirs", 3)),
        captioned(("Before", 2), ("Before", 3), ("After", 4), ("After", 5)),
        table("Method | Job | Mean", "A | Job-ABCDEF | 3 ns", "A | Job-GHIJKL | 2 ns"),
        table("Method | Job | Text | Mean", "A | old | a | b | 2 ns", "A | new | a | b | 3 ns"),
    ],
)
def test_what_cannot_be_told_is_a_problem(body):
    filing = read(body, TITLE)
    assert not filing.tests and len(filing.problems) > 1


@pytest.mark.parametrize("modality", ["", " |", " | bimodal"])
def test_a_bare_pipe_in_a_name(modality):
    header = "Slower | diff/base | Base Median (ns) | Diff Median (ns) | Modality"
    body = table(header, f'A(p: "x|y") | 1.20 | 200.00 | 240.00{modality}')
    assert values(body) == [('A(p: "x|y")', 200, 240)]


def test_any_figure_may_show_the_decimal_comma():
    rows = ("A | old | 1,2 | 1,234 ms | 0,012 ms", "A | new | 1,2 | 1,734 ms | 0,013 ms")
    assert values(table("Method | Job | P | Mean | Error", *rows)) == [
        ("A(P: 1,2)", 1234e3, 1734e3)
    ]


@pytest.mark.parametrize(
    "text",
    [
        table("Method | Job | Mean", "A | old | 2 ns", "A | new | 3 ns"),
        captioned(("**After**", 3), ("", 2)),
        captioned(("### .NET 9", 3), ("### .NET 8", 2)),
    ],
)
def test_a_file_may_begin_with_its_table_or_its_caption(text):
    (test,) = read_filing(parse_saved(text, "file:x")).tests
    assert (test.baseline.value, test.compare.value) == (2, 3)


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
