"""The rules that keep every part inside its ratings: supplies, inputs, temperature and power."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.ratings import RATING_KEYS, RATING_UNITS, as_bought, stated_ratings
from hopwire.devices.model import AmplifierModel
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import ROOM_TEMPERATURE, Parts
from hopwire.devices.roles import Role
from hopwire.devices.source import (
    ORING_DIODE,
    ORING_MAX_VOLTS,
    REFERENCE_CHIP,
    REFERENCE_CHIP_SUPPLY,
)
from hopwire.devices.vendor import VendorNeuron, datasheet
from hopwire.rules.finding import Finding
from hopwire.rules.nominal import NO_RUN_REMEDY
from hopwire.simulation.stress import rated_stress
from hopwire.simulation.trace import Trace

_VOLTS_PAST_A_RAIL = 0.3
"""Further out, the protection diodes of almost any op-amp conduct, whatever its input range."""


def findings(circuit: Circuit, run: Trace | None) -> list[Finding]:
    """Return the findings for all parts. Without a `run`, those that need it are unknown."""
    found = list(_supplies(circuit))
    for model, rows in _on_the_same_rails(circuit):
        if opamp := datasheet(model):
            found += _inputs(circuit, opamp, rows, run)
            found += _temperature(circuit.netlist.temperature, opamp)
    if circuit.hardware.rated_power or circuit.hardware.rated_voltage:
        found += _passives(as_bought(circuit), run)
    return found


def _on_the_same_rails(circuit: Circuit) -> Iterator[tuple[AmplifierModel, Ints]]:
    """Yield each model with the rows that have it, once for each pair of supplies."""
    amplifiers, sources, rail = circuit.amplifiers, circuit.sources, np.arange(len(circuit.nodes))
    fuses = sources.rows(Role.FUSE)
    rail[sources.node[fuses]] = sources.supply[fuses]
    kinds = np.column_stack([amplifiers.model, rail[amplifiers.high], rail[amplifiers.low]])
    for kind in np.unique(kinds, axis=0):
        yield amplifiers.models[kind[0]], np.flatnonzero((kinds == kind).all(axis=1))


def _passives(board: Circuit, run: Trace | None) -> Iterator[Finding]:
    """Hold resistors and capacitors to their stated ratings. The bill chooses the others'."""
    for table, unit in RATING_UNITS.items():
        parts, rated = board.table(table), stated_ratings(board, table)
        rows = np.flatnonzero(~np.isnan(rated))
        if not rows.size:
            continue
        quantity = "power in" if unit == "W" else "peak voltage on"
        finding = Finding(
            rule="rating",
            what=f"{quantity} the {table.plural}",
            value=None,
            limit=float(rated[rows].min()),
            unit=unit,
            remedy=NO_RUN_REMEDY,
        )
        if run is None:
            yield finding
            continue
        applied = rated_stress(board, table, run)
        worst_first = rows[np.argsort(-applied[rows] / rated[rows], kind="stable")]
        worst, over = int(worst_first[0]), np.count_nonzero(applied[rows] > rated[rows])
        yield replace(
            finding,
            what=f"{quantity} {parts.designator(worst)}, the most stressed {table.noun}",
            value=float(applied[worst]),
            limit=float(rated[worst]),
            remedy=f"use parts with a higher {RATING_KEYS[table]}, or lower supply",
            parts=_designators(parts, worst_first[: max(over, 1)]),
        )


def _supplies(circuit: Circuit) -> Iterator[Finding]:
    amplifiers, switches, sources = circuit.amplifiers, circuit.switches, circuit.sources
    volts = _source_volts(circuit)
    for model, rows in _on_the_same_rails(circuit):
        opamp = datasheet(model)
        across = volts[amplifiers.high[rows]] - volts[amplifiers.low[rows]]
        if opamp:
            limits = opamp.min_supply, opamp.max_supply
            yield _supply(opamp.describe(), amplifiers, rows, across, *limits)
        elif isinstance(model, VendorNeuron):
            unknown = _supply(model.describe(), amplifiers, rows, across, None, None)
            yield replace(unknown, remedy="compare the supply with the ratings of its parts")
    if switches.part:
        part, rows = switches.part, np.flatnonzero(switches.is_real)
        across = volts[switches.high[rows]] - volts[switches.low[rows]]
        yield _supply(part.name, switches, rows, across, part.min_supply, part.max_supply)
    chips, pairs = sources.chips, sources.rows(Role.ORING)
    if pairs.size:  # a diode blocks the whole rail when its own supply is lost
        blocked = np.abs(volts[sources.node[pairs]])
        yield _supply(f"{ORING_DIODE} diodes", sources, pairs, blocked, 0.0, ORING_MAX_VOLTS)
    if chips.size:
        fed_with = volts[sources.supply[chips]]
        yield _supply(REFERENCE_CHIP, sources, chips, fed_with, *REFERENCE_CHIP_SUPPLY)


def _supply(
    name: str, parts: Parts, rows: Ints, across: Floats, least: float | None, most: float | None
) -> Finding:
    """Hold the supply of some chips to the end of their range that it is nearer to, or beyond."""
    remedy = "change supply, or use a part that is rated for it"
    unknown_remedy = "give the amplifier's part, or its min_supply and max_supply"
    too_high = Finding(
        rule="supply",
        what=f"voltage across the supply pins of the {name}",
        value=float(across.max()),
        limit=most,
        unit="V",
        remedy=unknown_remedy if most is None else remedy,
        parts=_designators(parts, rows),
    )
    too_low = replace(
        too_high,
        value=float(across.min()),
        limit=least,
        least=True,
        remedy=unknown_remedy if least is None else remedy,
    )
    return _worst([too_high, too_low])


def _temperature(celsius: float, opamp: OpAmp) -> Iterator[Finding]:
    """Hold a corner to the op-amp's rating. Every part works at room temperature."""
    if celsius == ROOM_TEMPERATURE:
        return
    is_cold = celsius < ROOM_TEMPERATURE
    limit = opamp.min_temperature if is_cold else opamp.max_temperature
    remedy = "use a part or a grade that is rated for it, and give its range"
    if limit is None:
        remedy = "give the amplifier's part, or its min_temperature and max_temperature"
    yield Finding(
        rule="temperature",
        what=f"ambient temperature, against the rating of the {opamp.describe()}",
        value=celsius,
        limit=limit,
        unit="°C",
        remedy=remedy,
        least=is_cold,
    )


class _Extreme(NamedTuple):
    """One thing about an op-amp's inputs that its datasheet limits."""

    rule: str
    what: str
    key: str
    """The figure that gives the limit."""
    sign: int
    """1 if the limit is the most that is allowed, and −1 if it is the least."""


_HIGHEST = _Extreme("common-mode", "highest input of an op-amp", "input_headroom_high", 1)
_LOWEST = _Extreme("common-mode", "lowest input of an op-amp", "input_headroom_low", -1)
_WIDEST = _Extreme("differential", "most between an op-amp's inputs", "max_differential", 1)


def _inputs(circuit: Circuit, opamp: OpAmp, rows: Ints, run: Trace | None) -> Iterator[Finding]:
    """Yield the findings on the inputs of the op-amps in `rows`, from power-up to the answer."""
    amplifiers, volts = circuit.amplifiers, _source_volts(circuit)
    both = difference = None
    if run is not None:
        plus, minus = run.volts[:, amplifiers.plus[rows]], run.volts[:, amplifiers.minus[rows]]
        both, difference = np.vstack([plus, minus]), np.abs(plus - minus)

    for extreme, pins, headroom in (
        (_HIGHEST, amplifiers.high, opamp.input_headroom_high),
        (_LOWEST, amplifiers.low, opamp.input_headroom_low),
    ):
        rail = float(volts[pins[rows[0]]])
        limit = None if headroom is None else rail - extreme.sign * headroom
        any_opamps_limit = rail + extreme.sign * _VOLTS_PAST_A_RAIL
        yield _worst(
            [_held(amplifiers, rows, extreme, both, bound) for bound in (limit, any_opamps_limit)]
        )
    yield _held(amplifiers, rows, _WIDEST, difference, opamp.max_differential)


def _held(
    parts: Parts, rows: Ints, extreme: _Extreme, samples: Floats | None, limit: float | None
) -> Finding:
    """Hold `samples`, with a column for each op-amp, to a limit. Name the worst, or all past it."""
    finding = Finding(
        rule=extreme.rule,
        what=f"{extreme.what}, from power-up on",
        value=None,
        limit=limit,
        unit="V",
        remedy="raise supply, or use an op-amp whose inputs have more range",
        least=extreme.sign < 0,
    )
    if samples is None:
        return replace(finding, remedy=NO_RUN_REMEDY)
    furthest = (extreme.sign * samples).max(axis=0)
    worst_first = np.argsort(-furthest, kind="stable")
    beyond = 0 if limit is None else np.count_nonzero(furthest > extreme.sign * limit)
    named = _designators(parts, rows[worst_first[: max(beyond, 1)]])
    finding = replace(finding, value=float(extreme.sign * furthest.max()), parts=named)
    if limit is None:
        return replace(finding, remedy=f"give the amplifier's part, or its {extreme.key}")
    return finding


def _worst(candidates: Sequence[Finding]) -> Finding:
    """Return a finding that is missed, or else one that is unknown, or else the tightest."""
    for finding in candidates:
        if finding.missed:
            return finding
    return min(candidates, key=_room)


def _room(finding: Finding) -> float:
    if finding.value is None or finding.limit is None:
        return -np.inf
    return abs(finding.limit - finding.value)


def _source_volts(circuit: Circuit) -> Floats:
    """Return the voltage of each node that a source holds, and 0 for the others."""
    volts = np.zeros(len(circuit.nodes))
    volts[circuit.sources.node] = circuit.sources.volts
    return volts


def _designators(parts: Parts, rows: Ints) -> tuple[str, ...]:
    return tuple(parts.designator(row) for row in rows.tolist())
