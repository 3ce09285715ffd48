"""A netlist, with just enough about its origin to read and label its outputs."""

from dataclasses import dataclass, replace

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.circuits.models import Model
from hopwire.circuits.parts import Amplifiers, Capacitors, Resistors, Role, Sources, Switches
from hopwire.draws import Draws, Purpose
from hopwire.problems.energy import Energy
from hopwire.problems.problem import Problem


@dataclass(frozen=True)
class Damage:
    """The record of an injected fault: its name, the part it is in, and that part's neuron."""

    name: str
    part: str
    neuron: int


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """Parts on named nodes. It is immutable: a fault or a tolerance draw gives another circuit."""

    problem: Problem
    energy: Energy

    nodes: tuple[str, ...]
    resistors: Resistors
    capacitors: Capacitors
    sources: Sources
    amplifiers: Amplifiers
    switches: Switches
    models: tuple[Model, ...]

    outputs: Ints
    """The node of each neuron's true output, which runs from 0 to `v_ref`."""
    states: Ints
    """The node whose voltage stands for each neuron's u."""
    v_ref: float
    time_constant: float
    start_noise: float
    """The largest voltage that a capacitor starts with."""
    damage: tuple[Damage, ...] = ()

    def __repr__(self) -> str:
        faults = "".join(f", {damage.name}" for damage in self.damage)
        return f"<Circuit: {self.energy.size} neurons, {len(self.resistors)} resistors{faults}>"

    @property
    def loop_gain(self) -> float:
        """A bound on the gain around any loop, as designed."""
        return float(self.energy.activation.gain * abs(self.energy.T).sum(axis=1).max())

    @property
    def noise_driven(self) -> bool:
        """Whether the biases are so alike that it takes the start noise to tell neurons apart."""
        return len(np.unique(self.energy.I)) <= 2 * max(self.energy.shape)

    def position(self, neuron: int) -> tuple[int, int]:
        """A neuron's row and column, counted from 1."""
        row, column = divmod(int(neuron), self.energy.shape[1])
        return row + 1, column + 1

    def restarted(self, draws: Draws) -> "Circuit":
        """The same circuit with other start noise, which is what breaks ties."""
        noise = draws.signed(Purpose.START, np.arange(len(self.capacitors)))
        capacitors = self.capacitors.changed(..., start=self.start_noise * noise)
        return replace(self, capacitors=capacitors)

    def stuck(self) -> tuple[Bools, Bools]:
        """Grids of the neurons whose outputs are held high, and held low."""
        held = self.amplifiers.held[self.amplifiers.rows(Role.OUTPUT)].reshape(self.energy.shape)
        return held > self.v_ref / 2, held <= self.v_ref / 2
