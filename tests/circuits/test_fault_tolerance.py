"""The median read-out, copied references and networks, backup supplies and fuses."""

import csv

import numpy as np
import pytest
from support import network, simulate

import hopwire as hw
from hopwire.devices.roles import Role
from hopwire.engines.ngspice import process
from hopwire.hardening.remedies import part_count

SMALL = hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]])
NETWORK = network((3, 4, 2), ("tanh", "linear"), patterns=6)
OPAMP = {"amplifier": "opamp"}
TL074 = {"amplifier": "TL074", "supply": 12, "series": "E96"}
BUS = {**TL074, "neuron": "integrator", "wiring": "bus"}
MEDIAN = {"copies": {"outputs": 3}, "read_out": "median"}
TRIPLED = {"copies": {"networks": 3}, "read_out": "median"}
PROTECTED = {"backup_supplies": True, "fuses": True}
ENGINES = pytest.mark.parametrize("engine", ["ngspice", "fast"])
slow = pytest.mark.slow


def built(problem=NETWORK, **keys):
    return hw.build(problem, hw.Hardware(**keys))


def faulty(circuit, *names):
    return hw.inject(circuit, *map(hw.parse_fault, names))


def verdict(circuit, *faults, engine="fast"):
    return hw.evaluate(circuit.problem, simulate(faulty(circuit, *faults), engine=engine))


def error(circuit, *faults, engine="fast"):
    """How far some faults move the outputs, as a share of their range."""
    healthy, moved = (verdict(circuit, *some, engine=engine).outputs for some in ((), faults))
    return np.abs(np.subtract(moved, healthy)).max() / np.ptp(healthy)


def test_the_median_is_that_of_the_named_nodes():
    circuit = faulty(built(**MEDIAN), "stuck-high:2,1", "drift:R3=50%")
    trace, facts = simulate(circuit), circuit.facts()
    middle = [np.sort([trace[n] for n in nodes], axis=0)[1] for nodes in facts["output_nodes"]]
    expected = np.transpose(middle) / facts["output_volts_per_unit"]
    assert hw.evaluate(NETWORK, trace).outputs == pytest.approx(expected)
    assert f"median of {', '.join(facts['output_nodes'][1])}." in hw.deck(circuit)


@slow
@ENGINES
def test_a_median_masks_what_a_mean_passes_on(engine):
    assert error(built(**OPAMP, **MEDIAN), "stuck-high:2,1", engine=engine) < 1e-4
    assert error(built(**OPAMP, copies={"outputs": 3}), "stuck-high:2,1", engine=engine) > 0.1


@slow
@ENGINES
@pytest.mark.parametrize(
    ("problem", "base", "added"),
    [
        (NETWORK, {}, TRIPLED),
        (NETWORK, TL074, TRIPLED | PROTECTED),
        (NETWORK, OPAMP, {"copies": {"references": 3, "outputs": 3}, "read_out": "median"}),
        (SMALL, {}, {"copies": {"references": 3}}),
        (SMALL, OPAMP, {"copies": {"references": 3}} | PROTECTED),
        (SMALL, BUS | {"inputs": {"bits": 8}}, {"copies": {"references": 2}} | PROTECTED),
    ],
)
def test_a_healthy_board_gives_the_same_outputs(engine, problem, base, added):
    plain, more = (verdict(built(problem, **base, **keys), engine=engine) for keys in ({}, added))
    # The E96 values of split resistors are up to 1.2% out.
    allowed = 0.02 if "series" in base and "references" in added["copies"] else 3e-3
    assert more.outputs == pytest.approx(plain.outputs, abs=allowed * np.ptp(plain.outputs))


@slow
def test_only_the_rails_and_bridges_between_copies_break_a_tripled_network():
    small = network((1, 1, 1), ("relu", "linear"), patterns=4)
    circuit = built(small, **OPAMP, **TRIPLED, **PROTECTED)
    faults = [{"every": True}]
    campaign = hw.Campaign(trials=1, offset=0, min_quality=0.99, faults=faults)
    study = hw.Study(small, circuit.hardware, campaign=campaign)
    results = hw.run_campaign(study, engine="fast", audit=3, workers=1)
    assert not results.audit.mismatched
    effects = [effect for part in results.criticality(0) for effect in part.effects]
    broken = {effect.fault for effect in effects if effect.critical_fit}
    bridges = {name for name in broken if name.startswith("bridge")}
    assert broken - bridges == {"lost:vcc", "lost:vee"}
    amplifiers = circuit.amplifiers
    copy_of = {amplifiers.designator(row): copy for row, copy in enumerate(amplifiers.copy)}
    for name in bridges:
        assert len({copy_of[place] for place in hw.parse_fault(name).places}) == 2


@slow
@ENGINES
def test_a_backup_takes_over(engine):
    circuit = built(**OPAMP, backup_supplies=True)
    assert circuit.rails == pytest.approx(
        {"vcc_a": 7.9, "vcc_b": 7.9, "vee_a": -7.9, "vee_b": -7.9}
    )
    for faults, rails in (
        (["lost:vcc_a", "drift:vee_b=-20%"], (7.5, -7.5)),
        (["drift:vcc_b=20%", "lost:vee_a", "lost:vee_b"], (1.2 * 7.9 - 0.4, 0)),
        (["lost:vcc", "drift:vee_a=20%"], (0, 0.4 - 1.2 * 7.9)),
    ):
        trace = simulate(faulty(circuit, *faults), engine=engine)
        assert (trace["vcc"][-1], trace["vee"][-1]) == pytest.approx(rails, abs=1e-5)
    assert error(circuit, "lost:vcc_a", "lost:vee_b", engine=engine) < 1e-6


@slow
@ENGINES
def test_a_fuse_keeps_a_short_from_the_other_packages(engine):
    short = "pin-short:U1.3+U1.4"
    assert simulate(faulty(built(**OPAMP), short), engine=engine)["vcc"][-1] < 0.2
    trace = simulate(faulty(built(**OPAMP, **PROTECTED), short), engine=engine)
    volts = [trace[node][-1] for node in ("vcc_u1", "vee_u1", "vcc_u2", "vcc")]
    assert volts == pytest.approx([0.1, -7.5, 7.5, 7.5], abs=1e-5)


@slow
@ENGINES
def test_copied_references_keep_an_assignment_optimal(engine):
    assert not verdict(built(SMALL, **BUS), "lost:ref", engine=engine).valid
    circuit = built(SMALL, **BUS, copies={"references": 3})
    assert verdict(circuit, "lost:ref", engine=engine).quality == 1


@slow
def test_the_supplies_give_the_current_that_ngspice_measures():
    circuit = faulty(built(**OPAMP, **PROTECTED), "lost:vcc_b")
    name = {
        circuit.nodes[n]: circuit.sources.designator(k) for k, n in enumerate(circuit.sources.node)
    }
    trace = simulate(circuit)
    vectors = [f"i({name[rail].lower()})" for rail in ("vcc", "vee")]
    deck = trace.deck.removesuffix(".end\n") + f".save {' '.join(vectors)}\n.end\n"
    job = process.Job(deck=deck, vectors=vectors, stop=6, time_limit=60, flags=(), suits_klu=False)
    positive, negative = -process.run(job).values.T
    assert trace.current(name["vcc_a"]) == pytest.approx(positive, rel=1e-3)
    assert not trace.current(name["vcc_b"]).any()
    assert trace.current(name["vee_b"]) == pytest.approx(negative / 2, rel=1e-3)
    watts = 7.9 * (positive - negative).mean()
    assert hw.evaluate(NETWORK, trace).power == pytest.approx(watts, rel=0.05)


def test_the_added_parts_are_bought_and_can_fail(tmp_path):
    plain, circuit = built(**TL074), built(**TL074, **PROTECTED)
    fuses = 2 * len(circuit.packages)
    fit = [hw.Universe.of_rates(each, {}).fit.sum() for each in (plain, circuit)]
    assert fit[1] - fit[0] == pytest.approx(2 * 50 + 4 * 1 + fuses * 1)
    assert part_count(circuit) - part_count(plain) == 4 + fuses

    bills = []
    for each in plain, circuit:
        hw.write_bom(each, tmp_path / "bom.csv")
        with (tmp_path / "bom.csv").open(encoding="utf-8-sig") as file:
            bills.append({(r["part"], r["value"], r["quantity"]) for r in csv.DictReader(file)})
    assert bills[0] < bills[1]
    assert bills[1] - bills[0] == {
        ("pair of diodes", "2 × SS34", "2"),
        ("fuse", "0.063", str(fuses)),
    }


@slow
def test_the_rules_see_through_fuses_and_check_the_diodes():
    plain, protected = (hw.check(built(**TL074, **keys)) for keys in ({}, PROTECTED))
    (added,) = [finding for finding in protected if "SS34" in finding.what]
    others = [finding for finding in protected if finding is not added]
    assert [(f.rule, f.passed) for f in others] == [(f.rule, f.passed) for f in plain]
    high = hw.check(built(amplifier="opamp", supply=45, backup_supplies=True))
    assert added.passed
    assert any(finding.missed and "SS34" in finding.what for finding in high)


@pytest.mark.parametrize(
    ("problem", "keys", "message"),
    [
        (NETWORK, {"read_out": "median", "copies": {"outputs": 2}}, "needs copies to vote"),
        (SMALL, MEDIAN, "is for networks"),
        (SMALL, {"copies": {"networks": 3}}, "has no networks"),
        (NETWORK, {"copies": {"networks": 3, "neurons": 2}}, "includes every other stage"),
        (SMALL, {"backup_supplies": True}, "no supply pins"),
        (NETWORK, {"fuses": True}, "only real op-amps"),
    ],
)
def test_what_cannot_be_built_is_refused(problem, keys, message):
    with pytest.raises(hw.InputError, match=message):
        built(problem, **keys)


def test_many_resistors_in_series_keep_their_total_below_the_least_resistance():
    def bias_ohms(**keys):
        resistors = hw.build(hw.Assignment.random(2), hw.Hardware(**keys)).resistors
        return resistors.value[resistors.rows(Role.BIAS)]

    pieces = bias_ohms(in_series={"bias": 16})
    assert pieces.min() < hw.Hardware().min_resistance
    assert pieces.reshape(-1, 16).sum(axis=1) == pytest.approx(bias_ohms())
