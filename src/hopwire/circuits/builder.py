"""A netlist while it is being put together from the parts that the designer has chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.library import Library
from hopwire.circuits.values import stocked
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.vendor import datasheet
from hopwire.netlist.builder import NetlistBuilder


@dataclass(frozen=True, eq=False)
class Channels:
    """Some neurons, summers or inputs, each of which gets one of every stage that is added."""

    neuron: Ints
    """The neuron of each, or `SHARED`."""
    suffixes: list[str]
    """What ends the names of its nodes, such as ``2_6``."""
    titles: list[str]
    """What begins the names of its blocks, such as ``neuron 2,6``."""

    def __len__(self) -> int:
        return len(self.neuron)

    def __add__(self, other: "Channels") -> "Channels":
        neuron = np.append(self.neuron, other.neuron)
        return Channels(neuron, self.suffixes + other.suffixes, self.titles + other.titles)

    def take(self, indices: Ints) -> "Channels":
        """Return some of the channels."""
        suffixes, titles = [self.suffixes[k] for k in indices], [self.titles[k] for k in indices]
        return Channels(self.neuron[indices], suffixes, titles)


class BoardBuilder(NetlistBuilder):
    """A netlist builder that knows the supplies, the amplifiers and the values in stock."""

    def __init__(self, hardware: Hardware, library: Library) -> None:
        super().__init__()
        self.hardware, self.library = hardware, library
        self.opamp = datasheet(library.opamp)
        self.ideal_opamp = IdealOpAmp()
        if library.neuron:
            self.v_ref = library.neuron.measured.swing
        else:
            self.v_ref = hardware.supply * 2 / 3  # leaves room for an op-amp's headroom
        self._source_nodes: dict[str, int] = {}

    @property
    def swing(self) -> float:
        """How far an op-amp on the main supplies can go in either direction, in volts."""
        supply = self.hardware.supply
        return self.opamp.swing(supply) if self.opamp else supply

    def channel_nodes(self, prefix: str, channels: Channels) -> Ints:
        """Add a node for each channel, and return their indices."""
        return self.nodes(prefix + suffix for suffix in channels.suffixes)

    def stage(self, name: str, role: Role, channels: Channels) -> dict[str, Any]:
        """Add a block for each channel. Return the columns that put a part of each in its block."""
        blocks = self.blocks((f"{title} {name}" for title in channels.titles), role)
        return {"neuron": channels.neuron, "block": blocks}

    def source(self, name: str, role: Role, volts: float) -> int:
        """Return the node of a source, which is added the first time that it is asked for."""
        if name not in self._source_nodes:
            (node,) = self.nodes([name]).tolist()
            self.add(Sources.of(role=role, block=self.blocks([name], role), node=node, value=volts))
            self._source_nodes[name] = node
        return self._source_nodes[name]

    def reference(self, sign: float) -> int:
        """Return the node at V_ref if `sign` is positive, and otherwise the one at −V_ref."""
        if sign > 0:
            return self.source("ref_pos", Role.REFERENCE, self.v_ref)
        return self.source("ref_neg", Role.REFERENCE, -self.v_ref)

    def supplies(self) -> dict[str, Any]:
        """Return the supply pins of an amplifier on the main supplies."""
        volts = self.hardware.supply
        return {
            "high": self.source("vcc", Role.SUPPLY, volts),
            "low": self.source("vee", Role.SUPPLY, -volts),
        }

    def add_resistors(self, ohms: ArrayLike, **columns: ArrayLike) -> Floats:
        """Add the nearest resistors in stock. Return their values, with inf for any left out."""
        bought = stocked(ohms, self.hardware)
        resistors = Resistors.of(value=bought, **columns)
        is_fitted = np.isfinite(resistors.value)
        self.add(resistors if is_fitted.all() else resistors.take(np.flatnonzero(is_fitted)))
        return bought
