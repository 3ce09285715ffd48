"""The sheet that goes with a board: how to order it, power it up and first try it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hardware import REDUNDANCY_KEYS
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.roles import Role
from hopwire.devices.source import REFERENCE_CHIP_START
from hopwire.engines.solve import Engine
from hopwire.errors import SimulatorError
from hopwire.exports.components import Assembly, Kind
from hopwire.exports.layout import rules
from hopwire.exports.layout.board import Layout
from hopwire.exports.sexpr import literal
from hopwire.netlist.waveforms import Status
from hopwire.scoring.verdict import evaluate
from hopwire.settings import engineering
from hopwire.simulation.run import simulate

_CURRENT_LIMIT_FACTOR = 2
"""A bench supply's limit is this many times the expected current, since op-amps vary."""


class Expected(NamedTuple):
    """What a healthy board shows with the design's problem, or with a network's first pattern."""

    volts: dict[str, float]
    """By net."""
    amps: dict[str, float]
    """From each supply. For a network it is the most over all the patterns."""
    settling_time: float | None
    """How long the outputs take to settle."""


def expected_readings(assembly: Assembly, circuit: Circuit, settings: Simulation) -> Expected:
    """Run a board's circuit. Raise `SimulatorError` if the solver fails on it."""
    engine: Engine = "ngspice" if circuit.amplifiers.imported else "fast"
    trace = simulate(circuit, settings, engine, fine=True)
    if trace.status is Status.SOLVER_FAILED:
        raise SimulatorError("the solver failed on the board's circuit; see `hopwire simulate`")
    is_network = isinstance(circuit, NetworkCircuit)
    row = 0 if is_network else -1
    volts = {node: float(trace[node][row]) for node in circuit.nodes[1:]}

    packages = [package for section in assembly.sections for package in section.packages]
    idle = sum(len(p.spares) for p in packages if p.component.kind is Kind.OPAMP)
    assert circuit.opamp
    sources, by_sign = circuit.sources, {-1.0: 0.0, 1.0: 0.0}
    for source in sources.rows(Role.SUPPLY).tolist():
        amps = np.abs(trace.current(sources.designator(source)))
        by_sign[np.sign(sources.value[source])] += amps.max() if is_network else amps[-1]
    # Either of two supplies must be able to carry its whole rail.
    drawn = {
        name: float(by_sign[np.sign(level)] + idle * circuit.opamp.supply_current)
        for name, level in circuit.rails.items()
    }
    settling_time = evaluate(circuit.problem, trace, conditional=False).settling_time
    return Expected(volts, drawn, settling_time)


def bring_up_text(
    assembly: Assembly,
    layout: Layout,
    expected: Expected,
    notes: Sequence[str],
    netlist_keys: Mapping[str, object],
) -> str:
    """Return the sheet as Markdown. `notes` are what its reader must know before ordering."""
    circuit, sources = assembly.circuit, assembly.circuit.sources
    test_points = [c for c in assembly.components.values() if c.kind is Kind.TEST_POINT]
    steady = {circuit.nodes[node] for node in sources.node[sources.chips]}
    references = circuit.amplifiers.out[circuit.amplifiers.rows(Role.REFERENCE)]
    steady |= {*assembly.rails, *(circuit.nodes[node] for node in references)}
    resets = sources.value[sources.rows(Role.RESET)]
    templates = Environment(
        loader=PackageLoader("hopwire.exports", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("bring_up.md").render(
        title=_as_text(assembly.title),
        circuit=circuit,
        layout=layout,
        rules=rules,
        notes=map(_as_text, notes),
        expected=expected,
        power_pins=assembly.connectors[0].component.nets,
        limit_factor=_CURRENT_LIMIT_FACTOR,
        steady_points=[point for point in test_points if point.value in steady],
        start_time=REFERENCE_CHIP_START,
        reset_volts=float(resets[0]) if resets.size else None,
        is_network=isinstance(circuit, NetworkCircuit),
        instructions=[literal(line) for line in circuit.instructions()],
        netlist_table=tomli_w.dumps({"hardware": {"netlist": netlist_keys}}),
        removed_keys=[f"`{key}`" for key in _keys_that_a_netlist_refuses(circuit)],
        quantity=lambda value, unit: engineering(value, unit, digits=2),
    )


def _keys_that_a_netlist_refuses(circuit: Circuit) -> list[str]:
    """Return those that the design sets. A network's netlist is compared with its copies."""
    keys = ("backup_supplies", "fuses") if isinstance(circuit, NetworkCircuit) else REDUNDANCY_KEYS
    return [key for key in keys if key in circuit.hardware.model_dump(exclude_defaults=True)]


def _as_text(text: str) -> str:
    """Return a line that Markdown shows as it is."""
    return re.sub(r"([\\*\[\]<>|&])", r"\\\1", literal(text))
