"""Random faults and tolerances. The first k faults of a trial are the same whatever k is."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Role
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.faults.kinds import HIGHEST_OHMS, LOWEST_OHMS, Fault, Open, Short, StuckHigh, StuckLow
from hopwire.settings import Count, Ohms, SettingError, Settings

_POPULATIONS = {
    "connections": (Role.CONNECTION,),
    "self": (Role.SELF,),
    "bias": (Role.BIAS,),
    "leak": (Role.LEAK,),
    "gain": (Role.GAIN,),
    "all": tuple(Role),
}


class RandomFaults(Settings):
    """One entry of a campaign's ``faults``: a kind, and the numbers of them to try."""

    kind: Literal["open", "short", "stuck-high", "stuck-low"]
    counts: Annotated[tuple[Count, ...], Field(min_length=1)]
    on: Literal["connections", "self", "bias", "leak", "gain", "all"] | None = None
    placement: Literal["anywhere", "paper"] = "anywhere"
    resistance: Annotated[Ohms, Field(ge=LOWEST_OHMS, le=HIGHEST_OHMS)] | None = None

    @property
    def population(self) -> str:
        """The parts that these faults fall on."""
        return self.on or ("connections" if self._on_resistors else "outputs")

    @property
    def _on_resistors(self) -> bool:
        return self.kind in ("open", "short")

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        for key in ("placement",) if self._on_resistors else ("on", "resistance"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise SettingError((key,), f"does not apply to {self.kind} faults; remove it")
        if len(set(self.counts)) < len(self.counts):
            raise SettingError(("counts",), "a count appears twice; remove one")
        return self

    def draw(self, circuit: Circuit, count: int, draws: Draws) -> list[Fault]:
        """`count` faults in distinct places. Opposite kinds fall in the same places."""
        if self._on_resistors:
            resistors, kind = circuit.resistors, Open if self.kind == "open" else Short
            rows = draws.shuffled(
                Purpose.FAULT_SITE, resistors.rows(*_POPULATIONS[self.population])
            )
            ohms = self.resistance or kind.resistance
            return [kind(resistors.designator(row), ohms) for row in self._first(rows, count)]
        neurons = draws.shuffled(Purpose.FAULT_SITE, np.arange(circuit.energy.size))
        if self.placement == "paper":
            neurons = _one_for_each_line(neurons, circuit.energy.shape[1])
        stuck = StuckHigh if self.kind == "stuck-high" else StuckLow
        return [stuck(*circuit.position(neuron)) for neuron in self._first(neurons, count)]

    def _first(self, sites: Ints, count: int) -> Ints:
        if count > len(sites):
            raise InputError(
                f"{count} {self.kind} faults do not fit in the {len(sites)} places on "
                f"{self.population!r}; lower the count"
            )
        return sites[:count]


def _one_for_each_line(neurons: Ints, width: int) -> Ints:
    """Drop each neuron that shares a row or a column with one kept before it."""
    kept = []
    while neurons.size:
        kept.append(first := neurons[0])
        neurons = neurons[(neurons // width != first // width) & (neurons % width != first % width)]
    return np.array(kept)


def with_tolerance(circuit: Circuit, tolerance: float, draws: Draws) -> Circuit:
    """Every resistor moved uniformly within ± `tolerance` of its value."""
    resistors = circuit.resistors
    factor = 1 + tolerance * draws.signed(Purpose.RESISTOR, np.arange(len(resistors)))
    return replace(circuit, resistors=resistors.changed(..., value=resistors.value * factor))
