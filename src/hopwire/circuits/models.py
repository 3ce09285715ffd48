"""What an amplifier does. The deck turns each model into a subcircuit."""

import re
from dataclasses import dataclass
from math import pi
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from hopwire.errors import InputError
from hopwire.settings import Amps, Number, Ohms, Settings, Volts, measured_in, quantity


def _volts_a_second(value: object) -> object:
    if isinstance(value, str) and (match := re.fullmatch(r"(.+)/ *([nuµμm]?s)", value.strip())):
        return quantity(match[1], "V") / quantity(f"1{match[2]}", "s")
    if isinstance(value, int | float) and 0 < value < 1e3:
        raise InputError(f'{value:g} would be in V/s; write "{value:g}V/us"')
    return value


def _plain_gain(value: object) -> object:
    if isinstance(value, str) and value.strip().lower().endswith("db"):
        return 10 ** (min(quantity(value, "dB"), 1000) / 20)
    if isinstance(value, int | float) and 0 < value < 200:
        raise InputError(f'{value:g} is too low for a ratio; write "{value:g}dB"')
    return value


class OpAmp(Settings):
    """Datasheet figures, from which Hopwire makes a single-pole macromodel.

    `offset` and `offset_drift` are standard deviations; a nominal run has neither.
    """

    gain: Annotated[Number, BeforeValidator(_plain_gain), Field(ge=200, le=1e9)] = 2e5
    gain_bandwidth: Annotated[float, measured_in("Hz"), Field(ge=1e3, le=1e10)] = 3e6
    slew_rate: Annotated[float, BeforeValidator(_volts_a_second), Field(ge=1e3, le=1e11)] = 1e7
    offset: Annotated[Volts, Field(ge=0, le=0.1)] = 1e-3
    offset_drift: Annotated[float, measured_in("V/K", "V/°C", "V/C"), Field(ge=0, le=1e-3)] = 2e-6
    bias_current: Annotated[Amps, Field(ge=-1e-4, le=1e-4)] = 10e-12
    output_resistance: Annotated[Ohms, Field(ge=0.01, le=1e5)] = 25.0
    current_limit: Annotated[Amps, Field(ge=1e-5, le=10)] = 25e-3
    headroom_high: Annotated[Volts, Field(ge=0)] = 0.0
    headroom_low: Annotated[Volts, Field(ge=0)] = 0.0
    supply_current: Annotated[Amps, Field(ge=0, le=0.2)] = 0.5e-3

    def lag(self, noise_gain: float) -> float:
        """The time constant of a stage whose feedback divides its output by `noise_gain`."""
        return 1 / (1 / noise_gain + 1 / self.gain) / (2 * pi * self.gain_bandwidth)


@dataclass(frozen=True)
class Sigmoid:
    """The ideal amplifier of Eq. 1, from 0 to `swing` volts.

    It is steepest, at `gain` volts for each volt, where its input is `threshold`.
    """

    gain: float
    threshold: float
    swing: float


@dataclass(frozen=True)
class Transfer:
    """A network's activation, behavioural: `volts` × `function`(`per_volt` × its input)."""

    function: str
    layer: int
    per_volt: float
    volts: float


@dataclass(frozen=True)
class Inverter:
    """An ideal gain of −1."""


@dataclass(frozen=True)
class IdealOpAmp:
    """A gain so high that only the resistors around it count, with no delay and no rails."""

    gain: float = 1e8


@dataclass(frozen=True)
class Subcircuit:
    """A subcircuit from a user's file, after that file has been vetted."""

    label: str
    """Its name in the file."""
    name: str
    """Its name in `text`."""
    text: str
    pins: tuple[str, ...]
    """For each of its pins in turn, the column of `Amplifiers` that is wired to it."""
    mode: str
    """The value of ngspice's ``ngbehavior`` that it needs, if any."""


@dataclass(frozen=True)
class VendorOpAmp:
    """A vendor's op-amp, with the figures that it showed on the bench."""

    subcircuit: Subcircuit
    measured: OpAmp


@dataclass(frozen=True)
class VendorNeuron:
    """A user's whole neuron, with the transfer function that it showed on the bench."""

    subcircuit: Subcircuit
    measured: Sigmoid
    lags: tuple[float, float]
    """Of the true output behind the input, and of the inverted output behind that."""
    supply_current: float


Model = Sigmoid | Transfer | Inverter | IdealOpAmp | OpAmp | VendorOpAmp | VendorNeuron


def figures(model: Model | None) -> OpAmp | None:
    """The datasheet of a real op-amp."""
    if isinstance(model, VendorOpAmp):
        return model.measured
    return model if isinstance(model, OpAmp) else None


def swing_on(supply: float, opamp: OpAmp | None) -> float:
    """How far an op-amp on ± `supply` can go in either direction."""
    return supply - (max(opamp.headroom_high, opamp.headroom_low) if opamp else 0)


@dataclass(frozen=True)
class Library:
    """The real amplifiers that a circuit is made of. None stands for ideal ones."""

    opamp: OpAmp | VendorOpAmp | None = None
    neuron: VendorNeuron | None = None
    files: tuple[Path, ...] = ()
