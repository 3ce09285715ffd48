"""A circuit as a PySpice `Circuit`, and as a deck that plain ngspice runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hopwire.circuits.circuit import ROOM_TEMPERATURE, Circuit
from hopwire.circuits.models import Inverter, Subcircuit
from hopwire.circuits.parts import GROUND, Amplifiers, Role, Sources
from hopwire.netlists import subcircuits
from hopwire.netlists.spice import NUMBER, Netlist, SpiceCircuit, comment, comment_line, number

_HEADINGS = {
    Role.CONNECTION: "Weights T_ij: from the true output if positive, the inverted one if negative",
    Role.SELF: "Self-connections T_ii",
    Role.BIAS: "Biases, from the positive or the negative reference",
    Role.LEAK: "Leaks r_i, which give all neurons one time constant",
    Role.GAIN: "Gain-setting resistors of the op-amps",
    Role.TIMING: "Capacitors C_i",
    Role.OUTPUT: "Neurons",
    Role.INVERTER: "Inverters",
    Role.INTEGRATOR: "Integrators",
    Role.SUMMER: "Summers, one for each squared term of the energy",
    Role.REFERENCE: "References",
    Role.SUPPLY: "Supplies",
    Role.RESET: "Reset, which empties the capacitors but for the start noise",
    Role.DISABLE: "Grounding of the neurons that are switched off",
    Role.INPUT: "Inputs",
    Role.READ_OUT: "Resistors that average the copies of an output",
    Role.FAULT: "Parts that stand for faults",
}

_EDGE = 1e-3
"""The rise and fall time of a pulse, as a share of its width."""


@dataclass(frozen=True)
class Transient:
    """An analysis from the start state to `stop` seconds."""

    stop: float
    first_step: float
    max_step: float
    options: Mapping[str, float | str]


@dataclass(frozen=True)
class Sweep:
    """An analysis of a network at rest, for each of its patterns."""

    options: Mapping[str, float | str]


def to_pyspice(circuit: Circuit) -> Any:
    """The parts as a PySpice `Circuit` to extend. Run it with ``uic``, to keep its start state."""
    spice = _without_resistors(circuit)
    _add_resistors(spice, _Wiring.of(circuit), [number(ohms) for ohms in circuit.resistors.value])
    return spice


def vectors(circuit: Circuit) -> list[str]:
    """What a deck saves: the voltage of every node but ground."""
    return [f"v({node})" for node in circuit.nodes[1:]]


def flags(subcircuits: Sequence[Subcircuit]) -> list[str]:
    """What ngspice needs on its command line to read these. A deck cannot ask for it."""
    mode = max((subcircuit.mode for subcircuit in subcircuits), key=len, default="")
    return ["-D", f"ngbehavior={mode}"] if mode else []


def render(circuit: Circuit, analysis: Transient | Sweep) -> str:
    """The whole deck."""
    options = {"num_threads": 1, "filetype": "binary", **analysis.options}
    if circuit.temperature != ROOM_TEMPERATURE:
        options["temp"] = number(circuit.temperature)
    if isinstance(analysis, Sweep):
        about, stop = (
            "The DC solution for each pattern, with no limit on slew rate or current",
            None,
        )
        circuit = circuit.unlimited("slew_rate", "current_limit")
        command = f".dc Vpattern 1 {len(circuit.layering.inputs)} 1"
    else:
        about, stop = (
            "With uic the run begins at the start state, and not at a DC solution",
            analysis.stop,
        )
        command = (
            f".tran {' '.join(map(number, (analysis.first_step, stop, 0, analysis.max_step)))} uic"
        )
    lines = [
        str(_without_resistors(circuit, stop))
        + _resistor_lines(_Wiring.of(circuit)) % tuple(circuit.resistors.value.tolist()),
        f"* Analysis. {about}",
        ".options " + " ".join(f"{name}={value}" for name, value in options.items()),
        *(f".save {line}" for line in wrap(" ".join(vectors(circuit)), 90)),
        command,
        ".end",
    ]
    return "\n".join(lines).replace("\r", "") + "\n"


@dataclass(frozen=True)
class _Wiring:
    """All about a circuit's resistors but their values, in a form that can key a cache."""

    nodes: tuple[str, ...]
    columns: bytes

    @classmethod
    def of(cls, circuit: Circuit) -> "_Wiring":
        resistors = circuit.resistors
        return cls(circuit.nodes, np.stack([resistors.role, resistors.a, resistors.b]).tobytes())


@lru_cache(maxsize=2)
def _resistor_lines(wiring: _Wiring) -> str:
    """The resistors with blanks for their values: PySpice is too slow to ask in every trial."""
    netlist = Netlist()
    _add_resistors(netlist, wiring, [NUMBER] * (len(wiring.columns) // 12))
    return str(netlist)


def _add_resistors(netlist: Any, wiring: _Wiring, values: Sequence[str]) -> None:
    roles, a, b = np.frombuffer(wiring.columns, np.int32).reshape(3, -1).tolist()
    for row in _under_headings(netlist, roles):
        netlist.R(row + 1, wiring.nodes[a[row]], wiring.nodes[b[row]], values[row])


def _under_headings(netlist: Any, roles: Sequence[int]) -> Iterator[int]:
    """Each row in turn, with a comment added wherever the role changes."""
    for row, role in enumerate(roles):
        if row == 0 or role != roles[row - 1]:
            comment(netlist, _HEADINGS[Role(role)])
        yield row


def _without_resistors(circuit: Circuit, stop: float | None = None) -> Any:
    spice = SpiceCircuit("Hopwire circuit")
    spice.raw_spice = _preface(circuit)
    node, sources, switches, capacitors = (
        circuit.nodes,
        circuit.sources,
        circuit.switches,
        circuit.capacitors,
    )
    for k in _under_headings(spice, sources.role.tolist()):
        if sources.role[k] == Role.INPUT:
            _add_input(spice, circuit, k, stop)
        else:
            spice.V(k + 1, node[sources.node[k]], 0, _waveform(sources, k))
    _add_amplifiers(spice, circuit)
    if len(switches):
        spice.subcircuit(subcircuits.switch())
    for k in _under_headings(spice, switches.role.tolist()):
        pins = (node[column[k]] for column in (switches.a, switches.b, switches.control))
        values = {"ron": number(switches.value[k]), "level": number(switches.level[k])}
        spice.X(switches.designator(k), "switch", *pins, **values)
    for k in _under_headings(spice, capacitors.role.tolist()):
        ends = node[capacitors.a[k]], node[capacitors.b[k]]
        spice.C(k + 1, *ends, number(capacitors.value[k]), ic=number(capacitors.start[k]))
    return spice


def _preface(circuit: Circuit) -> str:
    rows, columns = circuit.problem.shape
    if circuit.feeds_forward:
        about = [
            "nodes: in layer 2, neuron 6, u2_6 is the sum, v2_6 the output and n2_6 its inverse",
            f"outputs: {circuit.layering.scales[-1].output_volts:.10g} V stand for 1",
        ]
    else:
        about = [
            "nodes: in row 2, column 6, u2_6 is the state, v2_6 the output and n2_6 its inverse",
            f"outputs: 0 V is off and {circuit.v_ref:.4g} V is on",
            f"time constant: {circuit.time_constant:.4g} s",
        ]
    lines = (
        f"problem: {circuit.problem.kind}, {rows} x {columns} neurons",
        f"run: {' '.join(['ngspice', *flags(circuit.imported)])} -b -r out.raw deck.cir",
        *about,
        *(f"fault: {damage.name}" for damage in circuit.damage),
    )
    return "".join(f"{comment_line(line)}\n" for line in lines) + "\n"


def _add_input(spice: Any, circuit: Circuit, k: int, stop: float | None) -> None:
    """Its patterns in turn: over the time to `stop`, or else by the voltage on node ``pattern``."""
    sources, first = circuit.sources, circuit.sources.rows(Role.INPUT)[0]
    volts, node = (
        sources.value[k] * circuit.layering.inputs[:, k - first],
        circuit.nodes[sources.node[k]],
    )
    ends, levels = np.arange(1, len(volts) + 1)[:, None], np.repeat(volts, 2)
    if stop is None:
        if k == first:
            spice.V("pattern", "pattern", 0, 1)
        # Level around each pattern, or Newton's first guess at the next would be far out.
        table = _table(np.ravel(ends + np.array([-0.25, 0.25])), levels, ", ")
        spice.B(f"V{k + 1}", node, 0, v=f"pwl(V(pattern), {table})")
    else:
        times = np.ravel(ends + np.array([_EDGE / 10 - 1, 0])) * stop / len(volts)
        spice.V(k + 1, node, 0, f"PWL(0 0 {_table(times, levels, ' ')})")


def _table(xs: ArrayLike, ys: ArrayLike, between: str) -> str:
    return "\n+ ".join(
        wrap(
            between.join(map(number, np.column_stack([xs, ys]).ravel().tolist())),
            90,
            break_on_hyphens=False,
        )
    )


def _waveform(sources: Sources, k: int) -> str:
    volts, on, off = sources.value[k], sources.on[k], sources.off[k]
    if np.isinf(off):
        return number(volts)
    edge = _EDGE * (off - on)
    corners = (on, 0, on + edge, volts) if on else (0, volts)
    return f"PWL({' '.join(map(number, (*corners, off - edge, volts, off, 0)))})"


def _add_amplifiers(spice: Any, circuit: Circuit) -> None:
    parts, node = circuit.amplifiers, circuit.nodes
    definitions = [subcircuits.amplifier(model) for model in circuit.models]
    pairs = _ideal_neurons(circuit)
    for definition in definitions + [subcircuits.neuron()] * bool(pairs):
        spice.subcircuit(definition)
    rows = np.setdiff1d(np.arange(len(parts)), list(pairs.values())).tolist()
    for k in (rows[i] for i in _under_headings(spice, parts.role[rows].tolist())):
        name, definition = parts.designator(k), definitions[parts.model[k]]
        if not np.isnan(parts.held[k]):
            spice.V(name, node[parts.out[k]], 0, number(parts.held[k]))
            if parts.inverse[k] != GROUND:
                spice.V(f"{name}n", node[parts.inverse[k]], 0, number(-parts.held[k]))
            continue
        wired = {pin: node[getattr(parts, pin)[k]] for pin in Amplifiers.pins}
        if parts.offset[k]:
            spice.V(f"{name}offset", f"o{k + 1}", wired["plus"], number(parts.offset[k]))
            wired["plus"] = f"o{k + 1}"
        pins = [wired.get(pin, f"nc{k + 1}_{i}") for i, pin in enumerate(definition.external_nodes)]
        if k in pairs:
            spice.X(
                f"{name}_{parts.designator(pairs[k])}", "neuron", *pins, node[parts.out[pairs[k]]]
            )
        else:
            spice.X(name, definition.name, *pins)


def _ideal_neurons(circuit: Circuit) -> dict[int, int]:
    """The rows of the sigmoids and healthy ideal inverters that can be drawn as one ``neuron``."""
    parts = circuit.amplifiers
    if Inverter() not in circuit.models or circuit.imported or circuit.feeds_forward:
        return {}
    working = np.isnan(parts.held)
    inverters = np.flatnonzero(working & (parts.role == Role.INVERTER) & (parts.offset == 0))
    inverter_on = dict(zip(parts.plus[inverters].tolist(), inverters.tolist(), strict=True))
    sigmoids = np.flatnonzero(working & (parts.role == Role.OUTPUT)).tolist()
    return {k: inverter_on[parts.out[k]] for k in sigmoids if parts.out[k] in inverter_on}
