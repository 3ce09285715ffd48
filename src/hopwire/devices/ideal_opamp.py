"""The ideal op-amp."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from hopwire.devices.equations import Equations, Numbers, Stamp, kernel
from hopwire.devices.model import FIRM_SIEMENS, AmplifierModel, firm_output
from hopwire.devices.spice import new_subcircuit, number

_PINS = ("plus", "minus", "out")


class IdealOpAmpParameters(NamedTuple):
    """The numbers of one ideal op-amp on one board."""

    gain: float
    offset: float
    held: float


@kernel
def transresistance(gain: float, total: float, feedback: float) -> float:
    """Return the output volts of an inverting summer for one ampere of input current.

    `total` is the conductance of all resistors on its summing node, and `feedback` is that of those
    from its own output, in siemens. The input current is what the others would carry into 0 V.
    """
    return -1 / (feedback + total / gain)


@kernel
def _stamp(p: IdealOpAmpParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    plus, minus, out = volts
    amps, by_input = firm_output(out, p.gain * (plus + p.offset - minus), p.gain, p.held)
    return (0.0, 0.0, amps), (by_input, -by_input, FIRM_SIEMENS)


EQUATIONS = Equations(
    parameters=IdealOpAmpParameters,
    pins=_PINS,
    couplings=(("out", "plus"), ("out", "minus"), ("out", "out")),
    stamp=_stamp,
    output="out",
)


@dataclass(frozen=True)
class IdealOpAmp(AmplifierModel):
    """An op-amp with no delay and no rails, and so much gain that only its resistors count."""

    equations = EQUATIONS
    can_be_loaded = False

    gain: float = 1e8

    def spice_name(self) -> str:
        return "ideal_opamp"

    def spice_definition(self, name: str) -> Any:
        sub = new_subcircuit(name, *_PINS)
        sub.VCVS(1, "out", 0, "plus", "minus", number(self.gain))
        return sub

    def describe(self) -> str:
        return "ideal op-amp"

    def parameters(self) -> dict[str, float]:
        return asdict(self)
