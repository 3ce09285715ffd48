import numpy as np
import pytest
from support import network, simulate

import hopwire as hw

SMALL = hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]])


def verdict(problem, *faults, engine="fast", **keys):
    circuit = hw.inject(hw.build(problem, hw.Hardware(**keys)), *faults)
    return hw.evaluate(problem, simulate(circuit, engine=engine))


@pytest.mark.parametrize("engine", ["ngspice", "fast"])
@pytest.mark.parametrize(
    ("problem", "base", "added"),
    [
        (SMALL, {}, {"parallel": {"connections": 3, "R1": 2}, "in_series": {"bias": 2}}),
        (SMALL, {}, {"copies": {"outputs": 3}}),
        (SMALL, {"amplifier": "opamp"}, {"copies": {"inverters": 2, "outputs": 3}}),
        (
            SMALL,
            {"amplifier": "opamp", "neuron": "integrator", "wiring": "bus"},
            {"copies": {"neurons": 3, "summers": 2}},
        ),
        (network(), {"amplifier": "opamp"}, {"copies": {"neurons": 2, "outputs": 2}}),
        (network(), {}, {"copies": {"inverters": 2}, "parallel": {"gain": 2}}),
    ],
)
def test_added_parts_change_nothing_on_a_healthy_board(engine, problem, base, added):
    plain, more = (verdict(problem, engine=engine, **base, **keys) for keys in ({}, added))
    # Each added inverter pulls a saturated output down by 25 Ω in 10 kΩ.
    assert more.outputs == pytest.approx(plain.outputs, abs=3e-3 * np.ptp(plain.outputs))


def test_two_copies_outvote_a_third():
    assert verdict(SMALL, hw.StuckHigh(1, 3)).quality < 0.5
    assert verdict(SMALL, hw.StuckHigh(1, 3), copies={"neurons": 3}).quality == 1


def test_every_added_part_can_fail():
    def fit(**keys):
        return hw.Universe.of_rates(hw.build(SMALL, hw.Hardware(**keys)), {}).fit.sum()

    assert fit(parallel={"connections": 2}) - fit() == pytest.approx(36 * 0.5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"copies": {"summers": 2}}, "has no summers"),
        ({"parallel": {"conections": 2}}, "did you mean 'connections'"),
        ({"in_series": {"R999": 2}}, "no such resistor"),
    ],
)
def test_bad_redundancy(keys, message):
    with pytest.raises(hw.InputError, match=message):
        hw.build(SMALL, hw.Hardware(**keys))
