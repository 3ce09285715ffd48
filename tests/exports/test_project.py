"""``hopwire export``: what it refuses, what it keeps, and what its tables say."""

import csv
import os
import re
import subprocess
import sys

import pytest
from exports.kicad import design_file

import hopwire as hw
from hopwire.exports.folder import write_project

PROBLEM = hw.Assignment([[1, 5], [8, 2]], rows=['=cmd|"${X}"', "Bo"], columns=["(net 1)", "~{b}"])
REAL = {"amplifier": "TL074", "supply": "12V", "series": "E96", "neuron": "integrator"}


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"amplifier": "ideal"}, "ideal amplifiers cannot be bought"),
        ({"amplifier": "opamp"}, "no part that can be ordered"),
        ({"series": "exact"}, 'exact values cannot be bought; use "E96"'),
        ({"amplifier": "MCP6001", "supply": "2.5V"}, "only the SOIC-8 of the MCP6001"),
        (
            {"supply": "17V"},
            r"fails `hopwire check`: The rule supply .* is 34 V, and must",
        ),
    ],
)
def test_a_board_that_cannot_be_built_is_refused_with_the_reason(tmp_path, keys, message):
    with pytest.raises(hw.InputError, match=message):
        hw.export_board(hw.Study(PROBLEM, hw.Hardware(**REAL | keys)), tmp_path / "board")
    assert not (tmp_path / "board").exists()


def test_too_large_a_board_is_refused_before_it_is_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("hopwire.exports.project.check", None)
    with pytest.raises(hw.InputError, match="parts, and the limit is 3,000; use wiring"):
        hw.export_board(hw.Study(hw.Assignment.random(12), hw.Hardware(**REAL)), tmp_path)


def test_an_untouched_export_is_replaced_whole_and_other_files_stay(tmp_path):
    write_project(tmp_path, {"a.txt": "1", "old/b.txt": "2", "same.txt": "3"})
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "same.txt").unlink()
    write_project(tmp_path, {"a.txt": "4", "same.txt": "3"})
    found = {str(name): text for name, text in contents(tmp_path).items()}
    assert found.pop("hopwire.sha256").count(b"\n") == 2
    assert found == {"a.txt": b"4", "same.txt": b"3", "notes.txt": b"mine"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: (f / "a.txt").write_text("edited"), "a.txt: has been changed"),
        (lambda f: (f / "old/b.txt").write_text("edited"), "b.txt: has been changed"),
        (lambda f: (f / "new.txt").write_text("mine"), "new.txt: exists already"),
        (lambda f: (f / "hopwire.sha256").unlink(), "a.txt: exists already"),
        (
            lambda f: (f / "hopwire.sha256").write_text(f"{'0' * 64}  ../x\n"),
            "is not as Hopwire",
        ),
        (lambda f: (f / "new.txt").symlink_to(f.parent / "outside"), "new.txt: exists already"),
        (lambda f: (f / "more").symlink_to(f.parent), "c.txt: exists already"),
    ],
)
def test_nothing_is_written_where_a_users_file_would_be_lost(tmp_path, change, message):
    folder = tmp_path / "board"
    write_project(folder, {"a.txt": "1", "old/b.txt": "2"})
    change(folder)
    before = sorted(tmp_path.iterdir()), (folder / "a.txt").read_bytes()
    with pytest.raises(hw.InputError, match=message):
        write_project(folder, {"a.txt": "3", "new.txt": "4", "more/c.txt": "5"})
    assert (sorted(tmp_path.iterdir()), (folder / "a.txt").read_bytes()) == before
    assert (folder / "old/b.txt").exists()


@pytest.mark.slow
def test_the_tables_agree_with_the_circuit_and_with_ngspice(tmp_path):
    study = hw.Study(PROBLEM, hw.Hardware(**REAL), campaign=hw.Campaign(tolerance="0.1%"))
    board, circuit = hw.export_board(study, tmp_path), study.circuit()
    assert (tmp_path / "board.cir").read_text(encoding="utf-8") == hw.deck(circuit)

    bill = table(tmp_path / "bom.csv")
    line_of = {name: line for line in bill for name in line["Designator"].split(",")}
    assert sum(int(line["Quantity"]) for line in bill) == len(line_of) == board.components
    assert sorted(row["Designator"] for row in table(tmp_path / "positions.csv")) == sorted(line_of)
    for row, ohms in enumerate(circuit.resistors.value):
        value, tolerance, *_ = line_of[f"R{row + 1}"]["Comment"].split()
        assert float(value.replace("k", "e3").replace("M", "e6")) == pytest.approx(ohms)
        assert tolerance == "0.1%"

    trace, pins = hw.simulate(board.circuit), table(tmp_path / "pins.csv")
    for pin in pins:
        volts = 0 if pin["net"] == "GND" else trace[pin["net"]][-1]
        assert float(pin["volts"]) == pytest.approx(volts, abs=0.05), pin
    assert [pin["meaning"] for pin in pins if pin["direction"] == "out"][:2] == [
        '\'=cmd|"${X}", (net 1)',
        '\'=cmd|"${X}", ~{b}',
    ]

    power = [pin["net"] for pin in pins if pin["designator"] == "J1"]
    assert power == power[::-1] == ["vee", "GND", "vcc", "GND", "vee"]

    spare_opamps = 4 * int(line_of["U1"]["Quantity"]) - len(circuit.amplifiers)
    milliamps = 1000 * abs(trace.current("V2")[-1]) + 1.4 * spare_opamps
    sheet = (tmp_path / "bring-up.md").read_text(encoding="utf-8")
    assert f"| `vcc` | +12 V | {milliamps:.0f} mA |" in sheet
    assert "No board from its export has been built yet" in sheet

    nets = {row["net"]: float(row["capacitance_pF"]) for row in table(tmp_path / "nets.csv")}
    (stray,) = re.findall(r"(?m)^C\S+ v1_1 0 (\S+)", hw.deck(board.circuit))
    assert 1e12 * float(stray) == pytest.approx(nets["v1_1"], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weights", "meanings"),
    [
        ([[1, -1], [-1, 1]], ["output 1, for class lo", "output 2, for class hi"]),
        ([[1, -1]], ["output 1, for class hi against lo"]),
    ],
)
def test_the_pins_of_a_classifier_name_its_classes(tmp_path, weights, meanings):
    layer = hw.Layer(weights, [0] * len(weights), "linear")
    network = hw.Network([layer], patterns=[[1, 0], [0, 1]], classes=["lo", "hi"])
    real = hw.Hardware(amplifier="TL074", supply="12V", series="E96")
    hw.export_board(hw.Study(network, real), tmp_path)
    pins = table(tmp_path / "pins.csv")
    assert [pin["meaning"] for pin in pins if pin["direction"] == "out"] == meanings


@pytest.mark.slow
def test_a_board_that_its_tracks_would_upset_is_refused(tmp_path, monkeypatch):
    per_mm = dict.fromkeys(("F.Cu", "In2.Cu", "B.Cu"), 1e-9)
    monkeypatch.setattr("hopwire.exports.layout.capacitance.FARADS_PER_MM", per_mm)
    with pytest.raises(hw.InputError, match="with its tracks' capacitance, the board fails"):
        hw.export_board(hw.Study(PROBLEM, hw.Hardware(**REAL)), tmp_path / "board")


@pytest.mark.slow
def test_passive_neurons_are_placed_and_said_to_be_unrouted(tmp_path, hopwire):
    outcome = hopwire("export", design_file("passive", tmp_path), "-o", "board")
    assert outcome.code == 0
    assert "placed but unrouted" in outcome.out
    assert "The board is unrouted" in (tmp_path / "board/bring-up.md").read_text(encoding="utf-8")
    assert "(via " not in (tmp_path / "board/board.kicad_pcb").read_text(encoding="utf-8")


@pytest.mark.slow
def test_another_process_writes_the_same_bytes_and_an_edit_is_kept(tmp_path, hopwire):
    design = design_file("3x3", tmp_path)
    assert hopwire("export", design, "-o", "one", "--json").json["routed"]
    command = [sys.executable, "-m", "hopwire", "export", design, "-o", tmp_path / "deeper/two"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert contents(tmp_path / "one") == contents(tmp_path / "deeper/two")
    assert hopwire("export", design, "-o", "one").code == 0

    with (tmp_path / "one/board.kicad_pcb").open("a") as file:
        file.write("\n")
    edited, outcome = contents(tmp_path / "one"), hopwire("export", design, "-o", "one")
    assert outcome.code == 2
    assert "board.kicad_pcb: has been changed since it was exported" in outcome.err
    assert contents(tmp_path / "one") == edited
