"""Netlists as designers and their tools write them, and those that must be refused."""

import re
import shutil
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import ROOT, public, simulate

import hopwire as hw
from hopwire.engines.ngspice import process
from hopwire.vendors.netlists.expressions import Scope

PROBLEM = hw.Qubo([[-1.0, 1.5], [1.5, -2.0]])
HAND_DRAWN = (ROOT / "circuits" / "hand-drawn.cir").read_text(encoding="utf-8")
COSTS = hw.Assignment.read(ROOT / "circuits" / "hand-drawn.csv")

SMALL = """Two neurons that inhibit each other
Vref ref 0 5
B1 v1 0 v=5/(1+exp(-200*V(u1)))
B2 v2 0 v=5/(1+exp(-200*V(u2)))
E1 n1 0 v1 0 -1
E2 n2 0 0 v2 1
C1 u1 0 10n
C2 u2 0 10n
R1 u1 n2 10k
R2 n1 u2 10k
R3 u1 ref 51.1k
R4 u2 ref 18.9k
R5 u1 0 15k
R6 u2 0 30k
{more}
Rs1 u1 v1 36.5k
Rs2 u2 v2 36.5k
.end
"""


@pytest.fixture
def small(write):
    def build(more="", *changes, **keys):
        text = SMALL.replace("{more}", more)
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        keys = {"file": write("board.cir", text), "outputs": "v{index}", "high": 5, **keys}
        return hw.build(PROBLEM, hw.Hardware(netlist=keys))

    return build


@pytest.fixture
def hand_drawn(write):
    def build(*changes, encoding="utf-8", **keys):
        text = HAND_DRAWN
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        file = write("board.cir", text.encode(encoding))
        keys = {"file": file, "outputs": "Q{index}", "high": "5V", **keys}
        return hw.build(COSTS, hw.Hardware(netlist=keys))

    return build


def ohms(circuit, name):
    return circuit.resistors.value[circuit.resistors.labels.row_of(name)]


def cost(circuit, engine="ngspice"):
    return hw.evaluate(circuit.problem, simulate(circuit, engine=engine)).cost


def test_a_small_netlist_runs_in_both_engines_under_its_own_names(small):
    circuit = small()
    assert hw.compare_weights(circuit).passed
    assert cost(circuit) == cost(circuit, "fast") == -2
    assert cost(hw.inject(circuit, hw.parse_fault("stuck-low:b2")), "fast") == -1
    trace = simulate(circuit)
    for name, (a, b) in {"R1": ("u1", "n2"), "r2": ("n1", "u2")}.items():
        assert trace.current(name) == pytest.approx((trace[a] - trace[b]) / 10e3)
    with pytest.raises(hw.InputError, match="such as R"):
        hw.inject(small("", "R5 ", "Rleak "), hw.Open("R5"))


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("4k7", 4700),
        ("4.7KOhm", 4700),
        ("4.7kΩ", 4700),
        ("1.5Meg", 1.5e6),
        ("2R2", 2.2),
        ("100m", 0.1),
        ("1e3k", 1e6),
        ("r = 330", 330),
        ("10k m=4 tol=1 pwr=0.1", 2500),
        ("{ 2 * base }\n.param base = 1k + 500", 3000),
        ("'twice(base)'\n.func twice(x) {2*x}\n.param base 6k", 12000),
        ("\n* a comment\n+ 56k ; another", 56000),
    ],
)
def test_values(small, spelling, value):
    assert ohms(small(f"R9 v1 0 {spelling}"), "R9") == pytest.approx(value)


def test_parameters_are_those_of_the_call_then_the_subcircuit_then_the_caller(small):
    circuit = small(
        ".param r=1k k=2\n.subckt pair a params: r=5k\n.param own={r*k}\n"
        "Ra a 0 {r}\nRb a 0 {own}\n.ends\nXP v1 pair\nXQ v1 pair r={3*r}"
    )
    assert [ohms(circuit, name) for name in ("P.Ra", "P.Rb", "Q.Ra", "XQ.Rb")] == [
        5e3,
        1e4,
        3e3,
        6e3,
    ]


EXPRESSIONS = st.recursive(
    st.sampled_from(["2", "0.5", "3k", "1.5m", "a", "b", "7"]),
    lambda inner: st.one_of(
        st.builds("{}{}{}".format, inner, st.sampled_from("+-*/"), inner),
        st.builds("({})".format, inner),
        st.builds("(-{}**2)".format, st.sampled_from("2a")),
        st.builds("{}(abs({})+1)".format, st.sampled_from(["sqrt", "ln", "log", "tanh"]), inner),
        st.builds("{}({},{})".format, st.sampled_from(["min", "max"]), inner, inner),
        st.builds("(({})>1?{}:{})".format, inner, inner, inner),
    ),
    max_leaves=6,
)


@given(st.lists(EXPRESSIONS, min_size=20, max_size=20))
@settings(max_examples=8)
def test_expressions_have_the_values_that_ngspice_gives_them(texts):
    scope, found = Scope(), {}
    scope.define("a", "1.25")
    scope.define("b", "2*a+1")
    for text in texts:
        with suppress(hw.InputError):  # a division by 0
            found[text] = scope.number(text)
    lines = [f"V{k} n{k} 0 {{{text}}}" for k, text in enumerate(found)]
    deck = "\n".join(["t", ".param a=1.25 b={2*a+1}", *lines, ".options filetype=binary"])
    vectors = [f"v(n{k})" for k in range(len(found))]
    run = process.run(process.Job(f"{deck}\n.tran 1 2\n.end\n", vectors, stop=2, time_limit=20))
    assert list(found.values()) == pytest.approx(run.values[-1], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_hand_drawn_board_in_any_encoding(hand_drawn, encoding):
    maker = "{Ctau}\n", '{Ctau} mfg="Würth; Elektronik"\n'
    circuit = hand_drawn(*maker, "\n", "\r\n", encoding=encoding)
    assert hw.compare_weights(circuit).passed
    assert circuit.release == pytest.approx(401e-6)
    assert ohms(circuit, "N1.R4") == pytest.approx(20e3 / 0.55)
    assert cost(circuit, "fast") == 0


@pytest.mark.parametrize(
    "supply", ["V§P +12V 0 12 Rser=0.1", "V§P RAW 0 12\nRF RAW +12V 1\nCF +12V 0 10u"]
)
def test_a_filtered_supply_gives_the_power_and_the_ratings_of_a_direct_one(hand_drawn, supply):
    circuits = hand_drawn(), hand_drawn("V§P +12V 0 12", supply)
    direct, filtered = (simulate(circuit, engine="fast") for circuit in circuits)
    assert hw.evaluate(COSTS, filtered).power == pytest.approx(hw.evaluate(COSTS, direct).power)
    assert filtered.current("VP")[-1] == pytest.approx(direct.current("VP")[-1], rel=1e-3)
    assert not [finding for finding in hw.check(circuits[1]) if finding.missed]


def test_a_resistor_that_leads_nowhere_gets_a_note(small, caplog):
    small("", "R3 u1 ref", "R3 u1 reff")
    assert "line 11: nothing but R3 is on the node 'reff'; did you mean 'ref'?" in caplog.text


def test_a_probe_takes_a_node_as_kicad_spells_it(small):
    trace = simulate(small("", "n1", "/~{v1}"))
    (signal,) = hw.probe(trace, ["/~{V1}"])
    assert signal.values == pytest.approx(-trace["v1"])


def test_a_neuron_without_its_capacitor_is_not_taken_for_a_latch(small):
    circuit = small("", "C2 u2 0 10n", "*")
    assert "polarity" not in [mistake.kind for mistake in hw.compare_weights(circuit).mistakes]


@pytest.mark.parametrize(
    ("drawn", "slip", "part", "should_be"),
    [
        ("R1 N001 row {Runit}", "R1 N001 row 2k", "N1.R1", 20e3),
        pytest.param("R5 out N001 10k", "R5 out N001 20k", "COL1.R5", 10e3, marks=pytest.mark.slow),
        pytest.param("R7 out N002 100K", "R7 out N002 10K", "N1.R7", 1e5, marks=pytest.mark.slow),
        pytest.param("C1 N001", "R9 N001 REF 47k\nC1 N001", "N1.R9", None, marks=pytest.mark.slow),
    ],
)
def test_a_slip_in_a_subcircuit_is_one_mistake(hand_drawn, drawn, slip, part, should_be):
    (mistake,) = hw.compare_weights(hand_drawn(drawn, slip)).mistakes
    assert part in (mistake.part, *mistake.alternatives)
    assert re.search(r"in all \d instances of .*board.cir: line \d+", mistake.text)
    assert mistake.should_be == (should_be and pytest.approx(should_be, rel=0.01))


@pytest.mark.slow
def test_a_resistor_that_a_subcircuit_lacks_is_missing_from_each_instance(hand_drawn):
    circuit = hand_drawn("R2 N001 col {Runit}", "*", "{Ctau}\n", "{Ctau} Rser=0.1\n")
    found = {each.part: each.should_be for each in hw.compare_weights(circuit).mistakes}
    wanted = {f"col{k % 3 + 1}→n{k + 1}.n001": 20e3 for k in range(9)}
    assert found == pytest.approx(wanted, rel=0.01)


@pytest.mark.slow
def test_no_values_are_advised_that_would_not_mend_the_netlist(hand_drawn):
    slips = "R2 N001 col {Runit}", "*", "R3 N001 c 10k", "R3 N001 c 1k"
    comparison = hw.compare_weights(hand_drawn(*slips))
    assert {mistake.kind for mistake in comparison.mistakes} == {"unexplained"}


def test_remedies_name_no_keys_of_the_compiler(hand_drawn):
    (load,) = [f for f in hw.check(hand_drawn("Runit=20k", "Runit=1k")) if f.rule == "load"]
    assert load.missed
    assert "max_resistance" not in load.remedy


def test_keys_give_the_rails_and_the_reset_that_a_board_takes_from_outside(hand_drawn):
    without = "V§P ", "*", "V§N ", "*", "V§RST ", "*"
    with pytest.raises(hw.InputError, match=r"line \d+: the node '\+12v'.*rails ="):
        hand_drawn(*without)
    keys = {"rails": {"+12V": 12, "-12V": "-12V"}, "reset": "RST", "reset_time": "300us"}
    circuit = hand_drawn(*without, **keys, length="20ms")
    trace = simulate(circuit)
    levels = circuit.release, trace["rst"].max(), trace["-12v"][-1]
    assert levels == pytest.approx((300e-6, 3.3, -12))
    assert trace.time[-1] == pytest.approx(20e-3, rel=0.05)
    assert hw.evaluate(COSTS, trace).cost == 0


@pytest.mark.parametrize(
    "opamp",
    [
        "level.2 Avol=1Meg GBW=5Meg Slew=10Meg ilimit=25m rail=1 Vos=0 phimargin=45 en=0",
        "TL074",
    ],
)
def test_ltspices_universal_opamp_and_a_diode_of_ones_own(hand_drawn, opamp):
    circuit = hand_drawn(" TL074\n", f" {opamp}\n", "1N4148", "D")
    assert circuit.opamp.gain_bandwidth == (3e6 if opamp == "TL074" else 5e6)
    fast, judge = (simulate(circuit, engine=engine) for engine in ("fast", "ngspice"))
    assert fast["n2.n003"][-1] == pytest.approx(judge["n2.n003"][-1], abs=0.01)
    assert judge["n2.n003"][-1] - judge["q2"][-1] > 0.64  # a 1N4148 drops less


@pytest.mark.slow
def test_kicads_export_with_a_vendors_quad(write, tmp_path):
    (tmp_path / "models").mkdir()
    shutil.copy(public("opamps/tl074.mod"), tmp_path / "models")
    write(
        "models/quad.lib",
        ".include tl074.mod\n.subckt quad 1 2 3 4 5 6 7 11\n"
        "XA 3 2 4 11 1 TL074\nXB 5 6 4 11 7 TL074\n.ends\n",
    )
    text = re.sub(r"(?m)^E.*\n", "", SMALL.partition("\n")[2]).replace(" 0 ", " GND ")
    text = re.sub(r"\b([uvn][12])\b", r"/\1", text).replace(
        "{more}",
        "XU1 /n1 Net-_U1A--_ GND +12V GND Net-_U1B--_ /n2 -12V quad\n"
        "R7 /v1 Net-_U1A--_ 10k\nR8 Net-_U1A--_ /n1 10k\nR9 /v2 Net-_U1B--_ 10k\n"
        "R10 Net-_U1B--_ /n2 10k\nV1 +12V GND DC 12\nV2 GND -12V DC 12 AC 0",
    )
    head = '.title KiCad schematic\n.include "/home/designer/board/models/quad.lib"\n.save all\n'
    keys = {"file": write("board.cir", head + text), "outputs": "/v{index}", "high": 5}
    circuit = hw.build(PROBLEM, hw.Hardware(netlist=keys))
    assert circuit.amplifiers.fitted_models == ("TL074",)
    assert circuit.packages.designator(0) == "U1"
    assert hw.compare_weights(circuit).passed
    assert cost(circuit) == cost(circuit, "fast") == -2
    assert cost(hw.inject(circuit, hw.parse_fault("dead:U1B"))) != -2


@pytest.mark.slow
def test_a_neuron_of_transistors_is_measured_and_has_a_neurons_faults(write):
    model = ROOT / "spice_models" / "cmos-neuron.lib"
    problem = hw.Assignment([[1, 5], [8, 2]])
    compiled = hw.build(problem, hw.Hardware(neuron={"model": model}))
    keys = {"file": write("board.cir", hw.deck(compiled)), "high": compiled.v_ref}
    circuit = hw.build(problem, hw.Hardware(netlist=keys))
    assert hw.compare_weights(circuit).passed
    assert cost(circuit) == 3
    ours, theirs = (simulate(hw.inject(each, hw.StuckHigh(1, 2))) for each in (circuit, compiled))
    assert ours.outputs[-1] == pytest.approx(theirs.outputs[-1], abs=0.01)
    assert ours["v1_2"][-1] > 0.9 * compiled.v_ref


def test_a_black_box_is_run_and_what_it_hides_is_withheld(small):
    circuit = small(
        ".param w=40u\n.model sink nmos level=1 vto=1 kp=100u\nM1 u2 ref 0 0 sink w={w} l=1u"
    )
    trace = simulate(circuit)
    verdict = hw.evaluate(PROBLEM, trace)
    assert abs(trace["u2"][-1]) < 0.05 < simulate(small())["u2"][-1]
    assert (verdict.status, verdict.power, verdict.energy) == ("settled", None, None)
    assert trace.current("R4")[-1] == pytest.approx((trace["u2"][-1] - 5) / 18.9e3)
    with pytest.raises(hw.InputError, match="black box on u2"):
        trace.current("C2")
    with pytest.raises(hw.InputError, match="cannot run the black box M1"):
        hw.simulate(circuit, engine="fast")
    assert hw.render_viewer(trace).startswith("<!")
    assert {f.rule for f in hw.check(circuit) if f.status == "unknown"} == {"weights", "stability"}


def test_a_neuron_with_an_expression_of_its_own_keeps_it_and_has_faults(small):
    circuit = small("", "5/(1+exp(-200*V(u2)))", "min(max(2.5+300*V(u2),0),5)")
    assert cost(circuit) == -2
    assert cost(hw.inject(circuit, hw.StuckLow("B2"))) == -1


def test_names_that_mean_something_to_ngspice_stay_names(small):
    circuit = small("R9 v2 temper 1k\nR10 temper o1 1k\nR11 o1 time 1k\nR12 time 0 1k")
    trace = simulate(hw.inject(circuit, hw.Offset("B1", value=1e-3)))
    assert [trace[node][-1] for node in ("temper", "o1", "time")] == pytest.approx(
        [3.75, 2.5, 1.25]
    )


def test_ic_lines_start_the_capacitors(small):
    circuit = small(".ic v(u1)=0.5 v(u2)=-0.5", "C2 u2 0", "C2 0 u2")
    trace = simulate(circuit)
    assert (trace["u1"][0], trace["u2"][0]) == pytest.approx((0.5, -0.5), abs=0.01)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (".control\nshell touch owned\n.endc", "would run commands"),
        (".end\n.CONTROL\nshell touch owned\n.endc", "would run commands"),
        ("*# shell touch owned", "would run commands"),
        (".subckt unused a\n  *#shell touch owned\n.ends", "would run commands"),
        (".include commands.lib", "commands.lib: line 1: '.control' would run commands"),
        (".include ../outside.lib", "not a file in the netlist's own folder"),
        (".lib {outside}", "not a file in the netlist's own folder"),
        (".include link.lib", "not a file in the netlist's own folder"),
        ("V9 x 0 PWL file={outside}\nR9 x 0 1k", "not allowed in a netlist"),
        (".model reader filesource(file='x')\nA1 x reader", "not allowed in a netlist"),
        ("A1 v1 x gain_block", "code model"),
        (".model m numd\nD1 v1 0 m", "not a plain device"),
        ("B9 x 0 v=`touch owned`", "not allowed in a netlist"),
        (".osdi model.so", "not a plain circuit statement"),
    ],
)
def test_what_would_run_a_command_or_read_elsewhere_is_refused(more, message, tmp_path):
    folder, outside = tmp_path / "design", tmp_path / "outside.lib"
    folder.mkdir()
    outside.write_text("R99 v1 0 1k\n")
    (folder / "link.lib").symlink_to(outside)
    (folder / "commands.lib").write_text(".control\nshell touch owned\n.endc\n")
    text = SMALL.replace("{more}", more.replace("{outside}", str(outside)))
    (folder / "board.cir").write_text(text)
    keys = {"file": folder / "board.cir", "outputs": "v{index}", "high": 5}
    with pytest.raises(hw.InputError, match=r"line \d+") as refusal:
        hw.build(PROBLEM, hw.Hardware(netlist=keys))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", "v2", "v_2"), "line 4: there is no node 'v2', and the nearest is 'v_2' here; rename"),
        (("C9 v1 lonely 1n",), "line 15: the node 'lonely' has no DC path to ground; connect it"),
        (("D1 v1 0 BAT54",), "line 15: the model 'BAT54' of D1 is unknown; add its .model"),
        (("Q1 v1 v2 0 2N3904",), "line 15: the model '2N3904' of Q1 is unknown; add its .model"),
        (("XU1 0 u1 ref 0 x AD8605",), "line 15: the subcircuit 'AD8605' of U1 is unknown; copy"),
        (("R9 v1 0 {rlaod}\n.param rload=1k",), "line 15: the parameter 'rlaod' is unknown"),
        (("R9 v1 0 {a}\n.param a={b} b={a}",), "line 15: the parameter 'a' is unknown, or depends"),
        (("R9 v1 0 1M",), "line 15: in SPICE, 1M is milliohms"),
        (("R9 v1 0 1,5k",), "line 15: the comma in '1,5k' is ambiguous"),
        (("R9 v1 0 -5",), "line 15: R9 has -5 Ω"),
        (("R9 v1 0",), "line 15: R9 has no value"),
        (("r1 v1 0 1k",), "line 15: there is another R1 at line 9; rename one"),
        (("V9 n1 0 1",), "line 5: E1 drives 'n1', and so does V9"),
        ((".subckt a x\nX1 x a\nR1 x 0 1\n.ends\nX1 v1 a",), "line 16: 'a' calls itself"),
        ((".subckt a x y\nR1 x y 1\n.ends\nX1 v1 a",), "line 18: X1 has 1 nodes"),
        (
            (".subckt a x r=1\nR1 x 0 {r}\n.ends\nX1 v1 a rr=2",),
            "line 18: 'a' has no parameter 'rr'",
        ),
        (("V9 p 0 9\nXU1 0 x 0 p x TL074",), "line 16: U1 has 0 V on its positive supply pin"),
        (("R9 ref p 47\nXU1 0 x p 0 x TL074",), "line 16: the supply 'p' of U1 is not on a source"),
        ((".end\nR9 v1 0 1k",), "line 16: ngspice reads on after .end"),
        (("G1 v1 0 u1 0 {1/} junk",), "line 15: ngspice cannot read this"),
        (("", "Two neurons that inhibit each other\n", "R0 v1 0 1k\n"), "line 1: SPICE takes"),
    ],
)
def test_a_flaw_gets_its_file_its_line_and_a_remedy(small, arguments, message):
    with pytest.raises(hw.InputError) as refusal:
        small(*arguments)
    assert f"board.cir: {message}" in str(refusal.value)


def test_subcircuits_that_multiply_are_refused_before_they_are_unfolded(small):
    levels = [
        f".subckt s{k} a\n" + "".join(f"X{j} a s{k + 1}\n" for j in range(10)) + ".ends"
        for k in range(9)
    ]
    with pytest.raises(hw.InputError, match="over 200,000 elements"):
        small("\n".join([*levels, ".subckt s9 a\nR1 a 0 1k\n.ends", "X1 v1 s0"]))


PIECES = [
    *"(){}'=,+-*/^.0",
    *(" ", " ", "\n", "\n+ ", "1e999", "1k", "-1", "Q1", "N001", "REF", "params:", "v(", "µ", "="),
    *(
        ".subckt x",
        ".ends",
        ".param",
        ".func",
        ".model",
        ".ic",
        ".tran",
        ".global",
        "PULSE(",
        "PWL(",
    ),
    *("\nX", "\nR", "\nC", "\nV", "\nD", "\nS", "\nE", "\nB", "neuron", "RESET", "TL074", "m=0"),
]
EDITS = st.tuples(
    st.integers(0, len(HAND_DRAWN)), st.integers(0, 12), st.sampled_from(["", *PIECES])
)


@pytest.mark.parametrize("examples", [60, pytest.param(1500, marks=pytest.mark.slow)])
def test_no_edit_of_a_netlist_gives_a_traceback(write, examples):
    outcomes = set()

    @given(st.lists(EDITS, min_size=1, max_size=3))
    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    def edit_and_read(edits):
        text = HAND_DRAWN
        for place, length, piece in edits:
            place = place * 7919 % len(text)  # or most edits would fall on the title
            text = text[:place] + piece + text[place + length :]
        keys = {"file": write("board.cir", text), "outputs": "Q{index}", "high": 5}
        try:
            circuit = hw.build(COSTS, hw.Hardware(netlist=keys))
        except hw.InputError as refusal:
            outcomes.add("\n" not in str(refusal) and "refused")
        else:
            assert hw.deck(circuit).endswith(".end\n")
            assert np.isfinite(circuit.time_constant)
            outcomes.add(hw.compare_weights(circuit).finding().status)

    edit_and_read()
    assert {"refused", "ok"} <= outcomes <= {"refused", "ok", "missed", "unknown"}
