import base64
import gzip

import pytest

from perftriage.core.clock import parse_iso
from perftriage.core.errors import InputError
from perftriage.core.model.filing import CommitRange, Config
from perftriage.core.units import Quantity
from tests.support.reports import (
    AGENT,
    BAD,
    BOT,
    GOOD,
    LATER,
    group,
    link,
    names_in,
    pasted,
    read,
    row,
    simple,
)

SIZES = ["Shop.Cart<Int32>.Add(Size: 4)", "Shop.Cart<Int32>.Add(Size: 512)"]
LINKS = "📝 - Benchmark Source ADX - Test Multi Config Graph"
LABEL = "Add - Duration of single invocation"


def test_each_group_keeps_its_range_and_each_cell_its_unit():
    first = group("Shop.Cart", [row("Add", "Shop.Cart.Add", "950.00 ns", "1.20 μs")])
    second = group(
        "Shop.Till", [row("Pay", "Shop.Till.Pay", "1,900 ms", "2.5 secs")], compare=LATER
    )
    filing = read((first + second).replace("\n", "\r\n"))
    add, pay = filing.tests
    assert (add.baseline, add.compare) == (Quantity(950, "ns"), Quantity(1200, "ns"))
    assert (pay.baseline.value, pay.compare.value) == (1.9e9, 2.5e9)
    assert (add.range, pay.range) == (CommitRange(GOOD, BAD), CommitRange(GOOD, LATER))
    options = (("CompilationMode", "tiered"), ("RunKind", "micro"))
    assert add.config == Config("ubuntu 22.04", "x64", "DemoUbuntu", options)
    assert add.history_url == link("Shop.Cart.Add")
    assert add.source_url.endswith("Shop.cs#L1-#L9")
    assert (filing.platform, filing.announced, filing.problems) == ("Linux/x64", 2, ())
    assert filing.filed_at == parse_iso("2026-03-04T13:05:09")


def test_rows_with_one_label_are_named_by_their_links_not_their_order():
    body = group("Shop.Cart&lt;Int32&gt;", [row("Add", name) for name in SIZES], SIZES[::-1])
    assert names_in(read(body)) == SIZES


@pytest.mark.parametrize(
    "arguments",
    ['Pattern: "a|b\\.c"', "Text: :-)", "Path: a/b/c", "Url: x?a=1&para=2", "a - b", "x" * 300],
)
def test_parameters_survive(arguments):
    name = f"Shop.Cart<T>.Add({arguments})"
    filing = read(group("Shop.Cart&lt;T&gt;", [row("Add", name)], [name]))
    assert names_in(filing) == [name]
    assert filing.tests[0].baseline.value == 10


def test_without_details_the_name_comes_from_the_query_or_the_link():
    exact = "Shop.Cart<Int32>.Add(Item: List<Byte>)"
    query = base64.b64encode(gzip.compress(f"where TestName == @'{exact}'".encode()) + b"\0\0")
    rows = [row("Add", exact, query=query.decode()), row("Add", SIZES[0])]
    assert names_in(read(group("Shop.Cart&lt;Int32&gt;", rows))) == [exact, SIZES[0]]


def test_size_rows_share_a_link_and_differ_by_counter():
    scenario = "SOD - Shop - Publish"
    rows = [
        row(scenario, scenario, "18.00 KB", "20.50 KB", counter="pub/Shop.dll"),
        row(scenario, scenario, "4.00 count", "3.00 count", counter="Aggregate - .js - Count"),
    ]
    size, count = read(group(scenario, rows, [scenario])).tests
    assert (size.name, size.counter, size.baseline) == (
        scenario,
        "pub/Shop.dll",
        Quantity(18432, "B"),
    )
    assert (count.name, count.counter) == (scenario, "Aggregate - .js - Count")


def test_an_improvement_is_read_like_any_row():
    body = group("Shop.Cart", [row("Add", "Shop.Cart.Add", "10 ns", "5 ns")], kind="Improvements")
    (test,) = read(body).tests
    assert (test.change_percent, test.higher_is_better) == (-50, False)


@pytest.mark.parametrize("cell", ["N/A", "", "NaN ns", "1e999 ns", "3 KB"])
def test_an_unreadable_row_is_reported_and_hides_nothing(cell):
    rows = [row("Add", SIZES[0], cell), row("Add", SIZES[1])]
    filing = read(group("Shop.Cart&lt;Int32&gt;", rows, SIZES))
    assert names_in(filing) == SIZES[1:]
    assert len(filing.problems) == 1
    assert "'Add' was not read" in filing.problems[0]


def test_a_row_that_was_cut_short_is_reported():
    filing = read(
        group("Shop.Cart", [row("Add", "Shop.Cart.Add"), row("Pay", "Shop.Cart.Pay")[:90]])
    )
    assert (len(filing.tests), len(filing.problems)) == (1, 1)


def test_a_range_that_is_no_hash_is_never_kept():
    filing = read(simple("Add").replace(f"[{GOOD}]", "[--output=x]"))
    assert filing.tests[0].range is None
    assert "no commit hash" in filing.problems[0]


def test_a_report_is_recognised_by_its_body_or_its_title():
    assert read(simple("Add"), "Something got slower").platform == "Linux/x64"
    empty = read("")
    assert (empty.tests, len(empty.problems)) == ((), 1)
    with pytest.raises(InputError, match="not a regression report"):
        read("Regressions in general worry me.\n\nName | Value\n-- | --\na | b", "[Perf] An idea")


def test_a_comment_continues_the_body_without_repeating_it():
    filing = read(simple("Add"), comments=[(BOT, simple("Add", "Pay")), (BOT, simple("Pay"))])
    assert names_in(filing) == ["Shop.Cart.Add", "Shop.Cart.Pay"]


@pytest.mark.parametrize(
    "comment",
    [
        "".join(f"> {line}\n" for line in simple("Pay").splitlines()),
        "````\n" + simple("Pay") + "\n````",
        "~~~\n" + simple("Pay") + "\n~~~",
        "<!-- perftriage:1 -->\n" + simple("Pay"),
        AGENT,
    ],
    ids=["quote", "fence", "tildes", "ours", "agent"],
)
def test_quotes_and_our_own_comments_add_no_tests(comment):
    assert names_in(read(simple("Add"), comments=[(BOT, comment)])) == ["Shop.Cart.Add"]


def test_another_persons_table_counts_only_while_rows_are_missing():
    comments = [("demo-dev", simple("Pay")), ("demo-dev", simple("Other"))]
    filing = read(simple("Add"), comments=comments)
    assert names_in(filing) == ["Shop.Cart.Add", "Shop.Cart.Pay"]
    assert "demo-dev" in filing.problems[0]


def test_another_persons_copy_of_the_table_is_no_problem():
    filing = read(simple("Add", "Pay"), comments=[("demo-dev", simple("Pay"))])
    assert not filing.problems


@pytest.mark.parametrize(
    "layout",
    [
        "{label} {links}\t{a}\t{b}\t1.20\t0.01\tFalse",
        "{label} ?? - Benchmark Source\t{a}\t{b}\t1.20",
        "{label} {links}    {a}    {b}    1.20    0.01",
        "{label}\n📝 - Benchmark Source\nADX - Test Multi Config Graph\n{a}\t{b}\t1.20\t0.01",
        "\n{label}\nADX - Test Multi Config Graph\t{a}\t{b}\t1.20\t0.01",
        "{label}\n\n📝 - Benchmark Source\n\n\t{a}\t{b}\t1.20\t0.01\n",
    ],
)
def test_text_pasted_from_a_browser(layout):
    rows = [layout.format(label=LABEL, links=LINKS, a=a, b="3.00 μs") for a in ("1.50 μs", "9 ns")]
    filing = read(pasted(rows, SIZES))
    assert names_in(filing) == SIZES
    assert [test.baseline.value for test in filing.tests] == [1500, 9]
    assert filing.tests[0].range == CommitRange(GOOD, BAD)
    assert filing.problems == ()


def test_names_are_not_guessed_when_details_are_missing():
    filing = read(pasted([f"{LABEL}\t1 ns\t2 ns\t2.00"] * 2, SIZES[:1]))
    assert [test.id for test in filing.tests] == [
        "Shop.Cart<Int32>.Add",
        "Shop.Cart<Int32>.Add (2)",
    ]
    assert "lack parameters" in filing.notes[0]


def test_the_hidden_comment_fills_in_what_the_table_lacks():
    data = (
        '{"RunType":{"Queue":"Q","Configs":["RunKind:x"]},"RegressionDate":"2026-01-02T03:04:05"}'
    )
    lines = [
        line for line in simple("Add").split("\n") if not line.startswith(("Queue", "Configs"))
    ]
    filing = read(f"<!-- DATA: {data} -->\n" + "\n".join(lines), "Retitled")
    assert filing.tests[0].config == Config("ubuntu 22.04", "x64", "Q", (("RunKind", "x"),))
    assert filing.filed_at == parse_iso("2026-01-02T03:04:05")


def test_the_agents_comment_is_a_second_opinion():
    filing = read(simple("Add"), comments=[("demo-dev", AGENT)])
    opinion = filing.second_opinion
    assert (opinion.summary, opinion.likely_commit) == ("The cart got slower.", LATER[:12])
    assert (opinion.finding_confidence, opinion.regression_confidence) == (4, 3)
    assert [(r.change_percent, r.is_noise) for r in opinion.rows] == [(100, False), (10, True)]
    assert [(b.status, b.culprit) for b in opinion.bisections] == [("Success", LATER[:12])]
    assert opinion.rule == "R4_known_regression_new"
    assert opinion.actions == ("Transfer issue: → demo/runtime",)


def test_the_agents_json_stands_in_for_its_table():
    document = (
        '{"schemaVersion": "perf-triage-v1", "nextActions": ["Verify"], "regressions": [{"test": '
        f'"A.B", "baseline": 1, "compare": 2, "isNoise": false, "likelyCommit": "{LATER}"}}]}}'
    )
    filing = read("", comments=[("x", f"## Automated Triage Analysis\n```json\n{document}\n```")])
    assert (filing.tests[0].name, filing.tests[0].compare) == ("A.B", Quantity(2, None))
    assert (filing.second_opinion.likely_commit, filing.second_opinion.actions) == (
        LATER,
        ("Verify",),
    )
    assert filing.problems  # on GitHub, the agent's word must not let an issue be closed


def test_limits_are_named():
    with pytest.raises(InputError, match="10,000 rows"):
        read(group("A", ["B | 1 ns | 2 ns"] * 10_001))
    with pytest.raises(InputError, match="5,000 characters"):
        read(group("A" * 5001, []))
    with pytest.raises(InputError, match="16 MB"):
        read("x" * 17 * 2**20)
