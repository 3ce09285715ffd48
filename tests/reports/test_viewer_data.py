"""What a viewer's page holds, read back without its scripts."""

import json
import zlib
from base64 import b64decode
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from support import network, simulate

import hopwire as hw
from hopwire.netlist.waveforms import Attempt
from hopwire.reports.packing import pack
from hopwire.reports.viewer import embedded_viewer

PROBLEM = hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]])


def unpack(data, digits, exponent):
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(4, -1)
    folded = [int.from_bytes(bytes(sample), "little") for sample in planes.T]
    bends = [-(number + 1) // 2 if number % 2 else number // 2 for number in folded]
    values = []
    for number in accumulate(accumulate(bends)):
        size, power = abs(number), exponent
        while size >= 10**digits and number != 2**28:
            size, power = size - 9 * 10 ** (digits - 1), power + 1
        values.append(np.nan if number == 2**28 else np.sign(number) * size * 10.0**power)
    return np.array(values)


def contents(page):
    """The description of the run, with its signals by name, each with its `values`."""
    soup = BeautifulSoup(page, "html.parser")
    run = json.loads(zlib.decompress(b64decode(soup.select_one("script.run").string)))
    samples, start = b64decode(soup.select_one("script.samples").string), 0
    for signal in run["signals"]:
        for which in ("run", "healthy"):
            if signal[which]:
                length, digits, exponent = signal[which]
                signal[which] = samples[start : start + length], digits, exponent
                start += length
    return {**run, "signals": {signal["name"]: signal for signal in run["signals"]}}


def assert_rounded(found, true, digits):
    allowed = 5.001 * 10.0**-digits * np.maximum(np.abs(true), 1e-3 * np.abs(true).max())
    assert (np.abs(found - true) <= allowed + 1e-20).all()


@pytest.fixture(scope="module")
def trace():
    return simulate(hw.build(PROBLEM))


@given(
    rows=st.integers(1, 400),
    spikes=st.lists(st.tuples(st.integers(0, 399), st.floats(-1e3, 1e3)), max_size=20),
    noise=st.sampled_from([0, 1e-6, 1]),
    scale=st.sampled_from([1e-12, 1e-3, 1, 1e6]),
    digits=st.integers(3, 6),
)
def test_packing_keeps_every_sample_and_so_every_peak(rows, spikes, noise, scale, digits):
    values = np.exp(-np.arange(rows) / 20) + noise * np.random.default_rng(0).normal(size=rows)
    for row, height in spikes:
        values[row % rows] = height
    assert_rounded(unpack(*pack(scale * values, digits)), scale * values, digits)


def test_packing_keeps_zeros_whole_decades_and_gaps():
    for values in ([0, 0], [1, 10, 999.9999, 1000, -100], [1, np.nan, -2]):
        found = unpack(*pack(np.array(values, float), 4))
        np.testing.assert_allclose(found, np.round(values), rtol=1e-12)


def test_a_small_page_holds_every_node_and_every_current_of_both_runs(trace):
    faulty = simulate(hw.inject(trace.circuit, hw.RailHigh(1, 2)))
    signals = contents(embedded_viewer(faulty, trace))["signals"]
    assert {*faulty.nodes[1:], "R1", "R63", "C9", "U18"} <= set(signals)
    for which, run in (("run", faulty), ("healthy", trace)):
        for node in run.nodes[1:]:
            assert_rounded(unpack(*signals[node][which]), run[node], 6)
        assert_rounded(unpack(*signals["R5"][which]), run.current("R5"), 6)
    assert all(signals[node]["healthy"] is None for node in set(faulty.nodes) - set(trace.nodes))


def test_less_room_costs_currents_then_digits_then_nodes_but_never_a_probe(trace):
    held = []
    for room in (10**6, 40_000, 20_000, 14_000, 10_000, 8_000, 0):
        page = embedded_viewer(trace, probes=["r7", "n3_3"], max_bytes=room)
        run = contents(page)
        signals, notes = run["signals"], " ".join(run["notes"])
        units = [signal["unit"] for signal in signals.values()]
        digits = signals["v1_1"]["run"][1]
        held.append((units.count("V"), digits))
        assert len(page) <= room + 300 or units.count("V") == 10
        assert f"to {digits} significant digits" in notes
        assert ("--probe adds" in notes) == (len(signals) < len(trace.nodes) + 91)
        assert_rounded(unpack(*signals["R7"]["run"]), trace.current("R7"), 6)
        assert_rounded(unpack(*signals["v1_1"]["run"]), trace["v1_1"], digits)
    assert held == sorted(held, reverse=True)
    assert (held[0], held[-1]) == ((len(trace.nodes) - 1, 6), (10, 3))


@pytest.mark.parametrize("neuron", ["passive", "integrator"])
def test_on_a_bus_a_neuron_has_neither_the_summers_nodes_nor_their_resistors(neuron):
    circuit = hw.build(PROBLEM, hw.Hardware(wiring="bus", neuron=neuron))
    trace = simulate(circuit)
    run = contents(embedded_viewer(trace))
    own = {n for n, signal in run["signals"].items() if signal["neuron"] == 5 and n in trace.nodes}
    assert own == {node for node in trace.nodes if node.endswith("2_3")}

    fed = "u2_3" if neuron == "passive" else "s2_3"
    lines = [line.split() for line in hw.deck(circuit).splitlines() if line.startswith("R")]
    wired = {(name, b) for name, a, b, *_ in lines if a == fed and b not in ("0", "u2_3")}
    drivers = run["cells"][5]["drivers"]
    assert set(zip(drivers["designators"], drivers["sources"], strict=True)) == wired
    assert any(source.startswith("vbus") for source in drivers["sources"])


@pytest.mark.parametrize("amplifier", ["ideal", "opamp"])
def test_a_networks_cells_are_its_neurons_outputs_even_behind_a_fault(amplifier):
    circuit = hw.build(network(widths=(2, 3, 4, 2), patterns=3), hw.Hardware(amplifier=amplifier))
    cells = contents(embedded_viewer(simulate(hw.inject(circuit, hw.RailLow(1, 2)))))["cells"]
    places = [(1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (2, 3), (2, 4), (3, 1), (3, 2)]
    assert [circuit.position(cell["neuron"]) for cell in cells] == places
    assert [cell["output"] for cell in cells] == [f"v{layer}_{place}" for layer, place in places]
    assert [cell["faulty"] for cell in cells] == [place == (1, 2) for place in places]


def test_what_cannot_be_shown_is_refused(trace):
    with pytest.raises(hw.InputError, match="no node or part matches 'nothing'"):
        hw.render_viewer(trace, probes=["nothing"])
    other = replace(trace, circuit=hw.build(hw.Assignment([[1, 2], [2, 1]])))
    with pytest.raises(hw.InputError, match="another circuit"):
        hw.render_viewer(trace, other)
    failed = replace(trace, status=hw.Status.SOLVER_FAILED, attempts=(Attempt("", 1, "too stiff"),))
    with pytest.raises(hw.SimulatorError, match="too stiff"):
        hw.render_viewer(failed)


@pytest.mark.slow
@pytest.mark.parametrize("amplifier", ["ideal", "opamp"])
def test_a_20_by_20_run_takes_less_than_10_mb_with_every_node(amplifier):
    trace = simulate(
        hw.build(hw.Assignment.random(20), hw.Hardware(amplifier=amplifier)), engine="fast"
    )
    page = hw.render_viewer(trace, healthy=replace(trace))
    assert len(page.encode()) < 10_000_000
    signals = contents(page)["signals"]
    assert {*trace.nodes[1:]} <= set(signals)
    for node in trace.nodes[1::40]:
        assert_rounded(unpack(*signals[node]["run"]), trace[node], 5)
