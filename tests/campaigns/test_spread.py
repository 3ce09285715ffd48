"""Many boards at once: distributions, envelopes and the ranking of tolerances."""

import tracemalloc
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from support import network

import hopwire as hw
from hopwire.campaigns.survival import survived
from hopwire.campaigns.tolerances import variance_removed
from hopwire.circuits.identities import identities
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.reports import spread_claims

PROBLEM = hw.Assignment.random(3, 1)
MANY = hw.Instances(partial(hw.Assignment.random, 3, 1), 4, endless=True)
BOARD = hw.Hardware(neuron="integrator", wiring="bus", amplifier="TL074", supply="12V")


def campaign(problem=PROBLEM, hardware=None, corners=None, **keys):
    study = hw.Study(
        problem, hardware or hw.Hardware(), campaign=hw.Campaign(**keys), corners=corners or {}
    )
    return hw.run_campaign(study, engine="fast", audit=0, workers=1), study


@cache
def with_opens():
    return campaign(trials=60, tolerance="3%", faults=[hw.RandomFaults(kind="open", counts=[3, 0])])


def scores(results, name="margin", point=0):
    return np.array([getattr(t, name) for t in results.trials() if t.point == point], float)


def remarks(ranking):
    return " ".join(spread_claims.ranking_remarks(ranking))


# Distributions


@pytest.mark.parametrize("every", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_distributions_are_those_of_the_trials(every):
    results, _ = campaign(faults=[hw.RandomFaults(every=True)]) if every else with_opens()
    found = hw.distributions(results, 0)
    assert list(found) == ["margin", "settling_time", "power"]
    for name, own in found.items():
        trials = [t for t in results.trials() if t.point == 0 and getattr(t, name) is not None]
        values, weights = np.array([(getattr(t, name), t.weight) for t in trials]).T
        failed = np.array([not survived(t, results.points[0]) for t in trials])
        assert failed.any()
        assert (len(set(weights)) > 1) == every
        assert (own.trials, own.missing) == (len(trials), results.points[0].trials - len(trials))
        assert own.mean == pytest.approx(np.average(values, weights=weights))
        assert own.sigma == pytest.approx(np.cov(values, aweights=weights, ddof=0) ** 0.5)
        for rank, value in own.percentiles.items():
            exact = np.percentile(values, rank, weights=weights, method="inverted_cdf")
            assert 0 <= value - exact <= np.ptp(values) / 80_000
        for shares, chosen in ((own.failed, failed), (own.survived, ~failed)):
            expected, _ = np.histogram(values[chosen], own.edges, weights=weights[chosen])
            assert shares == pytest.approx(expected / weights.sum())


def test_the_default_point_is_the_first_without_faults():
    results, _ = with_opens()
    assert hw.distributions(results)["margin"].least == scores(results, point=1).min()


@pytest.mark.slow
def test_the_memory_of_distributions_is_flat():
    results, _ = campaign(trials=1)
    (trial,) = results.trials()
    peaks = []
    for first, last in ((1, 45_000), (45_001, 135_000)):
        numbers = range(first, last + 1)
        results.store.add([trial._replace(trial=k, margin=k * 1e-6) for k in numbers])
        tracemalloc.start()
        margin = hw.distributions(results)["margin"]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert margin.trials == last
        assert margin.percentiles[50] == pytest.approx(last / 2 * 1e-6, rel=1e-4)
    assert peaks[1] < 1.1 * peaks[0]


# Envelopes


def test_an_envelope_is_that_of_ngspice_s_replays():
    results, study = with_opens()
    found = hw.envelope(results, study, ["u1_1", "R20"], 0, boards=4, failures=2)
    assert (found.trials, found.failed) == (60, 60 - results.points[0].survived)
    assert (found.engines, found.differing, len(found.sampled)) == (("fast",), (), 4)
    traces = [hw.replay(study, trial).trace for trial in found.sampled]
    for band, signals in zip(
        found.bands.values(),
        zip(*(hw.probe(trace, ["u1_1", "R20"]) for trace in traces), strict=True),
        strict=True,
    ):
        pairs = zip(traces, signals, strict=True)
        table = [np.interp(found.time, trace.time, signal.values) for trace, signal in pairs]
        close = partial(pytest.approx, abs=0.02 * np.ptp(table))
        assert band.least == close(np.min(table, axis=0))
        assert band.most == close(np.max(table, axis=0))
        assert band.median == close(np.median(table, axis=0))
    failure, _ = found.bands["u1_1"].failures
    assert not survived(failure.trial, results.points[0])
    end = hw.replay(study, failure.trial.trial).trace["u1_1"][-1]
    assert failure.values[-1] == pytest.approx(end, rel=0.01)


def test_an_envelope_hides_no_peak():
    results, study = with_opens()
    bands = hw.envelope(results, study, ["u1_*"], 0, boards=60, failures=50).bands
    for band in bands.values():
        assert band.failures
        for run in band.failures:
            assert band.least.min() <= run.values.min()
            assert run.values.max() <= band.most.max()


def test_an_envelope_says_when_it_mixes_problems():
    results, study = campaign(MANY, trials=12, tolerance="1%")
    mixed = hw.envelope(results, study, ["v1_*"])
    assert "4 different problems" in " ".join(spread_claims.envelope_remarks(mixed))
    assert max(band.most[-1] - band.least[-1] for band in mixed.bands.values()) > 4
    one = hw.envelope(results, study, ["v1_*"], instance=2)
    assert (one.sampled, one.trials, one.instances) == ((3, 7, 11), 3, 1)
    assert max(band.most[-1] - band.least[-1] for band in one.bands.values()) < 1


def test_an_envelope_says_when_runs_never_settle():
    rushed = hw.Study(
        PROBLEM, simulation=hw.Simulation(deadline="2us"), campaign=hw.Campaign(trials=3)
    )
    results = hw.run_campaign(rushed, engine="fast", audit=0, workers=1)
    found = hw.envelope(results, rushed, ["v1_1"])
    assert (found.unsettled, found.failed, list(hw.distributions(results))) == (3, 3, ["margin"])
    assert "3 of the sample never settled" in " ".join(spread_claims.envelope_remarks(found))


def shifting_qubo(index):
    """Two problems, of which the second has no weight between its first two variables."""
    return hw.Qubo([[-1.0, 2.0 * (1 - index), 1.5], [0, -0.7, 1.2], [0, 0, -0.4]])


def test_a_designator_that_is_another_part_on_another_problem_is_refused():
    results, study = campaign(hw.Instances(shifting_qubo, 2), trials=4)
    with pytest.raises(hw.InputError, match="R1 is not the same on every problem's board"):
        hw.envelope(results, study, ["R1"])
    assert hw.envelope(results, study, ["R1"], instance=1).sampled == (2, 4)


def test_another_study_is_refused():
    results, study = with_opens()
    other = replace(study, campaign=study.campaign.model_copy(update={"seed": 2}))
    for call in (partial(hw.envelope, probes=["u1_1"]), hw.rank_tolerances):
        with pytest.raises(hw.InputError, match="different circuit"):
            call(results, other)


# The ranking


def bias_of_the_weakest_output(circuit):
    neuron = np.abs(hw.simulate(circuit, engine="fast").outputs[-1] - 0.5).argmin()
    resistors = circuit.resistors
    (row,) = np.flatnonzero((resistors.role == Role.BIAS) & (resistors.neuron == neuron))
    return resistors.designator(row)


def test_a_planted_culprit_is_found_with_fewer_trials_than_parts():
    culprit = bias_of_the_weakest_output(hw.build(PROBLEM))
    results, study = campaign(trials=20, tolerance={"resistors": "0.1%", culprit: "3%"})
    ranking = hw.rank_tolerances(results, study, boards=60)
    assert ranking.varied_parts == len(study.circuit().resistors) > 20
    assert [part.name for part in ranking.parts if part.explains] == [culprit]
    assert ranking.parts[0].share > 0.9
    assert ranking.classes[0].name == "bias"
    assert ranking.predicted == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_the_ranking_is_what_a_campaign_for_each_exact_part_gives():
    run = partial(campaign, trials=200)
    results, study = run(tolerance="2%")
    ranking = hw.rank_tolerances(results, study, boards=200)

    def removed(key):
        exact, _ = run(tolerance={"resistors": "2%", key: 0})
        return 1 - scores(exact).var() / scores(results).var()

    resistors = study.circuit().resistors
    shares = {name: removed(name) for name in map(resistors.designator, range(len(resistors)))}
    for part in ranking.parts:
        assert part.share == pytest.approx(shares[part.name], abs=0.005)
    for own in ranking.classes:
        assert own.share == pytest.approx(removed(own.name), abs=0.005)
    large = sorted((name for name in shares if shares[name] > 0.07), key=shares.get, reverse=True)
    assert len(large) > 1
    assert [part.name for part in ranking.parts[: len(large)]] == large


@pytest.mark.slow
def test_offsets_are_ranked_on_a_real_board():
    results, study = campaign(hardware=BOARD, trials=30, tolerance="0.01%", offset="10mV")
    ranking = hw.rank_tolerances(results, study, boards=40)
    assert ranking.parts[0].name.startswith("U")
    assert ranking.parts[0].label.endswith("(offset)")
    assert ranking.total.share > 0.99


def test_parts_that_have_no_effect_explain_nothing():
    """Capacitors set how fast the outputs move, and the problems set where they end."""
    results, study = campaign(MANY, trials=40, tolerance={"capacitors": "1%"})
    ranking = hw.rank_tolerances(results, study, boards=40)
    assert not any(own.explains for own in (ranking.total, *ranking.classes, *ranking.parts))
    assert "Tolerances are not shown to explain it" in remarks(ranking)
    assert "the problems and the start noise" in remarks(ranking)


def test_a_score_that_does_not_vary_is_not_ranked():
    ranking = hw.rank_tolerances(*campaign(trials=5), boards=30)
    assert (ranking.total, ranking.parts) == (None, ())
    assert "nothing to rank" in remarks(ranking)


@pytest.mark.slow
def test_the_spread_of_faults_is_not_laid_on_tolerances():
    ranking = hw.rank_tolerances(*with_opens(), 0, boards=60)
    assert ranking.sigma == pytest.approx(scores(with_opens()[0], point=1).std(), rel=0.01)
    assert ranking.predicted < 0.5
    assert "due to faults" in remarks(ranking)


@pytest.mark.slow
def test_a_part_is_followed_from_problem_to_problem():
    results, study = campaign(hw.Instances(shifting_qubo, 2), trials=30, tolerance="1%")
    ranking = hw.rank_tolerances(results, study, score="power", boards=30)
    first, second = (identities(study.circuit(k), Resistors) for k in range(2))
    assert first[: len(second)] != second
    assert ranking.varied_parts == len({*first, *second})


@pytest.mark.slow
def test_converters_and_drift_are_made_exact_too():
    hardware = hw.Hardware(inputs={"bits": 8, "gain_error": "1%"})
    hot = {"hot": hw.Corner(temperature=125, supply="-5%")}
    results, study = campaign(PROBLEM, hardware, hot, trials=30)
    ranking = hw.rank_tolerances(results, study, 1, boards=30)
    assert {"converters", "connections"} <= {own.name for own in ranking.classes}
    assert ranking.total.share == pytest.approx(1, abs=1e-3)
    assert ranking.predicted == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_a_board_that_takes_many_problems_is_counted_once():
    results, study = campaign(MANY, hw.Hardware(inputs={"bits": 8}), trials=120, tolerance="1%")
    ranking = hw.rank_tolerances(results, study, boards=30)
    assert (ranking.boards, ranking.instances) == (30, 4)
    assert ranking.predicted == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_a_network_is_ranked_by_its_error():
    small = network((2, 3, 1), ("tanh", "linear"), patterns=6)
    results, study = campaign(small, trials=30, tolerance={"resistors": "0.01%", "R2": "5%"})
    ranking = hw.rank_tolerances(results, study, boards=40)
    assert (ranking.score, ranking.parts[0].name) == ("error", "R2")
    found = hw.envelope(results, study, ["R2"], boards=5)
    assert found.time.tolist() == [1, 2, 3, 4, 5, 6]
    hw.plot_spread(hw.distributions(results), found, ranking).draw_without_rendering()


def test_intervals_cover_the_true_share_of_a_minimum():
    rng = np.random.default_rng(1)

    def paired(boards):
        outputs = rng.uniform(-1, 1, (boards, 3)) * [3, 1, 1]
        return outputs.min(axis=1), (outputs * [0, 1, 1]).min(axis=1)

    before, after = paired(400_000)
    true = 1 - after.var() / before.var()
    intervals = [variance_removed(*paired(100), 0.95)[1] for _ in range(400)]
    assert 0.92 < np.mean([low <= true <= high for low, high in intervals]) < 0.98


def test_a_share_that_rests_on_one_board_is_not_shown():
    after = np.random.default_rng(1).normal(0.5, 1e-3, 100)
    before = np.append(0.1, after[1:])
    share, (low, _) = variance_removed(before, after, 0.95)
    assert share > 0.99
    assert low < 0
