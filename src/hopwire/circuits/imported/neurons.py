"""Where each neuron is in a netlist. Its output is named, and the rest is found from there."""

from collections import deque
from collections.abc import Collection

import numpy as np
from scipy.optimize import linear_sum_assignment

from hopwire.arrays import Floats, Ints
from hopwire.circuits.imported.response import LinearModel, Neurons, Unsolvable
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.problems.energy import Energy

_LEAST_SHARE_OF_TIMING = 1 / 30
"""A capacitor under this share of a typical neuron's is a stray, or only steadies an op-amp."""
_LEAST_LIKENESS = 0.3
"""No wire need lead from a capacitor to an output if its weights are this like that neuron's."""


def find_neurons(stages: Stages, outputs: Ints, energy: Energy) -> Neurons:
    """Return each neuron's capacitor, and the amplifiers between that and its output."""
    ends = _timing_capacitors(stages, len(outputs))
    capacitor_on = {node: k for k, pair in enumerate(ends.tolist()) for node in pair}
    capacitor_on = {node: k for node, k in capacitor_on.items() if not stages.is_fixed[node]}
    stops = set(outputs.tolist())
    ways = [_way_back(stages, output, capacitor_on, stops) for output in outputs.tolist()]
    linked = np.array([capacitor_on.get(way[-1], NONE) for way in ways])
    paths = [_amplifiers_along(stages, way, capacitor_on) for way in ways]
    cuts = np.array([_cut(stages, path) for path in paths])

    paired = linked
    if NONE in linked or len(set(linked.tolist())) < len(linked):
        every = Neurons(outputs, ends[:, 0], ends[:, 1], cuts, paths)
        paired = _paired_by_weights(stages, every, linked, energy)
    states, returns = np.vstack([ends, [NONE, NONE]])[paired].T

    for neuron in np.flatnonzero((cuts == NONE) & (states != NONE)).tolist():
        paths[neuron] = _stage_behind(stages, int(states[neuron]), capacitor_on, stops)
    return Neurons(outputs, states, returns, cuts, paths)


def _timing_capacitors(stages: Stages, neurons: int) -> Ints:
    """Return the two nodes of each capacitor that may hold a state, with the state's own first."""
    capacitors = stages.netlist.capacitors
    ends = np.column_stack([capacitors.a, capacitors.b])
    can_hold = stages.is_free[ends].any(axis=1) & (capacitors.a != capacitors.b)
    if not can_hold.any():
        return np.empty((0, 2), int)
    largest_first = np.sort(capacitors.value[can_hold])[::-1]
    typical = largest_first[min(neurons // 2, len(largest_first) - 1)]
    ends = ends[can_hold & (capacitors.value >= _LEAST_SHARE_OF_TIMING * typical)]

    # An integrator's output comes before its summing node, and that before ground.
    precedence = np.where(stages.is_fixed, 2, stages.is_free)[ends]
    is_turned = np.where(np.equal(*precedence.T), np.greater(*ends.T), np.greater(*precedence.T))
    return np.unique(np.where(is_turned[:, None], ends[:, ::-1], ends), axis=0)


def _way_back(
    stages: Stages, start: int, targets: Collection[int], stops: Collection[int]
) -> list[int]:
    """Return the shortest way against the signal to one of `targets`, or else just the start."""
    came_from, waiting, is_free = {start: start}, deque([start]), stages.is_free
    while waiting:
        node = waiting.popleft()
        if node in targets and node != start:
            way = [node]
            while way[-1] != start:
                way.append(came_from[way[-1]])
            return way[::-1]
        for earlier in sorted(stages.flow.predecessors(node)):
            is_a_load = node == start and is_free[node] and is_free[earlier]
            if earlier not in came_from and earlier not in stops and not is_a_load:
                came_from[earlier] = node
                waiting.append(earlier)
    return [start]


def _amplifiers_along(stages: Stages, way: list[int], states: Collection[int]) -> list[int]:
    """Return the amplifiers on a way from an output, leaving out an integrator at its end."""
    rows = [int(stages.driver[node]) for node in way if node not in states]
    return [row for row in rows if row != NONE]


def _cut(stages: Stages, path: list[int]) -> int:
    """Return the amplifier that makes the neuron's decision. All that follows it is linear."""
    deciding = [row for row in path if not stages.is_linear(row)]
    if deciding:
        return deciding[0]
    return path[-1] if path else NONE


def _stage_behind(
    stages: Stages, state: int, states: Collection[int], stops: Collection[int]
) -> list[int]:
    """Return the amplifiers that follow a state but reach no output, as when it is switched off."""
    outs = (out for out in stages.outs.tolist() if out not in stops and out not in states)
    ways = (_way_back(stages, out, states, stops) for out in outs)
    paths = (_amplifiers_along(stages, way, states) for way in ways if way[-1] == state)
    return max(paths, key=len, default=[])


def _paired_by_weights(stages: Stages, every: Neurons, linked: Ints, energy: Energy) -> Ints:
    """Return each neuron's capacitor, by its wiring and by how like its own the weights are."""
    count, capacitors = len(every.outputs), len(every.states)
    score = (linked[:, None] == np.arange(capacitors)) / 2
    try:
        weights = LinearModel(stages, every).response().matrix[:capacitors, :count]
        score += np.abs(_unit_rows(energy.T.toarray()) @ _unit_rows(weights).T)
    except Unsolvable:
        pass  # the wiring alone must do
    neurons, chosen = linear_sum_assignment(score, maximize=True)
    paired = np.full(count, NONE)
    paired[neurons] = np.where(score[neurons, chosen] >= _LEAST_LIKENESS, chosen, NONE)
    return paired


def _unit_rows(matrix: Floats) -> Floats:
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1))
