"""Loop gains against decks that are written here by hand, and against the closed form."""

import csv
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from support import ROOT, public

import hopwire as hw
from hopwire.engines.ngspice import ac, injection, process, program
from hopwire.simulation import margins

PROBLEM = hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]])
SUMMER = hw.Network([hw.Layer([[-1.0, -2.0]], [0.0], "linear")], [[1, 0], [0, 1], [0.5, 0.1]])
UNBIASED = hw.Network(SUMMER.layers, [[1, 1], [-1, -1]])
"""Only sources feed its summer. A weak op-amp behind a reference would be no AC ground."""
RELU = hw.Network([hw.Layer([[1.0, -2.0]], [0.3], "relu")], [[1, 0], [0, 1]])
DESIGN = """
[problem]
kind = "assignment"
random = { size = 2 }
[hardware]
amplifier = "opamp"
wiring = "bus"
stray = "20pF"
[corners]
hot = { temperature = 85 }
"""

BY_HAND = """
.control
ac dec 200 1 1g
let t = -v({node})/v(pin)
let gain = db(t)
let lead = 180 + cph(t)*180/pi
meas ac crossover when gain=0 fall=last
meas ac degrees find lead when gain=0 fall=last
meas ac decibels find gain when lead=0 fall=last
quit
.endc
.end
"""
"""A source in series with an input that draws no current gives the loop gain exactly."""


def measured_by_hand(parts, node, folder):
    (folder / "hand.cir").write_text(parts + BY_HAND.format(node=node))
    command = [program.find(), "-n", "-b", "hand.cir"]
    printed = subprocess.run(
        command, cwd=folder, env=program.environment(), capture_output=True, text=True, check=True
    ).stdout
    return {name: float(value) for name, value in re.findall(r"(?m)^(\w+) += +(\S+)$", printed)}


def summer_ohms(circuit):
    """The feedback resistor of the network's one summer, and its other resistors in parallel."""
    parts, nodes = circuit.resistors, circuit.nodes
    on_sum, on_output = parts.a == nodes.index("s1_1"), parts.b == nodes.index("v1_1")
    (feedback,) = parts.value[on_sum & on_output]
    return feedback, 1 / (1 / parts.value[on_sum & ~on_output]).sum()


@pytest.mark.parametrize(
    ("stray", "output_ohms", "least", "most"),
    [(1e-12, 25, 80, 90), (300e-12, 25, 5, 25), (1e-9, 500, -40, -5), (5e-12, 5e3, 20, 80)],
    ids=["good", "poor", "unstable", "heavily loaded"],
)
def test_a_summer_agrees_with_a_hand_built_deck(stray, output_ohms, least, most, tmp_path):
    opamp = hw.OpAmp(gain=1e5, gain_bandwidth=2e6, output_resistance=output_ohms)
    circuit = hw.build(UNBIASED, hw.Hardware(amplifier=opamp, stray=stray, supply=15))
    feedback, inputs = summer_ohms(circuit)
    stage = f"""An inverting stage whose op-amp has a gain of 1e5 and a pole at 20 Hz
Vtest pin sum dc 0 ac 1
Egain a 0 0 pin 1e5
Rpole a b 1k
Cpole b 0 {1 / (2 * np.pi * 20 * 1e3)}
Ebuffer c 0 b 0 1
Rout c out {output_ohms}
Cout out 0 {10e-12 + stray}
Rf out sum {feedback}
Rin sum 0 {inputs}
Csum sum 0 {stray}
"""
    expected = measured_by_hand(stage, "sum", tmp_path)
    loop = hw.loop_gain(circuit, "v1_1")
    assert least < expected["degrees"] < most
    assert loop.phase_margin == pytest.approx(expected["degrees"], abs=0.5)
    assert loop.crossover == pytest.approx(expected["crossover"], rel=0.01)
    if stray > 1e-12:
        assert loop.gain_margin == pytest.approx(-expected["decibels"], abs=0.2)


@pytest.mark.parametrize(
    ("keys", "node", "minus"),
    [
        ({"stray": "5pF"}, "n1_1", "i1_1"),
        ({"stray": "5pF"}, "d1_1", "f1_1"),
        ({"stray": "300pF", "wiring": "bus", "neuron": "integrator"}, "vbus1", "sbus1"),
    ],
    ids=["inverter", "output stage", "summer"],
)
def test_a_whole_board_agrees_with_an_injection_at_the_input(keys, node, minus, tmp_path):
    circuit = hw.build(PROBLEM, hw.Hardware(amplifier="opamp", **keys))
    trace, loop = hw.simulate(circuit), hw.loop_gain(circuit, node)
    parts = hw.deck(circuit).split("* Analysis")[0]
    parts = re.sub(r"(?m)^(V\d+ reset 0) .*", r"\1 0", parts)
    (plus,) = re.findall(rf"(?m)^X{loop.amplifier} (\S+) {minus} ", parts)
    parts = parts.replace(f"X{loop.amplifier} {plus} {minus} ", f"X{loop.amplifier} 0 pin ")
    parts += f"Einputs back 0 {minus} {plus} 1\nVtest pin back dc 0 ac 1\n"
    parts += "".join(f".nodeset v({name})={trace[name][-1]}\n" for name in trace.nodes[1:])
    expected = measured_by_hand(parts, "back", tmp_path)
    assert loop.phase_margin == pytest.approx(expected["degrees"], abs=0.5)
    assert loop.crossover == pytest.approx(expected["crossover"], rel=0.01)
    assert loop.output_volts == pytest.approx(trace[node][-1], abs=1e-3)


def test_a_summer_agrees_with_the_closed_form():
    opamp = hw.OpAmp(gain=1e5, gain_bandwidth=1e6, output_resistance=0.01)
    circuit = hw.build(SUMMER, hw.Hardware(amplifier=opamp, stray="100pF"))
    feedback, inputs = summer_ohms(circuit)

    def gain(hertz):
        divider = 1 + feedback / inputs + 2j * np.pi * hertz * feedback * 100e-12
        return 1e5 / (1 + 1j * hertz / 10) / divider

    loop = hw.loop_gain(circuit, (1, 1))
    crossover = brentq(lambda hertz: abs(gain(hertz)) - 1, 1, 1e7)
    assert loop.gain == pytest.approx(gain(loop.frequency), rel=5e-3)
    assert loop.crossover == pytest.approx(crossover, rel=1e-3)
    assert loop.phase_margin == pytest.approx(180 + np.angle(gain(crossover), deg=True), abs=0.05)


def test_the_pattern_decides_which_diode_closes_a_rectifiers_loop():
    circuit = hw.build(RELU, hw.Hardware(amplifier="opamp"))
    on, off = (hw.loop_gain(circuit, "v1_1", pattern=pattern) for pattern in (1, 2))
    assert [on.output_volts, off.output_volts] == pytest.approx(hw.simulate(circuit)["d1_1"], 1e-3)
    assert off.crossover > 1.3 * on.crossover


def test_another_equilibrium_is_not_taken_for_the_answer():
    circuit = hw.build(PROBLEM, hw.Hardware(amplifier="opamp"))
    trace = hw.simulate(circuit)
    analysis = ac.AcAnalysis(
        volts=trace.volts[-1], inner_volts={}, tolerance=0.05, start=1, stop=10, time_limit=20
    )
    with pytest.raises(process.Rejected, match=r"operating point has \w+ at .* the run ended with"):
        injection.measure(circuit.netlist, 0, analysis)  # its reset is still closed


@pytest.mark.slow
def test_each_of_two_tied_answers_is_measured_where_its_run_ends():
    tied, found = hw.Assignment([[1, 1], [1, 1]]), set()
    for seed in (2, 3):
        circuit = hw.build(tied, hw.Hardware(amplifier="opamp"), seed=seed)
        loop = hw.loop_gain(circuit, (1, 1))
        assert loop.output_volts == pytest.approx(hw.simulate(circuit)["d1_1"][-1], abs=0.01)
        found.add(loop.output_volts > 0)
    assert found == {True, False}


@pytest.mark.slow
def test_a_saturated_amplifier_has_no_margin():
    circuit = hw.inject(hw.build(SUMMER, hw.Hardware(amplifier="opamp")), hw.Open("R8"))
    loop = hw.loop_gain(circuit, "v1_1")
    assert (loop.saturated, loop.phase_margin, loop.gain_margin) == (True, None, None)
    assert loop.notes == ["U1A is saturated at -7.5 V, so its loop is open and has no margin."]
    assert loop.notes[0] in hw.plot_loop_gain(loop).axes[0].get_title()
    assert "no crossover" in replace(loop, saturated=False).notes[0]


def test_several_crossovers_are_all_found():
    def gain(hertz):
        resonance = 1 + 1j * hertz / 1e4 / 20 - (hertz / 1e4) ** 2
        return 1e3 / (1 + 1j * hertz) / resonance

    frequency = np.logspace(-1, 6, 1401)
    real = hw.loop_gain(hw.build(SUMMER, hw.Hardware(amplifier="opamp")), "v1_1")
    loop = replace(real, frequency=frequency, gain=gain(frequency))
    brackets = (10, 5e3), (5e3, 1e4), (1e4, 1e5)
    crossovers = [brentq(lambda hertz: abs(gain(hertz)) - 1, *ends) for ends in brackets]
    expected = [np.angle(-gain(hertz), deg=True) for hertz in crossovers]
    assert [each.frequency for each in loop.crossovers] == pytest.approx(crossovers, rel=1e-3)
    assert [each.margin for each in loop.crossovers] == pytest.approx(expected, abs=0.5)
    assert loop.phase_margin == pytest.approx(min(expected, key=abs), abs=0.5)
    assert loop.gain_margin == pytest.approx(-20 * np.log10(2), abs=0.1)
    assert "3 times" in loop.notes[0]
    assert margins.tightest(()) is None


@pytest.mark.parametrize(
    ("problem", "amplifier", "faults", "place", "pattern", "message"),
    [
        (PROBLEM, "ideal", [], (1, 1), None, "is ideal"),
        (PROBLEM, "opamp", ["stuck-high:1,1"], "1,1", None, "a fault holds"),
        (PROBLEM, "opamp", [], "U1", None, "U1 is a package"),
        (PROBLEM, "opamp", [], "u1_1", None, "no such amplifier"),
        (PROBLEM, "opamp", [], "U1A", 1, "only a network"),
        (SUMMER, "opamp", [], "U1A", 0, "use 1 to 3"),
    ],
)
def test_refusals(problem, amplifier, faults, place, pattern, message):
    circuit = hw.build(problem, hw.Hardware(amplifier=amplifier))
    with pytest.raises(hw.InputError, match=message):
        hw.loop_gain(hw.inject(circuit, *map(hw.parse_fault, faults)), place, pattern=pattern)


@pytest.mark.slow
def test_the_command(hopwire, write, tmp_path):
    design = write("d.toml", DESIGN)
    options = "--fault", "drift:R1=10%", "--corner", "hot", "--seed", 2
    files = "--plot", "bode.png", "--csv", "bode.csv"
    facts = hopwire("loop", design, "vbus1", *options, *files, "--json").json
    study = hw.load(design)
    circuit = hw.at_corner(study.circuit(seed=2), study.corner("hot"), hw.Draws(2))
    loop = hw.loop_gain(hw.inject(circuit, hw.parse_fault("drift:R1=10%")), facts["amplifier"])
    assert facts["crossovers"] == [{"frequency": loop.crossover, "margin": loop.phase_margin}]
    assert facts["label"].endswith("row 1 summer")
    assert " temp=85" in loop.deck
    assert (tmp_path / "bode.png").read_bytes().startswith(b"\x89PNG")
    rows = csv.DictReader((tmp_path / "bode.csv").read_text().splitlines())
    assert [float(row["decibels"]) for row in rows] == loop.decibels.tolist()
    assert hopwire("loop", design, "R1").code == 2


@pytest.mark.slow
def test_a_users_whole_neuron_is_refused():
    hardware = hw.Hardware(neuron={"model": ROOT / "spice_models" / "cmos-neuron.lib"}, supply=2.5)
    with pytest.raises(hw.InputError, match="whole neuron"):
        hw.loop_gain(hw.build(PROBLEM, hardware), (1, 1))


@pytest.mark.slow
def test_a_board_that_its_strays_set_oscillating_has_a_negative_margin():
    hardware = hw.Hardware(amplifier={"output_resistance": 1000}, wiring="bus", stray="1nF")
    loop = hw.loop_gain(hw.build(hw.Assignment([[1, 5], [8, 2]]), hardware), "vbus1")
    assert loop.without_strays
    assert loop.phase_margin < 0
    assert "does not come to rest" in loop.notes[-1]


@pytest.mark.slow
def test_a_circuit_that_never_rests_is_refused():
    hardware = hw.Hardware(
        amplifier="opamp", wiring="bus", neuron="integrator", time_constant="1us"
    )
    with pytest.raises(hw.InputError, match="still oscillating"):
        hw.loop_gain(hw.build(hw.Assignment([[1, 5], [8, 2]]), hardware), "vbus1")


@pytest.mark.slow
def test_a_vendors_model_agrees_with_a_hand_built_deck(tmp_path):
    model = public("opamps/tl074.mod")
    circuit = hw.build(SUMMER, hw.Hardware(amplifier={"model": model}, supply=12, stray="100pF"))
    feedback, inputs = summer_ohms(circuit)
    loop = hw.loop_gain(circuit, "v1_1", pattern=3)
    text = model.read_text(errors="replace").replace("\x1a", "")
    name = re.search(r"(?im)^\.subckt +(\S+)", text)[1]
    stage = f"""An inverting stage on the vendor's model
{text}
Vcc vcc 0 12
Vee vee 0 -12
X1 0 pin vcc vee out {name}
Vtest pin sum dc 0 ac 1
Rf out sum {feedback}
Rin sum in {inputs}
Vin in 0 {-loop.output_volts * inputs / feedback}
Csum sum 0 100p
Cout out 0 100p
"""
    expected = measured_by_hand(stage, "sum", tmp_path)
    assert loop.phase_margin == pytest.approx(expected["degrees"], abs=2)


@pytest.mark.slow
def test_a_model_whose_operating_point_needs_its_inner_nodes():
    hardware = hw.Hardware(amplifier={"model": public("opamps/OPA197.sub")}, supply=12)
    circuit = hw.build(hw.Assignment([[1, 5], [8, 2]]), hardware)
    loop = hw.loop_gain(circuit, "n1_1", hw.Simulation(time_limit=30))
    assert 3e6 < loop.crossover < 10e6  # 10 MHz, in a stage that feeds back half
    assert not loop.saturated
