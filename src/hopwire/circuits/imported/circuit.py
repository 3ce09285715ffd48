"""How a user's own netlist is started and run. It is read and scored as a compiled circuit is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit, WeightMap
from hopwire.circuits.feedforward.circuit import NetworkCircuit, Synapses
from hopwire.circuits.hopfield.circuit import RUN_LENGTHS, HopfieldCircuit
from hopwire.circuits.hopfield.programmable import ProgrammableCircuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.roles import Role
from hopwire.devices.vendor import datasheet
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.labels import first_few
from hopwire.netlist.analysis import Transient
from hopwire.netlist.netlist import Netlist
from hopwire.settings import engineering

_NAMED_ELEMENTS = 8
_OWN_PARTS = "parts: those of a user's netlist, each with its own designator after the underscore"


def supplies_of(netlist: Netlist, otherwise: float) -> tuple[float, dict[int, float]]:
    """Return a netlist's `supply`, which is its greatest if it has any, and its `rail_shares`."""
    sources = netlist.sources
    supply = float(np.abs(sources.value[sources.rows(Role.SUPPLY)]).max(initial=0)) or otherwise
    shares = zip(sources.node.tolist(), (sources.value / supply).tolist(), strict=True)
    return supply, {GROUND: 0.0, **dict(shares)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DrawnCircuit(Circuit):
    """What every circuit that a user has drawn may have: black boxes, and any supplies."""

    rail_shares: Mapping[int, float]
    """The voltage of ground and of each source's node, as a share of `supply`."""

    def approximations(self) -> list[str]:
        names = [name for box in self.table(BlackBoxes).boxes for name in box.elements]
        if not names:
            return super().approximations()
        named = first_few(names, _NAMED_ELEMENTS)
        boxes = f"These are black boxes, which have no faults and hide the power: {named}."
        return [*super().approximations(), boxes]

    def output_range(self, amplifier: int) -> tuple[float, float]:
        """An op-amp's supplies need not be those of the others, or lie either side of ground."""
        opamp, shares = datasheet(self.amplifiers.model_of(amplifier)), self.rail_shares
        high, low = int(self.amplifiers.high[amplifier]), int(self.amplifiers.low[amplifier])
        if opamp is None or not {high, low} <= shares.keys():
            return super().output_range(amplifier)
        return (
            self.supply * shares[low] + opamp.headroom_low,
            self.supply * shares[high] - opamp.headroom_high,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImportedCircuit(DrawnCircuit, HopfieldCircuit):
    """A Hopfield circuit that a user has drawn. Its `sizing` is what was recovered from it."""

    drawn_volts: Floats
    drawn_levels: Floats
    """The netlist's own start: the volts on each capacitor, and what each switch resets to."""
    places: Mapping[str, str]
    """The file and the line of each designator, and of the first part on each node."""
    run_length: float
    """The seconds of a first run, after the reset."""
    last_change: float
    """When its reset is over at the earliest, which no source need show if a black box gives it."""
    is_understood: bool
    """Whether its scale was recovered. If not, `sizing` is only a guess."""
    decides_at_0_volts: bool
    """Whether its outputs are known to switch when their state nodes pass 0 V."""

    @property
    def release(self) -> float:
        return max(super().release, self.last_change)

    @property
    def is_smaller_on_a_bus(self) -> bool:
        return False

    @property
    def total_weight(self) -> float:
        resistors = self.resistors
        rows = resistors.rows(Role.CONNECTION, Role.SELF, Role.BIAS)
        siemens = np.bincount(resistors.a[rows], 1 / resistors.value[rows], len(self.nodes))
        return float(np.median(siemens[self.timing_capacitors.b]) * self.sizing.unit_ohms)

    def restarted(self, draws: Draws) -> Self:
        """Return the circuit with start noise on top of the start that the netlist gives it."""
        noise_volts = self.sizing.volts_per_unit * self._state_noise
        added = []
        for parts, role in ((self.capacitors, Role.TIMING), (self.switches, Role.RESET)):
            neurons = np.maximum(parts.neuron, 0)
            added.append(noise_volts * draws.signed(Purpose.START, neurons) * (parts.role == role))
        return self._with_noise(*added)

    def prepared_for(self, settings: Simulation) -> Self:
        if settings.start_noise is None:
            return self
        circuit = replace(self, start_noise=settings.start_noise)
        scale, switches = circuit._state_noise / self._state_noise, len(self.drawn_levels)
        return circuit._with_noise(
            scale * (self.stimulus.initial_state(self.capacitors) - self.drawn_volts),
            scale * (self.switches.level[..., :switches] - self.drawn_levels),
        )

    def _with_noise(self, on_capacitors: Floats, on_switches: Floats) -> Self:
        count = len(self.drawn_levels)
        levels = self.drawn_levels + on_switches[..., :count]
        circuit = self.with_parts(self.switches.changed(np.arange(count), level=levels))
        stimulus = replace(self.stimulus, initial={Capacitors: self.drawn_volts + on_capacitors})
        return replace(circuit, stimulus=stimulus)

    def with_time_constant(self, time_constant: float) -> Self:
        length = self.run_length * time_constant / self.time_constant
        return replace(super().with_time_constant(time_constant), run_length=length)

    def analysis(self, settings: Simulation) -> Transient:
        analysis = super().analysis(settings)
        return analysis if self.decides_at_0_volts else replace(analysis, behind_outputs=None)

    def _run_lengths(self) -> list[float]:
        return [self.run_length * length / RUN_LENGTHS[0] for length in RUN_LENGTHS]

    def _reading_notes(self) -> tuple[str, ...]:
        first, last = (self.netlist.deck_nodes[node] for node in self.outputs[[0, -1]])
        return (
            _OWN_PARTS,
            f"outputs: {first} to {last}, where 0 V is off and {self.v_ref:.4g} V is on",
        )

    def instructions(self) -> list[str]:
        lines = super().instructions()
        if self.is_understood:
            return [*lines, f"Its time constant is {engineering(self.time_constant, 's')}."]
        return lines

    def weight_map(self) -> WeightMap:
        return super().weight_map()._replace(columns="from neuron, then reference, as recovered")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImportedProgrammableCircuit(ImportedCircuit, ProgrammableCircuit):
    """A user's own board, with converters on the nodes that the design names as its inputs."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ImportedNetworkCircuit(DrawnCircuit, NetworkCircuit):
    """A network's circuit that a user has drawn. It has the scales of the `compiled` one."""

    compiled: NetworkCircuit
    """The board that the rest of its hardware compiles to."""
    compiled_nodes: Ints
    """The node of that board which each of its own stands for, or −1."""
    is_alike: bool
    """Whether it is drawn as that board is, but for a few mistakes. If not, only its inputs and
    its outputs are known for what they are."""

    def _reading_notes(self) -> tuple[str, ...]:
        _, *scales = super()._reading_notes()
        return _OWN_PARTS, *scales

    def error_class(self, table: type[Parts], row: int) -> str:
        return super().error_class(table, row) if self.is_alike else "unknown"

    def synapses(self) -> Synapses:
        if not self.is_alike:
            raise InputError(
                "the netlist is not drawn as the compiled board is, so its weights are not known; "
                "name its parts by their designators"
            )
        return super().synapses()
