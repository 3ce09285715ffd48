"""The two uses of a switch in a signal flow: it resets a capacitor, or it grounds a node."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices.parts import GROUND
from hopwire.engines.fast.arrays import floats
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

_FIRM_SWITCH = 0.02
"""A closed switch grounds its node if all resistors there have under this share of its siemens."""
_NOTHING = -1


class Grounded(NamedTuple):
    """The nodes that switches hold at 0 V, and for each board, or for all, whether they can."""

    nodes: Ints
    are_firm: Bools


class Resets(NamedTuple):
    """The switches across each capacitor, by board, segment of the run and capacitor."""

    siemens: Floats
    amps: Floats
    """What they take from the capacitor while it is at 0 V."""
    charge: Floats
    """What their gates have put on it. Only a change from one segment to the next counts."""


def grounded_nodes(netlist: Netlist, stimulus: Stimulus) -> Grounded | None:
    """Return what the switches ground, or None if one neither does that nor resets a capacitor."""
    switches, sources, resistors = netlist.switches, netlist.sources, netlist.resistors
    if not np.isin(switches.control, sources.node).all():
        return None
    rows, firm = np.flatnonzero(_capacitor_across(netlist) == _NOTHING), np.ones(1, bool)
    for row, source in zip(rows, _sources_of(netlist)[rows], strict=True):
        is_plain = not (switches.is_real[row] or switches.level[..., row].any())
        if switches.b[row] != GROUND or not is_plain or source in stimulus.changing_sources:
            return None
        closed_siemens = (
            sources.value[..., source] / switches.closed_volts / switches.value[..., row]
        )
        touching = (resistors.a == switches.a[row]) | (resistors.b == switches.a[row])
        load_siemens = (1 / resistors.value[..., touching]).sum(axis=-1)
        firm = firm & (load_siemens < _FIRM_SWITCH * closed_siemens)
    return Grounded(switches.a[rows], firm)


def resets(netlist: Netlist, source_volts: Floats) -> Resets:
    """Return what the switches do to the capacitors, given volts by board, segment and source."""
    switches, capacitors, across = netlist.switches, netlist.capacitors, _capacitor_across(netlist)
    control = np.moveaxis(source_volts[..., _sources_of(netlist)], 1, 0)
    off = np.zeros_like(control)
    amps = switches.amps_at_rest(off, off, control, off, off)
    siemens = switches.amps_at_rest(off + 1, off, control, off, off) - amps
    # The gate pushes on both ends. That counts on the one that nothing holds.
    charge = switches.gate_charge(control) * np.where(switches.b == GROUND, 1, -1)

    rows, columns = np.flatnonzero(across != _NOTHING), []
    for each in np.broadcast_arrays(siemens, amps, charge):
        total = np.zeros((*each.shape[:-1], len(capacitors)))
        np.add.at(total.T, across[rows], each.T[rows])
        columns.append(floats(np.moveaxis(total, 0, 1)))
    return Resets(*columns)


def _capacitor_across(netlist: Netlist) -> Ints:
    """Return the capacitor that has the same two ends as each switch, or `_NOTHING`."""
    switches, capacitors = netlist.switches, netlist.capacitors
    capacitor_on = np.full(len(netlist.nodes), _NOTHING)
    capacitor_on[capacitors.a] = np.arange(len(capacitors))
    found = capacitor_on[switches.a]
    return np.where(np.append(capacitors.b, _NOTHING)[found] == switches.b, found, _NOTHING)


def _sources_of(netlist: Netlist) -> Ints:
    """Return the source that controls each switch."""
    source_on = np.zeros(len(netlist.nodes), int)
    source_on[netlist.sources.node] = np.arange(len(netlist.sources))
    return source_on[netlist.switches.control]
