import numpy as np
import pytest
from scipy.stats import binomtest

from hopwire.analysis import statistics
from hopwire.analysis.reliability import Reliability
from hopwire.analysis.statistics import Tally, looks


def tally(hits, trials):
    hits, trials = np.broadcast_arrays(np.atleast_1d(hits) * 1.0, trials)
    return Tally(trials, trials, hits, hits, many=len(hits) > 1)


def interval(hits, trials, unknown=0, confidence=0.95):
    return statistics.interval(tally(hits, trials), tally(hits + unknown, trials), confidence)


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


@pytest.mark.parametrize("failure", [0.01, 0.3])
def test_coverage_with_uneven_rates(failure):
    rng = np.random.default_rng(0)
    weights, covered = np.repeat([0.2, 3, 35], [600, 100, 4]), []
    for hits in rng.random((1000, len(weights))) > failure:
        sums = [[np.sum(term)] for term in (weights, weights**2, weights * hits, weights * hits)]
        low, high = statistics.interval(*[Tally(*np.array(sums), many=False)] * 2)
        covered.append(low <= 1 - failure <= high)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("failure", [0.005, 0.03, 0.1, 0.5])
def test_coverage_when_a_campaign_stops_at_its_precision(failure):
    rng, (counts, confidence), covered = np.random.default_rng(0), looks(0.02), []
    for _ in range(500):
        hits = np.cumsum(rng.binomial(np.diff([0, *counts]), 1 - failure))
        intervals = (interval(k, n, 0, confidence) for k, n in zip(hits, counts, strict=True))
        low, high = next(ends for ends in intervals if ends[1] - ends[0] <= 0.04)
        covered.append(low <= 1 - failure <= high)
    assert np.mean(covered) >= 0.95


def test_the_unsampled_tail_is_the_whole_gap_between_exact_bounds():
    estimate, low, high = Reliability(0.5, 1, ((0.8, 0.8, 0.8),))(1)
    assert (estimate, low) == pytest.approx((np.exp(-0.5) * (1 + 0.5 * 0.8),) * 2)
    assert high - low == pytest.approx(1 - 1.5 * np.exp(-0.5))
