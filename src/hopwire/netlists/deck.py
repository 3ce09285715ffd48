"""A circuit as a PySpice `Circuit`, and as a deck that plain ngspice runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from textwrap import wrap
from typing import Any

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Parts, Role
from hopwire.netlists import subcircuits
from hopwire.netlists.spice import NUMBER, Netlist, SpiceCircuit, comment, number

_HEADINGS = {
    Role.CONNECTION: "Weights T_ij: from the true output if positive, the inverted one if negative",
    Role.SELF: "Self-connections T_ii",
    Role.BIAS: "Biases I_i, from the positive or the negative reference",
    Role.LEAK: "Leaks r_i, trimmed so that all neurons have one time constant",
    Role.TIMING: "Capacitors C_i",
    Role.REFERENCE: "References",
    Role.DISABLE: "Grounding of the neurons that are switched off",
}


@dataclass(frozen=True)
class Transient:
    """An analysis from the start state to `stop` seconds."""

    stop: float
    first_step: float
    max_step: float
    options: Mapping[str, float | str]


def to_pyspice(circuit: Circuit) -> Any:
    """The parts as a PySpice `Circuit` to extend. Run it with ``uic``, to keep its start state."""
    spice = _without_resistors(circuit)
    _add_resistors(spice, _Wiring.of(circuit), [number(ohms) for ohms in circuit.resistors.value])
    return spice


def render(circuit: Circuit, transient: Transient) -> str:
    """The whole deck."""
    saved = " ".join(f"v({circuit.nodes[node]})" for node in (*circuit.outputs, *circuit.states))
    options = {"num_threads": 1, "filetype": "binary", **transient.options}
    times = (transient.first_step, transient.stop, 0, transient.max_step)
    lines = [
        str(_without_resistors(circuit))
        + _resistor_lines(_Wiring.of(circuit)) % tuple(circuit.resistors.value.tolist()),
        "* Analysis. With uic the run begins at the start state, and not at a DC solution",
        ".options " + " ".join(f"{name}={value}" for name, value in options.items()),
        *(f".save {line}" for line in wrap(saved, 90)),
        f".tran {' '.join(map(number, times))} uic",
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


def _without_resistors(circuit: Circuit) -> Any:
    spice = SpiceCircuit("Hopwire circuit")
    spice.raw_spice = _preface(circuit)
    node = circuit.nodes

    def rows(parts: Parts) -> Iterator[int]:
        return _under_headings(spice, parts.role.tolist())

    sources, capacitors, switches = circuit.sources, circuit.capacitors, circuit.switches
    for k in rows(sources):
        spice.V(k + 1, node[sources.node[k]], 0, number(sources.value[k]))
    _add_amplifiers(spice, circuit)
    if len(switches):
        spice.subcircuit(subcircuits.switch())
    for k in rows(switches):
        pins = (node[column[k]] for column in (switches.a, switches.b, switches.control))
        spice.X(switches.designator(k), "switch", *pins, ron=number(switches.value[k]))
    for k in rows(capacitors):
        ends = node[capacitors.a[k]], node[capacitors.b[k]]
        spice.C(k + 1, *ends, number(capacitors.value[k]), ic=number(capacitors.start[k]))
    return spice


def _preface(circuit: Circuit) -> str:
    netlist, (rows, columns) = Netlist(), circuit.energy.shape
    for line in (
        f"problem: {circuit.problem.kind}, {rows} x {columns} neurons",
        "run: ngspice -b -r out.raw deck.cir",
        "nodes: in row 2, column 6, u2_6 is the state, v2_6 the output and n2_6 its inverse",
        f"outputs: 0 V is off and {circuit.v_ref:.4g} V is on",
        f"time constant: {circuit.time_constant:.4g} s",
        *(f"fault: {damage.name}" for damage in circuit.damage),
    ):
        comment(netlist, line, gap=False)
    return f"{netlist}\n"


def _add_amplifiers(spice: Any, circuit: Circuit) -> None:
    """A healthy amplifier and its inverter are one ``neuron``; the rest stand alone."""
    parts, node = circuit.amplifiers, circuit.nodes
    definitions = [subcircuits.amplifier(model) for model in circuit.models]
    for definition in (*definitions, subcircuits.neuron()):
        spice.subcircuit(definition)
    comment(spice, "Neurons")
    for k, inverter in zip(parts.rows(Role.OUTPUT), parts.rows(Role.INVERTER), strict=True):
        if np.isnan(parts.held[k]) and parts.out[k] == parts.plus[inverter]:
            pins = (node[parts.plus[k]], node[parts.out[k]], node[parts.out[inverter]])
            spice.X(f"{parts.designator(k)}_{parts.designator(inverter)}", "neuron", *pins)
            continue
        for row in (k, inverter):
            if np.isnan(parts.held[row]):
                definition = definitions[parts.model[row]]
                wired = (node[getattr(parts, pin)[row]] for pin in definition.external_nodes)
                spice.X(parts.designator(row), definition.name, *wired)
            else:
                spice.V(parts.designator(row), node[parts.out[row]], 0, number(parts.held[row]))
