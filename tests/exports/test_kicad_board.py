"""Exported projects, judged by KiCad itself."""

import csv
import re
import shutil
from functools import cache

import pytest
from exports import kicad

import hopwire as hw
from hopwire.exports import footprints

pytestmark = pytest.mark.kicad

BOARDS = ["3x3", "7x7", "max-cut", "wine", "dual integrators", "single", "protected"]
LIBRARY_FOOTPRINTS = [
    *(footprints.chip("R", size) for size in ("0603", "0805", "1206", "2010", "2512")),
    *(footprints.chip("C", size) for size in ("0603", "0805", "1206")),
    *(footprints.soic(pins) for pins in (8, 14, 16)),
    footprints.chip("Fuse", "1206"),
    footprints.header(1, 4),
    footprints.header(2, 7),
    footprints.SOD_323,
    footprints.SMA,
    footprints.TSOT_23_6,
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @cache
    def export(name):
        kicad.kicad_cli("version")
        folder = tmp_path_factory.mktemp("board")
        study = hw.load(kicad.design_file(name, folder))
        return study, hw.export_board(study, folder / "project"), folder / "project"

    return export


@pytest.mark.parametrize("name", BOARDS)
def test_kicad_finds_no_fault_writes_gerbers_and_has_the_simulated_netlist(exported, name):
    study, board, project = exported(name)
    assert board.routed
    assert max(board.width, board.height) <= 250
    assert kicad.erc_violations(project) == []
    report = kicad.drc_report(project)
    assert report["violations"] == report["unconnected_items"] == report["schematic_parity"] == []
    assert kicad.netlist_differences(project, study.circuit()) == []

    for kind in ("gerbers", "drill"):
        kicad.kicad_cli("pcb", "export", kind, "-o", f"{project}/fab/", project / "board.kicad_pcb")
    plots = {path.stem: path.read_text() for path in (project / "fab").iterdir()}
    for layer in ("F_Cu", "In1_Cu", "In2_Cu", "B_Cu", "F_Mask", "F_Silkscreen", "Edge_Cuts"):
        assert "D01*" in plots[f"board-{layer}"] or "D03*" in plots[f"board-{layer}"]
    assert "G36*" in plots["board-In1_Cu"]  # the plane is filled


@pytest.mark.parametrize("net", ["v1_1", "GND"])
def test_a_missing_via_is_caught(exported, tmp_path, net):
    project = shutil.copytree(exported("3x3")[2], tmp_path / "project")
    text = (project / "board.kicad_pcb").read_text(encoding="utf-8")
    number = re.search(rf'\(net (\d+) "{net}"\)', text)[1]
    text, count = re.subn(rf"\t\(via .*\(net {number}\).*\n", "", text, count=1)
    (project / "board.kicad_pcb").write_text(text, encoding="utf-8")
    assert count == 1
    assert kicad.drc_report(project)["unconnected_items"]


def test_the_positions_are_those_that_kicad_gives(exported):
    _, _, project = exported("3x3")
    options = "--format", "csv", "--units", "mm", "--smd-only", "-o", project / "kicad.csv"
    kicad.kicad_cli("pcb", "export", "pos", *options, project / "board.kicad_pcb")
    ours, theirs = (
        list(csv.reader((project / name).read_text().splitlines()))[1:]
        for name in ("positions.csv", "kicad.csv")
    )
    places = {name: (float(x), float(y), float(angle)) for name, x, y, _, angle in ours}
    assert len(theirs) > 100
    for name, _, _, x, y, angle, _ in theirs:
        assert places[name] == pytest.approx((float(x), float(y), float(angle) % 360), abs=1e-3)


@pytest.mark.parametrize("footprint", LIBRARY_FOOTPRINTS, ids=lambda footprint: footprint.name)
def test_each_pad_is_where_kicads_own_library_has_it(footprint):
    kicad.kicad_cli("version")
    folder = kicad.SYMBOL_LIBRARIES.parent / "footprints" / f"{footprint.model_folder}.pretty"
    theirs = kicad.parsed((folder / f"{footprint.name}.kicad_mod").read_text(encoding="utf-8"))
    pads = {int(pad[1]): pad for pad in kicad.children(theirs, "pad")}
    assert sorted(pads) == list(range(1, len(footprint.pads) + 1))
    for number, pad in enumerate(footprint.pads, start=1):
        numbers = [*kicad.child(pads[number], "at")[:2], *kicad.child(pads[number], "size")]
        assert pad[:4] == pytest.approx([float(each) for each in numbers], abs=0.12)
