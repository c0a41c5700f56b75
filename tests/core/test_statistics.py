"""Our own statistics agree with scipy's. They are ours because scipy is slow to import and call."""

import numpy as np
import pytest

from perftriage.core.analysis.changepoints.levels import level_of
from perftriage.core.analysis.judge import classic_figures
from perftriage.core.lab.search import rank_test

pytestmark = pytest.mark.parametrize("seed", range(5))


@pytest.fixture
def stats():
    from scipy import stats  # not while collecting, which every worker does

    return stats


def skewed(seed, count):
    return np.random.default_rng(seed).lognormal(3, 0.4, count).tolist()


def test_a_level_is_the_median_and_the_scaled_median_deviation(stats, seed):
    values = skewed(seed, 20 + seed)
    level = level_of(values)
    assert level.value == pytest.approx(np.median(values))
    assert level.noise == pytest.approx(stats.median_abs_deviation(values, scale="normal"), 1e-4)


def test_the_earlier_agents_figures(stats, seed):
    *prior, compare = skewed(seed, 30)
    figures = classic_figures(prior, compare)
    assert figures.deviation == pytest.approx(stats.tstd(prior))
    assert figures.z == pytest.approx(stats.zmap([compare], prior, ddof=1)[0])


def test_a_comparisons_interval_holds_the_shifts_that_mann_whitney_accepts(stats, seed):
    values = skewed(seed, 30)
    before, after = np.array(values[:15]), np.array(values[15:]) + 5
    low, high = rank_test.Comparison([(tuple(before), tuple(after))]).interval()

    def p_value(shift):
        return stats.mannwhitneyu(before, after - shift, method="asymptotic").pvalue

    for end, outwards in ((low, -1e-9), (high, 1e-9)):
        assert 0.04 < p_value(end + outwards) < 0.05 < p_value(end - outwards) + 0.005


def test_the_odds_are_scaled_by_mann_whitneys_exact_distribution(stats, seed):
    m, n = 2 + seed, 4
    values = skewed(seed, m + n)
    wins = stats.permutation_test(
        (values[:m], values[m:]),
        lambda a, b, axis: stats.mannwhitneyu(b, a, axis=axis, method="asymptotic").statistic,
        n_resamples=np.inf,
    ).null_distribution
    expected = [np.log(np.exp(tilt * wins).mean()) for tilt in rank_test._TILTS]
    assert rank_test._log_mean_by_chance(m, n) == pytest.approx(expected)
