"""A netlist while it is being put together, with the designer's choices at hand."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints, frozen
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import IdealOpAmp, Library, Model, figures, swing_on
from hopwire.circuits.parts import Amplifiers, P, Parts, Resistors, Role, Sources
from hopwire.circuits.values import stocked


class Draft:
    """Collects nodes, models and parts, in any order."""

    def __init__(self, hardware: Hardware, library: Library) -> None:
        self.hardware, self.library = hardware, library
        self.opamp = figures(library.opamp)
        self.v_ref = library.neuron.measured.swing if library.neuron else hardware.supply * 2 / 3
        self.ideal_opamp = IdealOpAmp()
        self.node_names = ["0"]
        self.models: list[Model] = []
        self._sources: dict[str, int] = {}
        self._tables: dict[type[Parts], list[Parts]] = defaultdict(list)

    @property
    def swing(self) -> float:
        """How far an op-amp on the main supplies can go in either direction."""
        return swing_on(self.hardware.supply, self.opamp)

    def nodes(self, letter: str, names: Iterable[str]) -> Ints:
        """New nodes, each named by `letter` and one of `names`."""
        first = len(self.node_names)
        self.node_names += (letter + name for name in names)
        return frozen(range(first, len(self.node_names)), np.int32)

    def source(self, name: str, role: Role, volts: float, off: float = np.inf) -> int:
        """The node of a source, which is added the first time that it is asked for."""
        if name not in self._sources:
            self._sources[name] = node = int(self.nodes("", [name])[0])
            self.add(Sources.of(role=role, node=node, value=volts, off=off))
        return self._sources[name]

    def reference(self, sign: float) -> int:
        """The node at plus or minus V_ref."""
        name, volts = ("ref_pos", self.v_ref) if sign > 0 else ("ref_neg", -self.v_ref)
        return self.source(name, Role.REFERENCE, volts)

    def supplies(self) -> dict[str, int]:
        """The supply pins of an amplifier on the main supplies."""
        volts = self.hardware.supply
        return {
            "high": self.source("vcc", Role.SUPPLY, volts),
            "low": self.source("vee", Role.SUPPLY, -volts),
        }

    def resistors(
        self, role: ArrayLike, neuron: ArrayLike, a: ArrayLike, b: ArrayLike, ohms: ArrayLike
    ) -> Floats:
        """Add the nearest resistors in stock. Gives their values, with inf for any left out."""
        bought = stocked(ohms, self.hardware)
        parts = Resistors.of(role=role, neuron=neuron, a=a, b=b, value=bought)
        self.add(parts.take(np.flatnonzero(np.isfinite(parts.value))))
        return bought

    def amplifiers(self, role: Role, neuron: ArrayLike, model: Model, **pins: ArrayLike) -> None:
        """Add amplifiers of one model."""
        if model not in self.models:
            self.models.append(model)
        self.add(Amplifiers.of(role=role, neuron=neuron, model=self.models.index(model), **pins))

    def add(self, parts: Parts) -> None:
        """Add some parts."""
        self._tables[type(parts)].append(parts)

    def table(self, kind: type[P]) -> P:
        """All parts of one kind so far, by role and then in the order they were added."""
        parts = kind.joined(*(table for table in self._tables[kind] if isinstance(table, kind)))
        return parts.take(np.argsort(parts.role, kind="stable"))
