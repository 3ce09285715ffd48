"""How outputs reach the neurons: a resistor for each weight, or a summer for each square."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.circuits.draft import Draft
from hopwire.circuits.parts import SHARED, Role
from hopwire.circuits.stages import inverters, virtual_grounds
from hopwire.circuits.values import unit_resistance
from hopwire.errors import InputError
from hopwire.problems.energy import Energy

# Shares of an output's load limit. The rest is for its inverter and its own feedback.
_WEIGHTS_LOAD, _SUMMERS_LOAD = 0.65, 0.2


@dataclass(frozen=True, eq=False)
class Plan:
    """Weights on *signals*: the neurons' outputs, then any summers', then the reference.

    All signals are in units of V_ref. `neurons` and `summers` have a row for each and a column for
    each signal. A summer gives minus its weighted sum, times its `summer_gain`.
    """

    neurons: sparse.csr_array
    summers: sparse.csr_array
    summer_gain: Floats

    def signals(self, outputs: Floats) -> Floats:
        """Every signal, for these outputs of the neurons."""
        known = np.concatenate([outputs, np.zeros(len(self.summer_gain)), [1]])
        return np.concatenate([outputs, -self.summer_gain * (self.summers @ known), [1]])


def plan(energy: Energy, start: float, wiring: str) -> Plan:
    """The weights with which each neuron's drive is T·V + I − `start`."""
    squares = energy.squares
    used = np.flatnonzero(squares.weight * (squares.coefficients.power(2).sum(axis=1) > 0))
    if wiring == "crossbar" or not used.size:
        neurons = _beside(energy.T, energy.I - start)
        return Plan(neurons, sparse.csr_array((0, neurons.shape[1])), np.empty(0))
    # A summer takes off the target too, so it rests near 0 V. One neuron too many or too few gives
    # V_ref. Less gain would magnify its offset, and more would clip on a single fault.
    a, target = squares.coefficients[used], squares.target[used]
    step = abs(a).max(axis=1).toarray().ravel()
    full_scale = np.maximum(step, 1.25 * np.abs(a @ energy.resting_state - target))
    from_summers = a.T @ sparse.diags_array(squares.weight[used] * full_scale)
    unfed = sparse.csr_array((len(used), len(used)))
    return Plan(
        _beside(sparse.hstack([energy.direct_T, from_summers]), energy.direct_I - start),
        _beside(sparse.hstack([sparse.diags_array(1 / step) @ a, unfed]), -target / step),
        step / full_scale,
    )


class Wiring:
    """Puts a plan on a draft: the summers and inverters at once, and the weights when asked.

    `built` is the plan with the values that were in stock.
    """

    def __init__(self, draft: Draft, wanted: Plan, outputs: Ints, names: list[str]) -> None:
        if not wanted.neurons.nnz:
            raise InputError("every weight of the energy is 0; raise A, B, C or D")
        self._draft, self._wanted = draft, wanted
        buses = [f"bus{k + 1}" for k in range(len(wanted.summer_gain))]
        self._owners = np.append(np.arange(len(outputs)), np.full(len(buses) + 1, SHARED))
        self._true = np.concatenate([outputs, draft.nodes("v", buses), [0]])
        self._inverted = np.zeros_like(self._true)
        weights = sparse.vstack([wanted.neurons, wanted.summers], format="coo")
        if (weights.data[weights.col == len(self._true) - 1] > 0).any():
            self._true[-1] = draft.reference(+1)
        self._invert(np.unique(weights.col[weights.data < 0]), names + buses)
        self.unit = self._unit(wanted.neurons, _WEIGHTS_LOAD)
        """The resistance of a weight of 1 into a neuron."""
        self._summers = self._add_summers(buses) if buses else (wanted.summers, wanted.summer_gain)

    @property
    def inverses(self) -> Ints:
        """The node of each neuron's inverted output."""
        return np.asarray(self._inverted[self._owners != SHARED])

    def connect(self, nodes: Ints) -> Plan:
        """Add the weights into the neurons' input `nodes`. Gives the plan as it was built."""
        weights = self._wanted.neurons.tocoo()
        role = np.where(weights.row == weights.col, Role.SELF, Role.CONNECTION)
        return Plan(self._weigh(weights, role, weights.row, nodes, self.unit), *self._summers)

    def _invert(self, signals: Ints, names: list[str]) -> None:
        draft, reference = self._draft, len(self._true) - 1
        if reference in signals:
            self._inverted[reference] = draft.reference(-1)
        own = len(names) - len(self._wanted.summer_gain) if draft.library.neuron else 0
        self._inverted[:own] = draft.nodes("n", names[:own])  # a whole neuron has its own inverter
        if (signals := signals[(signals >= own) & (signals != reference)]).size:
            self._inverted[signals] = inverters(
                draft, self._owners[signals], self._true[signals], [names[s] for s in signals]
            )

    def _add_summers(self, buses: list[str]) -> tuple[sparse.csr_array, Floats]:
        draft, weights = self._draft, self._wanted.summers.tocoo()
        sums, outs = draft.nodes("s", buses), self._true[-1 - len(buses) : -1]
        unit = self._unit(self._wanted.summers, _SUMMERS_LOAD)
        virtual_grounds(draft, Role.SUMMER, SHARED, sums, outs)
        feedback = draft.resistors(Role.GAIN, SHARED, sums, outs, unit * self._wanted.summer_gain)
        built = self._weigh(weights, Role.CONNECTION, self._owners[weights.col], sums, unit)
        return built, feedback / unit

    def _unit(self, weights: sparse.csr_array, share: float) -> float:
        draft, sizes = self._draft, abs(weights)
        limit = share * draft.hardware.max_load / draft.v_ref
        return unit_resistance(sizes.data, sizes.sum(axis=0)[:-1].max(), limit, draft.hardware)

    def _weigh(
        self, weights: sparse.coo_array, role: ArrayLike, owner: Ints, nodes: Ints, unit: float
    ) -> sparse.csr_array:
        signal, signs = weights.col, np.sign(weights.data)
        ohms = self._draft.resistors(
            np.where(signal == len(self._true) - 1, Role.BIAS, role),
            owner,
            nodes[weights.row],
            np.where(signs > 0, self._true[signal], self._inverted[signal]),
            unit / np.abs(weights.data),
        )
        return sparse.csr_array((signs * unit / ohms, (weights.row, signal)), shape=weights.shape)


def _beside(weights: sparse.sparray, reference: Floats) -> sparse.csr_array:
    joined = sparse.hstack([weights, sparse.csr_array(reference[:, None])], format="csr")
    joined.eliminate_zeros()
    joined.sort_indices()
    return joined
