"""The ideal inverter."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hopwire.devices.equations import Equations, Numbers, Stamp, kernel
from hopwire.devices.model import (
    ONE_INPUT_COUPLINGS,
    ONE_INPUT_PINS,
    AmplifierModel,
    one_input_stamp,
)
from hopwire.devices.spice import comment, new_subcircuit

GAIN = -1.0


class InverterParameters(NamedTuple):
    """The numbers of one inverter on one board."""

    offset: float
    held: float


@kernel
def output(p: InverterParameters, plus: float) -> float:
    """Return the output of a healthy inverter whose input is at `plus` volts."""
    return GAIN * (plus + p.offset)


@kernel
def _stamp(p: InverterParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    plus, out = volts
    return one_input_stamp(out, output(p, plus), GAIN, p.held)


EQUATIONS = Equations(InverterParameters, ONE_INPUT_PINS, ONE_INPUT_COUPLINGS, _stamp, output="out")


@dataclass(frozen=True)
class Inverter(AmplifierModel):
    """An amplifier with a gain of exactly −1."""

    equations = EQUATIONS

    def spice_name(self) -> str:
        return "inverter"

    def spice_definition(self, name: str) -> Any:
        sub = new_subcircuit(name, *ONE_INPUT_PINS)
        comment(sub, "Ideal gain of -1, which drives the negative weights")
        sub.VCVS(1, "out", 0, "plus", 0, int(GAIN))
        return sub

    def describe(self) -> str:
        return "ideal inverter"
