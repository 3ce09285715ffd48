"""The behavioural activation of a network's neuron."""

from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from hopwire.devices.arithmetic import exp, where
from hopwire.devices.equations import Equations, Numbers, Stamp, kernel
from hopwire.devices.model import (
    ONE_INPUT_COUPLINGS,
    ONE_INPUT_PINS,
    AmplifierModel,
    one_input_stamp,
)
from hopwire.devices.spice import comment, new_subcircuit, number

_RELU, _STEP, _SIGMOID, _TANH = range(4)
_LARGEST_EXPONENT = 50.0
"""An exponential is capped here, far beyond any effect on the output, so that it stays finite."""


class _Function(NamedTuple):
    code: int
    spice: str
    lowest: float
    highest: float


_FUNCTIONS = {
    "relu": _Function(_RELU, "uramp({})", 0, inf),
    "step": _Function(_STEP, "({} > 0)", 0, 1),
    "sigmoid": _Function(_SIGMOID, "(1 + tanh({}/2))/2", 0, 1),
    "tanh": _Function(_TANH, "tanh({})", -1, 1),
}


class ActivationParameters(NamedTuple):
    """The numbers of one activation on one board."""

    function: float
    per_volt: float
    volts: float
    offset: float
    held: float


@kernel
def output(p: ActivationParameters, plus: float) -> tuple[float, float]:
    """Return the output of a healthy activation whose input is at `plus` volts, and its gain."""
    total = p.per_volt * (plus + p.offset)
    is_relu, is_step, is_tanh = p.function == _RELU, p.function == _STEP, p.function == _TANH
    step = where(total > 0, 1.0, 0.0)

    # tanh is the logistic function, stretched twofold in both its argument and its value.
    stretch = where(is_tanh, 2.0, 1.0)
    exponent = min(max(-stretch * total, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    share = 1 / (1 + exp(exponent))
    smooth, smooth_slope = stretch * share + (1 - stretch), stretch * stretch * share * (1 - share)

    value = where(is_relu, max(total, 0.0), where(is_step, step, smooth))
    slope = where(is_relu, step, where(is_step, 0.0, smooth_slope))
    return p.volts * value, p.volts * p.per_volt * slope


@kernel
def _stamp(p: ActivationParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    plus, out = volts
    wanted, gain = output(p, plus)
    return one_input_stamp(out, wanted, gain, p.held)


EQUATIONS = Equations(
    ActivationParameters, ONE_INPUT_PINS, ONE_INPUT_COUPLINGS, _stamp, output="out"
)


@dataclass(frozen=True)
class BehaviouralActivation(AmplifierModel):
    """An amplifier whose output is `volts` × `function`(`per_volt` × its input)."""

    equations = EQUATIONS

    function: str
    """``relu``, ``step``, ``sigmoid`` or ``tanh``."""
    layer: int
    per_volt: float
    volts: float

    def spice_name(self) -> str:
        return f"{self.function}{self.layer}"

    def spice_definition(self, name: str) -> Any:
        sub = new_subcircuit(name, *ONE_INPUT_PINS)
        comment(sub, f"Ideal, behavioural activation of layer {self.layer}")
        function = _FUNCTIONS[self.function].spice.format(f"{number(self.per_volt)}*V(plus)")
        sub.B(1, "out", 0, v=f"{number(self.volts)}*{function}")
        return sub

    def describe(self) -> str:
        return f"ideal {self.function}, behavioural"

    def parameters(self) -> dict[str, float]:
        code = _FUNCTIONS[self.function].code
        return {"function": code, "per_volt": self.per_volt, "volts": self.volts}

    def output_range(self, supply: float) -> tuple[float, float]:
        function = _FUNCTIONS[self.function]
        return function.lowest * self.volts, min(function.highest * self.volts, supply)
