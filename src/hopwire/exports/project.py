"""A design as a KiCad project, with all that a board house and the first bench test need."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from hopwire.campaigns.study import NOMINAL, Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.strays import with_node_capacitances
from hopwire.devices.parts import GROUND
from hopwire.draws import Draws
from hopwire.exports import project_files, tables
from hopwire.exports.assembly import assembled
from hopwire.exports.bring_up import bring_up_text, expected_readings
from hopwire.exports.components import GROUND_NET, Assembly
from hopwire.exports.folder import require_untouched, write_project
from hopwire.exports.layout.board import Layout
from hopwire.exports.layout.capacitance import net_capacitances
from hopwire.exports.layout.pcb_file import footprint_text, pcb_text
from hopwire.exports.layout.placement import placed
from hopwire.exports.layout.router import routed
from hopwire.exports.project_files import FOOTPRINT_FOLDER, NAME
from hopwire.exports.refusals import buildable_circuit, missed_text, require_passed, require_size
from hopwire.exports.schematic.read_back import netlist_keys
from hopwire.exports.schematic.sheets import draw_schematic
from hopwire.faults.variation import at_corner
from hopwire.rules.check import check
from hopwire.rules.finding import Finding
from hopwire.simulation.run import deck


@dataclass(frozen=True, kw_only=True)
class ExportedBoard:
    """What `export_board` wrote."""

    files: tuple[Path, ...]
    """Every file of the project."""
    width: float
    """That of the board, in millimetres."""
    height: float
    """That of the board, in millimetres."""
    components: int
    """How many parts are soldered to it."""
    routed: bool
    """Whether it has its tracks. If not, its parts are only placed."""
    capacitances: Mapping[str, float]
    """The estimated farads of each signal's net, if it is routed."""
    circuit: Circuit
    """The design's circuit with those capacitances, for `check` or `simulate`."""
    warnings: tuple[str, ...]
    """What to settle before ordering it. The bring-up sheet has the same."""


def export_board(study: Study, folder: str | PathLike[str]) -> ExportedBoard:
    """Write a design's board as a KiCad project. KiCad need not be installed.

    The design must pass `check`, both as it is and with the capacitance of the tracks. A circuit
    whose op-amps are all virtual grounds is routed, and any other only placed.

    Args:
        study: The design of one board, made of real parts.
        folder: Where the project goes. An earlier export there is replaced, unless it was edited.

    Raises:
        InputError: The design has ideal parts, misses a design rule or is too large, or the folder
            has files that must be kept. Nothing is written then.
        SimulatorError: ngspice is missing, or the circuit cannot be solved.

    Example:
        >>> real = hw.Hardware(amplifier="TL074", supply="12V", series="E96", neuron="integrator")
        >>> hw.export_board(hw.Study(problem, real), "board").routed
        True
    """
    circuit = buildable_circuit(study)
    require_untouched(Path(folder))
    assembly = assembled(circuit, study.campaign, study.origin.name if study.origin else NAME)
    layout, rails = placed(assembly)
    require_size(layout.width, layout.height)
    findings = _findings(study, circuit)
    require_passed(findings, "the design fails `hopwire check`")

    supplies, warnings = {*assembly.rails, *circuit.rails}, []
    farads: dict[str, float] = {}
    if (circuit.amplifiers.plus != GROUND).any():
        warnings.append(
            "The board is unrouted. Passive neurons have nodes of high impedance, which need a "
            'layout by hand; neuron = "integrator" is routed.'
        )
    elif finished := routed(layout, rails, supplies):
        layout, farads = finished, net_capacitances(finished)
        farads = {net: each for net, each in farads.items() if net not in {GROUND_NET, *supplies}}
        circuit = _with_tracks(circuit, farads)
        findings = _findings(study, circuit)
        require_passed(findings, "with its tracks' capacitance, the board fails its check")
    else:
        warnings.append("The board is unrouted, since its tracks do not fit on three layers.")
    warnings += _doubts(study, circuit, findings)

    files = _files(study, assembly, layout, circuit, farads, warnings)
    write_project(Path(folder), files, study.files)
    return ExportedBoard(
        files=tuple(Path(folder, name) for name in files),
        width=layout.width,
        height=layout.height,
        components=sum(component.is_bought for component in assembly.components.values()),
        routed=bool(layout.tracks),
        capacitances=farads,
        circuit=circuit,
        warnings=tuple(warnings),
    )


def _findings(study: Study, circuit: Circuit, corner: str = NOMINAL) -> list[Finding]:
    board = at_corner(circuit, study.corner(corner), Draws(0))
    return check(board, study.campaign.offset, study.simulation)


def _with_tracks(circuit: Circuit, farads: Mapping[str, float]) -> Circuit:
    """Return the circuit with its nets' capacitances. None is less than the design's `stray`."""
    estimates = np.array([farads.get(node, 0.0) for node in circuit.nodes])
    return with_node_capacitances(circuit, np.maximum(estimates, circuit.hardware.stray))


def _doubts(study: Study, circuit: Circuit, nominal: list[Finding]) -> Iterator[str]:
    """Yield a sentence for each rule that is unknown, or is missed at one of the corners."""
    for finding in nominal:
        if finding.status == "unknown":
            yield f"The rule {finding.rule} ({finding.what}) is unknown; {finding.remedy}."
    for corner in study.corners:
        for finding in _findings(study, circuit, corner):
            if finding.missed:
                yield f"At the corner {corner}: {missed_text(finding)}"
    if circuit.opamp and circuit.opamp.unconfirmed:
        yield "Look up the op-amp's figures that `hopwire check` marks as unconfirmed."


def _files(
    study: Study,
    assembly: Assembly,
    layout: Layout,
    circuit: Circuit,
    farads: Mapping[str, float],
    warnings: list[str],
) -> dict[str, str]:
    """Return the text of each file by its name. `circuit` has the tracks' capacitances."""
    schematic = draw_schematic(assembly)
    expected = expected_readings(assembly, circuit, study.simulation)
    footprints = {component.footprint for component in assembly.components.values()}
    files = {
        f"{NAME}.kicad_pro": project_files.settings_text({*assembly.rails, *circuit.rails}),
        **schematic.files,
        f"{NAME}.kicad_pcb": pcb_text(layout, assembly.title, schematic.symbols),
        f"{NAME}.cir": deck(assembly.circuit, study.simulation),
        "bom.csv": tables.bill_text(assembly),
        "positions.csv": tables.positions_text(layout),
        "pins.csv": tables.pins_text(assembly, expected.volts),
        "bring-up.md": bring_up_text(assembly, layout, expected, warnings, netlist_keys(assembly)),
        **project_files.library_tables(),
    }
    if farads:
        files["nets.csv"] = tables.nets_text(layout, farads)
    for footprint in sorted(footprints, key=lambda footprint: footprint.name):
        files[f"{FOOTPRINT_FOLDER}/{footprint.name}.kicad_mod"] = footprint_text(footprint)
    return files
