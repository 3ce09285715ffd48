"""Values that can be bought."""

from functools import cache

import eseries
import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, frozen
from hopwire.circuits.hardware import Hardware


def stocked(ohms: ArrayLike, hardware: Hardware) -> Floats:
    """The resistors of the range and series that are nearest in conductance; inf for none."""
    wanted = np.asarray(ohms, dtype=float)
    low, high = hardware.min_resistance, hardware.max_resistance
    if hardware.series == "exact":
        nearest = wanted.clip(low, high)
    else:
        stock = _stock(hardware.series, low, high)
        nearest = stock[np.searchsorted(2 / (1 / stock[:-1] + 1 / stock[1:]), wanted)]
    return np.where(wanted < 2 * high, nearest, np.inf)


def preferred_above(ohms: float, hardware: Hardware) -> float:
    """The next value of the series, or of E24 where any value may be used."""
    series = eseries.ESeries["E24" if hardware.series == "exact" else hardware.series]
    return float(eseries.find_greater_than_or_equal(series, ohms * (1 - 1e-9)))


def unit_resistance(
    weights: Floats, fan_out: float, amps_per_volt: float, hardware: Hardware
) -> float:
    """The resistance for a weight of 1.

    It is the lowest that stays a decade above the smallest resistor, and at which an output that
    drives weights of `fan_out` in all sees no more than `amps_per_volt`. It is then raised until
    the commonest weight is a preferred value, and so suffers no rounding.
    """
    least = max(10 * hardware.min_resistance * weights.max(), fan_out / amps_per_volt)
    values, counts = np.unique(weights[weights > 1e-6 * weights.max()], return_counts=True)
    common = float(values[::-1][counts[::-1].argmax()])
    return common * preferred_above(least / common, hardware)


def capacitance(ohms: float, least_time_constant: float, hardware: Hardware) -> float:
    """The capacitor that gives the designer's time constant with `ohms`, or else a safe one."""
    if hardware.time_constant is None:
        return float(eseries.find_greater_than_or_equal(eseries.E6, least_time_constant / ohms))
    farads = hardware.time_constant / ohms
    return (
        farads if hardware.series == "exact" else float(eseries.find_nearest(eseries.E12, farads))
    )


@cache
def _stock(series: str, low: float, high: float) -> Floats:
    return frozen(list(eseries.erange(eseries.ESeries[series], low, high)))
