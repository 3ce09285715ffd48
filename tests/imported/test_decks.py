"""Hopwire's own decks, renamed and shuffled, against the circuits that they were written from."""

import re

import numpy as np
import pytest
from decks import disguised, imported
from support import ROOT, simulate

import hopwire as hw
from hopwire.circuits.places import locate

DECKS = [
    pytest.param(path.stem, marks=() if path.stem == "figure6" else pytest.mark.slow)
    for path in sorted((ROOT / "netlists").glob("*.cir"))
]


@pytest.fixture
def pair(request, write):
    """A compiled circuit, its deck in disguise as a circuit, and the new name of each part."""
    compiled = hw.load(ROOT / "circuits" / f"{request.param}.toml").circuit()
    deck = (ROOT / "netlists" / f"{request.param}.cir").read_text()
    text, names = disguised(deck, compiled, np.random.default_rng(1))
    return compiled, imported(write, text, compiled), names


def verdict(circuit, engine):
    return hw.evaluate(circuit.problem, simulate(circuit, engine=engine), conditional=False)


def renamed(fault, compiled, names):
    """The same fault by the new designators. A row and a column stay as they are."""
    places = []
    for place in fault.places:
        if isinstance(place, str):
            site = locate(compiled, place, fault.tables)
            place = names[site.designator(compiled)] + (f".{site.pin}" if site.pin else "")
        places.append(place)
    return type(fault)(*places, value=fault.value, start=fault.start)


@pytest.mark.parametrize("pair", DECKS, indirect=True)
def test_a_deck_gives_the_same_answer_and_has_its_weights(pair):
    compiled, own, _ = pair
    expected, found = verdict(compiled, "ngspice"), verdict(own, "ngspice")
    assert expected.valid
    assert found.solution == expected.solution
    assert found.power == pytest.approx(expected.power, rel=1e-4)
    assert found.settling_time == pytest.approx(expected.settling_time, rel=0.01)

    comparison = hw.compare_weights(own)
    assert comparison.passed, comparison.finding().details
    assert comparison.unit_ohms == pytest.approx(compiled.sizing.unit_ohms, rel=0.02)
    exactness = 1e-6 if compiled.hardware.series == "exact" else 0.05
    assert comparison.built == pytest.approx(comparison.wanted, abs=exactness)


@pytest.mark.parametrize("pair", DECKS, indirect=True)
def test_fifty_faults_have_the_same_verdicts(pair):
    compiled, own, names = pair
    faults, rates = zip(*hw.Universe.of_rates(compiled, {}), strict=True)
    chosen = np.random.default_rng(2).choice(len(faults), 50, False, np.divide(rates, sum(rates)))
    outcomes = []
    for fault in (faults[k] for k in chosen):
        expected = verdict(hw.inject(compiled, fault), "fast")
        found = verdict(hw.inject(own, renamed(fault, compiled, names)), "fast")
        assert (found.status, found.cost) == (expected.status, expected.cost), fault
        outcomes.append(expected.cost)
    assert len(set(outcomes)) > 2


@pytest.mark.parametrize("pair", DECKS, indirect=True)
def test_the_parts_get_the_roles_that_the_compiler_gave_them(pair):
    compiled, own, names = pair
    for table in ("resistors", "amplifiers", "sources", "switches", "diodes"):
        old, new = getattr(compiled, table), getattr(own, table)
        rows = [new.labels.row_of(names[old.designator(row)]) for row in range(len(old))]
        assert np.array_equal(new.role[rows], old.role), table
        assert np.array_equal(new.neuron[rows], old.neuron), table


BOARD = {"amplifier": "TL074", "supply": 12, "series": "E96", "wiring": "bus"}
CUT = hw.MaxCut([("a", "b", 1), ("b", "c", 2), ("c", "d", 1), ("a", "c", 1)])


@pytest.mark.parametrize(
    ("problem", "hardware"),
    [
        (hw.Assignment.random(3), {"series": "E96"}),
        (hw.Assignment.random(3), {"wiring": "bus", "neuron": "integrator", "reset": True}),
        (hw.Assignment.random(6), {**BOARD, "neuron": "integrator"}),
        (hw.Assignment.random(3), {**BOARD, "wiring": "crossbar"}),
        (hw.Assignment.random(3), {**BOARD, "amplifier": {"gain_bandwidth": "2MHz"}}),
        (CUT, {**BOARD, "neuron": "integrator"}),
        (CUT, BOARD),
    ],
)
def test_any_kind_of_board_comes_back_and_takes_the_same_solver(problem, hardware, write):
    compiled = hw.build(problem, hw.Hardware(**hardware))
    text, _ = disguised(hw.deck(compiled), compiled, np.random.default_rng(3))
    own = imported(write, text, compiled)
    assert hw.compare_weights(own).passed
    expected, found = (simulate(circuit, engine="fast") for circuit in (compiled, own))
    assert found.attempts[-1].options == expected.attempts[-1].options
    assert found.outputs[-1] == pytest.approx(expected.outputs[-1], abs=1e-3)
    assert own.time_constant == pytest.approx(compiled.time_constant, rel=0.02)


def test_the_order_of_the_lines_changes_nothing(write):
    compiled = hw.build(hw.Assignment.random(3), hw.Hardware(**BOARD))
    title, *lines, end = hw.deck(compiled).splitlines()
    resistors = [line for line in lines if re.match(r"R\d", line)]
    others = [line for line in lines if line not in resistors]
    one = imported(write, hw.deck(compiled), compiled)
    other = imported(write, "\n".join([title, *resistors[::-1], *others, end]), compiled)
    assert hw.deck(one) == hw.deck(other)


def test_a_board_with_inputs_takes_new_problems(write):
    keys = {**BOARD, "neuron": "integrator", "inputs": {"bits": 8}}
    compiled = hw.build(hw.Assignment.random(3), hw.Hardware(**keys))
    text = "\n".join(line for line in hw.deck(compiled).splitlines() if " dac" not in line)
    own = imported(write, text, compiled, inputs={"bits": 8}, lines="in{row}_{column}")
    assert hw.compare_weights(own).passed
    for seed in (5, 6):
        problem = hw.Assignment.random(3, seed)
        assert np.abs(hw.encode(own, problem) - hw.encode(compiled, problem)).max() <= 1
        assert verdict(hw.with_problem(own, problem), "fast").quality == 1

    name, line = re.search(r"(?m)^(R\d+) s2_2 in2_2 (\S+)$", text).group(1, 0)
    wrong = text.replace(line, f"{name} s2_2 in2_2 {1.3 * float(line.split()[-1])}")
    own = imported(write, wrong, compiled, inputs={"bits": 8}, lines="in{row}_{column}")
    assert hw.compare_weights(own).finding().parts[0] == name
