"""The table of amplifiers, each of which is an instance of one of the models in this package."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.equations import InstanceGroup
from hopwire.devices.failures import Edit, FailureRate
from hopwire.devices.inverter import Inverter
from hopwire.devices.model import AmplifierModel
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import GROUND, Product
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.spice import DeckWriter, new_subcircuit, number
from hopwire.devices.units import HIGH, LOW, NOT_CONNECTED, Pin, Units
from hopwire.devices.vendor import Subcircuit, VendorModel, VendorOpAmp, datasheet

USUAL_OFFSET = 10e-3

_PINS = ("plus", "minus", "high", "low", "out", "inverse")

_A, _B, _C, _D = ((Pin("out", unit), Pin("minus", unit), Pin("plus", unit)) for unit in range(4))
_PINOUTS = {
    1: (NOT_CONNECTED, *_A[1:], LOW, NOT_CONNECTED, _A[0], HIGH, NOT_CONNECTED),
    2: (*_A, LOW, *reversed(_B), HIGH),
    4: (*_A, HIGH, *reversed(_B), *_C, LOW, *reversed(_D)),
}
"""The standard pinouts of single, dual and quad op-amps, as of the TL071, TL072 and TL074."""


def offset_fault(volts: float | None) -> Edit:
    """Add to a part's offset."""
    return Edit("offset", scale=1, shift=USUAL_OFFSET if volts is None else volts)


@dataclass(frozen=True, eq=False)
class Amplifiers(Units):
    """Instances of `models[model]`. Pins that a model lacks are left at ground.

    `high` and `low` are the supplies, and `inverse` is the second output of a whole neuron.
    `offset` volts are added to the `plus` input. An amplifier whose `held` is not NaN has failed,
    and its output stays at that voltage.
    """

    letter, noun, plural, unit, rank = "U", "amplifier", "amplifiers", "", 2
    pins = _PINS
    defaults: ClassVar = {
        **Units.defaults,
        **dict.fromkeys(_PINS, GROUND),
        "offset": 0.0,
        "held": np.nan,
    }
    fault_modes: ClassVar = {"offset": offset_fault}
    """Faults of the output depend on the circuit around it, and are in `faults.outputs`."""
    failure_rate = FailureRate(
        10,
        {
            "stuck-high": 0.3,
            "stuck-low": 0.3,
            "offset": 0.25,
            "rail-high": 0.05,
            "rail-low": 0.05,
            "bridge": 0.05,
        },
    )
    has_tolerance = False
    is_driver = True
    pinouts = _PINOUTS
    grounded_when_spare = ("plus",)
    """A spare op-amp is a follower of ground."""
    without_power = Edit.to(0, column="held")

    model: Ints
    plus: Ints
    minus: Ints
    high: Ints
    low: Ints
    out: Ints
    inverse: Ints
    offset: Floats
    held: Floats
    models: tuple[AmplifierModel, ...] = ()

    @property
    def opamp(self) -> OpAmp | None:
        """The figures of the real op-amps, if there are any."""
        return next(filter(None, map(datasheet, self.models)), None)

    @property
    def imported(self) -> list[Subcircuit]:
        """The subcircuits that came from the user's files."""
        return [model.subcircuit for model in self.models if isinstance(model, VendorModel)]

    def model_of(self, row: int) -> AmplifierModel:
        """Return the model of one amplifier."""
        return self.models[int(self.model[row])]

    def each(self, figure: Callable[[AmplifierModel], Any]) -> Any:
        """Return an array with a figure of each amplifier's model."""
        return np.array([figure(model) for model in self.models])[self.model]

    def with_models(self, change: Callable[[AmplifierModel], AmplifierModel]) -> Self:
        """Return the same amplifiers with each model changed."""
        return replace(self, models=tuple(map(change, self.models)))

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """The names of the vendors' op-amps that `with_fitted_models` replaces."""
        return tuple(m.subcircuit.label for m in self.models if isinstance(m, VendorOpAmp))

    def with_fitted_models(self) -> Self:
        """Return the amplifiers with Hopwire's macromodel, as measured, for a vendor's op-amp."""
        if not self.fitted_models:
            return self
        own = self.each(lambda model: model.own_offset if isinstance(model, VendorOpAmp) else 0.0)
        shifted = self.changed(offset=self.offset + own)
        return shifted.with_models(lambda model: datasheet(model) or model)

    def describe(self, row: int, digits: int = 4) -> str:
        return self.model_of(row).describe()

    def chip_rows(self) -> Ints:
        return np.flatnonzero(self.each(lambda model: datasheet(model) is not None))

    def product(self, row: int) -> Product | None:
        model = self.model_of(row)
        opamp = datasheet(model)
        if opamp is None:
            return None
        name = opamp.name or (model.describe() if isinstance(model, VendorModel) else None)
        return Product(name, opamp.package, opamp.channels, opamp.min_supply, opamp.max_supply)

    def bom_groups(self) -> Ints:
        return self.model

    def bom_value(self, row: int) -> tuple[float | str, str]:
        return self.describe(row), ""

    def instances(self) -> Iterator[InstanceGroup]:
        for index, model in enumerate(self.models):
            rows = np.flatnonzero(self.model == index)
            if rows.size:
                values = {**model.parameters(), **self.values_of(rows)}
                yield InstanceGroup(model.equations, rows, values)

    def model_fingerprint(self) -> bytes:
        figures = [sorted(model.parameters().items()) for model in self.models]
        numbers = np.array([value for pairs in figures for _, value in pairs], np.float32)
        names = " ".join(model.spice_name() for model in self.models)
        texts = [f"{part.pins} {part.mode} {part.text}" for part in self.imported]
        return "".join([names, *texts]).encode() + numbers.tobytes()

    def write_spice(self, deck: DeckWriter) -> None:
        definitions = self._definitions()
        inverter_of = self._ideal_neurons(definitions)
        for definition in definitions:
            deck.spice.subcircuit(definition)
        if inverter_of:
            deck.spice.subcircuit(_ideal_neuron())

        rows = np.setdiff1d(np.arange(len(self)), list(inverter_of.values()))
        for index in deck.under_headings(self.role[rows]):
            row = int(rows[index])
            if not np.isnan(self.held[row]):
                self._write_held_output(deck, row)
                continue
            definition = definitions[self.model[row]]
            nodes = self._wire(deck, row, definition)
            if row in inverter_of:
                inverter = inverter_of[row]
                name = f"{self.deck_name(row)}_{self.deck_name(inverter)}"
                deck.spice.X(name, "neuron", *nodes, deck.nodes[self.out[inverter]])
            else:
                deck.spice.X(self.deck_name(row), definition.name, *nodes)

    def _definitions(self) -> list[Any]:
        """Return each model's subcircuit. Models of one kind get names of their own."""
        names: list[str] = []
        for index, model in enumerate(self.models):
            name = model.spice_name()
            names.append(f"{name}_{index}" if name in names else name)
        return [model.spice_definition(n) for model, n in zip(self.models, names, strict=True)]

    def _ideal_neurons(self, definitions: list[Any]) -> dict[int, int]:
        """Return the inverter of each sigmoid that can be written with it as one ``neuron``."""
        if Inverter() not in self.models:
            return {}
        name = np.array([definition.name for definition in definitions])[self.model]
        working = np.isnan(self.held)
        inverters = np.flatnonzero(working & (name == "inverter") & (self.offset == 0))
        inverter_on = dict(zip(self.plus[inverters].tolist(), inverters.tolist(), strict=True))
        is_sigmoid = self.each(lambda model: isinstance(model, Sigmoid)) & (name == "sigmoid")
        sigmoids = np.flatnonzero(working & is_sigmoid).tolist()
        return {row: inverter_on[self.out[row]] for row in sigmoids if self.out[row] in inverter_on}

    def _write_held_output(self, deck: DeckWriter, row: int) -> None:
        name, volts = self.deck_name(row), self.held[row]
        deck.spice.V(name, deck.nodes[self.out[row]], 0, number(volts))
        if self.inverse[row] != GROUND:
            deck.spice.V(f"{name}n", deck.nodes[self.inverse[row]], 0, number(-volts))

    def _wire(self, deck: DeckWriter, row: int, definition: Any) -> list[str]:
        """Return the node for each pin of a subcircuit, behind a source for any offset."""
        nodes = {pin: deck.nodes[self.column(pin)[row]] for pin in self.pins}
        if self.offset[row]:
            shifted = f"o{row + 1}"
            name = f"{self.deck_name(row)}offset"
            deck.spice.V(name, shifted, nodes["plus"], number(self.offset[row]))
            nodes["plus"] = shifted
        pins = enumerate(definition.external_nodes)
        return [nodes.get(pin, f"nc{row + 1}_{place}") for place, pin in pins]


def _ideal_neuron() -> Any:
    """Return the triangle of the paper's Figure 1, with a true and an inverted output."""
    sub = new_subcircuit("neuron", "u", "v", "n")
    sub.X("amplifier", "sigmoid", "u", "v")
    sub.X("inverter", "inverter", "v", "n")
    return sub
