"""How one healthy board differs from the next, and from one day to the next."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field
from scipy.special import ndtr, ndtri

from hopwire.arrays import Floats
from hopwire.circuits.circuit import ROOM_TEMPERATURE, Circuit
from hopwire.circuits.models import Sigmoid, figures
from hopwire.circuits.parts import Capacitors, Resistors, Role, Sources
from hopwire.draws import Draws, Purpose
from hopwire.faults.populations import assigned, table_of
from hopwire.settings import Change, Settings, Share, Volts, checked, measured_in

_TOLERANCED: dict[type[Resistors | Capacitors | Sources], Purpose] = {
    Resistors: Purpose.RESISTOR,
    Capacitors: Purpose.CAPACITOR,
    Sources: Purpose.SOURCE,
}
_SIGMAS = 3


def _by_class(tolerance: object) -> object:
    return tolerance if isinstance(tolerance, dict) else {"resistors": checked(Share, tolerance)}


def _of_known_parts(tolerances: dict[str, float]) -> dict[str, float]:
    for key in tolerances:
        table_of(key, list(_TOLERANCED))
    return tolerances


class Variation(Settings):
    """The keys of ``[campaign]`` that make boards differ. A lone tolerance is the resistors'."""

    tolerance: Annotated[
        dict[str, Share], BeforeValidator(_by_class), AfterValidator(_of_known_parts)
    ] = Field(default_factory=dict)
    distribution: Literal["uniform", "normal"] = "uniform"
    offset: Annotated[Volts, Field(ge=0, le=0.1)] | None = None

    def varied(self, circuit: Circuit, draws: Draws) -> Circuit:
        """A board with its own values, offsets and start noise."""
        limits = np.array([*self.tolerance.values(), 0])
        for table, purpose in _TOLERANCED.items():
            parts = circuit.table(table)
            if (limit := limits[assigned(circuit, table, list(self.tolerance))]).any():
                error = draws.signed(purpose, np.arange(len(parts)))
                if self.distribution == "normal":  # the limit is 3σ, and no part is past it
                    error = ndtri(0.5 + error * (ndtr(_SIGMAS) - 0.5)) / _SIGMAS
                circuit = circuit.having(parts.changed(value=parts.value * (1 + limit * error)))
        sigma = _figure(circuit, "offset") if self.offset is None else self.offset
        return _shifted(circuit, sigma, draws, Purpose.OFFSET).restarted(draws)

    def matters(self, circuit: Circuit) -> bool:
        """Whether two boards can differ in more than which of two tied answers they give."""
        offsets = _figure(circuit, "offset").any() if self.offset is None else self.offset
        return bool(offsets or any(self.tolerance.values()) or circuit.noise_driven)


class Corner(Settings):
    """Conditions away from the nominal ones. The temperature is in °C."""

    supply: Change = 0.0
    reference: Change = 0.0
    temperature: Annotated[float, measured_in("°C", "C"), Field(ge=-100, le=250)] = ROOM_TEMPERATURE


def at_corner(circuit: Circuit, corner: Corner, draws: Draws | None = None) -> Circuit:
    """The circuit at a corner. Each part's own temperature coefficient is one of `draws`."""
    draws, sources, resistors = draws or Draws(), circuit.sources, circuit.resistors
    if warmer := corner.temperature - circuit.temperature:
        tempco = (
            1e-6
            * circuit.hardware.tempco
            * draws.signed(Purpose.RESISTOR_DRIFT, np.arange(len(resistors)))
        )
        circuit = circuit.having(resistors.changed(value=resistors.value * (1 + warmer * tempco)))
        circuit = _shifted(
            circuit, warmer * _figure(circuit, "offset_drift"), draws, Purpose.OFFSET_DRIFT
        )
    supply, roles = 1 + corner.supply, [sources.role == Role.SUPPLY, sources.role == Role.REFERENCE]
    return replace(
        circuit,
        sources=sources.changed(
            value=sources.value * np.select(roles, [supply, 1 + corner.reference], 1)
        ),
        models=tuple(
            replace(model, swing=model.swing * supply) if isinstance(model, Sigmoid) else model
            for model in circuit.models
        ),
        v_ref=circuit.v_ref * supply,
        supply=circuit.supply * supply,
        temperature=corner.temperature,
    )


def _figure(circuit: Circuit, name: str) -> Floats:
    """A datasheet figure of each amplifier, or 0 for an ideal one."""
    return np.array([getattr(figures(model), name, 0.0) for model in circuit.models])[
        circuit.amplifiers.model
    ]


def _shifted(circuit: Circuit, sigma: Floats | float, draws: Draws, purpose: Purpose) -> Circuit:
    if not np.any(sigma):
        return circuit
    parts = circuit.amplifiers
    return circuit.having(
        parts.changed(offset=parts.offset + sigma * draws.normal(purpose, np.arange(len(parts))))
    )
