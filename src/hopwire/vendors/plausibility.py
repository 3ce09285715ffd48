"""The figures that real amplifiers have, against which those from the bench are judged.

A model need not describe every figure, and the bench then reads a number that no part has.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hopwire.settings import engineering
from hopwire.vendors.bench import Unfit


class _Range(NamedTuple):
    """What real parts have of one figure, and what rests on it in a design."""

    least: float
    most: float
    unit: str
    decides: str


_REAL_PARTS = {
    # From nanopower op-amps, at a few kHz, to the fastest decompensated ones, at 8 GHz.
    "gain_bandwidth": _Range(2e3, 9e9, "Hz", "the time constant"),
    # From about 1 V/ms in nanopower op-amps to over 10 kV/µs with current feedback.
    "slew_rate": _Range(1e3, 2e10, "V/s", "the time constant"),
    # Only power op-amps give more than an ampere or two.
    "current_limit": _Range(1e-4, 2, "A", "the load rule"),
    # Nanopower op-amps take 300 nA, and the fastest amplifiers some tens of mA.
    "supply_current": _Range(1e-7, 0.1, "A", "the power"),
}
_UNITS = {"offset": "V", "bias_current": "A"} | {
    figure: real.unit for figure, real in _REAL_PARTS.items()
}


def doubts(figures: Mapping[str, float]) -> Iterator[str]:
    """Yield a sentence, with its remedy, for each figure that lies outside those of real parts."""
    for figure, real in _REAL_PARTS.items():
        if figure in figures and not real.least <= figures[figure] <= real.most:
            span = f"{engineering(real.least, real.unit)} to {engineering(real.most, real.unit)}"
            yield (
                f"{_stated(figure, figures[figure])} is outside the {span} of real parts, "
                f"and {real.decides} rests on it; {_remedy(figure)}"
            )


def absurd(figure: str, value: float) -> Unfit:
    """Return the refusal of a figure that no circuit can be designed with."""
    return Unfit(f"{_stated(figure, value)} is no real amplifier's", _remedy(figure))


def _stated(figure: str, value: float) -> str:
    return f"its {figure} of {engineering(value, _UNITS.get(figure, ''))}"


def _remedy(figure: str) -> str:
    if figure == "supply_current":
        return 'give the datasheet\'s beside the model, as in supply_current = "1mA"'
    return "check the supply and the model's values, or use a model that describes this figure"
