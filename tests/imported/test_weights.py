"""The rule `weights`: it finds the mistakes that are made, and no others."""

import re

import numpy as np
import pytest
from decks import KINDS, imported, is_found, with_a_mistake
from support import ROOT

import hopwire as hw

REAL = {"amplifier": "TL074", "supply": 12, "series": "E96"}
BOARDS = {
    "ideal crossbar": {"series": "E96"},
    "op-amp crossbar": REAL,
    "op-amp bus": {**REAL, "wiring": "bus", "neuron": "integrator"},
}
PROBLEM = hw.Assignment.random(3, 4)


def line_of(deck, a, b):
    return re.search(rf"(?m)^(\w+) {a} {b} (\S+)$", deck)


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("board", BOARDS)
def test_seeded_mistakes_are_named(board, count, write):
    compiled = hw.build(hw.Assignment.random(4, 11), hw.Hardware(**BOARDS[board]))
    deck, random, missed = hw.deck(compiled), np.random.default_rng(count), []
    for k in range(count):
        seeded = with_a_mistake(deck, KINDS[k % len(KINDS)], random)
        comparison = hw.compare_weights(imported(write, seeded.text, compiled))
        if not is_found(seeded, comparison):
            missed.append((seeded.kind, seeded.name, comparison.finding().details[:3]))
    print(f"{board}: {count - len(missed)} of {count}", missed)
    assert len(missed) <= 0.02 * count


def sound_designs():
    cut = hw.MaxCut([(a, b, 1 + a * b % 5) for a in range(6) for b in range(a) if (a + b) % 3])
    for seed in range(4):
        yield hw.Assignment.random(3 + seed, seed)
    yield from (hw.TSP.random(4), cut, hw.Qubo(np.random.default_rng(0).normal(size=(6, 6))))


@pytest.mark.slow
@pytest.mark.parametrize("amplifier", ["ideal", "TL074"])
@pytest.mark.parametrize("neuron", ["passive", "integrator"])
@pytest.mark.parametrize("wiring", ["crossbar", "bus"])
def test_no_sound_e96_deck_is_flagged(amplifier, neuron, wiring, write):
    keys = {**REAL, "amplifier": amplifier, "neuron": neuron, "wiring": wiring}
    for problem in sound_designs():
        compiled = hw.build(problem, hw.Hardware(**keys))
        comparison = hw.compare_weights(imported(write, hw.deck(compiled), compiled))
        assert comparison.passed, (problem, comparison.finding().details)


def test_several_mistakes_each_get_their_kind_and_their_value(write):
    compiled = hw.build(PROBLEM)
    deck = hw.deck(compiled)
    wrong, missing, turned = (
        line_of(deck, *e) for e in (("u1_1", "n1_2"), ("u2_2", "n3_2"), ("u3_3", "n1_3"))
    )
    text = (
        deck.replace(wrong[0], f"{wrong[1]} u1_1 n1_2 47k")
        .replace(missing[0], "Rspare u1_3 v2_1 33k")
        .replace(turned[0], turned[0].replace("n1_3", "v1_3"))
    )
    found = {m.part: m for m in hw.compare_weights(imported(write, text, compiled)).mistakes}
    assert {part: mistake.kind for part, mistake in found.items()} == {
        wrong[1]: "wrong",
        "n3_2→u2_2": "missing",
        "Rspare": "extra",
        turned[1]: "polarity",
    }
    assert found[wrong[1]].value == 47e3
    assert found[wrong[1]].should_be == pytest.approx(float(wrong[2]), rel=1e-3)
    assert found["n3_2→u2_2"].should_be == pytest.approx(float(missing[2]), rel=1e-3)


def test_one_overall_scale_is_allowed(write):
    compiled = hw.build(PROBLEM)
    text = re.sub(r"(?m)^(R\d+ \S+ \S+) (\S+)$", r"\1 {\2*3.3}", hw.deck(compiled))
    comparison = hw.compare_weights(imported(write, text, compiled))
    assert comparison.passed
    assert comparison.unit_ohms == pytest.approx(3.3 * compiled.sizing.unit_ohms)


def test_the_netlist_of_another_problem_fails_in_its_biases(write):
    other = hw.build(hw.Assignment.random(3, 5))
    circuit = imported(write, hw.deck(hw.build(PROBLEM)), other)
    comparison = hw.compare_weights(circuit)
    assert len(comparison.mistakes) > 3
    assert comparison.built[:, :-1] == pytest.approx(comparison.wanted[:, :-1], abs=1e-6)
    assert comparison.built[:, -1] == pytest.approx(PROBLEM.energy().I, abs=1e-6)


def test_a_wrong_level_of_the_outputs_is_blamed_on_the_reference(write):
    compiled = hw.build(PROBLEM)
    circuit = imported(write, hw.deck(compiled).replace("ref_pos 0 5", "ref_pos 0 4"), compiled)
    (mistake,) = hw.compare_weights(circuit).mistakes
    assert (mistake.part, mistake.value) == ("V1", 4)
    assert mistake.should_be == pytest.approx(5, rel=1e-3)


def test_neurons_that_all_invert_are_found(write):
    compiled = hw.build(PROBLEM)
    circuit = imported(write, hw.deck(compiled).replace("tanh(", "tanh(-"), compiled)
    assert [m.kind for m in hw.compare_weights(circuit).mistakes] == ["polarity"]


def test_a_neuron_that_is_not_switched_off_is_found(write):
    compiled = hw.load(ROOT / "circuits" / "flight-tasks.toml").circuit()
    text = hw.deck(compiled).replace("XS2 v2_2 0 disable switch level=0 ron=1", "Roff v2_2 a2_2 1k")
    assert "v2_2" in hw.compare_weights(imported(write, text, compiled)).finding().parts[:3]


def test_what_a_black_box_feeds_is_not_judged_and_the_rest_is(write):
    compiled = hw.build(PROBLEM)
    deck = hw.deck(compiled).replace(".options", "Gextra 0 u2_1 v1_1 0 1u\n.options")
    comparison = hw.compare_weights(imported(write, deck, compiled))
    assert comparison.finding().status == "unknown"
    assert comparison.unanalysed == (
        "The neurons of v2_1 were not analysed, as Gextra acts on them.",
    )
    assert np.isnan(comparison.built).all(axis=1).tolist() == [k == 3 for k in range(9)]

    line = line_of(deck, "u1_1", "n1_2")
    circuit = imported(write, deck.replace(line[0], f"{line[1]} u1_1 n1_2 1k"), compiled)
    assert hw.compare_weights(circuit).finding().parts == (line[1],)


def test_check_lists_the_mistakes_and_draws_them(hopwire, write, tmp_path):
    compiled = hw.build(PROBLEM)
    line = line_of(hw.deck(compiled), "u1_1", "n1_2")
    write("board.cir", hw.deck(compiled).replace(line[0], f"{line[1]} u1_1 n1_2 47k"))
    np.savetxt(tmp_path / "costs.csv", PROBLEM.costs, delimiter=",")
    design = '[problem]\nkind="assignment"\nfile="costs.csv"\n[hardware]\n'
    write("d.toml", design + 'netlist = { file = "board.cir", high = "5V" }')
    outcome = hopwire("check", "d.toml", "--plot", "map.png")
    assert outcome.code == 1
    assert f"weights: {line[1]} (n1_2 to u1_1) is 47 kΩ, and should be 20 kΩ." in outcome.out
    assert (tmp_path / "map.png").stat().st_size > 10_000
    facts = hopwire("check", "d.toml", "--json").json
    assert [(f["rule"], f["parts"]) for f in facts["findings"]] == [("weights", [line[1]])]
    assert facts["mistakes"][0]["should_be"] == pytest.approx(float(line[2]), rel=1e-3)
