"""A network's netlist, against the network's own arithmetic and against the compiled circuit."""

import re

import numpy as np
import pytest
from decks import disguised, joined, top_level
from support import network, simulate, solver_of

import hopwire as hw
from hopwire.circuits.places import locate
from hopwire.rules.imported import mistakes

REAL = {"amplifier": "TL074", "supply": "12V", "series": "E96", "max_resistance": "10M"}
RAILS = {"vcc": "12V", "vee": "-12V"}
SMALL = network((3, 4, 2), ("relu", "linear"))
DESIGN = """
[problem]
kind = "network"
file = "net.onnx"
data = "net.csv"
[campaign]
trials = 4
tolerance = "0.1%"
faults = [{ kind = "open", counts = [1] }, { kind = "dead", counts = [1] }]
[hardware]
amplifier = "TL074"
supply = "12V"
series = "E96"
max_resistance = "10M"
"""


def drawn(compiled, spares=True):
    """A deck as a schematic would give it: with decoupling and spare units, and no stimulus."""
    parts, others = top_level(re.sub(r"\n\+ ", " ", hw.deck(compiled)))
    parts = [words for words in parts if words[0][0] not in "VB"]
    parts += [[f"C{k}", rail, "0", "100n"] for k, rail in enumerate(["vcc", "vee"] * 2, 1)]
    for row in range(len(compiled.packages) if spares else 0):
        for unit in compiled.packages.spare_units(row, compiled.netlist):
            parts.append([f"X{unit}", "0", f"nc{unit}", "vcc", "vee", f"nc{unit}", "opamp"])
    return joined(parts, [line for line in others if not line.startswith((".save", ".dc", ".opt"))])


def renamed(compiled, text, seed=1):
    """The text with other names for all but its outputs, the keys for that, and the new names."""
    inputs = [compiled.nodes[node] for node in compiled.sources.node[compiled.stimulus.inputs]]
    for number, name in enumerate([*inputs, *RAILS], 1):
        text = re.sub(rf"\b{name}\b", f"pin{number}", text)
    text, names = disguised(text, compiled, np.random.default_rng(seed))
    rails = {f"pin{len(inputs) + k}": volts for k, volts in enumerate(RAILS.values(), 1)}
    return text, {"inputs": "pin{index}", "rails": rails}, names


def imported(write, compiled, text, **keys):
    netlist = hw.NetlistFile(file=write("board.cir", text), **keys)
    return hw.build(compiled.problem, compiled.hardware.model_copy(update={"netlist": netlist}))


def outputs(circuit, engine="fast"):
    return hw.evaluate(circuit.problem, simulate(circuit, engine=engine)).outputs


def rule(circuit, name):
    return next(finding for finding in hw.check(circuit) if finding.rule == name)


@pytest.fixture(scope="module")
def board():
    return hw.build(SMALL, hw.Hardware(**REAL))


@pytest.mark.parametrize("engine", ["fast", "ngspice"])
def test_a_renamed_netlist_computes_its_network(write, board, engine):
    text, keys, _ = renamed(board, drawn(board))
    own = imported(write, board, text, **keys)
    first, second = SMALL.layers
    hidden = np.maximum(SMALL.patterns @ first.weights.T + first.bias, 0)
    wanted = hidden @ second.weights.T + second.bias
    found = outputs(own, engine)
    assert found == pytest.approx(wanted, abs=0.02 * np.ptp(wanted))
    assert found == pytest.approx(outputs(board), abs=1e-4)
    assert own.amplifiers.models == board.amplifiers.models
    assert not mistakes(own)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"copies": {"networks": 3}, "read_out": "median"},
        {"copies": {"neurons": 2, "outputs": 2}},
        {"parallel": {"connections": 2}, "in_series": {"gain": 2}},
    ],
)
def test_each_part_is_recognised_and_has_the_same_faults(write, keys):
    board = hw.build(network((3, 3, 2), ("tanh", "linear")), hw.Hardware(**REAL, **keys))
    text, keys, names = renamed(board, drawn(board))
    own = imported(write, board, text, **keys)
    assert not mistakes(own)
    assert own.weight_map().siemens.toarray() == pytest.approx(board.weight_map().siemens.toarray())
    universe = hw.Study(board.problem, board.hardware).universe()
    for entry in np.random.default_rng(0).choice(len(universe), 5):
        fault = universe.fault(entry)
        sites = [locate(board, place, fault.tables) for place in fault.places]
        if fault.tables[0].noun != "source":
            places = [names[s.designator(board)] + (f".{s.pin}" if s.pin else "") for s in sites]
            same = type(fault)(*places, value=fault.value)
            wanted = outputs(hw.inject(board, fault), "ngspice")
            assert outputs(hw.inject(own, same), "ngspice") == pytest.approx(wanted, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("keys", [REAL, {}])
def test_hopwires_own_deck_comes_back(write, keys):
    board = hw.build(SMALL, hw.Hardware(**keys))
    own = imported(write, board, hw.deck(board))
    assert outputs(own, "ngspice") == pytest.approx(outputs(board), abs=1e-4)
    assert rule(own, "weights").status == ("ok" if keys else "unknown")
    assert rule(own, "answer").passed
    if keys:
        assert hw.latency(own) == pytest.approx(hw.latency(board), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["wrong", "missing", "extra", "wiring", "polarity"])
def test_a_seeded_mistake_is_named(write, board, kind):
    for seed in range(12):
        random = np.random.default_rng(seed)
        parts, others = top_level(drawn(board))
        weights = [f"R{row + 1}" for row in board.synapses().row]
        name = f"D{random.integers(1, 9)}" if kind == "polarity" else random.choice(weights)
        words = next(words for words in parts if words[0] == name)
        elsewhere = "in_1" if words[2] != "in_1" else "n0_1"
        if kind == "wrong":
            words[3] = str(float(words[3]) * random.choice([0.1, 0.97, 1.2]))
        elif kind == "missing":
            parts.remove(words)
        elif kind == "extra":
            name = "R999"
            parts.append([name, words[1], elsewhere, "123k"])
        else:
            words[1:3] = (words[1], elsewhere) if kind == "wiring" else (words[2], words[1])
        text, keys, names = renamed(board, joined(parts, others), seed)
        (found,) = mistakes(imported(write, board, text, **keys))
        assert found.kind == kind
        if kind != "missing":
            assert found.part == names[name]
        if kind in ("wrong", "missing"):
            assert found.should_be == board.resistors.value[int(name[1:]) - 1]


def test_decoupling_leaves_it_to_the_quickest_solver(write, board):
    own = imported(write, board, drawn(board, spares=False), rails=RAILS)
    assert solver_of(simulate(own, engine="fast")) == "explicit"


def test_the_names_of_a_medians_first_copy_stand_for_all(write):
    board = hw.build(SMALL, hw.Hardware(**REAL, copies={"outputs": 3}, read_out="median"))
    own = imported(write, board, drawn(board), outputs="v2_{index}", rails=RAILS)
    assert own.facts()["output_nodes"] == board.facts()["output_nodes"]


def test_a_stage_may_have_another_impedance_and_an_output_a_load(write, board):
    parts, others = top_level(drawn(board))
    for words in parts:
        if words[0][0] == "R" and words[1] == "s1_2":
            words[3] = str(2 * float(words[3]))
    text = joined([*parts, ["Rload", "v2_1", "0", "10k"]], others)
    assert not mistakes(imported(write, board, text, rails=RAILS))


@pytest.mark.slow
@pytest.mark.parametrize("gain", [1, 1.1])
def test_a_netlist_that_is_drawn_otherwise_is_judged_by_its_outputs(write, gain):
    layer = hw.Layer(np.array([[0.5, 0.25]]), np.zeros(1), "linear")
    board = hw.build(hw.Network([layer], np.array([[-1.0, 1], [1, -1], [1, 1]])), hw.Hardware())
    volts = board.facts()["output_volts_per_unit"] / board.scaling.input_volts * gain
    lines = [f"R{k} in_{k} a0 {1e4 / w}" for k, w in enumerate(layer.weights[0] * volts, 1)]
    lines += [f"RA{k} b{k} a{k + 1} 10k" for k in range(5)]
    lines += [f"RF{k} a{k} b{k} 10k\nE{k} b{k} 0 0 a{k} 1e7" for k in range(6)]
    own = imported(write, board, "\n".join(["Six stages", *lines, ""]).replace("b5", "v1_1"))
    assert rule(own, "weights").status == "unknown"
    assert rule(own, "answer").passed == (gain == 1)
    with pytest.raises(hw.InputError, match="not drawn as"):
        hw.sensitivities(own)


@pytest.mark.parametrize(
    ("old", "new", "keys", "reason"),
    [
        ("0 s2_1 vcc", "s2_1 0 vcc", {}, "exchange its inputs"),
        ("C1 vcc 0 100n", "R999 v2_1 s1_1 10k", {}, "in a loop"),
        ("C1 vcc 0 100n", "V9 x 0 PULSE(0 1 1m)", {}, "read at DC"),
        ("C1 vcc 0 100n", "E9 in_1 0 in_2 0 2", {}, "and so does V_in_1"),
        ("in_2", "in2", {}, "no node 'in_2'"),
        ("", "", {"outputs": "v{row}_{column}"}, "number them with"),
        ("", "", {"outputs": "in_{index}"}, "a source holds the output"),
    ],
)
def test_what_cannot_work_is_refused(write, board, old, new, keys, reason):
    with pytest.raises(hw.InputError, match=reason):
        imported(write, board, drawn(board).replace(old, new), rails=RAILS, **keys)


@pytest.mark.slow
def test_the_commands_take_it(hopwire, write, board, tmp_path):
    SMALL.save(tmp_path / "net.onnx")
    write("net.csv", "\n".join(",".join(map(repr, row)) for row in SMALL.patterns.tolist()))
    compiled = hw.load(write("compiled.toml", DESIGN))
    write("board.cir", drawn(compiled.circuit(), spares=False))
    keys = 'netlist = { file = "board.cir", rails = { vcc = "12V", vee = "-12V" } }'
    write("own.toml", DESIGN + keys)
    for command in (
        "check own.toml --json",
        "faults own.toml",
        "simulate own.toml --fault open:R3 --fault dead:1,2 --engine fast --plot run.html",
        "build own.toml -o own.cir --schematic own.png",
        "testgen own.toml -o tests.csv --sample 40",
        "campaign own.toml -o own --engine fast --audit 1 --workers 1",
        "replay own 1",
        "report own",
    ):
        outcome = hopwire(*command.split())
        assert outcome.code == 0, (command, outcome)
    for command in ("check own.toml --plot w.png", "simulate own.toml --fault upset-high:1,1"):
        assert hopwire(*command.split()).code == 2
