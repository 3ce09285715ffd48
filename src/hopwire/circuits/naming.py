"""What to call a part or a neuron, so that a designer knows what it does."""

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.packages import Packages
from hopwire.devices.parts import Parts


def part_label(circuit: Circuit, table: type[Parts], row: int) -> str:
    """Return a part's designator with the stage that it is in, such as ``U17, row 1 summer``."""
    parts = circuit.table(table)
    if isinstance(parts, Packages):  # its units are in several stages
        return f"{parts.designator(row)}, {parts.unit_table(row).noun} {parts.noun}"
    block = circuit.netlist.block_names[int(parts.block[row])]
    return f"{parts.designator(row)}, {block}"
