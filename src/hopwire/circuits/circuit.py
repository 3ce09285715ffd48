"""A netlist, with just enough about its origin to read, label and check it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.draft import Draft
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import (
    Model,
    OpAmp,
    Subcircuit,
    Transfer,
    VendorNeuron,
    VendorOpAmp,
    figures,
)
from hopwire.circuits.parts import (
    TABLES,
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
from hopwire.errors import InputError
from hopwire.networks.layers import FUNCTIONS
from hopwire.networks.network import Network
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
    """What the compiler decided for an energy's healthy circuit."""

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


class Scale(NamedTuple):
    """A layer's volts for a sum of 1 and for an output of 1, and its summers' feedback in ohms."""

    sum_volts: float
    output_volts: float
    feedback: float


@dataclass(frozen=True, eq=False)
class Layering:
    """What the compiler decided for a network's. `inputs` are its patterns, in volts."""

    input_volts: float
    inputs: Floats
    scales: tuple[Scale, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """Parts on named nodes. It is immutable: a fault or a tolerance draw gives another circuit."""

    problem: Problem | Network
    hardware: Hardware
    form: Sizing | Layering

    nodes: tuple[str, ...]
    resistors: Resistors
    capacitors: Capacitors
    sources: Sources
    amplifiers: Amplifiers
    switches: Switches
    models: tuple[Model, ...]

    outputs: Ints
    """The node of each neuron's true output, from 0 to `v_ref`, or of each of a network's."""
    states: Ints
    """The node whose voltage stands for each neuron's u."""
    v_ref: float
    supply: float
    time_constant: float
    temperature: float = ROOM_TEMPERATURE
    damage: tuple[Damage, ...] = ()

    @classmethod
    def of(
        cls,
        draft: Draft,
        problem: Problem | Network,
        form: Sizing | Layering,
        outputs: Ints,
        states: Ints,
        time_constant: float,
    ) -> "Circuit":
        """From a finished draft."""
        tables = {table.__name__.lower(): draft.table(table) for table in TABLES}
        return cls(
            problem,
            draft.hardware,
            form,
            tuple(draft.node_names),
            **cast(Any, tables),
            models=tuple(draft.models),
            outputs=outputs,
            states=states,
            v_ref=draft.v_ref,
            supply=draft.hardware.supply,
            time_constant=time_constant,
        )

    def __repr__(self) -> str:
        faults = "".join(f", {damage.name}" for damage in self.damage)
        return f"<Circuit: {self.neurons} neurons, {len(self.resistors)} resistors{faults}>"

    @property
    def neurons(self) -> int:
        """How many there are, not counting copies."""
        return len(self.states)

    @property
    def feeds_forward(self) -> bool:
        """Whether it has `network` and `layering`, and not `energy` and `sizing`."""
        return isinstance(self.form, Layering)

    @property
    def sizing(self) -> Sizing:
        """Its `form`, if it has loops."""
        assert isinstance(self.form, Sizing)
        return self.form

    @property
    def energy(self) -> Energy:
        """What it descends."""
        return self.sizing.loop.energy

    @property
    def layering(self) -> Layering:
        """Its `form`, if it feeds forward."""
        assert isinstance(self.form, Layering)
        return self.form

    @property
    def network(self) -> Network:
        """What it computes."""
        if not isinstance(self.problem, Network):
            raise InputError(
                f'this needs a network, and not a {self.problem.kind}; use kind = "network"'
            )
        return self.problem

    @property
    def noise_driven(self) -> bool:
        """Whether its start noise decides its answer."""
        return not self.feeds_forward and self.energy.noise_driven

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

    def fed(self, inputs: Floats) -> "Circuit":
        """A network's circuit with other patterns, in volts."""
        return replace(self, form=replace(self.layering, inputs=inputs))

    def unlimited(self, *figures: str) -> "Circuit":
        """With some limits of our op-amp out of reach, as they keep Newton from a DC solution."""
        models = (
            m.model_copy(update={name: 1e4 * getattr(m, name) for name in figures})
            if isinstance(m, OpAmp)
            else m
            for m in self.models
        )
        return replace(self, models=tuple(models))

    def swing(self, amplifier: int) -> tuple[float, float]:
        """The lowest and the highest that an amplifier's output can go."""
        parts, opamp = self.amplifiers, self.opamp or OpAmp()
        if isinstance(model := self.models[parts.model[amplifier]], Transfer):
            low, high = FUNCTIONS[model.function][-2:]
            return low * model.volts, min(high * model.volts, self.supply)
        if parts.role[amplifier] == Role.OUTPUT and not self.feeds_forward:
            return 0.0, self.v_ref
        return opamp.headroom_low - self.supply, self.supply - opamp.headroom_high

    def position(self, neuron: int) -> tuple[int, int]:
        """A neuron's row and column, counted from 1."""
        row, column = divmod(int(neuron), self.problem.shape[1])
        return row + 1, column + 1

    def restarted(self, draws: Draws) -> "Circuit":
        """The same circuit with other start noise, which is what breaks ties.

        A board with a reset powers up in any state, and the noise is what its switches leave.
        """
        if self.feeds_forward:
            return self
        neurons, volts = self.capacitors.neuron, self.sizing.volts
        start = volts * self.energy.activation.noise * draws.signed(Purpose.START, neurons)
        switches, resets = self.switches, self.switches.rows(Role.RESET)
        if resets.size:
            switches = switches.changed(resets, level=start)
            start = self.v_ref * draws.signed(Purpose.POWER_UP, neurons)
        return replace(self, switches=switches, capacitors=self.capacitors.changed(start=start))

    def stuck(self) -> tuple[Bools, Bools]:
        """Grids of the neurons whose outputs are held high, and held low."""
        parts, rows = self.amplifiers, self.amplifiers.rows(Role.OUTPUT)
        held = np.bincount(parts.neuron[rows], parts.held[rows]) / np.bincount(parts.neuron[rows])
        held = held.reshape(self.problem.shape)  # NaN while a copy of the output stage works
        return held > self.v_ref / 2, held <= self.v_ref / 2
