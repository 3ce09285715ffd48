"""What the tests of exported boards share: sample designs, KiCad's command, and its files."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from quantiphy import Quantity
from support import ROOT, public

import hopwire as hw
from hopwire.devices.roles import Role
from hopwire.exports import project_files
from hopwire.exports.assembly import assembled
from hopwire.exports.layout.pcb_file import footprint_text, pcb_text
from hopwire.exports.layout.placement import placed
from hopwire.exports.schematic.sheets import draw_schematic

SYMBOL_LIBRARIES = Path(os.environ.get("KICAD9_SYMBOL_DIR", "/usr/share/kicad/symbols"))

_PARTS = 'series = "E96"\nsupply = "12V"\nmax_resistance = "10M"\nstray = "5pF"\n'
_TL074 = 'amplifier = "TL074"\n'
_ON_A_BUS = 'neuron = "integrator"\nwiring = "bus"\n'
_WITH_INPUTS = _TL074 + _ON_A_BUS + "inputs = { bits = 8 }\n"


def _renamed(name, channels):
    keys = f'part = "TL074", name = "{name}", channels = {channels}, package = "SOIC-8"'
    return f"amplifier = {{ {keys} }}\n"


SAMPLES = {
    "3x3": ("3x3", _WITH_INPUTS),
    "7x7": ("7x7", _WITH_INPUTS),
    "max-cut": ("max-cut", _TL074 + _ON_A_BUS),
    "wine": ("wine", _TL074),
    "passive": ("3x3", _TL074),
    "dual": ("max-cut", _renamed("TL072", 2)),
    "dual integrators": ("max-cut", _renamed("TL072", 2) + _ON_A_BUS),
    "single": ("2x2", _renamed("TL071", 1) + _ON_A_BUS),
    "forbidden": ("forbidden", _TL074 + _ON_A_BUS),
    "protected": (
        "2x2",
        _TL074 + _ON_A_BUS + "in_series = { resistors = 2 }\nfuses = true\nbackup_supplies = true",
    ),
    "copies": (
        "2x2",
        _TL074 + _ON_A_BUS + "copies = { neurons = 2, references = 2 }\nin_series = { bias = 3 }",
    ),
    "passive copies": ("2x2", _TL074 + "copies = { neurons = 2 }\nin_series = { resistors = 2 }"),
    "vendor": ("2x2", 'amplifier = { part = "TL074", model = "tl074.mod" }\n' + _ON_A_BUS),
}
"""The problem and the hardware of each sample design."""

_INSTANCES = {
    "2x2": ("assignment", "costs.csv", "1,5\n8,2\n"),
    "3x3": ("assignment", "costs.csv", "1,6,9\n8,2,5\n7,12,3\n"),
    "forbidden": ("assignment", "costs.csv", "1,5,7\n8,2,inf\n4,9,3\n"),
    "max-cut": ("maxcut", "graph.txt", "5 6\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n1 3 1\n"),
}


def design_file(name, folder):
    """Write one of the `SAMPLES` with its input files into a folder, and return its path."""
    problem, hardware = SAMPLES[name]
    if problem == "wine":
        for file in ("wine.onnx", "wine.csv"):
            shutil.copyfile(public(f"networks/{file}"), folder / file)
        keys = 'kind = "network"\nfile = "wine.onnx"\ndata = "wine.csv"'
    elif problem == "7x7":
        shutil.copyfile(ROOT / "circuits" / "figure6.csv", folder / "costs.csv")
        keys = 'kind = "assignment"\nfile = "costs.csv"'
    else:
        kind, file, text = _INSTANCES[problem]
        (folder / file).write_text(text, encoding="utf-8")
        keys = f'kind = "{kind}"\nfile = "{file}"'
    if name == "vendor":
        shutil.copyfile(public("opamps/tl074.mod"), folder / "tl074.mod")
    path = folder / "design.toml"
    path.write_text(f"[problem]\n{keys}\n\n[hardware]\n{_PARTS}{hardware}\n", encoding="utf-8")
    return path


def assembly_of(design, title="sample"):
    study = hw.load(design)
    return assembled(study.circuit(), study.campaign, title)


def write_unrouted_project(assembly, folder):
    """Write a project whose board has its parts and no tracks, and return the folder."""
    schematic, (layout, _) = draw_schematic(assembly), placed(assembly)
    files = schematic.files | project_files.library_tables()
    files["board.kicad_pro"] = project_files.settings_text(assembly.rails)
    files["board.kicad_pcb"] = pcb_text(layout, assembly.title, schematic.symbols)
    for footprint in {component.footprint for component in assembly.components.values()}:
        name = f"{project_files.FOOTPRINT_FOLDER}/{footprint.name}.kicad_mod"
        files[name] = footprint_text(footprint)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def kicad_cli(*arguments):
    """Run KiCad's command. Only CI must have it."""
    if not shutil.which("kicad-cli"):
        if os.environ.get("CI"):
            pytest.fail("kicad-cli is missing, and CI must not skip the tests that need it")
        pytest.skip("kicad-cli is not installed")
    command = ["kicad-cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def erc_violations(project):
    """Return all that KiCad's electrical rules find, warnings too."""
    report, sheet = project / "erc.json", project / "board.kicad_sch"
    kicad_cli("sch", "erc", "--severity-all", "--format", "json", "-o", report, sheet)
    sheets = json.loads(report.read_text(encoding="utf-8"))["sheets"]
    return [violation for sheet in sheets for violation in sheet["violations"]]


def drc_report(project):
    """Return the lists `violations`, `unconnected_items` and `schematic_parity`, among others."""
    report, options = project / "drc.json", ["--schematic-parity", "--severity-all"]
    kicad_cli("pcb", "drc", *options, "--format", "json", "-o", report, project / "board.kicad_pcb")
    return json.loads(report.read_text(encoding="utf-8"))


def exported_netlist(project, form, name):
    """Have KiCad write the schematic's netlist into the project, and return its path."""
    sheet = project / "board.kicad_sch"
    kicad_cli("sch", "export", "netlist", "--format", form, "-o", project / name, sheet)
    return project / name


def parsed(text):
    """Return an S-expression as nested lists of strings."""
    stack = [[]]
    for token in re.findall(r'"(?:[^"\\]|\\.)*"|[()]|[^\s()]+', text):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(re.sub(r"\\(.)", r"\1", token[1:-1]) if token[0] == '"' else token)
    ((expression,),) = stack
    return expression


def children(expression, keyword):
    return [item for item in expression if isinstance(item, list) and item[0] == keyword]


def child(expression, keyword):
    """Return what follows the keyword in the first item that has it, or an empty list."""
    return next((item[1:] for item in children(expression, keyword)), [])


# These are from the datasheets, and not from Hopwire's own pinouts.
_OPAMP_PINS = {
    1: ([(3, 2, 6)], (7, 4)),
    2: ([(3, 2, 1), (5, 6, 7)], (8, 4)),
    4: ([(3, 2, 1), (5, 6, 7), (10, 9, 8), (12, 13, 14)], (4, 11)),
}
_SWITCH_PINS = [(2, 3, 1), (7, 6, 8), (10, 11, 9), (15, 14, 16)], (13, 4)
_SWITCH_GROUND = 5


def simulated_pins(circuit):
    """Return the net on each pin, by designator and number, from the netlist that is simulated."""
    pins = {}

    def connect(name, numbers, nodes):
        for number, node in zip(numbers, nodes, strict=True):
            pins[name, number] = circuit.nodes[node] if node else "GND"

    for parts, columns in (
        (circuit.resistors, ("a", "b")),
        (circuit.capacitors, ("a", "b")),
        (circuit.diodes, ("cathode", "anode")),
    ):
        for row in parts.bought_rows():
            connect(parts.designator(row), (1, 2), [parts.column(key)[row] for key in columns])
    for parts, columns, (units, supplies) in (
        (circuit.amplifiers, ("plus", "minus", "out"), _OPAMP_PINS[circuit.opamp.channels]),
        (circuit.switches, ("a", "b", "control"), _SWITCH_PINS),
    ):
        for row in range(len(parts)):
            *name, letter = parts.designator(row)
            nodes = [parts.column(key)[row] for key in (*columns, "high", "low")]
            connect("".join(name), (*units["ABCD".index(letter)], *supplies), nodes)
            if parts is circuit.switches:
                connect("".join(name), [_SWITCH_GROUND], [0])
    sources = circuit.sources
    for rows, numbers in ((sources.chips, (4, 6)), (sources.rows(Role.FUSE), (1, 2))):
        for row in rows:
            connect(sources.designator(row), numbers, [sources.supply[row], sources.node[row]])
    for row in sources.chips:
        connect(sources.designator(row), (1, 2), (0, 0))
    return pins


def netlist_differences(project, circuit):
    """Say how the netlist that KiCad finds in a schematic differs from the one that is simulated.

    The schematic may have more: headers, test points, tied-off units, and parts on the supplies.
    """
    root = ElementTree.parse(exported_netlist(project, "kicadxml", "net.xml")).getroot()
    drawn = {
        (node.get("ref"), int(node.get("pin"))): net.get("name")
        for net in root.iter("net")
        for node in net
    }
    simulated = simulated_pins(circuit)
    found = [
        f"{name} pin {pin} is on {drawn.get((name, pin))}, not {net}"
        for (name, pin), net in simulated.items()
        if drawn.get((name, pin)) != net
    ]
    held = {"GND", *(circuit.nodes[node] for node in circuit.sources.node)}
    for (name, pin), net in drawn.items():
        is_harmless = net in held or net.startswith("spare_") or re.match("J|TP", name)
        if (name, pin) not in simulated and not is_harmless:
            found.append(f"{name} pin {pin} is on {net}, and is not simulated")
    values = {part.get("ref"): part.findtext("value") for part in root.iter("comp")}
    for parts in (circuit.resistors, circuit.capacitors):
        for row in parts.bought_rows():
            name, value = parts.designator(row), parts.value[row]
            if not np.isclose(Quantity(values.get(name, 0)), value, rtol=1e-4, atol=0):
                found.append(f"{name} is {values.get(name)}, not {value:g}")
    return found
