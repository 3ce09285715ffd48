"""Lines of a user's netlist that are no part that Hopwire knows. Only ngspice can run them."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hopwire.arrays import Ints
from hopwire.devices.parts import Parts
from hopwire.devices.spice import DeckWriter, Verbatim, comment
from hopwire.devices.vendor import Subcircuit


class Box(NamedTuple):
    """Some vetted lines, wrapped in a subcircuit of their own."""

    subcircuit: Subcircuit
    nodes: tuple[int, ...]
    """The node on each of its pins."""
    conducting: tuple[int, ...]
    """Those of them that it may take a steady current from. It only senses the others."""
    elements: tuple[str, ...]
    """The designators of what is in it."""


@dataclass(frozen=True, eq=False)
class BlackBoxes(Parts):
    """A row for each of `boxes`. They have no faults, no tolerance and no known currents."""

    letter, noun, plural, unit, rank = "X", "black box", "boxes", "", 7
    pins = ()
    fault_modes: ClassVar = {}
    has_tolerance = False
    is_driver = True

    boxes: tuple[Box, ...] = ()

    @property
    def subcircuits(self) -> list[Subcircuit]:
        """The distinct subcircuits of the boxes."""
        return list(dict.fromkeys(box.subcircuit for box in self.boxes))

    def opaque_nodes(self) -> Ints:
        return np.array([node for box in self.boxes for node in box.nodes], int)

    def describe(self, row: int, digits: int = 4) -> str:
        return self.noun

    def model_fingerprint(self) -> bytes:
        texts = (f"{box.nodes} {box.subcircuit.mode} {box.subcircuit.text}" for box in self.boxes)
        return "".join(texts).encode()

    def write_spice(self, deck: DeckWriter) -> None:
        for subcircuit in self.subcircuits:
            deck.spice.subcircuit(Verbatim(subcircuit.name, subcircuit.pins, subcircuit.text))
        if self.boxes:
            comment(deck.spice, "Black boxes, as the netlist has them", gap=True)
        for row, box in enumerate(self.boxes):
            deck.spice.X(self.deck_name(row), box.subcircuit.name, *deck.names(*box.nodes))
