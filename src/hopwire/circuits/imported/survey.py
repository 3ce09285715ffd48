"""All that is found out about a netlist by looking at it, without running it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.circuits.imported.figures import Figures, figures_of
from hopwire.circuits.imported.neurons import find_neurons
from hopwire.circuits.imported.response import LinearModel, Neurons, Response, Unsolvable
from hopwire.circuits.imported.stages import Stages
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.roles import Role
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus
from hopwire.problems.energy import Energy

_NEGLIGIBLE = 1e-4
"""A node that moves a row by less than this share of what another does has no say in it."""


@dataclass(frozen=True, eq=False)
class Survey:
    """A netlist's neurons, and the linear network between them if that could be solved."""

    stages: Stages
    neurons: Neurons
    model: LinearModel
    response: Response | None
    hidden: dict[str, Bools]
    """For each black box or unknown amplifier, the rows of the response that it may change."""
    figures: Figures | None

    @classmethod
    def of(
        cls, netlist: Netlist, stimulus: Stimulus, outputs: Ints, energy: Energy, high: float
    ) -> Self:
        """Survey a netlist whose `outputs` are on at `high` volts."""
        stages = Stages(netlist, stimulus)
        neurons = find_neurons(stages, outputs, energy)
        model = LinearModel(stages, neurons)
        try:
            response = model.response()
        except Unsolvable:
            return cls(stages, neurons, model, None, {}, None)
        hidden = _hidden_rows(stages, neurons, model, response)
        every_row = np.ones(len(response.matrix), bool)
        is_sure = every_row & ~np.any(list(hidden.values()), axis=0)
        figures = figures_of(response, neurons, energy, high, is_sure)
        figures = figures or figures_of(response, neurons, energy, high, every_row)
        return cls(stages, neurons, model, response, hidden, figures)

    @property
    def fed_nodes(self) -> Ints:
        """The nodes that a missing resistor may go to. None is inside a part, behind its Rser."""
        resistors = self.stages.netlist.resistors
        ends, is_stray = np.column_stack([resistors.a, resistors.b]), resistors.role == Role.STRAY
        inside = np.setdiff1d(ends[is_stray], ends[~is_stray])
        return np.setdiff1d(np.flatnonzero(self.model.is_free), inside)

    @property
    def is_sure(self) -> Bools:
        """Whether each row of the response is beyond the reach of anything unknown."""
        every_row = np.ones(2 * len(self.neurons.outputs), bool)
        return np.asarray(every_row & ~np.any(list(self.hidden.values()), axis=0))


def _hidden_rows(
    stages: Stages, neurons: Neurons, model: LinearModel, response: Response
) -> dict[str, Bools]:
    netlist, effects = stages.netlist, np.abs(response.by_node)
    of_a_current = _NEGLIGIBLE * effects[:, model.is_free].max(axis=1, initial=0, keepdims=True)
    of_a_voltage = _NEGLIGIBLE * np.abs(response.matrix).max(axis=1)

    hidden = {}
    for box in netlist.table(BlackBoxes).boxes:
        nodes = [node for node in box.conducting if model.is_free[node]]
        if not _only_resets(stages, neurons, box.nodes, nodes):
            hidden[", ".join(box.elements)] = (effects[:, nodes] > of_a_current).any(axis=1)
    for row in model.unknown:
        hidden[netlist.amplifiers.designator(row)] = effects[:, stages.outs[row]] > of_a_voltage
    return {name: rows for name, rows in hidden.items() if rows.any()}


def _only_resets(
    stages: Stages, neurons: Neurons, pins: tuple[int, ...], loaded: list[int]
) -> bool:
    """Tell whether a box is worked by a line that changes, and lies only across the capacitors."""
    sources, pulses = stages.netlist.sources, stages.stimulus.pulses
    lines = {int(sources.node[row]) for row in pulses}
    return bool(lines & set(pins)) and set(loaded) <= {*neurons.states, *neurons.returns}
