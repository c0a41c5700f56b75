import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perftriage.core.clock import parse_iso
from perftriage.core.history.pages.parse import parse_page
from perftriage.core.model.series import NoHistory, Series
from perftriage.core.sandbox.history_pages import (
    _COUNTER,
    _dates,
    _document,
    _quoted,
    _traces,
    write_page,
)
from tests.support.damage import damaged


def write_legacy_page(series: Series, test: str = "") -> str:
    """The layout in which a statement names the default counter."""
    counter = f"new CounterEntry({_COUNTER}, 'Duration of single invocation', 'ns')"
    return _document(test, f"var defaultCounter = {counter};\n{_traces(series, test)}")


def write_older_page(series: Series, test: str = "") -> str:
    script = f"""var trace = {{
"x": [{_dates(series.dates, ",")},],
"y": [{",".join(map(repr, series.values))},],
gitHashruntime: [{_quoted(series.commits, ",")}],
}};"""
    return _document(test, script)


DATES = (parse_iso("2026-01-01T06:00:00"), parse_iso("2026-01-02T06:00:00"))
SERIES = Series((2.5, 1000.0), "ns", DATES, ("aa11", "bb22"), ("cc", "dd"), source="lab page")
AWKWARD = r"""<script>
trendData[70] = [{"x": ['2020-01-01 00:00:00'], "y": [9]}];
var defaultCounter = new CounterEntry( 7, "it's ]");
trendData[7] = [ {
  "name": 'a \' ] } "y": [0]', // don't "x": [
  "marker": {"y": [5], "size": scale(1, [2, 3]) / 2}, /* ] */
  "hover": function (a, b) { return `${a}]`; },
  "perfRepoHash": ["DD", 'c\x63',],
  "y": [1e3, /* slow */ 2.5, ],
  "error_y": {"type": 'data', "array": [null, 0.1]},
  "gitHash": {"sdk": ['00', '11'], "runtime": ['bb22', 'aa11']},
  "x": ['2026-01-02 06:00:00', '2026-01-01 06:00:00'],
}, {"x": ['2026-01-01 06:00:00'], "y": [7]} ];
</script>"""

STATEMENT = """var defaultCounter = new CounterEntry( 7, "it's ]");"""
ROW = '{"name": "a };", "defaultCounter": {"counterId": 7, "value": 1.5}}'


def with_table(table, keyword="const"):
    return AWKWARD.replace(STATEMENT, f"{keyword} tableData = {table};")


@pytest.mark.parametrize("counter", ["7", "9007199254740993001", str(2**64 - 1)])
@pytest.mark.parametrize(
    "page",
    [
        AWKWARD,
        with_table(f'{{"Regressions": [{ROW}], "Improvements": [], "Unchanged": []}}'),
        with_table(f'{{"Regressions": [], "Improvements": [{ROW}], "Unchanged": []}}', "let"),
        with_table(f'{{"Regressions": [{ROW}], "Unchanged": [{ROW}], "More": 1}}', "var"),
    ],
    ids=["legacy", "regression", "improvement", "twice"],
)
def test_a_counter_id_of_up_to_20_digits_is_found_in_either_layout(page, counter):
    page = page.replace(" 7,", f" {counter},").replace("trendData[7]", f"trendData[{counter}]")
    assert parse_page(page) == SERIES


def test_the_default_counters_first_trace_is_read_and_sorted():
    assert parse_page(AWKWARD) == SERIES


def test_each_layout_of_the_sandboxs_pages():
    assert parse_page(write_page(SERIES, "A<T>.B('</script>')")) == SERIES
    assert parse_page(write_legacy_page(SERIES)) == SERIES
    older = parse_page(write_older_page(SERIES))
    assert (older.values, older.dates, older.commits) == (SERIES.values, DATES, SERIES.commits)


def test_a_point_without_a_value_is_left_out_of_every_column():
    series = parse_page(AWKWARD.replace("1e3", "null"))
    assert (series.values, series.commits, series.dates) == ((2.5,), ("aa11",), DATES[:1])


def test_what_is_no_hash_becomes_an_unknown_commit():
    assert parse_page(AWKWARD.replace("bb22", "--all")).commits == ("aa11", "")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("", "no chart data"),
        ('<h1>Sign in</h1>{"x": [1], "y": [2]}', "no chart data"),
        (AWKWARD.replace("trendData[7]", "trendData[8]"), "default counter"),
        (AWKWARD.replace("1e3,", ""), "differ in length"),
        (AWKWARD.replace("'bb22', ", ""), "differ in length"),
        (AWKWARD.replace("1e3", "fast"), "not a number"),
        (AWKWARD.replace("1e3", "f(1)"), "plain values"),
        (AWKWARD.replace("2026-01-02", "02/01/2026"), "dates"),
        (AWKWARD[: AWKWARD.index("2.5")], "cut short"),
        (AWKWARD.replace("[5]", "[" * 500), "nested"),
        (with_table('{"Unchanged": []}'), "0 default counters"),
        (with_table(f'{{"Unchanged": [{ROW}, {ROW.replace("7", "70")}]}}'), "2 default counters"),
        (with_table(f'{{"Unchanged": [{ROW.replace("7", "7.5")}]}}'), "table of counters"),
        (with_table("{Unchanged: rows()}"), "table of counters"),
        (with_table('{"a":' * 100_000), "table of counters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_that_is_not_understood_says_why(page, cause):
    history = parse_page(page)
    assert "not understood" in history.reason
    assert cause in history.reason
    assert not history.transient


def test_a_page_without_points_is_no_series():
    assert parse_page(write_page(Series(()))).reason == "The history page holds no points."


PIECES = [*"[]{}(),:'\"`\\/\n", "/*", "//", "null", "NaN", "1e999", "\\ud800", "0001-01-01"]
PAGES = (AWKWARD, write_page(SERIES), write_older_page(SERIES))


@settings(max_examples=120)
@given(st.one_of(*(damaged(page, PIECES) for page in PAGES)))
def test_any_page_gives_a_sound_series_or_a_reason(page):
    history = parse_page(page)
    if isinstance(history, NoHistory):
        assert history.reason
        return
    assert history.values and all(map(math.isfinite, history.values))
    assert list(history.dates) == sorted(history.dates)
    assert {len(history.dates), len(history.commits)} <= {0, len(history.values)}
