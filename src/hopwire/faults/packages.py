"""The faults of a package: it fails as a whole, or two adjacent pins are shorted."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import C, Circuit
from hopwire.circuits.packages import Packages
from hopwire.circuits.places import Site
from hopwire.devices.failures import SHORT_OHMS, edited
from hopwire.devices.parts import Parts
from hopwire.errors import InputError
from hopwire.faults.fault import Fault, FaultOhms
from hopwire.faults.shorts import with_short


class _PackageFault(Fault):
    tables = (Packages,)

    def neurons(self, circuit: Circuit, site: Site) -> list[int]:
        packages = circuit.packages
        units = circuit.table(packages.unit_table(site.row))
        return list(units.neuron[packages.unit_rows(site.row, circuit.netlist)].tolist())


class DeadPackage(_PackageFault):
    """A whole package fails. Its op-amps' outputs are held at 0 V, or its switches are open."""

    kind, example = "package", "U3"

    def apply(self, circuit: C, sites: list[Site]) -> C:
        (site,), packages = sites, circuit.packages
        if site.pin is not None:
            raise self._wrong_form()
        units = circuit.table(packages.unit_table(site.row))
        rows, edit = packages.unit_rows(site.row, circuit.netlist), units.without_power
        values = edited(units.column(edit.column)[rows], edit.scale, edit.shift)
        return circuit.with_parts(units.changed(rows, **{edit.column: values}))


class PinShort(_PackageFault):
    """Two adjacent pins of a package are shorted through 1 Ω, or `value` ohms.

    A supply or a logic line gives at most 100 mA into a short to ground, and so collapses. With
    fuses, only the supply pin of that package does.
    """

    kind, example = "pin-short", "U3.1+U3.2=100"
    value_type, ends = FaultOhms, 2

    @classmethod
    def counts(cls, circuit: Circuit, table: type[Parts], rows: Ints) -> Ints:
        return np.array([len(_adjacent_pins(circuit, row)) for row in rows.tolist()], int)

    @classmethod
    def sites(cls, circuit: Circuit, site: Site, index: int) -> list[Site]:
        return [replace(site, pin=pin) for pin in _adjacent_pins(circuit, site.row)[index]]

    def apply(self, circuit: C, sites: list[Site]) -> C:
        one, other = sites
        if one.pin is None or other.pin is None:
            raise self._wrong_form()
        pair = min(one.pin, other.pin), max(one.pin, other.pin)
        if one.row != other.row or pair not in _adjacent_pins(circuit, one.row):
            raise InputError(
                "these pins are not adjacent; name two that are side by side on one package"
            )
        nodes = circuit.packages.pin_nodes(one.row, circuit.netlist)
        a, b = (nodes[pin - 1] for pin in pair)
        if a is None or b is None or a == b:
            return circuit
        return with_short(circuit, a, b, self.value or SHORT_OHMS)


def _adjacent_pins(circuit: Circuit, row: int) -> list[tuple[int, int]]:
    """Return each pair of neighbouring pins. Half of a package's pins run down each side."""
    pins = len(circuit.packages.pinout(row))
    return [(pin, pin + 1) for pin in range(1, pins) if pin != pins // 2]
