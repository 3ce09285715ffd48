"""The part-stress model of MIL-HDBK-217F Notice 2, for resistors, capacitors and linear chips.

The formulas and the factors are from secondary sources, and not from the handbook itself. Two
independent transcriptions agree on each table, but πQ of chips is from only one. Every function
returns FIT.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hopwire.arrays import Floats
from hopwire.settings import Positive, Settings, measured_in

NAME = "MIL-HDBK-217F Notice 2"
CAVEAT = (
    f"The formulas and factors of {NAME} are from secondary sources. "
    "Hopwire claims no conformance to it."
)

_FIT_PER_UNIT = 1000
"""The handbook counts failures in 10⁶ hours."""
_BOLTZMANN = 8.617e-5
"""In eV/K."""
_ZERO_CELSIUS, _REFERENCE_KELVIN = 273, 298
"""The handbook rounds both."""


class _EnvironmentFactors(NamedTuple):
    """πE for each kind of part."""

    resistor: float
    capacitor: float
    chip: float


Environment = Literal["GB", "GF", "GM", "NS", "NU", "AIC", "AIF", "AUC", "AUF", "ARW", "SF"]
_PI_E = {
    "GB": _EnvironmentFactors(1, 1, 0.5),
    "GF": _EnvironmentFactors(4, 10, 2),
    "GM": _EnvironmentFactors(16, 20, 4),
    "NS": _EnvironmentFactors(12, 7, 4),
    "NU": _EnvironmentFactors(42, 15, 6),
    "AIC": _EnvironmentFactors(18, 12, 4),
    "AIF": _EnvironmentFactors(23, 15, 5),
    "AUC": _EnvironmentFactors(31, 25, 5),
    "AUF": _EnvironmentFactors(43, 30, 8),
    "ARW": _EnvironmentFactors(63, 40, 8),
    "SF": _EnvironmentFactors(0.5, 0.5, 0.5),
}
_PI_Q_OF_PASSIVES = {"commercial": 10, "non-established": 3}
_PI_Q_OF_CHIPS = 10
"""That of commercial chips."""

_RESISTOR_BASE_RATE, _RESISTOR_EV = 0.0037, 0.08
_LEAST_WATTS = 1e-3
"""The table of πP is taken to start here. Below it, the formula would tend to a rate of 0."""


class _Dielectric(NamedTuple):
    base_rate: float
    activation_ev: float
    stress_exponent: int


_DIELECTRICS = {"ceramic": _Dielectric(0.0020, 0.35, 3), "film": _Dielectric(0.00051, 0.15, 5)}
_MICROFARAD = 1e-6

_CHIP_EV = 0.65
_MOST_TRANSISTORS, _C1 = (100, 300, 1000), (0.01, 0.02, 0.04)
"""The factor of a die's complexity, for up to so many transistors."""


class Handbook(Settings):
    """The ``[campaign.handbook]`` section: predict rates by MIL-HDBK-217F Notice 2's part stress.

    Its figures are from secondary sources. It covers resistors, capacitors, and the chips of real
    op-amps and switches.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> campaign = hw.Campaign(handbook=hw.Handbook(environment="GF", temperature=50))
    """

    environment: Environment
    """The handbook's code for where the board serves, such as ``"GB"`` for ground, benign."""
    temperature: Annotated[float, measured_in("°C", "C"), Field(ge=-55, le=150)] | None = None
    """The ambient temperature in service, in °C. By default it is that of the hottest corner."""
    quality: Literal["commercial", "non-established"] = "commercial"
    """The grade of the resistors and the capacitors. Chips are always commercial."""
    dielectric: Literal["ceramic", "film"] = "ceramic"
    """Whether the capacitors are ceramic chips or plastic film."""
    transistors: Annotated[Positive, Field(le=250)] = 50
    """How many transistors each op-amp or switch of a chip has. The default is an assumption."""
    thermal_resistance: Annotated[
        float, measured_in("K/W", "°C/W", "C/W"), Field(ge=0, le=1000)
    ] = 100.0
    """From a chip's junction to the ambient, in K/W. The default is an assumption."""


def resistor_fit(handbook: Handbook, celsius: float, watts: ArrayLike, stress: ArrayLike) -> Floats:
    """Return λb·πT·πP·πS·πQ·πE of film resistors. `stress` is `watts` over the rated power."""
    pi_t = _arrhenius(_RESISTOR_EV, celsius)
    pi_p = np.maximum(watts, _LEAST_WATTS) ** 0.39
    pi_s = 0.71 * np.exp(1.1 * np.asarray(stress))
    pi_q, pi_e = _PI_Q_OF_PASSIVES[handbook.quality], _PI_E[handbook.environment].resistor
    return np.asarray(_FIT_PER_UNIT * _RESISTOR_BASE_RATE * pi_t * pi_p * pi_s * pi_q * pi_e)


def capacitor_fit(
    handbook: Handbook, celsius: float, farads: ArrayLike, stress: ArrayLike
) -> Floats:
    """Return λb·πT·πC·πV·πQ·πE of capacitors. `stress` is the peak over the rated voltage."""
    dielectric = _DIELECTRICS[handbook.dielectric]
    pi_t = _arrhenius(dielectric.activation_ev, celsius)
    pi_c = np.divide(farads, _MICROFARAD) ** 0.09
    pi_v = np.divide(stress, 0.6) ** dielectric.stress_exponent + 1
    pi_q, pi_e = _PI_Q_OF_PASSIVES[handbook.quality], _PI_E[handbook.environment].capacitor
    return np.asarray(_FIT_PER_UNIT * dielectric.base_rate * pi_t * pi_c * pi_v * pi_q * pi_e)


def chip_fit(handbook: Handbook, junction_celsius: float, units: int, pins: int) -> float:
    """Return (C1·πT + C2·πE)·πQ of a linear chip in plastic, with `units` op-amps or switches."""
    c1 = _C1[np.searchsorted(_MOST_TRANSISTORS, units * handbook.transistors)]
    c2 = 3.6e-4 * pins**1.08
    pi_t = 0.1 * _arrhenius(_CHIP_EV, junction_celsius)
    pi_e = _PI_E[handbook.environment].chip
    return float(_FIT_PER_UNIT * (c1 * pi_t + c2 * pi_e) * _PI_Q_OF_CHIPS)


def _arrhenius(activation_ev: float, celsius: float) -> float:
    """Return how many times as fast parts fail as at 25 °C."""
    coldness = 1 / (celsius + _ZERO_CELSIUS) - 1 / _REFERENCE_KELVIN
    return float(np.exp(-activation_ev / _BOLTZMANN * coldness))
