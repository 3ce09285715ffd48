"""The signals that a viewer holds, and to how many digits, within the room that it has."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.naming import part_label
from hopwire.circuits.ownership import block_neurons, node_owners
from hopwire.circuits.places import Site
from hopwire.devices.parts import SHARED
from hopwire.devices.resistor import Resistors
from hopwire.errors import InputError
from hopwire.reports.packing import LEAST_DIGITS, MOST_DIGITS, Packed, pack
from hopwire.simulation.currents import CARRYING_TABLES, carrying_part, direction
from hopwire.simulation.trace import Trace

ENERGY = "energy (Eq. 4)"
"""The name of a Hopfield circuit's energy, which no node can have."""

_MAX_CURRENTS = 3000
"""This many, beside those that are probed, take about a second to work out."""
_SAMPLED_NODES = 50
"""The room that all nodes need is estimated from this many."""
_ENTRY_BYTES = 30
"""A signal's name and description take at most about this much, once compressed."""


class Entry(NamedTuple):
    """A signal in the viewer's list."""

    name: str
    unit: str
    about: str
    neuron: int = SHARED


class PackedSignal(NamedTuple):
    """A signal with its waveform, and that of the healthy run if there is one."""

    entry: Entry
    run: Packed
    healthy: Packed | None

    @property
    def size(self) -> int:
        """The bytes that it takes."""
        return _ENTRY_BYTES + len(self.run.data) + (len(self.healthy.data) if self.healthy else 0)


def choose_signals(
    trace: Trace,
    healthy: Trace | None,
    *,
    probed: Sequence[str],
    needed: Sequence[str],
    room: int,
) -> tuple[list[PackedSignal], list[str]]:
    """Pack as many signals as fit in `room` bytes, and return them with notes on what is lost.

    The `probed` signals have all their digits, and they and the `needed` nodes are always there.
    Digits are given up before any node is, and currents get the room that the nodes leave.
    """
    circuit = trace.circuit
    nodes = _node_entries(circuit)
    exact = [
        nodes.get(name) or _part_entry(circuit, carrying_part(circuit, name)) for name in probed
    ]
    if isinstance(circuit, HopfieldCircuit):
        exact.append(Entry(ENERGY, "", "what the circuit minimises"))
    chosen = {entry.name: _packed(entry, trace, healthy, MOST_DIGITS) for entry in exact}
    room -= sum(signal.size for signal in chosen.values())

    digits = _digits_that_fit(list(nodes.values()), trace, healthy, room)
    states = [circuit.nodes[node] for node in circuit.states]
    wanted = [nodes[name] for name in (*needed, *states)] + list(nodes.values())
    if not (trace.is_coarse or (healthy and healthy.is_coarse)):
        wanted += islice(_part_entries(circuit), _MAX_CURRENTS)
    for place, entry in enumerate(wanted):
        if entry.name in chosen:
            continue
        try:
            signal = _packed(entry, trace, healthy, digits)
        except InputError:  # a black box hides this current
            continue
        if signal.size > room and place >= len(needed):
            break
        chosen[entry.name] = signal
        room -= signal.size
    signals = list(chosen.values())
    return signals, _notes(trace, signals, digits)


def _node_entries(circuit: Circuit) -> dict[str, Entry]:
    """Describe every node but ground, by its name."""
    entries, neurons = {}, block_neurons(circuit)
    for name, owner in zip(circuit.nodes[1:], node_owners(circuit)[1:], strict=True):
        if owner is None:
            entries[name] = Entry(name, "V", "")
            continue
        table, row = owner.site.table, owner.site.row
        if owner.drives:
            about = f"from {part_label(circuit, table, row)}"
        else:
            about = f"in {circuit.netlist.block_of(table, row).name}"
        entries[name] = Entry(name, "V", about, int(neurons[circuit.table(table).block[row]]))
    return entries


def _part_entries(circuit: Circuit) -> Iterator[Entry]:
    """Describe the current of every part. Resistors come last, from the smallest up."""
    for table in CARRYING_TABLES:
        if table is not Resistors:
            for row in range(circuit.table(table).on_board):
                yield _part_entry(circuit, Site(table, row))
    resistors = circuit.resistors
    for row in np.argsort(resistors.value[: resistors.on_board], kind="stable").tolist():
        yield _part_entry(circuit, Site(Resistors, row))


def _part_entry(circuit: Circuit, site: Site) -> Entry:
    parts = circuit.table(site.table)
    block = circuit.netlist.block_names[int(parts.block[site.row])]
    about = f"{block}, {direction(circuit, site)}"
    return Entry(site.designator(circuit), "A", about, int(parts.neuron[site.row]))


def _digits_that_fit(nodes: list[Entry], trace: Trace, healthy: Trace | None, room: int) -> int:
    """Return the most digits with which all the nodes are likely to fit."""
    # Nodes are numbered stage by stage, so an even spread takes some of each kind.
    places = np.unique(np.linspace(0, len(nodes) - 1, _SAMPLED_NODES).astype(int))
    for digits in range(MOST_DIGITS, LEAST_DIGITS, -1):
        sizes = [_packed(nodes[place], trace, healthy, digits).size for place in places]
        likely_error = np.std(sizes) / np.sqrt(len(sizes))
        if (np.mean(sizes) + 3 * likely_error) * len(nodes) <= room:
            return digits
    return LEAST_DIGITS


def _packed(entry: Entry, trace: Trace, healthy: Trace | None, digits: int) -> PackedSignal:
    run = pack(_values(entry, trace), digits)
    if healthy is None:
        return PackedSignal(entry, run, None)
    try:
        return PackedSignal(entry, run, pack(_values(entry, healthy), digits))
    except InputError:  # a fault has added this node or this part
        return PackedSignal(entry, run, None)


def _values(entry: Entry, trace: Trace) -> Floats:
    if entry.name == ENERGY:
        assert isinstance(trace.circuit, HopfieldCircuit)
        return trace.circuit.energy(trace.outputs)
    return trace[entry.name] if entry.unit == "V" else trace.current(entry.name)


def _notes(trace: Trace, signals: list[PackedSignal], digits: int) -> list[str]:
    """Say how exact the values are, and what there was no room for."""
    notes = [
        f"Every sample is here, to {digits} significant digits. Values below a thousandth of a "
        "signal's peak may have fewer."
    ]
    circuit = trace.circuit
    units = [signal.entry.unit for signal in signals]
    parts = sum(circuit.table(table).on_board for table in CARRYING_TABLES)
    counts = [("nodes", units.count("V"), len(circuit.nodes) - 1)]
    if not trace.is_coarse:
        counts.append(("currents", units.count("A"), parts))
    partial = [f"{held:,} of the {total:,} {noun}" for noun, held, total in counts if held < total]
    if partial:
        notes.append(f"The page has room for {' and '.join(partial)}; --probe adds any other.")
    if trace.is_coarse:
        notes.append(
            "This run follows only the outputs closely, so it has no currents but those that were "
            "probed. A fine run, as from simulate --plot, has them all."
        )
    return notes
