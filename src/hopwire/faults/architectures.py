"""Physical faults of three digital architectures, as the behavioural errors of Piuri's Section 5.

The network's circuit stands for the abstract network here. Each fault is named by a neuron or a
synapse that the failed hardware serves, and silences neurons or prunes synapses around that one.
"""

from collections.abc import Callable
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from hopwire.arrays import Bools, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Amplifiers, Resistors, Role
from hopwire.circuits.synapses import synapses
from hopwire.faults.fault import Fault
from hopwire.faults.places import Site
from hopwire.settings import Number

_PRUNED_OHMS = 1e12
_CELL = 8


class _Near(NamedTuple):
    """How each neuron or synapse of a layer lies to the named one, and whether in its cell."""

    neuron: Ints
    source: Ints
    neuron_cell: Bools
    source_cell: Bools


_Reach = Callable[[_Near], Bools | bool]


class _Physical(Fault):
    """A value is how many inputs a cell takes, and how many neurons share a bus."""

    values = Annotated[Number, Field(ge=1)]
    unfit = "this needs a neuron or a weight of a network; name one"
    silences: ClassVar[bool]
    reach: ClassVar[_Reach]

    @classmethod
    def fits(cls, circuit: Circuit, rows: Ints) -> Bools:
        roles = circuit.table(cls.tables[0]).role[rows]
        return np.asarray(np.isin(roles, (Role.OUTPUT, Role.CONNECTION)) & circuit.feeds_forward)

    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        parts, (site,), weights = circuit.amplifiers, sites, synapses(circuit)
        layer, neuron = circuit.position(circuit.table(site.table).neuron[site.row])
        source = weights.source[weights.row == site.row].sum() * (site.table is Resistors)
        if self.silences:
            rows = parts.rows(Role.OUTPUT)
            layers, neurons = np.divmod(parts.neuron[rows], circuit.problem.shape[1]) + np.ones(
                (2, 1), int
            )
            sources = np.ones_like(rows)
        else:
            rows, layers, neurons, sources = weights
        size = int(self.value or _CELL)
        cells = (
            (each - 1) // size == (one - 1) // size
            for each, one in ((neurons, neuron), (sources, source))
        )
        near = _Near(neurons - neuron, sources - source, *cells)
        rows = rows[(layers == layer) & (sources > 0) & type(self).reach(near)]
        if self.silences:
            return circuit.having(parts.changed(rows, held=0))
        return circuit.having(circuit.resistors.changed(rows, value=_PRUNED_OHMS))


_TABLE: dict[str, tuple[type[Amplifiers | Resistors], bool, _Reach]] = {
    # kind: what names it, whether it silences neurons or else prunes synapses, and which
    "systolic-node": (Amplifiers, True, lambda near: near.neuron == 0),
    "systolic-link": (Amplifiers, True, lambda near: near.neuron == 0),
    "systolic-ring": (Amplifiers, False, lambda near: True),
    "array-cell": (Resistors, False, lambda near: (near.neuron == 0) & (near.source <= 0)),
    "array-output": (Amplifiers, True, lambda near: near.neuron == 0),
    "neurocell-word": (Resistors, False, lambda near: (near.neuron == 0) & (near.source == 0)),
    "neurocell-unit": (Resistors, False, lambda near: (near.neuron == 0) & near.source_cell),
    "neurocell-input-bus": (Resistors, False, lambda near: near.neuron_cell & near.source_cell),
    "neurocell-output-bus": (Amplifiers, True, lambda near: near.neuron_cell),
}

PHYSICAL: list[type[Fault]] = [
    type(
        kind,
        (_Physical,),
        {
            "kind": kind,
            "example": "R12" if table is Resistors else "1,3",
            "tables": (table,),
            "silences": silences,
            "reach": reach,
        },
    )
    for kind, (table, silences, reach) in _TABLE.items()
]
