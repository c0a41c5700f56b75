import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.segment import Segment

from perftriage.core.model.assessment import Spark, TestAssessment
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.judgement import Judgement, Shape, Verdict
from perftriage.core.model.series import Series
from perftriage.core.units import Quantity
from perftriage.tui.ascii import AsciiFilter
from perftriage.tui.text.cells import sparkline
from perftriage.tui.widgets.plots import MOST_ROWS, ValueAxis, history_plot


def plot(values, filed, width=60, height=8, **options):
    judgement = Judgement(Verdict.UNCLEAR, Shape.STEP, "", filed_index=filed)
    value = Quantity(1, "ns")
    test = TestAssessment(FiledTest("T", value, value), judgement, Verdict.UNCLEAR, "")
    lines = history_plot(Series(tuple(values), "ns"), test, width, height, **options)
    return [line.plain for line in lines]


def test_a_step_is_one_joined_line_over_the_earlier_level():
    assert plot([100] * 200 + [130] * 3, 200, 30, 4, dated=False) == [
        "130 ns ┤             ╭────────",
        "120 ns ┤             │        ",
        "110 ns ┤             │        ",
        "100 ns ┤─────────────╯┄┄┄┄┄┄┄┄",
    ]


@pytest.mark.parametrize("later", [3, 7, 40, 500])
def test_the_runs_since_the_alert_get_a_third_of_the_width_or_more(later):
    top = next(line for line in plot([100] * 300 + [130] * later, 300, 80) if "╭" in line)
    assert 0.3 <= len(top[top.index("╭") :]) / 72 <= 0.7


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (411.3, 463.9, ["460 ns", "440 ns", "420 ns", "400 ns"]),
        (1903, 2317, ["2.2 μs", "2.0 μs"]),
        (0.0123, 0.0171, ["0.016 ns", "0.014 ns", "0.012 ns"]),
    ],
)
def test_axis_values_are_round_and_lie_on_their_rows(low, high, labels):
    axis = ValueAxis(low, high, 7, "ns")
    assert list(axis.labels().values()) == labels
    for row, label in axis.labels().items():
        number, unit = label.split()
        assert axis.row(float(number) * (1000 if unit == "μs" else 1)) == row


def test_a_wild_point_is_an_arrow_and_does_not_flatten_the_step():
    lines = plot([100] * 20 + [9000] + [100] * 19 + [110] * 8, 40, 80)
    assert "↑" in lines[0] and not re.search(r"\d{4}", "".join(lines))


def test_a_chart_stops_growing():
    assert len(plot([1, 2, 3], 1, height=40)) == MOST_ROWS + 1


def test_ascii_has_a_stand_in_for_every_sign():
    drawn = "".join(plot([100, 130, 90, 110] * 90 + [900], 300, window=range(361), cursor=5))
    [segment] = AsciiFilter().apply([Segment(drawn)], None)
    assert segment.text.isascii() and "?" not in segment.text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=40),
    st.integers(18, 60),
    st.integers(3, 14),
    st.data(),
)
def test_any_history_fills_its_box_exactly(values, width, height, data):
    index = st.integers(0, len(values) - 1)
    start = data.draw(index)
    window = data.draw(st.sampled_from([None, range(start, len(values)), range(start + 1)]))
    lines = plot(values, data.draw(st.none() | index), width, height, window=window, cursor=start)
    assert [len(line) for line in lines] == [width] * height


@pytest.mark.parametrize("width", [13, 22, 31])
@pytest.mark.parametrize("later", [b"\7\0", b"\7" * 11 + b"\0"])
def test_a_sparkline_fills_its_width_and_ends_with_today(width, later):
    drawn = sparkline(Spark(bytes(18), later), Verdict.NOISE, width).plain
    assert len(drawn) == width and re.fullmatch("▁+│▅+▁+", drawn)
