"""What must hold for any history."""

import json
import random

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from perftriage.core.analysis.judge import judge_test
from perftriage.core.analysis.raw_series import judge_values
from perftriage.core.analysis.scan.detect import find_lasting_steps
from perftriage.core.analysis.spark import spark
from perftriage.core.model.judgement import Verdict
from perftriage.core.units import quantity
from tests.support.charts import filed, history

FACTORS = st.sampled_from([1e-9, 1e-3, 0.37, 3, 1024, 1e6, 1e12])


@st.composite
def alerts(draw):
    """Levels, modes, outliers, slopes and coarse clocks, with an alert anywhere."""
    source = random.Random(draw(st.integers(0, 10**6)))
    noise, hops, slope = (source.choice(c) for c in ([0, 0.3, 2, 8], [0, 0.05, 0.4], [0, 0, 0.2]))
    digits, values, edges = source.choice([0, 2, 9]), [], []
    for _ in range(source.randint(1, 4)):
        level = source.choice([100, 100, 103, 120, 80])
        edges.append(len(values))
        for _ in range(source.choice([1, 3, 6, 15, 50])):
            centre = level + 20 * (source.random() < hops) + slope * len(values)
            values.append(round(source.gauss(centre, noise), digits))
    return values, source.choice([*edges[1:], source.randrange(len(values))])


def judge(values, index, unit="ns", **fields):
    test = filed(values[index - 1], values[index], unit=unit, first=index - 1, last=index, **fields)
    return judge_test(test, history(values, unit=unit))


def gist(judgement):
    return judgement.verdict, judgement.shape, judgement.step_index, judgement.range


@settings(max_examples=70)
@given(alerts(), FACTORS)
def test_scale_changes_nothing(alert, factor):
    values, index = alert
    scaled = [value * factor for value in values]
    assert judge_values(scaled, index) == judge_values(values, index)
    assert judge_values(scaled) == judge_values(values)
    assert gist(judge(scaled, index)) == gist(judge(values, index))
    plain, large = find_lasting_steps([history(values), history(scaled)])
    assert [step.index for step in plain] == [step.index for step in large]


@given(alerts(), st.sampled_from(["μs", "ms", "secs", "KB", "frames", None]))
def test_the_unit_changes_nothing(alert, spelling):
    values, index = alert
    converted = [quantity(value, spelling) for value in values]
    judgement = judge([each.value for each in converted], index, converted[0].unit)
    assert gist(judgement) == gist(judge(values, index))


@given(alerts())
def test_higher_is_better_is_the_mirror_image(alert):
    values, index = alert
    assert judge_values([-v for v in values], index, True) == judge_values(values, index)


@settings(max_examples=100)
@given(alerts() | st.tuples(st.lists(st.floats(-1e300, 1e300), min_size=1), st.integers(0, 40)))
def test_any_numbers_give_a_whole_judgement(alert):
    values, index = alert[0], alert[1] % len(alert[0])
    judgement = judge(values, index)
    json.dumps(msgspec.to_builtins(judgement), allow_nan=False)
    assert judgement.reason.endswith(".")
    assert bool(judgement.would_settle) == (judgement.verdict is Verdict.UNCLEAR)
    assert not judgement.verdict.closable or len(values) - index > 3
    cells = spark(values, index)
    assert max(cells.before + cells.after) <= 7
