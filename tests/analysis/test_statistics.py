import numpy as np
import pytest
from scipy.stats import binomtest

from hopwire.analysis.statistics import share_interval


def interval(hits, trials, unknown=0):
    return share_interval(*np.broadcast_arrays(np.atleast_1d(hits) * 1.0, unknown, trials))


@pytest.mark.parametrize("hits", [0, 1, 17, 39, 40])
def test_independent_trials_get_clopper_pearson(hits):
    expected = binomtest(hits, 40).proportion_ci()
    assert interval(hits, 40) == pytest.approx(expected)
    assert interval(np.arange(40) < hits, 1) == pytest.approx(expected)


def test_solver_failures_widen_both_ends():
    assert interval(30, 40, unknown=5) == pytest.approx((interval(30, 40)[0], interval(35, 40)[1]))


@pytest.mark.parametrize("failure", [0.002, 0.03, 0.3])
@pytest.mark.parametrize("alike", [0.01, 1, 100], ids=["by instance", "mixed", "by trial"])
@pytest.mark.parametrize(("instances", "each"), [(5, 40), (50, 20)])
def test_coverage_when_trials_share_instances(failure, alike, instances, each):
    rng = np.random.default_rng(0)
    chances = rng.beta(alike * (1 - failure), alike * failure, (500, instances))
    intervals = [interval(hits, each) for hits in rng.binomial(each, chances)]
    assert np.mean([low <= 1 - failure <= high for low, high in intervals]) >= 0.93
