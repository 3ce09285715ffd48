"""The pass that puts Hopwire's own sources on the inputs of a network's netlist."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.circuits.imported.roles import in_order
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.labels import Labels
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.devices.vendor import Behavioural
from hopwire.errors import InputError
from hopwire.labels import first_few
from hopwire.netlist.netlist import Netlist
from hopwire.vendors.netlists.reader import Drawing
from hopwire.vendors.notes import note

_NAMED = 3


def with_input_sources(drawing: Drawing, inputs: Ints) -> Netlist:
    """Return the netlist with a source of 1 V on each input, in place of any stimulus of its own.

    Such a stimulus is a plain source, or a function of one, as in Hopwire's own decks.

    Raises:
        InputError: Something else drives an input, or another source is pulsed.
    """
    netlist = drawing.netlist
    sources, amplifiers = netlist.sources, netlist.amplifiers
    is_plain = np.isin(sources.node, inputs) & (sources.supply == GROUND)
    is_function = np.isin(amplifiers.out, inputs) & np.isin(amplifiers.plus, sources.node)
    is_function &= amplifiers.each(lambda model: isinstance(model, Behavioural)).astype(bool)
    _require_steady_sources(drawing, inputs, is_plain)

    replaced = [sources.designator(row) for row in np.flatnonzero(is_plain).tolist()]
    replaced += [amplifiers.designator(row) for row in np.flatnonzero(is_function).tolist()]
    if replaced:
        names = first_few(replaced, _NAMED)
        note(f"{drawing.places[replaced[0]]}: the network's patterns take the place of {names}")
    sources = in_order(sources, np.flatnonzero(~is_plain))
    amplifiers = in_order(amplifiers, np.flatnonzero(~is_function))
    used, model = np.unique(amplifiers.model, return_inverse=True)
    models = tuple(amplifiers.models[index] for index in used)

    labels = Labels((*sources.labels.names, *(f"V_{netlist.nodes[node]}" for node in inputs)))
    sources = sources.extended(role=Role.INPUT, node=inputs, value=1)
    return netlist.with_parts(
        replace(sources, labels=labels), replace(amplifiers.changed(model=model), models=models)
    )


def _require_steady_sources(drawing: Drawing, inputs: Ints, is_replaced: Bools) -> None:
    netlist, places = drawing.netlist, drawing.places
    for row in drawing.stimulus.pulses:
        if not is_replaced[row]:
            name = netlist.sources.designator(row)
            raise InputError(
                f"{places[name]}: {name} gives a pulse, and a network is read at DC; "
                "make it steady, or remove it"
            )
    for box in netlist.table(BlackBoxes).boxes:
        drivers = [name for name in box.elements if name.rpartition(".")[2][:1].upper() in "VBEH"]
        if drivers and np.isin(box.conducting, inputs).any():
            raise InputError(
                f"{places[drivers[0]]}: {drivers[0]} may drive an input, and Hopwire drives those "
                "with the network's patterns; remove it"
            )
