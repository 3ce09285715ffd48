"""The search for a model's pins, ngspice's complaints, and figures that no real part has."""

import pytest
from support import ROOT, public, solve

import hopwire as hw
from hopwire.circuits.library import library
from hopwire.engines.ngspice import process
from hopwire.vendors import measure

CASES = ROOT / "tests" / "cases" / "models"
COSTS = hw.Assignment.read(CASES / "costs.csv")
GOOD = (CASES / "good.lib").read_text()


def hardware(path, **keys):
    return hw.Hardware(amplifier={"model": path, **keys})


def renamed(text, names):
    for old, new in zip(["inp", "inn", "vp", "vn", "out"], names.split(), strict=True):
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    "names",
    ["inp inn vp vn out", "IN+ IN- VCC VEE OUT", "+IN -IN V+ V- Vout", "i+ i- Vcc+ Vcc- VO"],
)
def test_the_order_that_the_names_suggest_is_tried_first(write, monkeypatch, names):
    tried, probe = [], measure.probe_opamp

    def recording_probe(bench):
        tried.append(" ".join(bench.part.pins))
        probe(bench)

    monkeypatch.setattr(measure, "probe_opamp", recording_probe)
    text = GOOD.replace("inp inn vp vn out", "out vn inn vp inp").replace("v(inp)-v(inn)", "v(d)")
    text = text.replace("Rin", "Ed d 0 inp inn 1\nRin")
    library(hardware(write("a.lib", renamed(text, names))))
    assert tried == ["out low minus high plus"]


def test_the_case_of_a_maths_error_under_a_wrong_order():
    assert solve(COSTS, hardware=hardware(CASES / "pin_search.lib")).cost == 5


def test_a_maths_error_does_not_end_the_search_among_numbered_pins(write):
    text = (CASES / "pin_search.lib").read_text().replace("inn inp out vp vn", "inp inn vn vp out")
    part = library(hardware(write("a.lib", renamed(text, "1 2 3 4 5")))).opamp.subcircuit
    assert part.pins == ("plus", "minus", "low", "high", "out")


def test_a_refusal_quotes_the_cause_that_ngspice_gives():
    with pytest.raises(hw.InputError, match=r"Undefined parameter \[rpar\]") as refusal:
        library(hardware(CASES / "hidden_cause.lib"))
    assert "supply" not in str(refusal.value)


def test_any_deck_is_rejected_with_the_cause_of_a_fatal_error():
    deck = "title\nV1 a 0 1\nR1 a 0 {absent}\n.tran 1u 1m\n.end\n"
    with pytest.raises(process.Rejected, match=r"Undefined parameter \[absent\]"):
        process.run(process.Job(deck=deck, vectors=["v(a)"], stop=1e-3, time_limit=10))
