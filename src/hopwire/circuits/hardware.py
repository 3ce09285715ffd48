"""The designer's choices about parts."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hopwire.circuits.models import OpAmp
from hopwire.errors import InputError, suggest
from hopwire.settings import Amps, Ohms, Seconds, SettingError, Settings, Volts, measured_in

MAX_COPIES = 16

_Several = Annotated[int, Field(strict=True, ge=1, le=MAX_COPIES)]


class ModelFile(Settings):
    """A SPICE file. What is left out of `subckt` and `pins` is found on the bench."""

    model: Path
    subckt: str | None = None
    pins: tuple[str | int, ...] | None = None
    supply_current: Annotated[Amps, Field(ge=0, le=0.2)] | None = None
    """From the datasheet, for a model that draws the wrong one."""


def _named_or_table(*names: str, other: type[Settings] = ModelFile) -> BeforeValidator:
    """Pick the member of a union first, so that an error speaks of that member alone."""

    def pick(value: object) -> object:
        if isinstance(value, dict):
            return (ModelFile if value.keys() & {"model", "subckt", "pins"} else other)(**value)
        if not isinstance(value, ModelFile | other) and value not in names:
            remedy = suggest(str(value), (*names, '{ model = "FILE" }'))
            raise InputError(f"unknown value {value!r:.60}; {remedy}")
        return value

    return BeforeValidator(pick)


class Hardware(Settings):
    """The ``[hardware]`` section. The defaults are the paper's Figure 1."""

    neuron: Annotated[
        Literal["passive", "integrator"] | ModelFile, _named_or_table("passive", "integrator")
    ] = "passive"
    wiring: Literal["crossbar", "bus"] = "crossbar"
    amplifier: Annotated[
        Literal["ideal", "opamp"] | OpAmp | ModelFile,
        _named_or_table("ideal", "opamp", other=OpAmp),
    ] = "ideal"
    series: Literal["exact", "E12", "E24", "E48", "E96", "E192"] = "exact"
    supply: Annotated[Volts, Field(ge=0.5, le=100)] = 7.5
    min_resistance: Annotated[Ohms, Field(ge=10)] = 1e3
    max_resistance: Annotated[Ohms, Field(le=5e8)] = 100e6
    max_load: Annotated[Amps, Field(ge=1e-6, le=10)] = 5e-3
    time_constant: Annotated[Seconds, Field(ge=1e-9, le=100)] | None = None
    reset: bool | None = None
    switch_resistance: Annotated[Ohms, Field(ge=0.01, le=1e4)] = 1.0
    tempco: Annotated[
        float, measured_in("ppm", "ppm/K", "ppm/°C", "ppm/C"), Field(ge=0, le=2000)
    ] = 50.0

    parallel: dict[str, _Several] = Field(default_factory=dict)
    in_series: dict[str, _Several] = Field(default_factory=dict)
    copies: dict[Literal["neurons", "outputs", "inverters", "summers"], _Several] = Field(
        default_factory=dict
    )

    @property
    def is_redundant(self) -> bool:
        """Whether it adds parts against faults."""
        return bool(self.parallel or self.in_series or self.copies)

    def located(self, locate: Callable[[str], Path]) -> Self:
        """With its model files where `locate` says that they are."""
        files = {key: file for key, file in self if isinstance(file, ModelFile)}
        moved = {
            k: file.model_copy(update={"model": locate(str(file.model))})
            for k, file in files.items()
        }
        return self.model_copy(update=moved)

    @model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.max_resistance < 100 * self.min_resistance:
            raise SettingError(("max_resistance",), "is too low; use 100 × min_resistance or more")
        return self
