"""Both engines solve random netlists of every device alike. No circuit or problem is involved."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rigs import (
    CASES,
    FULL_SCALE,
    OHMS,
    ROLE,
    TAU,
    Rig,
    analog_switch,
    leaky_integrator,
    rig_with,
    switch,
)

from hopwire.devices.analog_switch import switch_for
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.catalog import EQUATIONS, TABLES
from hopwire.devices.diode import Diodes
from hopwire.devices.parts import GROUND
from hopwire.devices.resistor import Resistors
from hopwire.devices.switch import Switches
from hopwire.engines.solve import solve
from hopwire.netlist.analysis import Sweep
from hopwire.netlist.currents import steady_amps
from hopwire.netlist.stimulus import Pulse, Stimulus

DECK_EDGE = 4e-3 * TAU
"""A pulse's edge takes this long in a deck, and no time in the fast engine."""


def assert_engines_agree(rig, sweep):
    fast, ngspice = (rig.solved(engine, sweep) for engine in ("fast", "ngspice"))
    assert fast.engine == "fast", fast.attempts
    assert fast.status == ngspice.status == "settled"
    # Kirchhoff's current law holds only if every part knows its own current.
    amps = steady_amps(rig.netlist, ngspice.volts[-1:])[0, rig.states]
    assert np.abs(amps).max() < 1e-3 * FULL_SCALE / OHMS
    if sweep:
        assert fast.volts == pytest.approx(ngspice.volts, abs=1e-3 * FULL_SCALE)
        return
    assert fast.volts[-1] == pytest.approx(ngspice.volts[-1], abs=1e-3 * FULL_SCALE)
    both = fast.time >= ngspice.time[0]  # ngspice has no sample at t = 0
    for node in rig.states:
        times = fast.time[both] + np.array([[-DECK_EDGE], [0], [DECK_EDGE]])
        near = np.interp(times, ngspice.time, ngspice.volts[:, node])
        volts = fast.volts[both, node]
        assert np.abs(volts - volts.clip(near.min(0), near.max(0))).max() < 0.005 * FULL_SCALE


@pytest.mark.parametrize("sweep", [False, True], ids=["transient", "sweep"])
@pytest.mark.parametrize("add_part", CASES)
def test_each_device_by_itself(add_part, sweep):
    assert_engines_agree(rig_with([add_part], seed=0), sweep)


@pytest.mark.parametrize("add_part", CASES)
def test_each_case_does_enough_for_a_wrong_device_to_show(add_part):
    bare, fitted = (rig_with(cases, seed=0).solved("fast", False) for cases in ([], [add_part]))
    changes = [
        fitted.volts[:, node] - np.interp(fitted.time, bare.time, bare.volts[:, node])
        for node in Rig(0).states
    ]
    new_nodes = fitted.volts[-1, len(bare.nodes) :]
    assert max(np.abs(changes).max(), np.abs(new_nodes).max(initial=0)) > 0.02 * FULL_SCALE


@given(
    st.lists(st.sampled_from(CASES), min_size=2, max_size=6), st.integers(0, 10**6), st.booleans()
)
@settings(max_examples=80)
@example([leaky_integrator, switch, analog_switch], 513, False)
def test_random_netlists_of_every_device(cases, seed, sweep):
    assert_engines_agree(rig_with(cases, seed), sweep)


def test_every_device_has_a_case():
    netlist = rig_with(CASES, seed=0).netlist
    # A black box is a user's own text, and has no equations to check.
    assert [table for table in TABLES if not len(netlist.table(table))] == [BlackBoxes]
    used = {group.equations for parts in netlist.tables.values() for group in parts.instances()}
    assert set(EQUATIONS) <= used


@pytest.mark.parametrize("engine", ["ngspice", "fast"])
def test_a_source_with_no_off_time_still_waits_for_its_on_time(engine):
    rig = Rig(seed=0)
    late = rig.source(3.0, Pulse(on=5 * TAU))
    run = rig.solved(engine, sweep=False)
    volts = run.volts[:, late]
    assert run.engine == engine
    assert set(volts[run.time < 4.99 * TAU]) == {0}
    assert volts[run.time > 5.01 * TAU] == pytest.approx(3)


@pytest.mark.parametrize("engine", ["ngspice", "fast"])
def test_an_opening_switch_leaves_its_charge_and_then_leaks(engine):
    rig, part, farads = Rig(seed=0), switch_for(7.5), 100e-12
    held, control = rig.new_node(), rig.source(3.3, Pulse(off=TAU))
    rig.add(Capacitors, a=held, b=GROUND, value=farads)
    pins = {"a": held, "b": GROUND, "control": control, "high": rig.high, "low": rig.low}
    rig.builder.add(replace(Switches.of(role=ROLE, value=100, **pins), part=part))
    run = rig.solved(engine, sweep=False)

    after = run.time > 1.01 * TAU
    slope, at_opening = np.polyfit(run.time[after] - TAU, run.volts[after, held], 1)
    assert run.engine == engine
    assert at_opening == pytest.approx(-part.charge / farads, rel=0.03)
    assert slope == pytest.approx(-part.leakage * 2**5.8 / farads, rel=0.03)


@pytest.mark.parametrize("engine", ["ngspice", "fast"])
def test_a_diode_loses_two_millivolts_a_kelvin(engine):
    rig = Rig(seed=0)
    anode = rig.new_node()
    rig.add(Resistors, a=anode, b=rig.high, value=6.9e3)  # about 1 mA
    rig.add(Diodes, anode=anode, cathode=GROUND)
    stimulus = Stimulus(inputs=np.array([rig.input_row]), patterns=np.zeros((2, 1)))
    analysis = Sweep(outputs=np.array([anode]), full_scale=FULL_SCALE)
    cold, room, hot = (
        solve(rig.netlist.at_temperature(celsius), stimulus, analysis, engine).volts[0, anode]
        for celsius in (-40, 27, 85)
    )
    assert room == pytest.approx(1.752 * 0.025865 * np.log(1.002e-3 / 2.52e-9), abs=1e-3)
    assert (hot - cold) / 125 == pytest.approx(-2e-3, rel=0.05)
