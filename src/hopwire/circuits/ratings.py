"""The power that each resistor is rated for, and the voltage that each capacitor is."""

from collections.abc import Mapping

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.decoupling import with_decoupling
from hopwire.circuits.populations import narrowest_key, tables_of
from hopwire.circuits.stress import worst_volts, worst_watts
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import Parts
from hopwire.devices.resistor import Resistors
from hopwire.errors import at

RATING_KEYS: Mapping[type[Parts], str] = {Resistors: "rated_power", Capacitors: "rated_voltage"}
"""The key of ``[hardware]`` that states the ratings of each table."""
RATING_UNITS: Mapping[type[Parts], str] = {Resistors: "W", Capacitors: "V"}

_SOLD_WATTS = (0.063, 0.1, 0.125, 0.25, 0.5, 1, 2, 3, 5, 10)
_SOLD_VOLTS = (6.3, 10, 16, 25, 35, 50, 63, 100, 160, 250)


def as_bought(circuit: Circuit) -> Circuit:
    """Return a circuit with the decoupling that its bill adds. A user's netlist has no bill."""
    return circuit if circuit.hardware.netlist else with_decoupling(circuit)


def stated_ratings(board: Circuit, table: type[Parts]) -> Floats:
    """Return the rating that the hardware gives each resistor or capacitor, or NaN if none.

    `board` is a circuit `as_bought`. Raises `InputError` if a key names no such part of it.
    """
    stated: dict[str, float] = getattr(board.hardware, RATING_KEYS[table])
    with at(f"hardware.{RATING_KEYS[table]}"):
        for key in stated:
            tables_of(key, [table], board)
        chosen = narrowest_key(board, table, list(stated))
    return np.array([*stated.values(), np.nan])[chosen]


def ratings(board: Circuit, table: type[Parts]) -> Floats:
    """Return each part's stated rating, or else the least on sale that covers its worst case."""
    if table is Resistors:
        least = _rounded_up(worst_watts(board), _SOLD_WATTS)
    else:
        least = _rounded_up(worst_volts(board, board.capacitors.a, board.capacitors.b), _SOLD_VOLTS)
    stated = stated_ratings(board, table)
    return np.where(np.isnan(stated), least, stated)


def _rounded_up(needed: Floats, sold: tuple[float, ...]) -> Floats:
    """Return the next of `sold` for each need. Beyond the last, return the next whole number."""
    index = np.searchsorted(sold, needed)
    return np.where(index < len(sold), np.take(sold, index, mode="clip"), np.ceil(needed))
