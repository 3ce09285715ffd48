"""How one healthy board differs from the next, and from one day to the next."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from hopwire.circuits.circuit import ROOM_TEMPERATURE, Circuit
from hopwire.circuits.models import Sigmoid, figures
from hopwire.circuits.parts import Role
from hopwire.draws import Draws, Purpose
from hopwire.settings import Change, Settings, measured_in


class Corner(Settings):
    """Conditions away from the nominal ones. The temperature is in °C."""

    supply: Change = 0.0
    reference: Change = 0.0
    temperature: Annotated[float, measured_in("°C", "C"), Field(ge=-100, le=250)] = ROOM_TEMPERATURE


def with_tolerance(circuit: Circuit, tolerance: float, draws: Draws) -> Circuit:
    """Every resistor moved uniformly within ± `tolerance` of its value."""
    resistors = circuit.resistors
    factor = 1 + tolerance * draws.signed(Purpose.RESISTOR, np.arange(len(resistors)))
    return circuit.having(resistors.changed(..., value=resistors.value * factor))


def with_offsets(circuit: Circuit, draws: Draws) -> Circuit:
    """Every real op-amp with an offset from a normal distribution."""
    return _shifted(circuit, "offset", 1, draws, Purpose.OFFSET)


def at_corner(circuit: Circuit, corner: Corner, draws: Draws | None = None) -> Circuit:
    """The circuit at a corner. Each part's own temperature coefficient is one of `draws`."""
    draws, sources, resistors = draws or Draws(), circuit.sources, circuit.resistors
    supply, warmer = 1 + corner.supply, corner.temperature - circuit.temperature
    roles = [sources.role == Role.SUPPLY, sources.role == Role.REFERENCE]
    volts = sources.value * np.select(roles, [supply, 1 + corner.reference], 1)
    tempco = (
        1e-6
        * circuit.hardware.tempco
        * draws.signed(Purpose.RESISTOR_DRIFT, np.arange(len(resistors)))
    )
    return replace(
        _shifted(circuit, "offset_drift", warmer, draws, Purpose.OFFSET_DRIFT),
        sources=sources.changed(..., value=volts),
        resistors=resistors.changed(..., value=resistors.value * (1 + warmer * tempco)),
        models=tuple(
            replace(model, swing=model.swing * supply) if isinstance(model, Sigmoid) else model
            for model in circuit.models
        ),
        v_ref=circuit.v_ref * supply,
        supply=circuit.supply * supply,
        temperature=corner.temperature,
    )


def _shifted(
    circuit: Circuit, figure: str, times: float, draws: Draws, purpose: Purpose
) -> Circuit:
    parts = circuit.amplifiers
    sigma = np.array([getattr(figures(model), figure, 0.0) for model in circuit.models])
    shift = times * sigma[parts.model] * draws.normal(purpose, np.arange(len(parts)))
    return circuit.having(parts.changed(..., offset=parts.offset + shift))
