"""Each closed form of Piuri's against a direct evaluation."""

import numpy as np
import pytest
from support import network, simulate

import hopwire as hw
from hopwire.networks import redistribution
from hopwire.networks.layers import run
from hopwire.networks.masking import jacobians
from hopwire.networks.training import _gradients

SUMS = np.linspace(-4, 4, 41) + 0.013
SMOOTH = network(activations=("tanh", "sigmoid", "linear"), patterns=40)


def test_equation_3_as_corrected():
    s, e = SUMS, 0.7
    closed = 2 * np.exp(-s) * (1 - np.exp(-e)) / ((1 + np.exp(-s)) * (1 + np.exp(-s - e)))
    assert hw.local_error("tanh", s / 2, e / 2) == pytest.approx(closed)


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "relu", "step", "linear"])
def test_an_error_is_masked_just_within_its_bounds(activation):
    errors, (fall, rise) = (
        np.linspace(-30, 30, 1201)[:, None],
        hw.masking_bounds(activation, SUMS, 0.07),
    )
    masked = np.abs(hw.local_error(activation, SUMS, errors)) <= 0.07
    assert (masked == ((fall <= errors) & (errors <= rise))).all()


def test_within_one_saturated_region_the_error_is_under_mu():
    low, high = hw.saturation_limits("tanh", 0.05)
    assert np.abs(hw.local_error("tanh", [low, high], [-99, 99])) == pytest.approx(0.05)


def test_the_probability_of_masking():
    sums = run(SMOOTH.layers, SMOOTH.patterns)[0].sums
    errors = np.random.default_rng(1).normal(0, 0.3, (500, *sums.shape))
    sampled = np.mean(np.abs(hw.local_error("tanh", sums, errors)) <= 0.1, axis=(0, 1))
    assert hw.masking_probability(SMOOTH, 0.1, 0.3)[0] == pytest.approx(sampled, abs=0.015)


def test_the_bounds_in_volts_hold_in_ngspice():
    circuit = hw.build(SMOOTH)
    volts, node = hw.masking_volts(circuit, 0.1)[0][1], circuit.nodes.index("v1_2")
    healthy, *faulty = (
        hw.simulate(hw.inject(circuit, hw.Offset(1, 2, value=k * volts))).volts[:, node]
        for k in (0, 1, -1)
    )
    assert np.abs(faulty - healthy).max() / circuit.scaling.layers[0].output_volts == pytest.approx(
        0.1, rel=1e-3
    )


def test_equation_14_is_the_derivative():
    nudged = SMOOTH(hw.Error("summation", 1, 4, value=1e-6, stuck=False))
    J = jacobians(run(SMOOTH.layers, SMOOTH.patterns))[0]
    assert (nudged - SMOOTH.healthy) / 1e-6 == pytest.approx(J[:, :, 3], abs=1e-5)


def test_the_linear_ranking_is_that_of_real_opens():
    circuit, actual = hw.build(SMOOTH), []
    predicted = hw.sensitivities(circuit)
    parts = [circuit.resistors.designator(row) for row in circuit.synapses().row]
    for part in parts:
        outputs = hw.evaluate(
            SMOOTH, simulate(hw.inject(circuit, hw.Open(part)), engine="fast")
        ).outputs
        actual.append(np.sqrt(np.mean((outputs - SMOOTH.healthy) ** 2)) / SMOOTH.output_range)
    ratios = np.array([predicted[part] for part in parts]) / actual
    assert np.median(ratios) == pytest.approx(1, abs=0.03)
    assert 0.4 < ratios.min() <= ratios.max() < 2.5


@pytest.mark.parametrize("kind", ["input", "weight", "summation", "activation"])
@pytest.mark.parametrize("stuck", [True, False])
def test_back_propagation_with_an_error_in_place(kind, stuck):
    errors, rows = [hw.Error(kind, 2, 2, 3, 0.4, stuck)], np.arange(40)
    gradients = _gradients(SMOOTH, list(SMOOTH.layers), rows, errors)

    def loss(number, step):
        layers = list(SMOOTH.layers)
        layers[number] = hw.Layer(
            layers[number].weights + step, layers[number].bias, layers[number].activation
        )
        return (
            np.sum((SMOOTH.with_layers(layers)(*errors) - SMOOTH.healthy) ** 2)
            / 80
            / SMOOTH.output_range
        )

    for number in range(3):
        assert gradients[2 * number].sum() == pytest.approx(
            (loss(number, 1e-6) - loss(number, -1e-6)) / 2e-6, rel=1e-5
        )


def test_equation_11_is_exact_while_its_rank_holds_and_ngspice_confirms_it():
    wide = network((3, 12, 3), ("tanh", "linear"), patterns=8)
    done = hw.repair(hw.build(wide), [(1, 2), (1, 5)])
    board = hw.inject(done.circuit, hw.StuckHigh(1, 2), hw.Dead(1, 5))
    errors = np.abs(hw.evaluate(wide, hw.simulate(board)).outputs - wide.healthy).max(axis=1)
    assert done.exact
    assert np.count_nonzero(errors < 1e-6) == 6  # the patterns that were not held out
    assert done.outcomes["repaired"][1].error == pytest.approx(
        errors.max() / wide.output_range, rel=1e-3
    )
    assert not redistribution.into_next_layer(SMOOTH, [(1, 2)])[1]


def test_equation_20_can_be_exact_where_equation_11_is_not():
    deep = network((3, 4, 12, 1), ("tanh", "tanh", "linear"), patterns=10)
    assert not redistribution.into_next_layer(deep, [(1, 2)])[1]
    mended, exact = redistribution.through_later_layers(deep, [(1, 2)])
    assert exact
    assert mended(hw.Error("activation", 1, 2, value=0.9)) == pytest.approx(deep.healthy, abs=1e-6)


@pytest.mark.parametrize("method", ["next", "later", "relearn"])
def test_a_repair_helps_on_held_out_patterns_and_lists_its_resistors(method):
    circuit = hw.build(network(patterns=200), hw.Hardware(series="E96"))
    done = hw.repair(circuit, [(1, 2)], method)
    assert done.outcomes["repaired"][1].error < done.outcomes["faulty"][1].error / 2
    old, new = (
        dict(
            zip(
                map(tuple, np.transpose(c.synapses())[:, 1:4]),
                c.resistors.value[c.synapses().row],
                strict=True,
            )
        )
        for c in (circuit, done.circuit)
    )
    assert len(done.changes) >= sum(old[place] != new.get(place) for place in old) > 0
    assert (
        sum(change.new_ohms is None and change.old_from[1:] == "1_2" for change in done.changes)
        == 5
    )


def test_an_output_neuron_cannot_be_made_up_for():
    with pytest.raises(hw.InputError, match="output neuron"):
        hw.repair(hw.build(SMOOTH), [(3, 1)])
