"""The designer's choices about parts."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hopwire.devices.opamp import OpAmp
from hopwire.errors import InputError, suggest
from hopwire.settings import Amps, Ohms, Seconds, SettingError, Settings, Volts, measured_in
from hopwire.vendors.model_file import ModelFile

MAX_COPIES = 16

_MIN_RESISTANCE_RATIO = 100
"""Two decades are the least in which a weight, a bias and a leak can all find their values."""

_Copies = Annotated[int, Field(strict=True, ge=1, le=MAX_COPIES)]
CopiedStage = Literal["neurons", "outputs", "inverters", "summers"]


def _named_or_table(*names: str, figures: type[Settings] = ModelFile) -> BeforeValidator:
    """Pick the member of a union first, so that an error speaks of that member alone."""

    def pick(value: object) -> object:
        if isinstance(value, dict):
            names_a_file = value.keys() & {"model", "subckt", "pins"}
            return ModelFile(**value) if names_a_file else figures(**value)
        if not isinstance(value, ModelFile | figures) and value not in names:
            remedy = suggest(str(value), (*names, '{ model = "FILE" }'))
            raise InputError(f"unknown value {value!r:.60}; {remedy}")
        return value

    return BeforeValidator(pick)


class Hardware(Settings):
    """The ``[hardware]`` section of a design. The defaults give the paper's ideal circuit.

    A value is a number in SI units, or text such as ``"4k7"`` or ``"12V"``.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> hardware = hw.Hardware(amplifier="opamp", wiring="bus", series="E96", supply="12V")
    """

    neuron: Annotated[
        Literal["passive", "integrator"] | ModelFile, _named_or_table("passive", "integrator")
    ] = "passive"
    """How a neuron sums its inputs, or a SPICE file that holds a whole neuron."""
    wiring: Literal["crossbar", "bus"] = "crossbar"
    """A resistor for each weight, or a summing amplifier for each squared term of the energy."""
    amplifier: Annotated[
        Literal["ideal", "opamp"] | OpAmp | ModelFile,
        _named_or_table("ideal", "opamp", figures=OpAmp),
    ] = "ideal"
    """Ideal amplifiers, the default op-amp, an op-amp's figures, or a vendor's SPICE model."""
    series: Literal["exact", "E12", "E24", "E48", "E96", "E192"] = "exact"
    """The preferred values that resistors are rounded to."""
    supply: Annotated[Volts, Field(ge=0.5, le=100)] = 7.5
    """The supplies are at plus and minus this many volts."""
    min_resistance: Annotated[Ohms, Field(ge=10)] = 1e3
    """The lowest resistor to use, in ohms."""
    max_resistance: Annotated[Ohms, Field(le=5e8)] = 100e6
    """The highest resistor to use, in ohms."""
    max_load: Annotated[Amps, Field(ge=1e-6, le=10)] = 5e-3
    """The most that one output should drive, in amperes."""
    time_constant: Annotated[Seconds, Field(ge=1e-9, le=100)] | None = None
    """The time constant of every neuron, in seconds. By default Hopwire chooses a stable one."""
    reset: bool | None = None
    """Whether switches empty the capacitors before a run. By default, real amplifiers get them."""
    switch_resistance: Annotated[Ohms, Field(ge=0.01, le=1e4)] = 1.0
    """The resistance of a closed switch, in ohms."""
    tempco: Annotated[
        float, measured_in("ppm", "ppm/K", "ppm/°C", "ppm/C"), Field(ge=0, le=2000)
    ] = 50.0
    """Each resistor's temperature coefficient lies within ± this many ppm/K."""
    parallel: dict[str, _Copies] = Field(default_factory=dict)
    """How many resistors in parallel stand for each one, by class or by designator."""
    in_series: dict[str, _Copies] = Field(default_factory=dict)
    """How many resistors in series stand for each one, by class or by designator."""
    copies: dict[CopiedStage, _Copies] = Field(default_factory=dict)
    """How many copies there are of each kind of stage."""

    @property
    def is_redundant(self) -> bool:
        """Whether any parts are added against faults."""
        return bool(self.parallel or self.in_series or self.copies)

    def located(self, locate: Callable[[str], Path]) -> Self:
        """Return the same choices, with each model file where `locate` says that it is."""
        moved = {
            key: file.model_copy(update={"model": locate(str(file.model))})
            for key, file in self
            if isinstance(file, ModelFile)
        }
        return self.model_copy(update=moved)

    @model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.max_resistance < _MIN_RESISTANCE_RATIO * self.min_resistance:
            reason = f"is too low; use {_MIN_RESISTANCE_RATIO} × min_resistance or more"
            raise SettingError(("max_resistance",), reason)
        return self
