import json
import random
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perftriage.core.clock import parse_iso
from perftriage.core.errors import InputError
from perftriage.core.history.files.cells import parse_date, parse_number
from perftriage.core.history.files.read import read_results
from perftriage.core.settings.history import FileSettings
from tests.support.results import HEADER, day, rows_of, sha, stepping, table, write

VALUES = stepping(count=20, at=10, before=1200, after=1500)
ROWS = rows_of("Café.Pay(a, b)", VALUES, "µs")


@pytest.fixture
def read(tmp_path):
    def run(content, name="results.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_results([path], FileSettings(**options))

    return run


def with_column(at, change):
    return [[change(cell) if i == at else cell for i, cell in enumerate(row)] for row in ROWS]


def spelt(form):
    return with_column(2, lambda iso: datetime.fromisoformat(iso).strftime(form))


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


SAME = {
    "plain": table(ROWS),
    "tabs": table(ROWS, delimiter="\t"),
    "semicolons": table(ROWS, delimiter=";"),
    "decimal commas": table(with_column(3, lambda v: str(v).replace(".", ",")), delimiter=";"),
    "grouped with points": table(with_column(3, german), delimiter=";"),
    "grouped with commas": table(with_column(3, lambda v: f"{v:,.2f}")),
    "BOM": table(ROWS).encode("utf-8-sig"),
    "UTF-16": table(ROWS, delimiter="\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": table(ROWS).encode("cp1252"),
    "header's case": table(ROWS, [" Test", "COMMIT", "Date ", "Value", "UNIT"]),
    "title rows": 'sep=,\n[Nightly] "results\nName,Value\n,,,\n' + table(ROWS),
    "empty rows": table(ROWS).replace("\n", "\n\n,,,,\n") + "# the end\n",
    "two files joined": table(ROWS[:5]) + table(ROWS[5:]),
    "shuffled": table(random.Random(1).sample(ROWS, len(ROWS))),
    "columns reversed": table([row[::-1] for row in ROWS], HEADER[::-1]),
    "unit in the header": table([row[:4] for row in ROWS], [*HEADER[:3], "Value (us)"]),
    "unit in the cell": table([[*row[:3], f"{row[3]} us"] for row in ROWS], HEADER[:4]),
    "invisible marks": table(ROWS).replace("a, b", "a,\xa0b", 1).replace("Caf", "\u200bCaf", 2),
    "day first": table(spelt("%d.%m.%Y %H:%M")),
    "month first": table(spelt("%m/%d/%y %I:%M:%S %p")),
    "JSON Lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
    "JSON array": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    results = read(SAME[form])
    (test,) = results.tests
    assert (test.name, test.series.unit) == ("Café.Pay(a, b)", "ns")
    assert test.series.values == pytest.approx([value * 1000 for value in VALUES])
    assert test.series.commits == tuple(map(sha, range(20)))
    assert test.series.dates == tuple(map(day, range(20)))
    assert results.problems == results.notices == ()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-04 15:30",
        "2026-03-04T17:30:00+02:00",
        "2026/3/4 3:30 PM",
        "4/3/2026 15:30:00 UTC",
        "March 4th, 2026 at 3:30 pm",
        "04-Mar-26 15:30",
        "Wed, 04 Mar 2026 10:30:00 -0500",
        "Wed Mar 4 16:30:00 2026 +0100",
        "2026-03-04 16:30:00 +0100",
        "20260304153000",
        "1772638200",
        "1772638200000",
        "46085.645833333",
    ],
)
def test_date_spellings(text):
    assert parse_date(text, lambda: "day-first") == parse_iso("2026-03-04T15:30")


@pytest.mark.parametrize(
    "text", ["12", "soon", "2026-02-30", "9999-01-01", "1/2", "1/2/2026 25:00"]
)
def test_what_is_no_date(text):
    with pytest.raises(ValueError):
        parse_date(text, lambda: "day-first")


@pytest.mark.parametrize(
    ("text", "mark", "expected"),
    [
        ("1 234,5", "comma", 1234.5),
        ("1'234.5", "point", 1234.5),
        ("1,5E-03", "comma", 0.0015),
        ("\u22121.5", "point", -1.5),
        ("1.234", "comma", 1234),
    ],
)
def test_number_spellings(text, mark, expected):
    assert parse_number(text, mark) == (expected, "")


def test_ambiguous_dates_name_the_option_that_settles_them(read):
    text = "test,date,value\na,01/02/2026,1\na,02/01/2026,2\n"
    with pytest.raises(InputError, match=r"line 2: .*01/02/2026.*ambiguous.*--dates day-first"):
        read(text)
    assert read(text, dates="day-first").tests[0].series.values == (2, 1)
    assert read(text, dates="month-first").tests[0].series.values == (1, 2)


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(InputError, match="line 2 has the day first.*line 3 the month"):
        read("test,date,value\na,13/02/2026,1\na,02/14/2026,2\n")


@pytest.mark.parametrize("delimiter", ",;\t")
def test_an_ambiguous_number_names_the_option_that_settles_it(read, delimiter):
    text = table(rows_of("a", [987, "1,234"], "ns"), delimiter=delimiter)
    with pytest.raises(InputError, match=r'line 3: "1,234" is ambiguous.*--decimal point'):
        read(text)
    assert read(text, decimal="point").tests[0].series.values == (987, 1234)
    assert read(text, decimal="comma").tests[0].series.values == (987, 1.234)


def test_semicolons_with_three_decimals_throughout_are_read_and_remarked_on(read):
    results = read(table(rows_of("a", ["1,234", "1,250"], "ns"), delimiter=";"))
    assert results.tests[0].series.values == (1.234, 1.25)
    assert "--decimal point" in results.notices[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,c9,2026-03-01,n/a,ms", "not a number"),
        ("a,c9,2026-03-01,#DIV/0!,ms", "not a number"),
        ("a,c1,2026-01-01,nan,ms", "not a number"),
        ("a,c1,2026-01-01,1e400,ms", "out of range"),
        ("a,c9,2026-03-01,,ms", "no value"),
        ("a,c9,yesterday,1,ms", "not a date"),
        ("a,c9,,1,ms", "no date"),
        (",c9,2026-03-01,1,ms", "no test"),
        ("a,c1,2026-01-01,1,234,ms", "6 cells"),
        ("a,c9,2026-03-01,1,", "no unit"),
        ("a,c9,2026-03-01,1 s,ms", "two units"),
        ('"a"b,c9,2026-03-01,1,ms', "quote"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_the_rest_is_kept(read, row, cause):
    good = "a,c1,2026-01-01,1.5,ms\n", "a,c2,2026-01-02,2.5,ms\n"
    results = read(f"Title\n{','.join(HEADER)}\n{good[0]}\n{row}\n{good[1]}")
    (problem,) = results.problems
    assert "results.csv, line 5: " in problem and cause in problem
    assert results.tests[0].series.values == (1.5e6, 2.5e6)


def test_an_open_quote_reports_the_rows_that_it_swallows(read):
    results = read('test,value,note\na,1,\na,2,"oops\na,3,\na,4,\n')
    assert "line 3" in results.problems[0] and "up to line 5" in results.problems[0]


def test_bad_json_lines_are_reported_by_line(read):
    lines = ['{"test": "a", "value": 1}', "{oops", "[" * 5000, "3", '{"test": "a", "value": true}']
    results = read("\n".join(lines), "results.jsonl")
    assert [problem.split(", line ")[1][0] for problem in results.problems] == list("2345")


def test_configurations_directions_and_kinds_of_unit_stay_apart(read):
    results = read(
        "test,value,unit,config,higher_is_better\n"
        "a,1,ms,arm,\na,2,ms,x64,\na,3,KB,x64,\nb,4,points,x64,YES\nc,5,ops/sec,x64,\n"
    )
    assert [(t.id, str(t.config), t.series.higher_is_better) for t in results.tests] == [
        ("a", "arm", False),
        ("a", "x64", False),
        ("a - B", "x64", False),
        ("b", "x64", True),
        ("c", "x64", True),
    ]


def test_repeated_commits_count_once_by_their_median(read):
    results = read(table(rows_of("a", [1, 9, 2, 5], "ns", commits=["x", "x", "x", "y"])))
    assert results.tests[0].series.values == (2, 5)
    assert "more than once" in results.notices[0]


@pytest.mark.parametrize("step", [1, -1])
def test_commits_of_one_day_keep_the_order_of_a_sorted_file(read, step):
    rows = [["a", sha(i), datetime.fromtimestamp(day(i // 3), UTC), i, "B"] for i in range(9)]
    results = read(table(rows[::step]))
    assert results.tests[0].series.values == tuple(range(9))
    assert "--clone" in results.notices[0]


@pytest.mark.parametrize("filler", [",", '"', " ", "1", "(", "1,", "\n", "\0"])
def test_long_runs_of_one_character_end_in_a_result(read, filler):
    """Anything quadratic would not finish."""
    results = read(table(ROWS) + "a,b,c," + filler * 300_000)
    assert len(results.tests[0].series.values) == 20 and results.problems


PIECES = [*HEADER, *',;\t"\n\r.-:/ {}[]\0µ', "1", "234", "2026", "13", "e9", "PM", "²", "٣", "\x1b"]
NOISE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(st.sampled_from(["plain", "decimal commas", "day first", "JSON Lines"]), NOISE, st.data())
def test_a_damaged_table_gives_a_result_or_a_clear_error(tmp_path, form, noise, data):
    text = SAME[form]
    at = data.draw(st.integers(0, len(text)))
    path = write(tmp_path / "fuzzed.csv", text[:at] + noise + text[at + 3 :])
    try:
        results = read_results([path], FileSettings())
    except InputError as error:
        assert "fuzzed.csv" in str(error)
    else:
        assert all(abs(v) < 1e120 for test in results.tests for v in test.series.values)


@given(st.lists(st.lists(NOISE, min_size=5, max_size=5), max_size=8))
def test_every_row_is_either_read_or_reported(tmp_path, cells):
    rows = [[f"t{n}", *row[1:]] for n, row in enumerate(cells)]
    path = write(tmp_path / "fuzzed.csv", table([*ROWS, *rows]).replace("\r", ""))
    results = read_results([path], FileSettings(dates="day-first", decimal="point"))
    assert len(results.tests) - 1 + len(results.problems) == len(rows)


@pytest.mark.parametrize("extra", ["note", 'a "quoted" key', ""])
def test_json_lines_may_differ_from_the_first_in_keys_and_types(read, extra):
    records = [
        {"Name": "a", "Value": 1, "sha": sha(0), extra: [1]},
        {"sha": sha(1), "Value": 2.5, "Name": "a", extra: None},
        {"Name": "a", "Value": "3", "sha": sha(2)},
        {"test": "a", "value": 4, "commit": sha(3)},
        {"Name": "a", "Value": 5, "sha": sha(4), extra: 0, "Config": "other"},
        {"Name": "a", "Value": True, "sha": sha(5), extra: 0},
        {},
    ]
    results = read("\n".join(map(json.dumps, records)), "results.jsonl")
    assert {test.series.values for test in results.tests} == {(1, 2.5, 3, 4), (5,)}
    assert [f"line {n}:" in text for n, text in enumerate(results.problems, 6)] == [True, True]


def test_lines_keep_their_numbers_in_a_long_table_without_quotes(read):
    rows = [row for test in range(100) for row in rows_of(f"t{test}", VALUES)]
    results = read(table(rows).replace("\n", "\n\n").replace(",", ", ") + "t0, x, y, z, ms")
    assert {test.series.values for test in results.tests} == {tuple(v * 1e6 for v in VALUES)}
    (problem,) = results.problems
    assert f"line {2 * len(rows) + 3}:" in problem


@pytest.mark.parametrize("slip", ["PAY", "pay.", "\uff50ay"])
def test_a_slip_in_a_name_is_remarked_on_but_tests_that_run_side_by_side_are_not(read, slip):
    rows = rows_of("pay", VALUES)
    (notice,) = read(table([*rows[:5], [slip, *rows[5][1:]], *rows[6:]])).notices
    assert f'line 7: "{slip}" is kept apart from "pay"' in notice
    assert read(table(rows + rows_of(slip, VALUES))).notices == ()
