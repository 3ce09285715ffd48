"""What a design must say for Hopwire to read KiCad's SPICE netlist of an exported schematic."""

from typing import Any

from hopwire.circuits.hopfield.circuit import RUN_LENGTHS, HopfieldCircuit
from hopwire.devices.roles import Role
from hopwire.exports.components import Assembly

KICAD_NETLIST = "kicad.cir"


def netlist_keys(assembly: Assembly) -> dict[str, Any]:
    """Return the table ``[hardware] netlist`` for the schematic's netlist, in volts and seconds.

    The schematic has no sources, so the table names all that comes in through its headers. The
    rails are supplied behind any diodes of backup supplies. Of a network whose host takes a
    median, the outputs are those of the first copy.
    """
    circuit = assembly.circuit
    sources, is_grid = circuit.sources, isinstance(circuit, HopfieldCircuit)

    def pattern(first_node: int) -> str:
        first, fields = ("1_1", "{row}_{column}") if is_grid else ("_1", "_{index}")
        return circuit.nodes[first_node].replace(first, fields, 1)

    names = (circuit.nodes[node] for node in sources.node)
    volts = dict(zip(names, sources.volts.tolist(), strict=True))
    steady = [circuit.nodes[node] for node in sources.node[sources.rows(Role.DISABLE)]]
    keys: dict[str, Any] = {
        "file": KICAD_NETLIST,
        "outputs": pattern(circuit.outputs[0]),
        "rails": {net: _rounded(volts[net]) for net in (*assembly.rails, *steady)},
    }
    if is_grid:
        keys["high"] = _rounded(circuit.v_ref)
    if is_grid and circuit.hardware.copies:  # the reader finds no time constant behind a mean
        keys["length"] = _rounded(RUN_LENGTHS[0] * circuit.time_constant)
    if inputs := [*circuit.converters.node, *sources.node[sources.rows(Role.INPUT)]]:
        keys["inputs"] = pattern(inputs[0])
    for row in sources.rows(Role.RESET):
        line = circuit.nodes[sources.node[row]]
        keys |= {"reset": line, "reset_time": circuit.release, "reset_level": volts[line]}
    return keys


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
