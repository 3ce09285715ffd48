"""From a circuit to its assembly: each component's stage, and each stage's section."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.decoupling import with_decoupling
from hopwire.circuits.packaging import served_rows
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.parts import SHARED, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.units import HIGH, LOW
from hopwire.exports import footprints
from hopwire.exports.catalogue import Catalogue, Fitted
from hopwire.exports.components import (
    GROUND_NET,
    Assembly,
    Component,
    Kind,
    Package,
    Section,
    Stage,
    Unit,
)
from hopwire.exports.connectors import connectors
from hopwire.exports.sexpr import literal
from hopwire.faults.variation import Variation

_HOLES = 4


class _Place(NamedTuple):
    """A section. They sort from the references, past the rows, to the summers that those share."""

    order: int
    title: str


_POWER = _Place(-3, "Power")
_SHARED_PLACES = {
    Role.SUPPLY: _POWER,
    Role.REFERENCE: _Place(-2, "References"),
    Role.INVERTER: _Place(-1, "Inverters"),
    Role.SUMMER: _Place(10**6, "Summers"),
}
_ELSEWHERE = _Place(10**6 + 1, "Shared parts")


@dataclass
class _OpenStage:
    """A stage that is still gathering its parts."""

    name: str
    place: _Place
    opamp: Unit | None = None
    parts: list[Component] = field(default_factory=list)
    switches: list[Unit] = field(default_factory=list)

    def closed(self) -> Stage:
        return Stage(self.name, self.opamp, tuple(self.parts), tuple(self.switches))


def assembled(circuit: Circuit, variation: Variation, title: str) -> Assembly:
    """Return all the components of a circuit of real parts. `variation` has their tolerances.

    Raises:
        InputError: A part is sold in no package that can be laid out.
    """
    catalogue = Catalogue(circuit, with_decoupling(circuit), variation)
    stages, small_parts = _Stages(catalogue.board), catalogue.small_parts()
    packages = stages.add_packages(catalogue, small_parts)
    taken = {part.designator for _, package in packages for part in package.supply_parts}
    for fitted in small_parts:
        if fitted.component.designator not in taken:
            stages.home_of(fitted.parts, fitted.row, fitted.component.nets).parts.append(
                fitted.component
            )

    rails = _rails(circuit)
    power = _OpenStage(_POWER.title, _POWER)
    power.parts = [part for stage in stages.all if stage.place == _POWER for part in stage.parts]
    _add_test_points(circuit, power, rails, stages.all)
    sections = [
        Section(
            title=place.title,
            stages=tuple(stage.closed() for stage in stages.all if stage.place == place),
            packages=tuple(package for own, package in packages if own == place),
        )
        for place in sorted({stage.place for stage in stages.all} - {_POWER})
    ]
    return Assembly(
        title=literal(title),
        circuit=circuit,
        sections=tuple(sections),
        power=power.closed(),
        connectors=connectors(circuit),
        holes=tuple(map(_hole, range(1, _HOLES + 1))),
        rails=rails,
    )


class _Stages:
    """The stages of a board. Each op-amp has one, and so has each block without any."""

    def __init__(self, board: Circuit) -> None:
        self._board = board
        self._of_block: dict[int, list[_OpenStage]] = defaultdict(list)
        self._rows = {
            table: served_rows(board, parts) for table, parts in board.netlist.tables.items()
        }

    @property
    def all(self) -> list[_OpenStage]:
        """The stages, neuron by neuron, and within a neuron in the order of its blocks."""
        return [stage for _, stage in sorted(self._in_order(), key=lambda pair: pair[0])]

    def _in_order(self) -> Iterator[tuple[tuple[int, int], _OpenStage]]:
        neuron_of = np.full(len(self._board.netlist.block_names), self._board.neurons)
        for parts in (self._board.resistors, self._board.switches, self._board.amplifiers):
            neuron_of[parts.block] = np.where(
                parts.neuron == SHARED, self._board.neurons, parts.neuron
            )
        for block, stages in self._of_block.items():
            for stage in stages:
                yield (int(neuron_of[block]), block), stage

    def add_packages(
        self, catalogue: Catalogue, small_parts: Sequence[Fitted]
    ) -> list[tuple[_Place, Package]]:
        """Give each op-amp its stage, and each switch to the stage that it is across."""
        board, found = self._board, []
        supply_parts: dict[tuple[int, Role, str | None], list[Component]] = defaultdict(list)
        for fitted in small_parts:
            own_end = fitted.component.nets[1 if fitted.role is Role.FUSE else 0]
            supply_parts[fitted.block, fitted.role, own_end].append(fitted.component)

        for row in range(len(board.packages)):  # those of the op-amps come first
            chip, units = catalogue.package(row), board.table(board.packages.unit_table(row))
            rows = board.packages.unit_rows(row, board.netlist).tolist()
            for index, own in enumerate(rows):
                unit = Unit(chip, index)
                if isinstance(units, Amplifiers):
                    self._new(units, own).opamp = unit
                else:
                    self.home_of(units, own, [unit.net("a"), unit.net("b")]).switches.append(unit)
            block = int(board.packages.block[row])
            keys = [
                (block, r, chip.net_on(p))
                for r in (Role.DECOUPLING, Role.FUSE)
                for p in (HIGH, LOW)
            ]
            package = Package(
                component=chip,
                supply_parts=tuple(supply_parts[key].pop(0) for key in keys if supply_parts[key]),
                spares=tuple(Unit(chip, k) for k in range(len(rows), board.packages.channels[row])),
            )
            found.append((self._place(units, rows[0]), package))
        return found

    def home_of(self, parts: Parts, row: int, nets: Sequence[str | None]) -> _OpenStage:
        """Return the stage in a part's block whose summing node it is on, or else whose output."""
        stages = self._of_block[int(parts.block[row])]
        for stage in stages:
            if stage.opamp and stage.opamp.net("minus") in nets:
                return stage
        for stage in stages:  # it follows another in series
            if isinstance(parts, Resistors) and any(p.nets[-1] == nets[0] for p in stage.parts):
                return stage
        for stage in stages:
            if stage.opamp and stage.opamp.net("out") in nets:
                return stage
        for stage in stages:  # it is on the output behind a diode
            if any(net != GROUND_NET and net in nets for part in stage.parts for net in part.nets):
                return stage
        return stages[0] if stages else self._new(parts, row)

    def _new(self, parts: Parts, row: int) -> _OpenStage:
        block = int(parts.block[row])
        stage = _OpenStage(self._board.netlist.block_names[block], self._place(parts, row))
        self._of_block[block].append(stage)
        return stage

    def _place(self, parts: Parts, row: int) -> _Place:
        problem, grid_row = self._board.problem, int(self._rows[type(parts)][row])
        if grid_row == SHARED:
            role = self._board.netlist.block_roles[parts.block[row]]
            return _SHARED_PLACES.get(role, _ELSEWHERE)
        if problem.shape[1] == 1:
            return _Place(0, "Neurons")
        return _Place(
            grid_row, f"{'Layer' if problem.axes[0] == 'layer' else 'Row'} {grid_row + 1}"
        )


def _rails(circuit: Circuit) -> tuple[str, str]:
    """Return the nets that the packages draw on, which lie behind any diodes of backup supplies."""
    sources = circuit.sources
    rows = (
        sources.rows(Role.ORING) if circuit.hardware.backup_supplies else sources.rows(Role.SUPPLY)
    )
    low, high = (circuit.nodes[node] for node in sources.node[rows[sources.value[rows].argsort()]])
    return high, low


def _add_test_points(
    circuit: Circuit, power: _OpenStage, rails: tuple[str, str], stages: Sequence[_OpenStage]
) -> None:
    """Give a pad to ground, the rails, the references, the neurons' states and the summers."""
    amplifiers, sources, numbers = circuit.amplifiers, circuit.sources, count(1)
    shared = amplifiers.out[amplifiers.rows(Role.REFERENCE, Role.SUMMER)]
    driven = np.concatenate([sources.node[sources.chips], shared[_is_direct(circuit, shared)]])
    wanted = {circuit.nodes[node] for node in (*driven, *circuit.states)}

    def pad(net: str) -> Component:
        return Component(
            designator=f"TP{next(numbers)}",
            kind=Kind.TEST_POINT,
            value=net,
            footprint=footprints.TEST_PAD,
            nets=(net,),
        )

    power.parts += map(pad, (GROUND_NET, *rails))
    for stage in stages:
        for net in _driven_nets(stage):
            if net in wanted:
                wanted.remove(net)
                stage.parts.append(pad(net))


def _is_direct(circuit: Circuit, outs: Ints) -> Bools:
    """Tell which op-amps' outputs are their stages', and do not drive a rectifier's diodes."""
    diodes = circuit.diodes
    return ~np.isin(outs, np.append(diodes.anode, diodes.cathode))


def _driven_nets(stage: _OpenStage) -> Iterator[str]:
    """Yield the nets that a stage may be the source of."""
    if stage.opamp:
        yield stage.opamp.net("out")
    for part in list(stage.parts):
        if part.kind in (Kind.DIODE, Kind.CAPACITOR, Kind.REFERENCE):
            yield from filter(None, part.nets)


def _hole(number: int) -> Component:
    return Component(
        designator=f"H{number}",
        kind=Kind.MOUNTING_HOLE,
        value="M3",
        footprint=footprints.M3_HOLE,
        nets=(),
    )
