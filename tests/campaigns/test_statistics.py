import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta, binom, binomtest

from hopwire.campaigns import statistics
from hopwire.campaigns.reliability import Reliability
from hopwire.campaigns.statistics import Tally, interim_analyses

TAIL = 0.025


def tally(scores, counts=1, weights=1):
    scores, counts, weights = np.array(np.broadcast_arrays(scores, counts, weights), float)
    kept = counts > 0
    return Tally(counts[kept], weights[kept], scores[kept], scores[kept], weights.max())


def interval(hits, trials, unknown=0, confidence=0.95):
    worst, best = (tally([1, 0], [k, trials - k]) for k in (hits, hits + unknown))
    return statistics.interval(worst, best, confidence)


@pytest.mark.parametrize("hits", [0, 1, 17, 39, 40])
def test_independent_trials_get_clopper_pearson(hits):
    expected = binomtest(hits, 40).proportion_ci()
    assert interval(hits, 40) == pytest.approx(expected)
    one_by_one = tally(np.arange(40) < hits)
    assert statistics.interval(one_by_one, one_by_one) == pytest.approx(expected)


def test_solver_failures_widen_both_ends():
    assert interval(30, 40, unknown=5) == pytest.approx((interval(30, 40)[0], interval(35, 40)[1]))


def test_equal_scores_have_the_bound_in_closed_form():
    assert tally([0.9], 50).lower(TAIL) == pytest.approx(0.9 * TAIL ** (1 / 50))
    assert tally([0.1], 50).upper(TAIL) == pytest.approx(1 - 0.9 * TAIL ** (1 / 50))


@pytest.mark.parametrize("tail", [TAIL, 1e-4])
@pytest.mark.parametrize(
    ("hits", "misses"), [(2, 0), (2, 5), (50, 0), (10**6, 0), (2, 10**6), (10**9, 10**8)]
)
def test_the_integral_gives_the_beta_quantile_where_that_is_the_answer(hits, misses, tail):
    nearly_binary = tally([1, 1 - 1e-13, 0], [1, hits - 1, misses])
    expected = beta.ppf(tail, hits, misses + 1)
    found = nearly_binary.lower(tail)
    assert found == pytest.approx(expected, rel=1e-5)
    assert 1 - found == pytest.approx(1 - expected, rel=1e-4)


@given(st.integers(0, 10**6), st.integers(1, 12), st.booleans())
@settings(max_examples=25)
def test_the_bound_is_the_quantile_that_defines_it(seed, size, weighted):
    rng = np.random.default_rng(seed)
    scores = rng.beta(2, 0.5, size)
    weights = rng.choice([0.2, 3, 35], size) if weighted else np.ones(size)
    draws = rng.exponential(size=(100_000, size + 1)) * np.append(weights, weights.max())
    means = draws @ np.append(scores, 0) / draws.sum(axis=1)
    below = np.mean(means < tally(scores, 1, weights).lower(TAIL))
    assert below == pytest.approx(TAIL, abs=0.0025)  # five standard errors


@pytest.mark.parametrize("score", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("size", [5, 50])
def test_each_tail_alone_when_a_few_instances_always_fail(score, size):
    """The risks are exact sums over the binomial distribution of the good instances."""
    good = np.arange(size + 1)
    lower = np.array([tally([score, 0], [k, size - k]).lower(TAIL) for k in good])
    upper = np.array([tally([score, 0], [k, size - k]).upper(TAIL) for k in good])
    for share in np.linspace(0.002, 0.998, 499):
        chances = binom.pmf(good, size, share)
        assert chances[lower > share * score].sum() <= TAIL
        assert chances[upper < share * score].sum() <= TAIL


def test_each_tail_alone_when_the_failures_are_among_the_faults_with_high_rates():
    heavy = np.arange(5)
    weights = [0.2, 3, 35, 35]
    lower = np.array(
        [tally([1, 1, 1, 0], [600, 100, 4 - k, k], weights).lower(TAIL) for k in heavy]
    )
    upper = np.array(
        [tally([0, 0, 0, 1], [600, 100, 4 - k, k], weights).upper(TAIL) for k in heavy]
    )
    for chance in np.linspace(0.01, 0.99, 99):
        share = chance * 4 * 35 / 560
        assert binom.pmf(heavy, 4, chance)[lower > 1 - share].sum() <= TAIL
        assert binom.pmf(heavy, 4, chance)[upper < share].sum() <= TAIL


@pytest.mark.parametrize("failure", [0.03, 0.3])
@pytest.mark.parametrize("alike", [0.01, 1, 100], ids=["by instance", "mixed", "by trial"])
@pytest.mark.parametrize(("instances", "each"), [(5, 40), (50, 20)])
def test_each_tail_alone_when_trials_share_instances(failure, alike, instances, each):
    rng, repeats = np.random.default_rng(0), 100
    chances = rng.beta(alike * (1 - failure), alike * failure, (repeats, instances))
    tallies = [
        tally(*np.unique(hits / each, return_counts=True)) for hits in rng.binomial(each, chances)
    ]
    allowed = binom.ppf(0.999, repeats, TAIL)
    assert sum(each.lower(TAIL) > 1 - failure for each in tallies) <= allowed
    assert sum(each.upper(TAIL) < 1 - failure for each in tallies) <= allowed


@pytest.mark.parametrize("failure", [0.005, 0.03, 0.1, 0.5])
def test_each_tail_alone_when_a_campaign_stops_at_its_precision(failure):
    rng, (counts, confidence), ends = np.random.default_rng(0), interim_analyses(0.02), []
    for _ in range(500):
        hits = np.cumsum(rng.binomial(np.diff([0, *counts]), 1 - failure))
        intervals = (interval(k, n, 0, confidence) for k, n in zip(hits, counts, strict=True))
        ends.append(next((low, high) for low, high in intervals if high - low <= 0.04))
    low, high = np.transpose(ends)
    assert np.mean(low > 1 - failure) <= TAIL
    assert np.mean(high < 1 - failure) <= TAIL


def test_the_unsampled_tail_is_the_whole_gap_between_exact_bounds():
    estimate, low, high = Reliability(0.5, 1, ((0.8, 0.8, 0.8),))(1)
    assert (estimate, low) == pytest.approx((np.exp(-0.5) * (1 + 0.5 * 0.8),) * 2)
    assert high - low == pytest.approx(1 - 1.5 * np.exp(-0.5))
