"""The linear network between a netlist's neurons, which holds its weights and its biases.

Each neuron is cut open where it decides. Its output and its capacitor then become sources, and two
things can be observed: the current into the capacitor, and the *imbalance* of the amplifier that
was cut, which is 0 wherever the real stage can be. Both are linear in those sources.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import splu

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.inverter import GAIN as INVERTER_GAIN
from hopwire.devices.inverter import Inverter
from hopwire.devices.model import AmplifierModel
from hopwire.devices.roles import Role
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.vendor import Behavioural, VendorNeuron, datasheet

_MOST_GAIN = 1e6
"""More would change no weight, and would lose a stage that has no feedback in the rounding."""
_LEAST_SIEMENS = 1e-13
"""Every node has this to ground, as with SPICE's gmin."""
_FOR_GOOD = 1e30
"""A time after every pulse."""


class Unsolvable(Exception):
    """The network has no single solution, as when capacitors form a loop."""


class Neurons(NamedTuple):
    """The nodes of each neuron, and the rows of its amplifiers. Any but an output may be `NONE`."""

    outputs: Ints
    states: Ints
    returns: Ints
    """The capacitors go from the nodes `states` to these."""
    cuts: Ints
    """The amplifier that decides."""
    paths: list[list[int]]
    """The amplifiers of the output stage, from the last to the first."""


class Branches(NamedTuple):
    """Conductances between the nodes `a` and `b`."""

    a: Ints
    b: Ints
    siemens: Floats


@dataclass(frozen=True, eq=False)
class Response:
    """The *rows* are each capacitor's amperes, and then each neuron's imbalance in volts.

    The *columns* are for a volt on each output, then on each capacitor, then for the steady
    sources as they are, and last for a volt on each converter.
    """

    matrix: Floats
    volts: Floats
    """The voltage of each node, for each column."""
    by_node: Floats
    """What each row gains from an ampere into each free node, or a volt on any other."""
    _factors: Any

    def transfer_ohms(self, into: int, out_of: int, is_free: Bools) -> Floats:
        """Return the voltage of each node for an ampere that is led from one node into another."""
        amps = np.zeros(self._factors.shape[0])
        amps[into] += is_free[into]
        amps[out_of] -= is_free[out_of]
        return np.asarray(self._factors.solve(amps)[: len(is_free)])


class LinearModel:
    """The equations of a netlist, with one for each node and then one for each capacitor."""

    def __init__(self, stages: Stages, neurons: Neurons) -> None:
        netlist, count = stages.netlist, len(neurons.outputs)
        self._stages, self._nodes = stages, len(netlist.nodes)
        self._converters = netlist.sources.rows(Role.CONVERTER)
        self.constant = count + len(neurons.states)
        """The index of the column of the steady sources."""
        self.source_volts: Floats = self._final_volts()
        self.resistors = Branches(
            netlist.resistors.a, netlist.resistors.b, 1 / netlist.resistors.value
        )
        size, columns = self._nodes + len(neurons.states), self.constant + 1 + len(self._converters)

        self._laws: dict[int, dict[int, float]] = {}
        self._given = np.zeros((size, columns))
        self._observed = sparse.lil_array((len(neurons.states) + count, size))
        self._offsets = np.zeros((len(neurons.states) + count, columns))
        self.unknown: list[int] = []
        """The amplifiers whose behaviour is not known, and which no neuron is cut at."""
        self._add_drivers(set(neurons.cuts.tolist()))
        self._cut_open(neurons)
        self.is_free: Bools = ~np.isin(np.arange(self._nodes), list(self._laws))
        """Whether each node's equation is Kirchhoff's current law."""
        self._steady = self._steady_matrix(neurons, size)

    def response(
        self, resistors: Branches | None = None, source_volts: Floats | None = None
    ) -> Response:
        """Solve the network, or what it would be with other resistors and other steady sources.

        Raises:
            Unsolvable: It has no single solution.
        """
        sources, given = self._stages.netlist.sources, self._given.copy()
        volts = self.source_volts if source_volts is None else source_volts
        given[sources.node, self.constant] = volts
        matrix = self._steady + self._conductances(resistors or self.resistors)
        try:
            factors = splu(sparse.csc_array(matrix))
        except RuntimeError:
            raise Unsolvable from None
        solution, observed = factors.solve(given), self._observed.tocsr()
        by_equation = factors.solve(observed.T.toarray(), trans="T").T
        if not (np.isfinite(solution).all() and np.isfinite(by_equation).all()):
            raise Unsolvable
        return Response(
            matrix=observed @ solution + self._offsets,
            volts=solution[: self._nodes],
            by_node=by_equation[:, : self._nodes],
            _factors=factors,
        )

    def _final_volts(self) -> Floats:
        """Return what each source gives once any reset is over. A converter has its own column."""
        sources = self._stages.netlist.sources
        volts = self._stages.stimulus.volts_at(_FOR_GOOD, sources.volts)
        volts[self._converters] = 0
        return volts

    def _add_drivers(self, cuts: set[int]) -> None:
        stages, amplifiers = self._stages, self._stages.netlist.amplifiers
        for row, out in enumerate(stages.outs.tolist()):
            model = amplifiers.model_of(row)
            if not np.isnan(amplifiers.held[row]):
                self._set_law(out, {out: 1.0}, float(amplifiers.held[row]))
            elif isinstance(model, Behavioural) and row not in cuts:
                self._set_law(out, {out: 1.0})
                self.unknown.append(row)
            else:
                self._set_law(out, *self._imbalance(row))
            if out != amplifiers.out[row]:  # behind a rectifier's diode, only the stage matters
                self._set_law(int(amplifiers.out[row]), {int(amplifiers.out[row]): 1.0, out: -1.0})
            if inverse := int(amplifiers.inverse[row]):
                self._set_law(inverse, {inverse: 1.0, out: 1.0})
        for node in np.flatnonzero(stages.is_fixed).tolist():
            self._set_law(node, {node: 1.0})
        nodes = stages.netlist.sources.node[self._converters]
        self._given[nodes, self.constant + 1 + np.arange(len(nodes))] = 1

    def _imbalance(self, row: int) -> tuple[dict[int, float], float]:
        """Return the law of an amplifier, as the weights of its nodes and what they add up to."""
        (plus, minus), out = self._stages.inputs(row), int(self._stages.outs[row])
        per_output, total = _line(self._stages.netlist.amplifiers.model_of(row))
        weights = dict.fromkeys((out, plus, minus), 0.0)
        for node, weight in ((out, per_output), (plus, -1.0), (minus, 1.0)):
            weights[node] += weight
        return weights, total

    def _set_law(self, equation: int, weights: dict[int, float], total: float = 0.0) -> None:
        self._laws[equation] = weights
        self._given[equation] = 0
        self._given[equation, self.constant] = total

    def _cut_open(self, neurons: Neurons) -> None:
        first_imbalance = len(neurons.states)
        for neuron, (output, cut) in enumerate(zip(neurons.outputs, neurons.cuts, strict=True)):
            equation = int(output if cut == NONE else self._stages.outs[cut])
            self._set_law(equation, {int(output): 1.0})
            self._given[equation, neuron] = 1
            if cut != NONE:
                weights, total = self._imbalance(int(cut))
                self._observed[first_imbalance + neuron, list(weights)] = list(weights.values())
                self._offsets[first_imbalance + neuron, self.constant] = -total

        for k, (state, other) in enumerate(zip(neurons.states, neurons.returns, strict=True)):
            amps = self._nodes + k
            if state == NONE:
                self._set_law(amps, {amps: 1.0})
            else:
                self._set_law(amps, {int(state): 1.0, int(other): -1.0})
                self._given[amps, len(neurons.outputs) + k] = 1
                self._observed[k, amps] = 1

    def _steady_matrix(self, neurons: Neurons, size: int) -> sparse.csr_array:
        """Return the matrix without the resistors."""
        entries = [(k, *term) for k, weights in self._laws.items() for term in weights.items()]
        entries += [(node, node, _LEAST_SIEMENS) for node in np.flatnonzero(self.is_free).tolist()]
        for k, ends in enumerate(zip(neurons.states, neurons.returns, strict=True)):
            for node, sign in zip(ends, (1.0, -1.0), strict=True):
                if node != NONE and self.is_free[node]:
                    entries.append((node, self._nodes + k, sign))
        rows, columns, values = zip(*entries, strict=True)
        laws = sparse.csr_array((values, (rows, columns)), shape=(size, size))
        return laws + self._conductances(self.switches())

    def switches(self) -> Branches:
        """Return the switches as their lines leave them. One that no source controls is open."""
        netlist = self._stages.netlist
        volts = np.zeros(self._nodes)
        volts[netlist.sources.node] = self.source_volts
        switches, off = netlist.switches, np.zeros(len(netlist.switches))
        at_0_volts, at_1_volt = (
            switches.amps_at_rest(off + across, off, volts[switches.control], off, off)
            for across in (0, 1)
        )
        return Branches(switches.a, switches.b, at_1_volt - at_0_volts)

    def _conductances(self, branches: Branches) -> sparse.csr_array:
        a, b, siemens = branches
        rows, columns = np.concatenate([a, a, b, b]), np.concatenate([a, b, b, a])
        values = np.concatenate([siemens, -siemens, siemens, -siemens]) * self.is_free[rows]
        return _square(values, rows, columns, len(self._given))


def _square(values: ArrayLike, rows: Ints, columns: Ints, size: int) -> sparse.csr_array:
    return sparse.csr_array((values, (rows, columns)), shape=(size, size))


def _line(model: AmplifierModel) -> tuple[float, float]:
    """Return a and b of the law a·out − (plus − minus) = b, in the middle of a model's range."""
    if isinstance(model, VendorNeuron):
        model = model.measured
    if isinstance(model, Sigmoid):
        return 1 / model.gain, model.swing / 2 / model.gain - model.threshold
    if isinstance(model, Inverter):
        return 1 / INVERTER_GAIN, 0.0
    opamp = model if isinstance(model, IdealOpAmp) else datasheet(model)
    return (1 / min(opamp.gain, _MOST_GAIN) if opamp else 0.0), 0.0
