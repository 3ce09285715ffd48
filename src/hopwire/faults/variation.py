"""How one healthy board differs from the next, and from one day to the next."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field
from scipy.special import ndtr, ndtri

from hopwire.arrays import Floats
from hopwire.circuits.circuit import C, Circuit
from hopwire.circuits.populations import narrowest_key, tables_of
from hopwire.devices.catalog import TABLES
from hopwire.devices.parts import ROOM_TEMPERATURE, Parts
from hopwire.devices.roles import Role
from hopwire.devices.vendor import datasheet
from hopwire.draws import Draws, Purpose
from hopwire.settings import Change, Settings, Share, Volts, checked, measured_in

_TOLERANCED = [table for table in TABLES if table.has_tolerance]
_SIGMAS = 3
"""With a normal distribution a tolerance is this many σ, and no part lies outside it."""
_PPM = 1e-6


def _lone_number_for_resistors(tolerance: object) -> object:
    return tolerance if isinstance(tolerance, dict) else {"resistors": checked(Share, tolerance)}


def _of_known_parts(tolerances: dict[str, float]) -> dict[str, float]:
    for key in tolerances:
        tables_of(key, _TOLERANCED)
    return tolerances


class Variation(Settings):
    """The keys of ``[campaign]`` that make one board differ from another."""

    tolerance: Annotated[
        dict[str, Share],
        BeforeValidator(_lone_number_for_resistors),
        AfterValidator(_of_known_parts),
    ] = Field(default_factory=dict)
    """Tolerances by class of part or by designator. A lone number is that of the resistors."""
    distribution: Literal["uniform", "normal"] = "uniform"
    """How values are spread within their tolerance. A normal distribution is cut off at 3σ."""
    offset: Annotated[Volts, Field(ge=0, le=0.1)] | None = None
    """The σ of the amplifiers' offsets, in volts. By default it is the op-amp's own."""

    def varied(self, circuit: C, draws: Draws) -> C:
        """Return a board with its own values, offsets and start noise."""
        for key in self.tolerance:
            tables_of(key, _TOLERANCED, circuit)
        for table in _TOLERANCED:
            circuit = self._with_tolerance(circuit, table, draws)
        circuit = _with_offsets(circuit, self._offset_sigma(circuit), draws, Purpose.OFFSET)
        return _with_interface_errors(circuit, draws).restarted(draws)

    def boards_differ(self, circuit: Circuit) -> bool:
        """Tell whether two boards can differ in more than which of two tied answers they give."""
        has_offsets = np.any(self._offset_sigma(circuit))
        has_drawn_parts = any(self.tolerance.values()) or circuit.hardware.inputs
        return bool(has_offsets or has_drawn_parts or circuit.noise_driven)

    def _with_tolerance(self, circuit: C, table: type[Parts], draws: Draws) -> C:
        keys, limits = list(self.tolerance), np.array([*self.tolerance.values(), 0])
        parts, limit = circuit.table(table), limits[narrowest_key(circuit, table, keys)]
        if not limit.any():
            return circuit
        error = draws.signed(table.tolerance_purpose(), np.arange(len(parts)))
        if self.distribution == "normal":
            error = ndtri(0.5 + error * (ndtr(_SIGMAS) - 0.5)) / _SIGMAS
        error *= limit
        error += 1
        return circuit.with_parts(parts.changed(value=parts.column("value") * error))

    def _offset_sigma(self, circuit: Circuit) -> Floats | float:
        return _datasheet_figure(circuit, "offset") if self.offset is None else self.offset


class Corner(Settings):
    """Operating conditions away from the nominal ones, as in a ``[corners.NAME]`` section.

    Example:
        >>> hot = hw.Corner(supply="-10%", temperature=85)
    """

    supply: Change = 0.0
    """The change of both supplies, as a share of their voltage."""
    reference: Change = 0.0
    """The change of both references, as a share of their voltage."""
    temperature: Annotated[float, measured_in("°C", "C"), Field(ge=-100, le=250)] = ROOM_TEMPERATURE
    """In °C."""


def at_corner(circuit: C, corner: Corner, draws: Draws | None = None) -> C:
    """Return a circuit under the conditions of a corner.

    Args:
        circuit: The circuit at nominal conditions.
        corner: The supplies, the references and the temperature.
        draws: Picks each part's own temperature coefficient.
    """
    circuit = _at_temperature(circuit, corner.temperature, draws or Draws())
    sources, supply = circuit.sources, 1 + corner.supply
    factor = np.ones(len(sources))
    factor[sources.role == Role.SUPPLY] = supply
    factor[sources.role == Role.REFERENCE] = 1 + corner.reference
    circuit = circuit.with_parts(
        sources.changed(value=sources.value * factor),
        circuit.amplifiers.with_models(lambda model: model.with_supply_scaled(supply)),
    )
    full_scale = 1 + corner.reference if circuit.v_ref_follows_reference else supply
    return replace(circuit, v_ref=circuit.v_ref * full_scale, supply=circuit.supply * supply)


def _at_temperature(circuit: C, temperature: float, draws: Draws) -> C:
    rise = temperature - circuit.netlist.temperature
    if not rise:
        return circuit
    resistors = circuit.resistors
    spread = draws.signed(Purpose.RESISTOR_DRIFT, np.arange(len(resistors)))
    tempco = _PPM * circuit.hardware.tempco * spread
    circuit = circuit.with_parts(resistors.changed(value=resistors.value * (1 + rise * tempco)))
    drift = rise * _datasheet_figure(circuit, "offset_drift")
    circuit = _with_offsets(circuit, drift, draws, Purpose.OFFSET_DRIFT)
    return replace(circuit, netlist=circuit.netlist.at_temperature(temperature))


def _with_interface_errors(circuit: C, draws: Draws) -> C:
    """Give each converter and comparator its own errors."""
    inputs, channels = circuit.hardware.inputs, np.arange(len(circuit.converters))
    if inputs is None:
        return circuit
    converters = circuit.converters.changed(
        offset=inputs.offset * draws.normal(Purpose.CONVERTER_OFFSET, channels),
        gain=1 + inputs.gain_error * draws.normal(Purpose.CONVERTER_GAIN, channels),
    )
    offsets = inputs.comparator_offset * draws.normal(Purpose.COMPARATOR_OFFSET, channels)
    return circuit.with_parts(converters, circuit.comparators.changed(offset=offsets))


def _datasheet_figure(circuit: Circuit, name: str) -> Floats:
    """Return a figure of each amplifier, which is 0 for an ideal one."""
    return np.asarray(circuit.amplifiers.each(lambda model: getattr(datasheet(model), name, 0.0)))


def _with_offsets(circuit: C, sigma: Floats | float, draws: Draws, purpose: Purpose) -> C:
    if not np.any(sigma):
        return circuit
    amplifiers = circuit.amplifiers
    offsets = amplifiers.offset + sigma * draws.normal(purpose, np.arange(len(amplifiers)))
    return circuit.with_parts(amplifiers.changed(offset=offsets))
