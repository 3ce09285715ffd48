"""The handbook's failure rate for each part of a circuit, from the stresses of its nominal run."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.packages import UNIT_TABLES, Packages
from hopwire.circuits.ratings import RATING_UNITS, as_bought, ratings
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import BOARD_ROLES
from hopwire.devices.units import UNPACKED, Units
from hopwire.engines.solve import unknown_to_the_fast_engine
from hopwire.errors import SimulatorError
from hopwire.faults.handbook import CAVEAT, NAME, Handbook, capacitor_fit, chip_fit, resistor_fit
from hopwire.faults.prediction import PredictedParts, Prediction
from hopwire.netlist.waveforms import Status
from hopwire.simulation.run import simulate
from hopwire.simulation.stress import amplifier_watts, rated_stress
from hopwire.simulation.trace import Trace

_DIGITS = 3
"""Rates are rounded to this many, so that a solver's last digits seldom decide a draw."""
_HOTTEST_JUNCTION = 150.0
"""In °C. It is the usual absolute maximum of silicon in plastic, and is assumed of every chip."""


class _Chip(NamedTuple):
    """The rows of a chip's units, and that of its package. A unit that has none is a chip."""

    table: type[Units]
    rows: Ints
    package: int | None
    channels: int


def predict(
    circuit: Circuit, handbook: Handbook, celsius: float, settings: Simulation
) -> Prediction:
    """Run a healthy circuit once, and return its parts' rates at an ambient temperature in °C.

    Raises:
        InputError: A rating names a part that the circuit lacks.
        SimulatorError: The circuit cannot be solved.
    """
    is_fast = not unknown_to_the_fast_engine(circuit.netlist)
    run = simulate(circuit, settings, "fast" if is_fast else "ngspice")
    if run.status is Status.SOLVER_FAILED:
        raise SimulatorError(
            "campaign.handbook: the nominal circuit cannot be solved, so the stresses on its "
            "parts are unknown; see why with hopwire simulate"
        )
    board = as_bought(circuit)
    tables = {table: _passives(board, table, run, handbook, celsius) for table in RATING_UNITS}
    tables |= _of_chips(circuit, run, handbook, celsius)
    decoupling = tables[Capacitors].fit[len(circuit.capacitors) :]
    return Prediction(
        source=f"{NAME} (secondary sources), {handbook.environment}, {celsius:g} °C",
        tables=tables,
        over_rating=tuple(_over_rating(board, tables)),
        remarks=tuple(_remarks(circuit, run, handbook, decoupling)),
    )


def _passives(
    board: Circuit, table: type[Parts], run: Trace, handbook: Handbook, celsius: float
) -> PredictedParts:
    applied, rated = rated_stress(board, table, run), ratings(board, table)
    stress = np.minimum(applied / rated, 1)  # the model ends at the rating
    if table is Resistors:
        fit = resistor_fit(handbook, celsius, stress * rated, stress)
    else:
        fit = capacitor_fit(handbook, celsius, board.capacitors.value, stress)
    return PredictedParts(_rounded(fit), applied, rated, RATING_UNITS[table])


def _of_chips(
    circuit: Circuit, run: Trace, handbook: Handbook, celsius: float
) -> dict[type[Parts], PredictedParts]:
    """Divide each chip's rate between its package and its units, as the illustrative rates do."""
    sizes = {table: len(circuit.table(table)) for table in (*UNIT_TABLES.values(), Packages)}
    fits = {table: np.full(size, np.nan) for table, size in sizes.items()}
    junctions = {table: np.full(size, np.nan) for table, size in sizes.items()}
    watts = amplifier_watts(run)
    for chip in _chips(circuit):
        heat = 0.0  # a switch takes next to no power
        if chip.table is Amplifiers:
            idle_amps = circuit.amplifiers.model_of(chip.rows[0]).idle_current()
            spare_watts = (chip.channels - len(chip.rows)) * idle_amps * _span(run, chip.rows[0])
            heat = watts[chip.rows].sum() + spare_watts
        junction = celsius + handbook.thermal_resistance * heat
        pins = len(chip.table.pinouts[chip.channels])
        whole = chip_fit(handbook, min(junction, _HOTTEST_JUNCTION), chip.channels, pins)

        members: dict[type[Parts], list[int]] = {chip.table: chip.rows.tolist()}
        if chip.package is not None:
            members[Packages] = [chip.package]
        weight = sum(table.failure_rate.fit * len(rows) for table, rows in members.items())
        for table, rows in members.items():
            fits[table][rows] = whole * table.failure_rate.fit / weight
            junctions[table][rows] = junction
    return {
        table: PredictedParts(
            _rounded(fits[table]), junctions[table], np.full(size, _HOTTEST_JUNCTION), "°C"
        )
        for table, size in sizes.items()
    }


def _span(run: Trace, amplifier: int) -> float:
    """Return the volts across an amplifier's supply pins."""
    amplifiers, volts = run.circuit.amplifiers, run.volts[-1]
    return float(volts[amplifiers.high[amplifier]] - volts[amplifiers.low[amplifier]])


def _chips(circuit: Circuit) -> Iterator[_Chip]:
    packages = circuit.packages
    for row in range(len(packages)):
        rows = packages.unit_rows(row, circuit.netlist)
        yield _Chip(packages.unit_table(row), rows, row, int(packages.channels[row]))
    for table in UNIT_TABLES.values():
        units = circuit.table(table)
        real = units.chip_rows() if len(units) else np.empty(0, int)
        for row in real[units.package[real] == UNPACKED].tolist():
            yield _Chip(table, np.array([row]), None, min(table.pinouts))


def _over_rating(board: Circuit, tables: dict[type[Parts], PredictedParts]) -> Iterator[str]:
    for table, predicted in tables.items():
        parts = board.table(table)
        rows = parts.rows(*BOARD_ROLES)
        yield from map(parts.designator, rows[predicted.stress[rows] > predicted.rating[rows]])


def _rounded(fit: Floats) -> Floats:
    scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(fit)))
    return np.asarray(np.round(fit * scale) / scale)


def _remarks(circuit: Circuit, run: Trace, handbook: Handbook, decoupling: Floats) -> Iterator[str]:
    yield CAVEAT
    yield (
        f"The prediction takes {handbook.quality} film resistors and {handbook.dielectric} "
        f"capacitors, and commercial chips in plastic with {handbook.transistors} transistors "
        f"for each unit and {handbook.thermal_resistance:g} K/W. The stresses are from one run "
        "of the nominal circuit. A part with no stated rating has the lowest standard one that "
        "covers its worst case. The shares of the failure modes are not predicted."
    )
    if run.status is not Status.SETTLED:
        yield "That run did not come to rest, so its stresses may not be those in service."
    if decoupling.size:
        yield (
            f"The bill's {decoupling.size:,} decoupling capacitors are not simulated, and are in "
            f"no total. By the same model they would add {decoupling.sum():,.0f} FIT."
        )
    boxes = "The netlist's black boxes, the" if len(circuit.table(BlackBoxes)) else "The"
    yield f"{boxes} circuit board, its solder joints and its connectors have no rate."
