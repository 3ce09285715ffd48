import pytest
from support import ROOT, figure6, public, solve

import hopwire as hw
from hopwire.circuits.library import library
from hopwire.devices.vendor import Subcircuit
from hopwire.vendors import measure
from hopwire.vendors.bench import Bench
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.vetting import vet

SMALL = hw.Assignment.random(4)

MODEL = """\
* A test op-amp: 1 MHz, a gain of 100,000, an offset of 0.5 mV, and 1 V short of its rails
.subckt neuron {pins}
Vos p2 p 500µ
Xgain p2 m x vp vn stage
Rout y o 20
Eout y 0 x 0 1
.ends neuron
.SUBCKT stage a b x vp vn
{input}
R1 x 0
* a comment within a statement
+ 15.9meg ; the pole
C1 x 0 1n
Bclamp x 0 i=uramp(v(x,vp)+1)-uramp(v(vn,x)+1)
.ENDS
"""
SPICE_INPUT = "B1 0 x i=2m*tanh(3.1416*v(a,b))"
PSPICE_INPUT = "G1 0 x VALUE={LIMIT(IF(V(vp)>0,6.283m,0)*V(a,b),-2m,2m)}"
USUAL = MODEL.format(pins="p m vp vn o", input=SPICE_INPUT)


def hardware(path, **keys):
    return hw.Hardware(amplifier={"model": path, **keys})


def vetted_text(path, subckt=None, pins=measure.OPAMP_PINS):
    (definition,) = vet(ModelFile(model=path, subckt=subckt), pins, "v").definitions
    return definition.text


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"gain": "80dB", "gain_bandwidth": "1MHz", "slew_rate": "0.5V/us", "current_limit": "10mA"},
        {"gain": 3e6, "gain_bandwidth": "50MHz", "slew_rate": "100V/µs", "bias_current": "80nA"},
    ],
)
def test_our_op_amp_measures_as_it_is_set(keys):
    wanted = hw.OpAmp(**keys)
    part = Subcircuit("", "opamp", str(wanted.spice_definition("opamp")), measure.OPAMP_PINS, "")
    found = measure.opamp(Bench(part, 7.5), 5e-3).figures
    for key in (
        "gain",
        "gain_bandwidth",
        "slew_rate",
        "current_limit",
        "bias_current",
        "supply_current",
    ):
        assert getattr(found, key) == pytest.approx(getattr(wanted, key), rel=0.05), key


@pytest.mark.parametrize(
    ("content", "pins", "mode"),
    [
        (USUAL.replace("\n", "\r\n").encode("latin-1") + b"\x1a", "plus minus high low out", ""),
        (USUAL.encode("utf-16"), "plus minus high low out", ""),
        (MODEL.format(pins="m p o vp vn", input=SPICE_INPUT), "minus plus out high low", ""),
        (MODEL.format(pins="p m vp vn o", input=PSPICE_INPUT), "plus minus high low out", "psa"),
    ],
    ids=["Latin-1", "UTF-16", "another order", "PSpice"],
)
def test_the_bench_finds_how_to_use_a_model(write, content, pins, mode):
    parts = hardware(write("my amp.lib", content))
    vendor = library(parts).opamp
    assert (" ".join(vendor.subcircuit.pins), vendor.subcircuit.mode) == (pins, mode)
    figures = vendor.measured.offset, vendor.measured.gain_bandwidth, vendor.measured.headroom_high
    assert figures == pytest.approx((5e-4, 1e6, 1.05), rel=0.05)
    assert solve(SMALL, hardware=parts).quality == 1


@pytest.mark.parametrize(
    ("order", "pins"),
    [
        ("o m p vn vp", ["out", "in-", "in+", "V-", "V+"]),
        ("o m p vn vp", ["p", "m", "vp", "vn", "o"]),
        ("p m vp vn o spare", ["+", "-", "v+", "v-", "out", "nc"]),
    ],
)
def test_stated_pins(write, order, pins):
    path = write("a.lib", MODEL.format(pins=order, input=SPICE_INPUT))
    assert solve(SMALL, hardware=hardware(path, subckt="NEURON", pins=pins)).quality == 1


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (USUAL + ".CONTROLS\nshell touch ran\n.endc", {}, "line 16: .* would run commands"),
        ("  *# shell touch ran\n" + USUAL, {}, "line 1: .* would run commands"),
        (USUAL + ".include inner.lib", {}, "inner.lib: line 1: .* would run commands"),
        (USUAL + '.lib "../outside.lib"', {}, "not a file in the model's own folder"),
        (USUAL + ".global x", {}, "not a plain circuit statement"),
        (USUAL.replace("Rout", "Aout"), {}, "is a code model"),
        (USUAL.replace("C1 x", "$CDNENCSTART\nC1 x"), {}, "line 13: the model is encrypted"),
        (f".lib typ\n{USUAL}.endl", {}, "library section"),
        (USUAL.replace(".ENDS", ""), {}, "has no .ends"),
        ("R1 a b 1k", {}, "there is no .subckt"),
        (USUAL, {"subckt": "nueron"}, "did you mean 'neuron'"),
        (USUAL.replace("vn o\n", "vn o c\n"), {}, "neuron has 6"),
        (USUAL + USUAL.replace("neuron", "twin").split(".SUBCKT")[0], {}, "more than one"),
        (USUAL, {"pins": ["in-", "in+", "v+", "v-", "out"]}, "fails the bench: .* does not follow"),
        (
            USUAL.replace("Bclamp", "*"),
            {"pins": ["p", "m", "vp", "vn", "o"]},
            r"goes to .* V on ±7.5 V",
        ),
        (USUAL.replace("C1 x 0 1n", "D1 x 0 absent"), {}, "ngspice cannot load it .*absent"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals(write, tmp_path, monkeypatch, text, keys, message):
    monkeypatch.chdir(tmp_path)
    write("inner.lib", ".control\nshell touch ran\n.endc")
    with pytest.raises(hw.InputError, match=message):
        library(hardware(write("a.lib", text), **keys))
    assert not (tmp_path / "ran").exists()


FILE_TYPES = (
    "numd nbjt numos numd2 filesource table2d table3d d_source d_state d_process d_cosim xfer"
)


@pytest.mark.parametrize(
    "card",
    [
        *(f".model m {kind}" for kind in FILE_TYPES.split()),
        ".MODEL m NumD(level=1)",
        ".model\tm\n* a comment\n+ numos\n+ output rootfile out",
        ".model m AKO:base numd (level=1)",
        ".model m ako: d numd",
        ".model m ako:base",
        ".model m(numd d",
        ".model m,numd d",
        ".model m=numd d",
        ".model(m numd) d",
        ".model m",
    ],
)
@pytest.mark.parametrize(
    "text", ["{}\n.subckt a b\nD1 b 0 m\n.ends", ".subckt a b\n{}\n.ends"], ids=["top", "inside"]
)
def test_a_model_type_that_could_name_files_is_refused(write, text, card):
    with pytest.raises(hw.InputError, match=r"line \d: .*(could name files|has no clear type)"):
        vetted_text(write("a.lib", text.format(card)), pins=["out"])


@pytest.mark.parametrize(
    "card", [".model numd D", ".MODEL q-1.a NPN(BF=80)", ".model m AKO:base PMOS (VTO=-1)"]
)
def test_a_plain_model_type_is_kept(write, card):
    text = USUAL.replace("Rout", f"D1 y o {card.split()[1]}\nRout")
    assert card in vetted_text(write("a.lib", text + card))


@pytest.mark.parametrize(
    "name",
    [
        *("LMC6482A.lib", "Lm358.mod", "OPA1611.txt", "OPA197.sub", "Op07.mod", "lm324.mod"),
        *("Operational_Amplifiers.LIB", "opa209.txt", "tl074.mod"),
    ],
)
def test_the_model_types_of_vendors_files_are_allowed(name):
    subckt = "OPA340" if name == "Operational_Amplifiers.LIB" else None
    assert ".model" in vetted_text(public(f"opamps/{name}"), subckt).lower()


def test_options_are_left_out_with_a_note_and_includes_are_copied_in(write, caplog):
    main, helper = USUAL.split(".SUBCKT")
    write("helper.lib", ".SUBCKT" + helper)
    circuit = hw.build(SMALL, hardware(write("a.lib", main + ".options temp=125\n.inc helper.lib")))
    deck = hw.deck(circuit)
    assert "a.lib: line 8: '.options temp=125' is left out" in caplog.text
    assert "Bclamp" in deck
    assert "temp=125" not in deck
    assert ".inc" not in deck


def test_the_transistor_level_neuron():
    parts = hw.Hardware(neuron={"model": ROOT / "spice_models" / "cmos-neuron.lib"})
    assert solve(figure6(), hardware=parts).cost == 165
    assert solve(figure6(), hw.StuckHigh(2, 6), hardware=parts).cost == 185


@pytest.mark.slow
def test_figure_6_with_a_vendors_op_amp():
    parts = hw.Hardware(amplifier={"model": public("opamps/LMC6482A.lib")}, wiring="bus")
    assert solve(figure6(), hardware=parts).cost == 165


@pytest.mark.parametrize("name", ["Lm358.mod", "Op07.mod"])
def test_op_amps_that_do_not_reach_their_rails(name):
    verdict = solve(SMALL, hardware=hardware(public(f"opamps/{name}")))
    assert verdict.quality == 1
    assert verdict.margin > 0.3
