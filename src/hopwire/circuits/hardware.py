"""The designer's choices about parts."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hopwire.settings import Amps, Ohms, Seconds, SettingError, Settings, Volts


class Hardware(Settings):
    """The ``[hardware]`` section. The defaults are the paper's Figure 1."""

    neuron: Literal["passive"] = "passive"
    wiring: Literal["crossbar"] = "crossbar"
    amplifier: Literal["ideal"] = "ideal"
    series: Literal["exact"] = "exact"
    supply: Annotated[Volts, Field(ge=0.5, le=100)] = 7.5
    min_resistance: Annotated[Ohms, Field(ge=10)] = 1e3
    max_resistance: Annotated[Ohms, Field(le=1e9)] = 100e6
    max_load: Annotated[Amps, Field(gt=0)] = 5e-3
    time_constant: Annotated[Seconds, Field(ge=1e-9, le=100)] | None = None

    @property
    def v_ref(self) -> float:
        """The voltage of a neuron that is on."""
        return self.supply * 2 / 3

    @model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.max_resistance < 10 * self.min_resistance:
            raise SettingError(("max_resistance",), "make it at least 10 times min_resistance")
        return self
