import re
import subprocess

import numpy as np
import pytest
from support import ROOT, figure6

import hopwire as hw
from hopwire.devices.spice import comment, new_netlist, number
from hopwire.engines.ngspice import process, program


@pytest.mark.parametrize("path", sorted((ROOT / "netlists").glob("*.cir")), ids=lambda p: p.stem)
def test_shipped_decks_are_current(path):
    """If not, run `make netlists`."""
    study = hw.load(ROOT / "circuits" / f"{path.stem}.toml")
    assert path.read_text() == hw.deck(study.circuit(), study.simulation)


def test_plain_ngspice_runs_a_shipped_deck(tmp_path):
    command = [program.find(), "-b", "-r", "out.raw", ROOT / "netlists" / "figure6.cir"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    vectors = [f"v(v{row + 1}_{column + 1})" for row, column in np.ndindex(7, 7)]
    final = process.accept((tmp_path / "out.raw").read_bytes(), vectors, 0).values[-1]
    assert figure6().costs.ravel()[final > 2.5].sum() == 165


def test_a_fault_changes_only_its_own_line():
    circuit = hw.build(figure6())
    healthy, faulty = (
        set(hw.deck(c).split("\n")) for c in (circuit, hw.inject(circuit, hw.Open("R2")))
    )
    assert faulty - healthy == {"* fault: open:R2", "R2 u1_1 n1_3 1000000000"}


def test_the_pyspice_circuit_is_the_decks_and_can_be_extended():
    circuit = hw.build(figure6())
    spice, deck = hw.to_pyspice(circuit), hw.deck(circuit)
    assert deck.split("* Analysis")[0].split() == str(spice).split()
    spice.R("probe", "v1_7", "probe", 1e6)
    spice.R("load", "probe", 0, 1e6)
    run = process.run(
        process.Job(f"{spice}.tran 1n 1m 0 10u uic\n.end\n", ["v(v1_7)", "v(probe)"], 1e-3, 60)
    )
    output, probe = run.values[-1]
    assert probe == pytest.approx(output / 2)
    assert output > 4


def test_labels_never_reach_the_deck():
    costs, labels = [[1, 2], [3, 1]], ["a\n.control\nshell touch x\n.endc", "temper"]
    deck = hw.deck(hw.build(hw.Assignment(costs, labels, labels)))
    assert deck == hw.deck(hw.build(hw.Assignment(costs)))


def test_a_comment_stays_one_line():
    netlist = new_netlist()
    comment(netlist, "# a\n.control\r" + "x" * 1000)
    assert re.fullmatch(r"\* # a\?\.control\?x{187}", str(netlist).strip())


def test_numbers_are_plain_and_finite():
    assert (number(2e6), number(1e-3)) == ("2000000", "0.001")
    with pytest.raises(ValueError, match="nan"):
        number(float("nan"))
