from perftriage.core.analysis.spark import spark
from perftriage.core.model.assessment import Spark
from tests.support.charts import FILED, runs, spike, step


def test_a_spike_and_a_step_look_different():
    assert spark(runs(spike, noise=0), FILED) == Spark(bytes(18), bytes([7] + [0] * 11))
    assert spark(runs(step, noise=0), FILED) == Spark(bytes(18), bytes([7] * 12))


def test_the_last_cell_is_today():
    values = runs(lambda at: 100 + 20 * (0 <= at < 190), later=200, noise=0)
    assert spark(values, FILED).after == bytes([7] * 11 + [0])


def test_jitter_stays_low():
    for seed in range(20):
        cells = spark(runs(lambda at: 100, seed=seed), FILED)
        assert max(cells.before + cells.after) <= 5


def test_short_histories():
    assert spark([], None) == Spark()
    assert spark([5, 5], None) == Spark(bytes(2))
    assert spark([1, 2], 1) == Spark(bytes([0]), bytes([7]))
