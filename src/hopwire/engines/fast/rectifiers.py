"""Precision rectifiers, found by their wiring, so that a flow can take each as one amplifier."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.diode import Diodes
from hopwire.devices.opamp import OpAmp
from hopwire.engines.fast.arrays import Indices, indices
from hopwire.netlist.netlist import Netlist


class Rectifiers(NamedTuple):
    """An entry for each amplifier, which has a `sign` of 0 unless it is a rectifier."""

    sign: Floats
    """The only polarity that its stage can drive."""
    drive: Indices
    """The node of the op-amp's own output."""
    series: Indices
    """The diode between that node and the output of the stage."""
    catch: Indices
    """The diode between that node and the summing node."""

    @property
    def inner_nodes(self) -> Indices:
        """The nodes that nothing but a rectifier's op-amp and its two diodes touch."""
        return indices(self.drive[self.sign != 0])


def without_diodes(netlist: Netlist) -> tuple[Netlist, Rectifiers] | None:
    """Return a netlist in which each rectifier's op-amp drives its stage's output directly.

    The result is None unless all diodes are alike, and each is one of the two of a precision
    rectifier. The caller must see to any resistors on the op-amps' own outputs.
    """
    amplifiers, diodes = netlist.amplifiers, netlist.diodes
    if len(diodes.models) > 1:
        return None
    outs, size = amplifiers.out, len(netlist.nodes)
    leaving, entering = _diode_on(diodes.anode, size)[outs], _diode_on(diodes.cathode, size)[outs]
    is_opamp = amplifiers.each(lambda model: isinstance(model, OpAmp))
    rows = np.flatnonzero((leaving >= 0) & (entering >= 0) & is_opamp.astype(bool))
    leaving, entering, minus = leaving[rows], entering[rows], amplifiers.minus[rows]
    if not np.array_equal(np.sort(np.append(leaving, entering)), np.arange(len(diodes))):
        return None

    is_positive, is_negative = diodes.anode[entering] == minus, diodes.cathode[leaving] == minus
    if (is_positive == is_negative).any():
        return None
    stage_outs = np.where(is_positive, diodes.cathode[leaving], diodes.anode[entering])
    merged = netlist.with_parts(amplifiers.changed(rows, out=stage_outs), Diodes.empty())
    is_inner = np.isin(np.arange(size), outs[rows])
    for parts in merged.tables.values():
        is_touched = any(is_inner[parts.column(pin)].any() for pin in parts.pins)
        if is_touched and parts is not merged.resistors:
            return None

    sign, series, catch = np.zeros((3, len(amplifiers)))
    sign[rows] = np.where(is_positive, 1, -1)
    series[rows] = np.where(is_positive, leaving, entering)
    catch[rows] = np.where(is_positive, entering, leaving)
    return merged, Rectifiers(sign, indices(outs), indices(series), indices(catch))


def _diode_on(pins: Ints, nodes: int) -> Ints:
    """Return for each node a diode that has one of `pins` on it, or −1."""
    found = np.full(nodes, -1)
    found[pins] = np.arange(len(pins))
    return found
