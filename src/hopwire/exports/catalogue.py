"""The real component that stands for each part of a circuit: its value, its size and its pins."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from quantiphy import Quantity

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.ratings import ratings
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import FUSE_AMPS, ORING_DIODE, REFERENCE_CHIP
from hopwire.devices.switch import Switches
from hopwire.devices.units import GROUND_PIN, HIGH, NOT_CONNECTED, Pin
from hopwire.errors import InputError
from hopwire.exports import footprints
from hopwire.exports.bom import tolerances_as_bought
from hopwire.exports.components import GROUND_NET, Component, Kind
from hopwire.faults.variation import Variation
from hopwire.settings import engineering

REFERENCE_PINOUT = (GROUND_PIN, GROUND_PIN, NOT_CONNECTED, HIGH, NOT_CONNECTED, Pin("out"))
SIGNAL_DIODE = "1N4148WS"

_REFERENCE_ORDER_CODE = "LT6656AIS6-1.25"
_RESISTOR_SIZES = (0.1, "0603"), (0.125, "0805"), (0.25, "1206"), (0.5, "2010"), (1.0, "2512")
"""The most watts that each size is commonly rated for."""
_TIMING_SIZES = (
    (1e-9, "0603", "C0G"),
    (10e-9, "0805", "C0G"),
    (220e-9, "1206", "C0G"),
    (10e-6, "1206", "X7R"),
)
_OTHER_SIZES = (100e-9, "0603", "X7R"), (1e-6, "0805", "X7R"), (10e-6, "1206", "X7R")
"""The most farads of each size and dielectric. Timing capacitors are C0G as far as that is sold."""
_ROUNDING = 1 + 1e-9


class Fitted(NamedTuple):
    """A component, and the row of the circuit's table that it stands for."""

    component: Component
    parts: Parts
    row: int

    @property
    def block(self) -> int:
        """The block of the circuit that it is in."""
        return int(self.parts.block[self.row])

    @property
    def role(self) -> Role:
        """What it is for."""
        return Role(self.parts.role[self.row])


class Catalogue:
    """Chooses the components of a circuit. `board` is that circuit with its decoupling."""

    def __init__(self, circuit: Circuit, board: Circuit, variation: Variation) -> None:
        self._circuit, self.board, self._variation = circuit, board, variation

    def net(self, node: int) -> str:
        """Return the name of a node's net."""
        return GROUND_NET if node == GROUND else self.board.nodes[node]

    def small_parts(self) -> list[Fitted]:
        """Return all but the packages of op-amps and switches."""
        return [*self._resistors(), *self._capacitors(), *self._diodes(), *self._supply_parts()]

    def package(self, row: int) -> Component:
        """Return a package of op-amps or switches. Each spare op-amp is a follower of ground."""
        packages, netlist = self.board.packages, self.board.netlist
        units, name = netlist.table(packages.unit_table(row)), packages.designator(row)
        product, pinout = units.product(packages.unit_rows(row, netlist)[0]), packages.pinout(row)
        assert product
        assert product.name
        footprint = footprints.soic(len(pinout))
        is_switch = isinstance(units, Switches)
        if not is_switch and product.package != footprint.package:
            raise InputError(
                f"hardware.amplifier: only the {footprint.package} of the {product.name} can be "
                f'laid out; give package = "{footprint.package}" if it is sold in that, or choose '
                "another part"
            )

        def net(pin: Pin, node: int | None) -> str | None:
            if node is not None:
                return self.net(node)
            return None if pin == NOT_CONNECTED else f"spare_{name.lower()}_{pin.unit + 1}"

        return Component(
            designator=name,
            kind=Kind.SWITCH if is_switch else Kind.OPAMP,
            value=product.name,
            footprint=footprint,
            nets=tuple(map(net, pinout, packages.pin_nodes(row, netlist))),
            pinout=pinout,
            part_number=product.name,
        )

    def _resistors(self) -> Iterator[Fitted]:
        parts, watts = self.board.resistors, ratings(self.board, Resistors)
        tolerances = tolerances_as_bought(self._circuit, parts, self._variation)
        tempco = f"{self.board.hardware.tempco:g}ppm/K"
        for row in parts.bought_rows().tolist():
            sizes = [pair for pair in _RESISTOR_SIZES if watts[row] <= pair[0]]
            if not sizes:
                raise InputError(
                    f"{parts.designator(row)} must be rated for {watts[row]:g} W, which no chip "
                    "resistor is; raise hardware.min_resistance, or lower the supply"
                )
            rating, size = sizes[0]
            specification = f"{100 * tolerances[row]:g}% {rating:g}W {tempco}"
            footprint = footprints.chip("R", size)
            yield self._passive(parts, row, Kind.RESISTOR, footprint, specification)

    def _capacitors(self) -> Iterator[Fitted]:
        parts, volts = self.board.capacitors, ratings(self.board, Capacitors)
        tolerances = tolerances_as_bought(self._circuit, parts, self._variation)
        for row in parts.bought_rows().tolist():
            farads = float(parts.value[row])
            on_sale = _TIMING_SIZES if parts.role[row] == Role.TIMING else _OTHER_SIZES
            sizes = [size for size in on_sale if farads <= size[0] * _ROUNDING]
            if not sizes:
                raise InputError(
                    f"{parts.designator(row)} is {engineering(farads, 'F')}, and chip "
                    f"capacitors end at {engineering(on_sale[-1][0], 'F')}; choose a quicker "
                    "amplifier, a shorter hardware.time_constant or a lower max_load"
                )
            _, size, dielectric = sizes[0]
            specification = f"{100 * tolerances[row]:g}% {volts[row]:g}V {dielectric}"
            footprint = footprints.chip("C", size)
            yield self._passive(parts, row, Kind.CAPACITOR, footprint, specification)

    def _passive(
        self,
        parts: Resistors | Capacitors,
        row: int,
        kind: Kind,
        footprint: footprints.Footprint,
        specification: str,
    ) -> Fitted:
        component = Component(
            designator=parts.designator(row),
            kind=kind,
            value=str(Quantity(float(parts.value[row])).render(prec=4)),
            footprint=footprint,
            nets=self._nets([parts.a[row], parts.b[row]]),
            specification=specification,
        )
        return Fitted(component, parts, row)

    def _diodes(self) -> Iterator[Fitted]:
        parts = self.board.diodes
        for row in parts.bought_rows().tolist():
            component = Component(
                designator=parts.designator(row),
                kind=Kind.DIODE,
                value=SIGNAL_DIODE,
                footprint=footprints.SOD_323,
                nets=self._nets([parts.cathode[row], parts.anode[row]]),
                part_number=SIGNAL_DIODE,
            )
            yield Fitted(component, parts, row)

    def _supply_parts(self) -> Iterator[Fitted]:
        """Yield the reference chips, the fuses, and the two diodes of each backed-up rail."""
        parts, diode_numbers = self.board.sources, count(len(self.board.diodes) + 1)
        for row in parts.chips.tolist():
            supply, out = self._nets([parts.supply[row], parts.node[row]])
            nets = {GROUND_PIN: GROUND_NET, HIGH: supply, Pin("out"): out}
            component = Component(
                designator=parts.designator(row),
                kind=Kind.REFERENCE,
                value=REFERENCE_CHIP,
                footprint=footprints.TSOT_23_6,
                nets=tuple(map(nets.get, REFERENCE_PINOUT)),
                pinout=REFERENCE_PINOUT,
                part_number=_REFERENCE_ORDER_CODE,
            )
            yield Fitted(component, parts, row)
        for row in parts.rows(Role.FUSE).tolist():
            component = Component(
                designator=parts.designator(row),
                kind=Kind.FUSE,
                value=f"{1000 * FUSE_AMPS:g}mA",
                footprint=footprints.chip("Fuse", "1206"),
                nets=self._nets([parts.supply[row], parts.node[row]]),
            )
            yield Fitted(component, parts, row)
        for row in parts.rows(Role.ORING).tolist():
            for supply in (parts.supply[row], parts.backup[row]):
                ends = [parts.node[row], supply]
                component = Component(
                    designator=f"D{next(diode_numbers)}",
                    kind=Kind.SCHOTTKY,
                    value=ORING_DIODE,
                    footprint=footprints.SMA,
                    nets=self._nets(ends if parts.value[row] > 0 else ends[::-1]),
                    part_number=ORING_DIODE,
                )
                yield Fitted(component, parts, row)

    def _nets(self, nodes: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.net(int(node)) for node in nodes)
