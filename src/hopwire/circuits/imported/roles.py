"""The pass that gives each part of a user's netlist its role, its neuron and its block."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.imported.response import Neurons
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.labels import Labels
from hopwire.devices.parts import GROUND, SHARED, P, Parts
from hopwire.devices.roles import BOARD_ROLES, Role, Signal
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

_INPUT_BLOCKS = (Role.TIMING, Role.INTEGRATOR)


def with_roles(
    stages: Stages, neurons: Neurons, shape: tuple[int, int], reset: int | None
) -> tuple[Netlist, Stimulus]:
    """Return the netlist with its structure recorded, and its stimulus for the new order of parts.

    The parts are sorted by role and turned round as a compiled circuit's are, so that faults,
    reports and the fast engine's quickest solver treat both alike.

    Args:
        stages: The netlist as it was read.
        neurons: Where its neurons are.
        shape: Their rows and columns.
        reset: The node of the reset line, if the design names it.
    """
    plan = _Blocks(stages, neurons, shape)
    netlist, stimulus = stages.netlist, stages.stimulus
    sources = _sources(plan, reset)
    capacitors = _capacitors(plan)
    tables = [plan.amplifiers(), _resistors(plan), _switches(plan, sources), _diodes(plan)]
    (sources, source_order), (capacitors, capacitor_order) = map(_sorted, (sources, capacitors))

    initial = stimulus.initial_state(netlist.capacitors)[capacitor_order]
    initial[sorted(capacitors.labels.turned)] *= -1
    new_row = np.argsort(source_order)
    pulses = {int(new_row[row]): pulse for row, pulse in stimulus.pulses.items()}
    netlist = netlist.with_parts(sources, capacitors, *(_sorted(parts)[0] for parts in tables))
    return (
        replace(netlist, block_names=tuple(plan.names), block_roles=tuple(plan.roles)),
        Stimulus(pulses=pulses, initial={Capacitors: initial}),
    )


class _Blocks:
    """The stages of a netlist as blocks, and the block that each node is in."""

    def __init__(self, stages: Stages, neurons: Neurons, shape: tuple[int, int]) -> None:
        self.stages, self.neurons, self._shape = stages, neurons, shape
        self.names, self.roles, self._neuron_of = ["board"], [Role.FAULT], [SHARED]
        size = len(stages.netlist.nodes)
        self.of_node: Ints = np.zeros(size, int)
        self._of_amplifier: Ints = np.zeros(len(stages.outs), int)
        self.signal: Ints = np.full(size, Signal.NONE)
        """The neuron whose output each node carries, either way up."""
        self.signal[neurons.outputs] = np.arange(len(neurons.outputs))
        inverses = stages.netlist.amplifiers.inverse
        self.signal[inverses] = self.signal[stages.outs]
        self.signal[GROUND] = Signal.NONE

        moving = [*neurons.outputs.tolist(), *neurons.states[neurons.states != NONE].tolist()]
        layers = nx.bfs_layers(stages.flow, moving)
        self.is_steady = ~np.isin(np.arange(size), [node for layer in layers for node in layer])
        self._add_neurons()
        for row in np.flatnonzero(self._of_amplifier == 0).tolist():
            self._add_shared_amplifier(row)

    def add(self, name: str, role: Role, neuron: int = SHARED) -> int:
        """Add a block, and return its index."""
        self.names.append(name)
        self.roles.append(role)
        self._neuron_of.append(neuron)
        return len(self.names) - 1

    def columns(self, blocks: Ints) -> dict[str, Any]:
        """Return the columns that put some parts in these blocks."""
        return {"block": blocks, "neuron": np.array(self._neuron_of)[blocks]}

    def role_at(self, nodes: Ints) -> Ints:
        """Return the role of the block that each of some nodes is in."""
        return np.array(self.roles)[self.of_node[nodes]]

    def amplifiers(self) -> Parts:
        """Return the amplifiers, each with the role of its block."""
        roles = np.array(self.roles)[self._of_amplifier]
        return self.stages.netlist.amplifiers.changed(
            role=roles, **self.columns(self._of_amplifier)
        )

    def _title(self, neuron: int) -> str:
        row, column = divmod(neuron, self._shape[1])
        return f"neuron {row + 1},{column + 1}"

    def _add_neurons(self) -> None:
        neurons = self.neurons
        for neuron in np.flatnonzero(neurons.states != NONE).tolist():
            ends = np.array([neurons.states[neuron], neurons.returns[neuron]])
            integrator = int(self.stages.driver[ends[0]])
            role = Role.TIMING if integrator == NONE else Role.INTEGRATOR
            block = self.add(f"{self._title(neuron)} input", role, neuron)
            self.of_node[ends[~self.stages.is_fixed[ends]]] = block
            if integrator != NONE:
                self._claim(integrator, block)
        for neuron, path in enumerate(neurons.paths):
            for place, row in enumerate(path):
                role = Role.LIMITER if place else Role.OUTPUT
                name = f"stage {len(path) - place}" if place else "output stage"
                if not self._of_amplifier[row]:
                    self._claim(row, self.add(f"{self._title(neuron)} {name}", role, neuron))
                if row == neurons.cuts[neuron] or self.signal[self.stages.outs[row]] < 0:
                    self.signal[self.stages.outs[row]] = neuron

    def _add_shared_amplifier(self, row: int) -> None:
        out = int(self.stages.outs[row])
        name, feeders = self.stages.netlist.nodes[out], self._feeders(row)
        signals = self.signal[feeders]
        if self.is_steady[out]:
            block = self.add(f"{name} amplifier", Role.REFERENCE)
        elif len(feeders) == 1 and signals[0] >= 0:
            neuron = self.signal[out] = int(signals[0])
            block = self.add(f"{self._title(neuron)} inverter", Role.INVERTER, neuron)
        elif len(feeders) == 1:
            block = self.add(f"{name} inverter", Role.INVERTER)
        else:
            block = self.add(f"{self._line_of(signals) or name} summer", Role.SUMMER)
        self._claim(row, block)

    def _feeders(self, row: int) -> list[int]:
        """Return the nodes but ground that are on an amplifier's inputs, or a resistor away."""
        stages, found = self.stages, set()
        for pin in stages.inputs(row):
            is_a_sum = stages.is_free[pin] and pin not in self.neurons.outputs
            found |= set(stages.flow.predecessors(pin)) if is_a_sum else {pin}
        return sorted(found - {GROUND, int(stages.outs[row])})

    def _line_of(self, signals: Ints) -> str:
        """Name the row or the column that some neurons are all in, unless that name is taken."""
        rows, columns = np.divmod(signals[signals >= 0], self._shape[1])
        for word, numbers in (("row", set(rows.tolist())), ("column", set(columns.tolist()))):
            if len(numbers) == 1 and f"{word} {min(numbers) + 1} summer" not in self.names:
                return f"{word} {min(numbers) + 1}"
        return ""

    def _claim(self, row: int, block: int) -> None:
        """Put an amplifier in a block, with those of its nodes that are in none yet."""
        stages = self.stages
        self._of_amplifier[row] = block
        inputs = [node for node in stages.inputs(row) if stages.is_free[node]]
        for node in (stages.outs[row], stages.netlist.amplifiers.out[row], *inputs):
            self.of_node[node] = self.of_node[node] or block


def _resistors(plan: _Blocks) -> Parts:
    stages, drawn = plan.stages, plan.stages.netlist.resistors
    is_fed = stages.is_free & ~np.isin(np.arange(len(stages.is_free)), plan.neurons.outputs)
    resistors = turned(drawn, is_fed[drawn.b] & ~is_fed[drawn.a])
    a, b = resistors.a, resistors.b

    stage, signal = plan.role_at(a), plan.signal[b]
    columns = plan.columns(plan.of_node[a])
    is_feedback = (stages.driver[b] != NONE) & (plan.of_node[a] == plan.of_node[b])
    into_neuron = np.isin(stage, _INPUT_BLOCKS)
    is_weight = into_neuron | ((stage == Role.SUMMER) & ~is_feedback)
    role = np.select(
        [
            ~np.isin(resistors.role, BOARD_ROLES),
            into_neuron & (is_feedback | (b == GROUND)),
            is_weight & plan.is_steady[b],
            into_neuron & (signal == columns["neuron"]),
            is_weight,
        ],
        [resistors.role, Role.LEAK, Role.BIAS, Role.SELF, Role.CONNECTION],
        Role.GAIN,
    )
    carried = np.select(
        [role == Role.LEAK, is_feedback, plan.is_steady[b] & (b != GROUND), role == Role.GAIN],
        [Signal.NONE, Signal.FEEDBACK, Signal.REFERENCE, Signal.STAGE_INPUT],
        signal,
    )
    # As in a compiled circuit, a resistor into a summer belongs to the neuron that it is from.
    from_neuron = (stage == Role.SUMMER) & (signal >= 0)
    columns["neuron"] = np.where(from_neuron, signal, columns["neuron"])
    return resistors.changed(role=role, signal=carried, **columns)


def _across_a_neuron(plan: _Blocks, parts: P) -> tuple[P, Ints]:
    """Turn the parts that lie across a neuron's capacitor its way, and return their rows too."""
    pairs = set(zip(plan.neurons.states.tolist(), plan.neurons.returns.tolist(), strict=True))
    ends = list(zip(parts.column("a").tolist(), parts.column("b").tolist(), strict=True))
    is_turned = np.array([(b, a) in pairs for a, b in ends], bool)
    is_across = is_turned | np.array([pair in pairs for pair in ends], bool)
    return turned(parts, is_turned), np.flatnonzero(is_across)


def _capacitors(plan: _Blocks) -> Parts:
    capacitors, timing = _across_a_neuron(plan, plan.stages.netlist.capacitors)
    blocks = np.maximum(plan.of_node[capacitors.a], plan.of_node[capacitors.b])
    capacitors = capacitors.changed(role=Role.DECOUPLING, **plan.columns(blocks))
    return capacitors.changed(timing, role=Role.TIMING)


def _switches(plan: _Blocks, sources: Parts) -> Parts:
    drawn = plan.stages.netlist.switches
    switches, across = _across_a_neuron(plan, drawn)
    switches = turned(switches, (switches.a == GROUND) & (switches.b != GROUND))
    level = np.where(switches.a == drawn.a, drawn.level, -drawn.level)
    resets = sources.column("node")[sources.rows(Role.RESET)]
    is_reset = np.isin(switches.control, resets) | np.isin(np.arange(len(switches)), across)

    columns = plan.columns(np.maximum(plan.of_node[switches.a], plan.of_node[switches.b]))
    on_an_output = np.isin(switches.a, plan.neurons.outputs)
    columns["neuron"] = np.where(on_an_output, plan.signal[switches.a], columns["neuron"])
    role = np.where(is_reset, Role.RESET, Role.DISABLE)
    return switches.changed(role=role, level=level, **columns)


def _diodes(plan: _Blocks) -> Parts:
    stages, diodes = plan.stages, plan.stages.netlist.diodes
    blocks = np.maximum(plan.of_node[diodes.anode], plan.of_node[diodes.cathode])
    diodes = diodes.changed(role=Role.CLAMP, **plan.columns(blocks))
    for role, rows in ((Role.RECTIFIER, stages.series), (Role.CATCH, stages.catch)):
        diodes = diodes.changed(rows[rows != NONE], role=role)
    return diodes


def _sources(plan: _Blocks, reset: int | None) -> Parts:
    netlist, pulses = plan.stages.netlist, plan.stages.stimulus.pulses
    sources, amplifiers, switches = netlist.sources, netlist.amplifiers, netlist.switches
    supplies = [amplifiers.high, amplifiers.low, switches.high, switches.low, sources.supply]
    if reset is None:
        is_reset = [row in pulses and pulses[row].on == 0 for row in range(len(sources))]
    else:
        is_reset = list(sources.node == reset)
    role = np.select(
        [
            sources.role == Role.CONVERTER,
            np.array(is_reset, bool),
            np.isin(sources.node, np.concatenate(supplies)),
            np.isin(sources.node, switches.control),
        ],
        [Role.CONVERTER, Role.RESET, Role.SUPPLY, Role.DISABLE],
        Role.REFERENCE,
    )
    names = [netlist.nodes[node] for node in sources.node.tolist()]
    blocks = [plan.add(name, Role(own)) for name, own in zip(names, role.tolist(), strict=True)]
    return sources.changed(role=role, block=blocks)


def turned(parts: P, is_turned: Any) -> P:
    """Return some parts with the ends `a` and `b` of some exchanged, and a record of which."""
    a, b = parts.column("a"), parts.column("b")
    rows = parts.labels.turned ^ set(np.flatnonzero(is_turned).tolist())
    parts = parts.changed(a=np.where(is_turned, b, a), b=np.where(is_turned, a, b))
    return replace(parts, labels=replace(parts.labels, turned=rows))


def _sorted(parts: P) -> tuple[P, Ints]:
    """Return a table by role and neuron, with its labels, and the old row of each new one."""
    order = np.lexsort((parts.neuron, parts.role))
    return in_order(parts, order), order


def in_order(parts: P, order: Ints) -> P:
    """Return a table of these rows in this order, with their labels."""
    names = [parts.labels.names[row] for row in order.tolist() if row < len(parts.labels.names)]
    rows = np.flatnonzero(np.isin(order, list(parts.labels.turned))).tolist()
    return replace(parts.take(order), labels=Labels(tuple(names), frozenset(rows)))
