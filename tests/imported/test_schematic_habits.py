"""What a netlist has that was exported from a real board's schematic."""

import pytest

import hopwire as hw

PROBLEM = hw.Assignment([[1, 5], [8, 2]])
REAL = {"amplifier": "TL074", "supply": 12, "series": "E96", "neuron": "integrator"}

pytestmark = pytest.mark.slow


def imported(folder, compiled, *more_lines):
    path = folder / "board.cir"
    text = hw.deck(compiled).replace("\n.end\n", "\n".join(["", *more_lines, ""]))
    path.write_text(text, encoding="utf-8")
    keys = {"file": path, "high": compiled.v_ref}
    return hw.build(PROBLEM, hw.Hardware(netlist=keys, series="E96"))


def names(parts):
    return {parts.designator(row) for row in range(len(parts))}


def test_only_tied_off_units_at_the_end_of_a_package_are_left_out(tmp_path):
    compiled = hw.build(PROBLEM, hw.Hardware(**REAL))
    circuit = imported(
        tmp_path,
        compiled,
        "XU90A 0 first vcc vee first opamp",
        "XU90B 0 loaded vcc vee loaded opamp",
        "R900 loaded v1_1 1Meg",
        "XU90C 0 last vcc vee last opamp",
        "XS1C 0 0 0 vcc vee analog_switch ron=100 leakage=0.5n",
    )
    assert names(circuit.amplifiers) - names(compiled.amplifiers) == {"U90A", "U90B"}
    assert names(circuit.switches) == names(compiled.switches)


def test_a_feedback_of_resistors_in_series_closes_its_loop(tmp_path):
    compiled = hw.build(PROBLEM, hw.Hardware(**REAL, in_series={"gain": 3}))
    assert hw.compare_weights(imported(tmp_path, compiled)).passed
