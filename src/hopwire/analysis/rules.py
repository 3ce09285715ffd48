"""Design rules: what can be said about a circuit before any transient."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hopwire.analysis.verdict import evaluate
from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.models import OpAmp, Sigmoid, figures, swing_on
from hopwire.circuits.parts import GROUND, Role
from hopwire.engines.choice import simulate
from hopwire.engines.ngspice.engine import expected_seconds
from hopwire.faults.kinds import OPEN_OHMS
from hopwire.settings import engineering

_ERROR_SHARE = 0.1
_RANGE_SHARE = 0.01
_NETWORK_ERROR = 0.02
_FARADS = 10e-12, 100e-6
_LONGEST_RUN = 600.0


@dataclass(frozen=True)
class Finding:
    """One rule's figure and its limit, which is the most allowed or, with `least`, the least."""

    rule: str
    what: str
    value: float
    limit: float
    unit: str
    remedy: str
    least: bool = False

    @property
    def passed(self) -> bool:
        """Whether the figure is within its limit."""
        return self.value >= self.limit if self.least else self.value <= self.limit

    def shown(self, number: float) -> str:
        """The figure or the limit as text."""
        if self.unit == "%":
            return f"{number:.1%}"
        return engineering(number, self.unit) if self.unit else f"{number:,.0f}"


def check(circuit: Circuit, offset: float | None = None) -> list[Finding]:
    """Every rule that applies to a circuit, passed or not. `offset` replaces the op-amp's σ."""
    if circuit.feeds_forward:
        return [f for rule in (_layers, _load, _floating, _run_time) for f in rule(circuit)]
    return [
        *(finding for rule in (_range, _load, _headroom, _gain) for finding in rule(circuit)),
        *_offset(circuit, offset),
        *(
            f
            for rule in (_rounding, _stability, _reset, _floating, _run_time)
            for f in rule(circuit)
        ),
    ]


def _layers(circuit: Circuit) -> Iterator[Finding]:
    beyond = np.count_nonzero(circuit.resistors.value > circuit.hardware.max_resistance)
    remedy = "set max_resistance, so that the weights that need more are left out"
    yield Finding("range", "resistors past max_resistance", int(beyond), 0, "", remedy)
    if not circuit.imported:
        error = evaluate(circuit.problem, simulate(circuit, engine="fast")).error or 0.0
        what = "largest output error from the series, the range and the op-amps' gain"
        remedy = "use a finer series, a wider range, or op-amps with more gain"
        yield Finding("rounding", what, error, _NETWORK_ERROR, "%", remedy)


def _range(circuit: Circuit) -> Iterator[Finding]:
    hardware, sizing = circuit.hardware, circuit.sizing
    weights = abs(sizing.wanted.neurons).tocoo()
    cut = weights.data < sizing.unit / hardware.max_resistance
    errors = abs(sizing.built.neurons - sizing.wanted.neurons)
    worst = errors[weights.row[cut], weights.col[cut]].max() if cut.any() else 0.0
    yield Finding(
        "range",
        f"error of {cut.sum():,} weights past max_resistance, against the cost signal",
        _against_cost(circuit, worst),
        _RANGE_SHARE,
        "%",
        "raise max_resistance or max_load, or lower min_resistance",
    )
    farads = float(np.median(circuit.capacitors.value))
    small = farads**2 < _FARADS[0] * _FARADS[1]
    remedy = f"{'raise' if small else 'lower'} time_constant, or change min_resistance"
    yield Finding("range", "timing capacitor", farads, _FARADS[not small], "F", remedy, small)


def _load(circuit: Circuit) -> Iterator[Finding]:
    resistors, parts, opamp = circuit.resistors, circuit.amplifiers, circuit.opamp
    ends = np.concatenate([resistors.a, resistors.b])
    siemens = np.bincount(ends, np.tile(1 / resistors.value, 2), len(circuit.nodes))
    siemens[GROUND] = 0
    amps = circuit.v_ref * np.maximum(siemens[parts.out], siemens[parts.inverse])
    yield Finding(
        "load",
        f"current from {parts.designator(int(amps.argmax()))}, the most loaded output",
        float(amps.max()),
        min(circuit.hardware.max_load, 0.8 * opamp.current_limit if opamp else np.inf),
        "A",
        "keep max_load under the op-amp's current limit, and raise max_resistance to suit it",
    )


def _headroom(circuit: Circuit) -> Iterator[Finding]:
    opamp, sizing = circuit.opamp, circuit.sizing
    swing = swing_on(circuit.supply, opamp)
    signals, remedy = _resting_signals(circuit), "raise supply, or use an op-amp with more swing"
    needs = {}
    if opamp and circuit.amplifiers.rows(Role.INVERTER).size:
        needs["inverter"] = circuit.v_ref
    if sizing.built.summers.nnz:  # one neuron too many gives V_ref times the summer's gain
        rest = np.abs(signals[circuit.energy.size : -1])
        needs["summer"] = circuit.v_ref * np.maximum(rest, sizing.built.summer_gain).max()
    if circuit.amplifiers.rows(Role.INTEGRATOR).size:
        needs["integrator"] = np.abs(sizing.built.neurons @ signals * sizing.volts).max()
    for stage, volts in needs.items():
        yield Finding(
            "headroom", f"swing that the {stage}s need", float(volts), float(swing), "V", remedy
        )


def _gain(circuit: Circuit) -> Iterator[Finding]:
    sizing, outputs = circuit.sizing, circuit.amplifiers.rows(Role.OUTPUT)
    model = circuit.models[circuit.amplifiers.model[outputs[0]]]
    most, what = sizing.gain / 0.9, "what its parts give"
    if (opamp := figures(model)) and opamp.gain / 10 < most:
        most, what = opamp.gain / 10, "a tenth of the open-loop gain"
    remedy = 'lower the energy\'s gain, raise max_resistance, or try neuron = "integrator"'
    if not isinstance(model, Sigmoid):
        yield Finding(
            "gain",
            f"gain of the output stage, against {what}",
            sizing.wanted_gain,
            most,
            "",
            remedy,
        )


def _offset(circuit: Circuit, sigma: float | None) -> Iterator[Finding]:
    """Each neuron's own error. What a summer or an inverter adds to a whole row changes no choice.

    A shifted threshold acts from the start, while u has to grow. The neurons decide within
    τ/(λ·μ), with μ the greatest eigenvalue of T, so it counts λ·μ times as much as a current.
    Where noise makes the first choice anyway, it only takes the place of that noise.
    """
    if circuit.opamp is None and sigma is None:
        return
    opamp = circuit.opamp or OpAmp(bias_current=0)
    sigma = opamp.offset if sigma is None else sigma
    energy, sizing = circuit.energy, circuit.sizing
    growth = (
        1 if energy.noise_driven else max(1, energy.activation.gain * energy.eigenvalue_range()[1])
    )
    errors = [sigma / abs(sizing.volts) * growth]
    if circuit.amplifiers.rows(Role.INTEGRATOR).size:
        load = np.median(abs(sizing.built.neurons).sum(axis=1))
        errors.append(sigma / circuit.v_ref * load)
    errors.append(abs(opamp.bias_current) * sizing.unit / circuit.v_ref / 3)
    yield Finding(
        "offset",
        f"error from offsets of σ = {engineering(sigma, 'V')}, against the cost signal",
        _against_cost(circuit, float(np.linalg.norm(errors))),
        _ERROR_SHARE,
        "%",
        "use an op-amp with less offset, a higher supply, the bus, or an energy with less gain",
    )


def _rounding(circuit: Circuit) -> Iterator[Finding]:
    if (series := circuit.hardware.series) != "exact":
        sizing = circuit.sizing
        errors = (sizing.built.neurons - sizing.wanted.neurons) @ _resting_signals(circuit)
        yield Finding(
            "rounding",
            f"error from {series} values, against the cost signal",
            _against_cost(circuit, float(errors.std())),
            _ERROR_SHARE,
            "%",
            "use a finer series, or raise D",
        )


def _stability(circuit: Circuit) -> Iterator[Finding]:
    loop, remedy = (
        circuit.sizing.loop,
        "raise time_constant or leave it out, or use a faster op-amp",
    )
    for rule, against, limit in (
        ("stability", "the onset of oscillation", loop.limit_at_rest()),
        ("slew", "the time to slew over V_ref", loop.slewing),
    ):
        if limit:
            yield Finding(
                rule,
                f"time constant, against {against}",
                circuit.time_constant,
                limit,
                "s",
                remedy,
                least=True,
            )


def _reset(circuit: Circuit) -> Iterator[Finding]:
    if circuit.switches.rows(Role.RESET).size:
        node = circuit.time_constant / float(np.median(circuit.capacitors.value))
        what, ohms = (
            "a reset switch, against 1% of the resistance that it shorts",
            circuit.hardware.switch_resistance,
        )
        yield Finding(
            "reset", what, ohms, node / 100, "Ω", "lower switch_resistance, or raise min_resistance"
        )


def _floating(circuit: Circuit) -> Iterator[Finding]:
    resistors, parts, switches = circuit.resistors, circuit.amplifiers, circuit.switches
    whole, closed = resistors.value < OPEN_OHMS, switches.role == Role.DISABLE
    driven = np.concatenate([parts.out, parts.inverse, circuit.sources.node])
    a = np.concatenate([resistors.a[whole], switches.a[closed], driven])
    b = np.concatenate([resistors.b[whole], switches.b[closed], np.full_like(driven, GROUND)])
    paths = sparse.coo_array((np.ones(len(a)), (a, b)), shape=(len(circuit.nodes),) * 2)
    island = connected_components(paths, directed=False)[1]
    names = [circuit.nodes[node] for node in np.flatnonzero(island != island[GROUND])]
    what = "nodes with no DC path" + (f", such as {names[0]}" if names else "")
    yield Finding("floating", what, len(names), 0, "", "raise max_resistance, or mend the open")


def _run_time(circuit: Circuit) -> Iterator[Finding]:
    remedy = 'use wiring = "bus", ideal amplifiers or a smaller problem'
    yield Finding(
        "run-time",
        "rough time of one ngspice run",
        expected_seconds(circuit),
        _LONGEST_RUN,
        "s",
        remedy,
    )


def _resting_signals(circuit: Circuit) -> Floats:
    return circuit.sizing.built.signals(circuit.energy.resting_state)


def _against_cost(circuit: Circuit, error: float) -> float:
    """Where all costs are equal, no error can lose the optimum."""
    return float(error / signal) if (signal := circuit.energy.cost_signal) else 0.0
