"""Amplifiers from users' own SPICE files. They have no equations, so only ngspice runs them."""

from dataclasses import dataclass, replace
from typing import Any

from hopwire.devices.model import AmplifierModel
from hopwire.devices.opamp import OpAmp
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.spice import Verbatim


@dataclass(frozen=True)
class Subcircuit:
    """A subcircuit from a user's file, after that file has been vetted."""

    label: str
    """Its name in the file."""
    name: str
    """Its name in `text`."""
    text: str
    pins: tuple[str, ...]
    """For each of its pins in turn, the pin of `Amplifiers` that is wired to it."""
    mode: str
    """The value of ngspice's ``ngbehavior`` that it needs, if any."""


@dataclass(frozen=True)
class VendorModel(AmplifierModel):
    """An amplifier that is an instance of a user's subcircuit."""

    is_ideal = False

    subcircuit: Subcircuit

    def spice_name(self) -> str:
        return self.subcircuit.name

    def spice_definition(self, name: str) -> Any:
        return Verbatim(self.subcircuit.name, self.subcircuit.pins, self.subcircuit.text)

    def describe(self) -> str:
        return self.subcircuit.label


@dataclass(frozen=True)
class VendorOpAmp(VendorModel):
    """A vendor's op-amp, with the figures that it showed on the test bench."""

    measured: OpAmp
    """What the bench found. Its `offset` is the model's own, and not a spread."""
    figures: OpAmp
    """The measured figures, with the limits, the noise and the offset spread of the real part."""
    own_offset: float
    """The volts that the model adds to its + input."""

    def describe(self) -> str:
        return self.figures.describe()

    def idle_current(self) -> float:
        return self.measured.supply_current

    def output_range(self, supply: float) -> tuple[float, float]:
        return self.measured.output_range(supply)


@dataclass(frozen=True)
class VendorNeuron(VendorModel):
    """A user's whole neuron, with the transfer function that it showed on the test bench."""

    measured: Sigmoid
    lags: tuple[float, float]
    """The time constants of the true output behind the input, and of the inverse behind that."""
    supply_current: float

    def idle_current(self) -> float:
        return self.supply_current


@dataclass(frozen=True)
class Behavioural(VendorModel):
    """A controlled source from a user's netlist, with whatever expression it has there."""

    is_ideal = True

    @classmethod
    def of(cls, subcircuit: Subcircuit, pins: tuple[str, ...]) -> "Behavioural":
        """Return the model of a subcircuit whose pins are these of an amplifier."""
        return cls(replace(subcircuit, label="behavioural source", pins=pins))


def datasheet(model: AmplifierModel | None) -> OpAmp | None:
    """Return the figures of a real op-amp, given or measured, or None for any other model."""
    if isinstance(model, VendorOpAmp):
        return model.figures
    return model if isinstance(model, OpAmp) else None
