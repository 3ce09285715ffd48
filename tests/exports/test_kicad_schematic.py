"""The schematic as KiCad 9 reads it."""

import re
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
from exports import kicad
from exports.kicad import child, children, parsed
from support import simulate

import hopwire as hw
from hopwire.devices.roles import Role
from hopwire.engines.ngspice import program
from hopwire.exports.schematic.read_back import netlist_keys

pytestmark = pytest.mark.kicad

HOPFIELD = [name for name in kicad.SAMPLES if name != "wine" and "copies" not in name]
SUPPLY_PINS = "V+", "V-", "GND"
NAMED_PINS = "+", "-", "K", "A", *SUPPLY_PINS


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @cache
    def export(name):
        folder = tmp_path_factory.mktemp("board")
        assembly = kicad.assembly_of(kicad.design_file(name, folder))
        return assembly, kicad.write_unrouted_project(assembly, folder / "project")

    return export


def read_back(assembly, project):
    keys, hardware = netlist_keys(assembly), assembly.circuit.hardware
    keys["file"] = kicad.exported_netlist(project, "spice", keys["file"])
    kept = {key: getattr(hardware, key) for key in ("amplifier", "series", "stray", "inputs")}
    problem = hw.load(project.parent / "design.toml").problem
    return hw.build(problem, hw.Hardware(netlist=keys, **kept))


def designators(parts):
    return {parts.designator(row) for row in parts.bought_rows()}


@pytest.mark.parametrize("name", kicad.SAMPLES)
def test_kicad_finds_no_fault_and_the_simulated_netlist(exported, name):
    assembly, project = exported(name)
    assert kicad.erc_violations(project) == []
    assert kicad.netlist_differences(project, assembly.circuit) == []


@pytest.mark.parametrize("name", ["3x3", "single", "protected"])
def test_the_board_is_on_a_par_with_the_schematic(exported, name):
    assert kicad.drc_report(exported(name)[1])["schematic_parity"] == []


def test_a_swapped_label_passes_erc_but_not_the_comparison(exported, tmp_path):
    assembly, project = exported("3x3")
    copy = shutil.copytree(project, tmp_path / "project")
    sheet = copy / "row-1.kicad_sch"
    text = sheet.read_text(encoding="utf-8")
    sheet.write_text(text.replace('label "vbus4"', 'label "vbus5"', 1), encoding="utf-8")
    assert kicad.erc_violations(copy) == []
    (difference,) = kicad.netlist_differences(copy, assembly.circuit)
    assert difference.endswith("is on vbus5, not vbus4")


@pytest.mark.parametrize("name", HOPFIELD)
def test_the_spice_netlist_comes_back_as_the_same_circuit(exported, name):
    assembly, project = exported(name)
    compiled, imported = assembly.circuit, read_back(assembly, project)
    for table in ("amplifiers", "switches", "resistors", "diodes", "packages"):
        assert designators(getattr(imported, table)) == designators(getattr(compiled, table))
    assert imported.sources.designator(imported.sources.chips[0]) == "V1"
    capacitors = imported.capacitors
    timing = {capacitors.designator(row) for row in capacitors.rows(Role.TIMING)}
    assert timing == designators(compiled.capacitors)
    assert imported.switches.part == compiled.switches.part
    if name == "vendor":
        assert imported.amplifiers.fitted_models
    else:
        assert imported.opamp == compiled.opamp
    assert hw.compare_weights(imported).passed
    ours, theirs = (simulate(each, engine="fast").outputs[-1] for each in (compiled, imported))
    assert theirs == pytest.approx(ours, abs=2e-3)


@pytest.mark.parametrize("name", ["3x3", "copies"])
def test_ngspice_gives_the_same_answer_for_the_spice_netlist(exported, name):
    assembly, project = exported(name)
    circuits = assembly.circuit, read_back(assembly, project)
    ours, theirs = (simulate(each).outputs[-1] for each in circuits)
    assert theirs == pytest.approx(ours, abs=2e-3)
    assert np.ptp(ours) > 0.9


@pytest.mark.parametrize("engine", ["fast", "ngspice"])
def test_a_networks_spice_netlist_comes_back_as_the_same_circuit(exported, engine):
    assembly, project = exported("wine")
    compiled, keys = assembly.circuit, netlist_keys(assembly)
    keys["file"] = kicad.exported_netlist(project, "spice", keys["file"])
    hardware = compiled.hardware.model_copy(update={"netlist": hw.NetlistFile(**keys)})
    imported = hw.build(compiled.problem, hardware)
    assert next(rule for rule in hw.check(imported) if rule.rule == "weights").passed
    ours, theirs = (simulate(each, engine=engine).outputs for each in (compiled, imported))
    assert theirs == pytest.approx(ours, abs=1e-6)


def test_a_networks_spice_netlist_runs_in_plain_ngspice(exported):
    assembly, project = exported("wine")
    circuit, keys, pattern = assembly.circuit, netlist_keys(assembly), 7
    trace, count = simulate(circuit), len(circuit.stimulus.inputs)
    inputs = [keys["inputs"].format(index=index + 1) for index in range(count)]
    outputs = [keys["outputs"].format(index=index + 1) for index in range(len(circuit.outputs))]
    volts = keys["rails"] | {net: trace[net][pattern] for net in inputs}
    netlist = kicad.exported_netlist(project, "spice", keys["file"]).read_text("utf-8")
    lines = [netlist.rpartition(".end")[0], *(f"V{net} {net} 0 {volts[net]}" for net in volts)]
    lines += [".tran 1u 1m uic", *(f".meas tran {net} find v({net}) at=1m" for net in outputs)]
    (project / "run.cir").write_text("\n".join([*lines, ".end\n"]), encoding="utf-8")
    command = [program.find(), "-b", "run.cir"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    measured = dict(re.findall(r"(?m)^(\w+) += +(\S+)$", done.stdout))
    for net in outputs:
        assert float(measured[net]) == pytest.approx(trace[net][pattern], abs=2e-3)


def test_a_title_and_an_opamps_name_stay_text(tmp_path):
    design = kicad.design_file("single", tmp_path)
    name = "K1 L1 L2 (.end) / #1"
    design.write_text(design.read_text("utf-8").replace("TL071", name), encoding="utf-8")
    assembly = kicad.assembly_of(design, title='.include "x.lib"\n.control ${KIPRJMOD} \\") (é')
    project = kicad.write_unrouted_project(assembly, tmp_path / "project")
    assert kicad.erc_violations(project) == []
    assert kicad.drc_report(project)["schematic_parity"] == []
    lines = kicad.exported_netlist(project, "spice", "kicad.cir").read_text("utf-8").splitlines()
    assert [line.split()[0] for line in lines if line[:1] in ".K" and line] == [
        ".title",
        ".include",
        ".end",
    ]
    assert not any("x.lib" in line for line in lines)
    xml = kicad.exported_netlist(project, "kicadxml", "net.xml").read_text("utf-8")
    assert f"<value>{name}</value>" in xml
    assert '.control $(KIPRJMOD) \\") (é</title>' in xml


def library_pins(path, name):
    """Return each connected pin's unit and its name, or else its electrical type, by its number."""
    symbols = {symbol[1]: symbol for symbol in children(parsed(path.read_text("utf-8")), "symbol")}
    symbol = symbols[name]
    while child(symbol, "extends"):
        symbol = symbols[child(symbol, "extends")[0]]
    pins = {}
    for body in children(symbol, "symbol"):
        for pin in children(body, "pin"):
            electrical, (label, *_), (number, *_) = pin[1], child(pin, "name"), child(pin, "number")
            unit = None if label in SUPPLY_PINS else body[1].split("_")[-2]
            if electrical != "no_connect" and label != "NULL":  # the TL071's trim is left open
                pins[int(number)] = unit, label if label in NAMED_PINS else electrical
    return pins


@pytest.mark.parametrize(
    ("design", "ours", "library", "theirs"),
    [
        ("3x3", "Quad_opamp", "Amplifier_Operational", "TL074"),
        ("dual", "Dual_opamp", "Amplifier_Operational", "TL072"),
        ("single", "Single_opamp", "Amplifier_Operational", "TL071"),
        ("3x3", "Quad_switch", "Analog_Switch", "DG442xY"),
        ("3x3", "Diode", "Diode", "1N4148WS"),
        ("protected", "Schottky", "Diode", "SS34"),
        ("3x3", "Reference", "Reference_Voltage", "LT1790-1.25"),
    ],
)
def test_the_pins_are_those_of_kicads_own_library(exported, design, ours, library, theirs):
    kicad.kicad_cli("version")
    drawn = library_pins(exported(design)[1] / "hopwire.kicad_sym", ours)
    known = library_pins(kicad.SYMBOL_LIBRARIES / f"{library}.kicad_sym", theirs)
    assert drawn == known
