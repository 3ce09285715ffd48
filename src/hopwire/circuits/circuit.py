"""A netlist, with just enough about its origin to read, label and check it."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import Model, OpAmp, Subcircuit, VendorNeuron, VendorOpAmp, figures
from hopwire.circuits.parts import (
    Amplifiers,
    Capacitors,
    P,
    Parts,
    Resistors,
    Role,
    Sources,
    Switches,
)
from hopwire.circuits.stability import Loop
from hopwire.circuits.wiring import Plan
from hopwire.draws import Draws, Purpose
from hopwire.problems.energy import Energy
from hopwire.problems.problem import Problem

ROOM_TEMPERATURE = 27.0
"""In °C, as in SPICE."""


@dataclass(frozen=True)
class Damage:
    """The record of an injected fault: its name, the part it is in, and the neurons it is at."""

    name: str
    part: str
    neurons: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Sizing:
    """What the compiler decided for the healthy circuit."""

    wanted: Plan
    built: Plan
    """The weights that the energy asks for, and those that the values in stock give."""
    unit: float
    """The resistance of a weight of 1 into a neuron."""
    start: float
    """The u of an empty capacitor."""
    volts: float
    """On a state node, for a u of 1. Negative behind an integrator."""
    wanted_gain: float
    gain: float
    """Of an output stage."""
    loop: Loop


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """Parts on named nodes. It is immutable: a fault or a tolerance draw gives another circuit."""

    problem: Problem
    energy: Energy
    hardware: Hardware
    sizing: Sizing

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
    supply: float
    time_constant: float
    temperature: float = ROOM_TEMPERATURE
    damage: tuple[Damage, ...] = ()

    def __repr__(self) -> str:
        faults = "".join(f", {damage.name}" for damage in self.damage)
        return f"<Circuit: {self.energy.size} neurons, {len(self.resistors)} resistors{faults}>"

    @property
    def opamp(self) -> OpAmp | None:
        """The figures of its op-amps, if they are real."""
        return next(filter(None, map(figures, self.models)), None)

    @property
    def imported(self) -> list[Subcircuit]:
        """The subcircuits that came from the user's files."""
        return [m.subcircuit for m in self.models if isinstance(m, VendorOpAmp | VendorNeuron)]

    @property
    def release(self) -> float:
        """When the reset ends and the circuit starts to solve."""
        sources, rows = self.sources, self.sources.rows(Role.RESET)
        return float(sources.off[rows].max()) if sources.value[..., rows].any() else 0.0

    @property
    def last_event(self) -> float:
        """When a source changes for the last time."""
        return float(self.sources.off[np.isfinite(self.sources.off)].max(initial=0))

    @property
    def loop_gain(self) -> float:
        """A bound on the gain around any loop, as designed."""
        energy = self.energy
        a = abs(energy.squares.coefficients)
        weights = abs(energy.direct_T).sum(axis=1) + a.T @ (energy.squares.weight * a.sum(axis=1))
        return float(energy.activation.gain * weights.max())

    def table(self, kind: type[P]) -> P:
        """Its parts of one kind."""
        return cast(P, getattr(self, kind.__name__.lower()))

    def having(self, parts: Parts) -> "Circuit":
        """The circuit with another table of one kind of part."""
        return replace(self, **cast(Any, {type(parts).__name__.lower(): parts}))

    def position(self, neuron: int) -> tuple[int, int]:
        """A neuron's row and column, counted from 1."""
        row, column = divmod(int(neuron), self.energy.shape[1])
        return row + 1, column + 1

    def restarted(self, draws: Draws) -> "Circuit":
        """The same circuit with other start noise, which is what breaks ties.

        A board with a reset powers up in any state, and the noise is what its switches leave.
        """
        neurons, volts = np.arange(self.energy.size), self.sizing.volts
        start = volts * self.energy.activation.noise * draws.signed(Purpose.START, neurons)
        switches, resets = self.switches, self.switches.rows(Role.RESET)
        if resets.size:
            switches = switches.changed(resets, level=start)
            start = self.v_ref * draws.signed(Purpose.POWER_UP, neurons)
        return replace(self, switches=switches, capacitors=self.capacitors.changed(start=start))

    def stuck(self) -> tuple[Bools, Bools]:
        """Grids of the neurons whose outputs are held high, and held low."""
        held = self.amplifiers.held[self.amplifiers.rows(Role.OUTPUT)].reshape(self.energy.shape)
        return held > self.v_ref / 2, held <= self.v_ref / 2
