import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from perftriage.core.actions.comments.drafts import draft_opening, draft_title
from perftriage.core.intake.render import write_body, write_draft, write_title
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.units import Quantity
from tests.support.reports import BAD, GOOD, TITLE, group, read, row

PIECES = [
    *"|[]()<>`@#*_\\&;:,.- \t\n\u200b\xa0\x1bé1A",
    *(" - ", "](<", "</ul>", "&amp;", "&#8203;", "```", "<!--", "://", "@demo-dev", "A.B"),
    *("Docs", "Run Information", "Regressions in ", "Automated Triage Analysis", "Repro"),
    *("Duration of single invocation", "- Benchmark Source", "<!-- perftriage:", "Benchmark"),
    *(" — ", "&mdash;", '<a href="', "</a>", "'", ".html?"),
]
hostile = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
optional = st.just("") | hostile
values = st.sampled_from([0, -2.5, 1.25e-9, 0.000123, 1.5, 428.161, 2260, 3.5e9, 1e300])
units = st.sampled_from([None, "ns", "ops/s", "%", "count", "allocs per op"]) | hostile
pairs = st.lists(st.tuples(hostile, optional), max_size=2).map(tuple)


@st.composite
def filed_tests(draw):
    unit, heading = draw(units), draw(st.just("A.B") | optional)
    return FiledTest(
        draw(st.sampled_from(["", heading + "."])) + draw(hostile),
        Quantity(draw(values), unit),
        Quantity(draw(values), unit),
        draw(st.sampled_from([None, CommitRange(GOOD, BAD[:8])])),
        Config(draw(optional), draw(optional), draw(optional), draw(pairs)),
        heading,
        draw(optional),
        draw(st.booleans()),
        draw(optional.map(lambda text: text and f"https://lab.invalid/{text}.html")),
        draw(optional),
    )


def written(filing):
    return read(write_body(filing), write_title(filing))


@settings(max_examples=70)
@given(st.lists(filed_tests(), min_size=1, max_size=3), st.booleans())
def test_any_tests_read_back_unchanged(tests, one_table):
    if one_table:
        first = tests[0]
        tests = [
            replace(t, config=first.config, range=first.range, group=first.group) for t in tests
        ]
    filing = written(Filing(tuple(tests)))
    assert [replace(test, ordinal=0) for test in filing.tests] == tests
    assert len({test.id for test in filing.tests}) == len(tests)
    assert (filing.problems, filing.second_opinion) == ((), None)


@settings(max_examples=70)
@given(st.lists(filed_tests(), min_size=1, max_size=3), st.lists(hostile, max_size=1))
def test_a_draft_reads_back_unchanged(tests, cautions):
    tests = [replace(test, group="", history_url="", source_url="") for test in tests]
    filing = Filing(tuple(tests), filed_at=1.7e9, cautions=tuple(cautions))
    title, body = draft_title(filing), write_draft(filing, draft_opening(filing, cautions))
    back = read(body, title)
    assert [replace(test, ordinal=0) for test in back.tests] == tests
    assert (back.problems, back.filed_at, back.cautions) == ((), 1.7e9, filing.cautions)
    assert len(title) <= 256 and not re.search(r"@[\w-]", title)


@given(filed_tests())
def test_nobody_is_mentioned(test):
    filing = Filing((replace(test, history_url="", source_url=""),), platform=test.name)
    shown = write_title(filing) + html.unescape(write_body(filing))
    assert not re.search(r"@[\w-]|#\d|://", html.unescape(write_body(filing)))
    assert not re.search(r"@[\w-]", shown)


def test_the_bots_own_report_keeps_its_layout():
    names = ["Shop.Cart<T>.Add_One(Size: 4)", "Shop.Cart<T>.Add_One(Size: 8)"]
    filing = read(group("Shop.Cart&lt;T&gt;", [row("Add_One", name) for name in names], names))
    assert written(filing) == filing
    assert write_title(filing) == TITLE
    assert "### Regressions in Shop.Cart&lt;T&gt;" in write_body(filing)
    assert '.html">Add_One — Duration of single invocation</a></li>' in write_body(filing)


@given(st.floats(1e-12, 1e18), st.sampled_from(["ns", "B", None]))
def test_values_keep_six_digits(value, unit):
    test = FiledTest("a", Quantity(value, unit), Quantity(value, unit))
    assert written(Filing((test,))).tests[0].baseline.value == pytest.approx(value, rel=1e-5, abs=0)


def test_a_rate_that_rose_is_an_improvement():
    test = FiledTest("a", Quantity(1, "ops/s"), Quantity(2, "ops/s"), higher_is_better=True)
    assert write_title(Filing((test,), "ci")) == "[Perf] ci: 1 Improvement"
