"""The ideal amplifier of a Hopfield neuron."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

from hopwire.devices.arithmetic import exp, where
from hopwire.devices.equations import Equations, Numbers, Stamp, kernel
from hopwire.devices.model import (
    ONE_INPUT_COUPLINGS,
    ONE_INPUT_PINS,
    AmplifierModel,
    one_input_stamp,
)
from hopwire.devices.spice import comment, new_subcircuit, number

SATURATED = 12.0
"""Past this argument the logistic function is within 6e-6 of its end, and is taken to be there."""
_TAIL = 1 / (1 + exp(SATURATED))
_FLAT_GAIN = 1e-3
"""A lower gain is left out of the Jacobian, so that a saturated neuron costs no fill."""


@kernel
def logistic(argument: float) -> float:
    """Return 1/(1 + exp(−argument)), stretched by 6e-6 so that it reaches exactly 0 and 1.

    An output of exactly 0 V lets a solver skip all the resistors that it drives.
    """
    share = 1 / (1 + exp(min(max(-argument, -SATURATED), SATURATED)))
    stretched = (share - _TAIL) * (1 / (1 - 2 * _TAIL))
    return where(argument < -SATURATED, 0.0, where(argument > SATURATED, 1.0, stretched))


@kernel
def steepness(gain: float, swing: float) -> float:
    """Return the argument of `logistic` for one volt at the input."""
    return 4 * gain / swing


class SigmoidParameters(NamedTuple):
    """The numbers of one sigmoid on one board."""

    gain: float
    threshold: float
    swing: float
    offset: float
    held: float


@kernel
def _stamp(p: SigmoidParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    plus, out = volts
    share = logistic(steepness(p.gain, p.swing) * (plus + p.offset - p.threshold))
    gain = 4 * p.gain * share * (1 - share)
    gain = where(abs(gain) < _FLAT_GAIN, 0.0, gain)
    return one_input_stamp(out, p.swing * share, gain, p.held)


EQUATIONS = Equations(SigmoidParameters, ONE_INPUT_PINS, ONE_INPUT_COUPLINGS, _stamp, output="out")


@dataclass(frozen=True)
class Sigmoid(AmplifierModel):
    """An amplifier whose output runs from 0 to `swing` volts along a logistic curve (Eq. 1).

    It is steepest, at `gain` volts for each volt, where its input is at `threshold` volts.
    """

    equations = EQUATIONS

    gain: float
    threshold: float
    swing: float

    def spice_name(self) -> str:
        return "sigmoid"

    def spice_definition(self, name: str) -> Any:
        sub = new_subcircuit(name, *ONE_INPUT_PINS)
        comment(sub, "Ideal amplifier with the transfer function of Eq. 1")
        half, slope = number(self.swing / 2), number(steepness(self.gain, self.swing) / 2)
        drive = f"(V(plus) - ({number(self.threshold)}))" if self.threshold else "V(plus)"
        sub.B(1, "out", 0, v=f"{half}*(1 + tanh({slope}*{drive}))")
        return sub

    def describe(self) -> str:
        return f"ideal sigmoid, gain {self.gain:.4g}"

    def parameters(self) -> dict[str, float]:
        return asdict(self)

    def output_range(self, supply: float) -> tuple[float, float]:
        return 0.0, self.swing

    def with_supply_scaled(self, factor: float) -> Self:
        return replace(self, swing=self.swing * factor)
