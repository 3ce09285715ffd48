"""A netlist, with the knowledge of how to drive it, read it and score it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.hardware import CopiedStage, Hardware
from hopwire.circuits.interface import Comparators, Converters
from hopwire.circuits.packages import Packages
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.diode import Diodes
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import GROUND, P, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.switch import Switches
from hopwire.draws import Draws
from hopwire.netlist.analysis import Analysis
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Waveforms
from hopwire.networks.network import Network
from hopwire.notebook import html_facts, with_unit
from hopwire.problems.problem import Problem, Reference, Solution

BESIDE_THE_NETLIST: tuple[type[Parts], ...] = (Converters, Comparators, Packages)
"""The tables that no engine sees. Each is the field of a `Circuit` that its plural names."""


@dataclass(frozen=True)
class InjectedFault:
    """The record of a fault in a circuit: its name, its part, and the neurons that it is in."""

    name: str
    part: str
    neurons: tuple[int, ...]


class Answer(NamedTuple):
    """What the outputs of a circuit at rest amount to. An invalid answer has a `reason`."""

    valid: bool
    decided: bool = True
    """False if an output is too near its threshold to be read."""
    reason: str | None = None
    cost: float | None = None
    quality: float | None = None
    gap: float | None = None
    accuracy: float | None = None
    error: float | None = None


class WeightMap(NamedTuple):
    """The conductance of each weight as built, in siemens, and what its rows and columns are."""

    siemens: sparse.coo_array
    rows: str
    columns: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Circuit(ABC):
    """A compiled circuit. It is immutable, so a fault or a tolerance draw gives another circuit.

    `build` makes one. There is a subclass for Hopfield circuits and one for feed-forward networks,
    and whatever differs between the two is behind the methods of this class.
    """

    has_gap: ClassVar[bool]
    """Whether its cost can be given as a share above an optimum."""
    has_graded_cost: ClassVar[bool]
    """Whether its cost moves by degrees as parts change, and not in jumps between answers."""

    problem: Problem | Network
    """The problem or the network that it was built for."""
    hardware: Hardware
    """The choice of parts that it was built with."""
    netlist: Netlist
    stimulus: Stimulus
    outputs: Ints
    """The nodes that the answer is read from."""
    states: Ints
    """For each neuron, the node whose voltage stands for its summed input."""
    v_ref: float
    """The reference voltage, which is also that of an output that is on."""
    supply: float
    """The supplies are at plus and minus this many volts."""
    time_constant: float
    """That of a Hopfield neuron, or the sum of a network's lags, in seconds."""
    v_ref_follows_reference: bool = False
    """Whether the level of an output that is on is set by the reference, and not by the supply."""
    packages: Packages = field(default_factory=Packages.empty)
    """The table of the packages that hold its real op-amps and switches."""
    converters: Converters = field(default_factory=Converters.empty)
    comparators: Comparators = field(default_factory=Comparators.empty)
    """These two tables are empty unless its problem arrives at run time."""
    faults: tuple[InjectedFault, ...] = ()
    """The faults that have been injected, each with its `name` and its `part`."""

    def __repr__(self) -> str:
        faults = "".join(f", {fault.name}" for fault in self.faults)
        return f"<Circuit: {self.neurons} neurons, {len(self.resistors)} resistors{faults}>"

    def _repr_html_(self) -> str:
        tables = *self.netlist.tables.values(), self.converters, self.comparators, self.packages
        rails = (f"{node} {with_unit(volts, 'V')}" for node, volts in self.rails.items())
        return html_facts(
            f"Circuit: {self.problem.kind}, {self.neurons:,} neurons",
            {
                **{parts.plural: f"{parts.on_board:,}" for parts in tables if parts.on_board},
                "models": "; ".join(dict.fromkeys(m.describe() for m in self.amplifiers.models)),
                "rails": ", ".join(rails),
                "V_ref": with_unit(self.v_ref, "V"),
                "time constant": with_unit(self.time_constant or None, "s"),
                "faults": " ".join(fault.name for fault in self.faults),
            },
        )

    # The netlist

    @property
    def nodes(self) -> tuple[str, ...]:
        """The names of the nodes, as in the deck."""
        return self.netlist.nodes

    @property
    def resistors(self) -> Resistors:
        """The table of resistors."""
        return self.netlist.resistors

    @property
    def capacitors(self) -> Capacitors:
        """The table of capacitors."""
        return self.netlist.capacitors

    @property
    def amplifiers(self) -> Amplifiers:
        """The table of amplifiers."""
        return self.netlist.amplifiers

    @property
    def sources(self) -> Sources:
        """The table of sources."""
        return self.netlist.sources

    @property
    def switches(self) -> Switches:
        """The table of switches."""
        return self.netlist.switches

    @property
    def diodes(self) -> Diodes:
        """The table of diodes."""
        return self.netlist.diodes

    @property
    def opamp(self) -> OpAmp | None:
        """The figures of its op-amps, if they are real."""
        return self.amplifiers.opamp

    @property
    def neurons(self) -> int:
        """How many neurons it has, not counting copies."""
        return len(self.states)

    def table(self, kind: type[P]) -> P:
        """Return its parts of one kind."""
        if kind in BESIDE_THE_NETLIST:
            return cast(P, getattr(self, kind.plural))
        return self.netlist.table(kind)

    def with_parts(self, *tables: Parts) -> Self:
        """Return the circuit with these tables in place of those of their kinds."""
        beside: dict[str, Any] = {
            parts.plural: parts for parts in tables if type(parts) in BESIDE_THE_NETLIST
        }
        netlist = self.netlist.with_parts(
            *(parts for parts in tables if parts.plural not in beside)
        )
        return replace(self, netlist=netlist, **beside)

    def with_nodes(self, *names: str) -> tuple[Self, Ints]:
        """Return the circuit with more nodes, and their indices."""
        netlist, added = self.netlist.with_nodes(names)
        return replace(self, netlist=netlist), added

    def with_added_sources(self, added: Sources) -> Self:
        """Return the circuit with more sources. Its stimulus follows the rows that they shift."""
        sources = self.sources.joined(added)
        order = np.argsort(sources.role, kind="stable")
        moved, stimulus = np.argsort(order), self.stimulus
        assert stimulus.prelude is None, "only a finished circuit is given one"
        pulses = {int(moved[row]): pulse for row, pulse in stimulus.pulses.items()}
        stimulus = replace(stimulus, inputs=moved[stimulus.inputs], pulses=pulses)
        return replace(self.with_parts(sources.take(order)), stimulus=stimulus)

    def board(self, index: int) -> Self:
        """Return one board of a circuit that stands for a batch of them."""
        return replace(
            self,
            netlist=self.netlist.board(index),
            stimulus=self.stimulus.board(index),
            converters=self.converters.board(index),
            comparators=self.comparators.board(index),
        )

    def placed(self, problem: Problem | Network) -> Problem | Network:
        """Return a problem as it would lie on this circuit's grid of neurons."""
        return problem

    def position(self, neuron: int) -> tuple[int, int]:
        """Return a neuron's row and column, counted from 1."""
        row, column = divmod(int(neuron), self.problem.shape[1])
        return row + 1, column + 1

    # Driving it

    @property
    def rails(self) -> dict[str, float]:
        """The voltage of each supply and reference that must come from outside, by its node."""
        sources = self.sources
        rows = sources.rows(Role.SUPPLY, Role.REFERENCE)
        outside = rows[sources.supply[rows] == GROUND]
        return {self.nodes[sources.node[row]]: float(sources.value[row]) for row in outside}

    @property
    def release(self) -> float:
        """When the reset ends and the circuit starts to solve, in seconds. Without one it is 0."""
        sources, pulses = self.sources, self.stimulus.pulses
        working = [row for row in sources.rows(Role.RESET) if sources.value[..., row].any()]
        return max((pulses[row].last_edge for row in working if row in pulses), default=0.0)

    @property
    def noise_driven(self) -> bool:
        """Whether its start noise decides its answer."""
        return False

    @property
    def is_smaller_on_a_bus(self) -> bool:
        """Whether ``wiring = "bus"`` would take fewer parts."""
        return False

    def restarted(self, draws: Draws) -> Self:
        """Return the circuit with the start noise of `draws`, if it has a state to start from."""
        return self

    def prepared_for(self, settings: Simulation) -> Self:
        """Return the circuit as these settings start it. Doing so twice changes nothing more."""
        return self

    @abstractmethod
    def analysis(self, settings: Simulation) -> Analysis:
        """Return what an engine must work out for the circuit to be read."""

    def notes(self) -> tuple[str, ...]:
        """Return the comments for the head of its deck."""
        rows, columns = self.problem.shape
        return (
            f"problem: {self.problem.kind}, {rows} x {columns} neurons",
            *self._reading_notes(),
            *(f"fault: {fault.name}" for fault in self.faults),
        )

    @abstractmethod
    def _reading_notes(self) -> tuple[str, ...]:
        """Return comments that say what the nodes are, and what their voltages mean."""

    # Reading and scoring it

    @abstractmethod
    def read(self, readings: Floats) -> Floats:
        """Return the outputs in the problem's units, from volts by board, reading and output."""

    @abstractmethod
    def margins(self, outputs: Floats) -> list[float | None]:
        """Return, for each board, how far its outputs are from changing the answer."""

    @abstractmethod
    def answers(self, outputs: Floats, settings: Simulation) -> list[Answer]:
        """Return what the outputs of each board amount to, if they are at rest."""

    @property
    @abstractmethod
    def reference(self) -> Reference:
        """The best and the average cost, which answers are scored against."""

    def scoring_facts(self) -> tuple[object, ...]:
        """Return what decides its scores, beyond its netlist and its problem's defining numbers."""
        return (f"{self.reference.optimum:.9g} {self.reference.average:.9g}",)

    def solution(self, outputs: Floats) -> Solution | None:
        """Return one board's valid answer in the problem's own labels, if it has such a form."""
        return None

    def conditional_quality(self, cost: float) -> float | None:
        """Return the q of a cost among the answers that the stuck outputs still allow."""
        return None

    def same_cost(self, one: float | None, other: float | None) -> bool:
        """Tell whether two runs gave the same answer, by their costs. None stands for no answer."""
        return one == other

    @abstractmethod
    def waveform_columns(self, waveforms: Waveforms) -> dict[str, Floats]:
        """Return the columns of its table of waveforms, by name."""

    def facts(self) -> dict[str, object]:
        """Return what `hopwire build` says of it, beyond the count of its parts."""
        return {}

    def instructions(self) -> list[str]:
        """Return lines that tell a designer how to drive the board and how to read it."""
        return []

    def approximations(self) -> list[str]:
        """Return a sentence for each function that its parts only approximate."""
        return []

    # Its stages

    @property
    def stage_outputs(self) -> Ints:
        """For each amplifier, the node that its stage drives, which may be behind a diode."""
        diodes, outs = self.diodes, self.amplifiers.out
        rows = diodes.rows(Role.RECTIFIER)
        behind = np.arange(len(self.nodes))
        behind[diodes.anode[rows]] = diodes.cathode[rows]
        behind[diodes.cathode[rows]] = diodes.anode[rows]
        return behind[outs]

    def output_range(self, amplifier: int) -> tuple[float, float]:
        """Return the lowest and the highest voltage that an amplifier's output can have."""
        return self.amplifiers.model_of(amplifier).output_range(self.supply)

    def ideal_rails(self) -> tuple[Floats, Floats]:
        """Return the low and the high rail that each amplifier without supply pins draws from."""
        high = np.full(len(self.amplifiers), self.supply)
        return -high, high

    @abstractmethod
    def amplifiers_of(self, stage: CopiedStage) -> Bools:
        """Tell for each amplifier whether it belongs to a kind of stage that can be copied."""

    @abstractmethod
    def weight_map(self) -> WeightMap:
        """Return its weights as they were built."""

    def is_layer_part(self, table: type[Parts]) -> Bools:
        """Tell which parts of a table stand for a neuron or a weight in a layer of a network."""
        return np.zeros(len(self.table(table)), bool)

    def error_class(self, table: type[Parts], row: int) -> str | None:
        """Return the class of behavioural error that a part's faults cause, if it has classes."""
        return None


C = TypeVar("C", bound=Circuit)
"""For a pass, a fault or a draw, each of which returns a circuit of the kind that it is given."""
