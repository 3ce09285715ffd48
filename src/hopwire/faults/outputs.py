"""The faults of an amplifier's output: stuck, bridged, or forced for a moment."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hopwire.arrays import Bools, Ints
from hopwire.circuits.circuit import C, Circuit
from hopwire.circuits.interface import Comparators, Converters
from hopwire.circuits.places import Site
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.failures import OPEN_OHMS, SHORT_OHMS, Edit, Shunt
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.roles import Role, Signal
from hopwire.errors import InputError
from hopwire.faults.fault import Fault, FaultOhms
from hopwire.faults.shorts import with_fault_resistor
from hopwire.netlist.stimulus import Pulse
from hopwire.networks.network import Network
from hopwire.settings import Seconds

_USUAL_UPSET_START = 30
"""In time constants after the reset, by when a healthy circuit has settled."""


class _OutputFault(Fault):
    example = "2,6"
    tables: ClassVar[tuple[type[Parts], ...]] = (Amplifiers,)
    is_high: ClassVar[bool]

    def level(self, circuit: Circuit, row: int) -> float:
        """Return the top or the bottom of an amplifier's own swing."""
        low, high = circuit.output_range(row)
        return high if self.is_high else low


class _Stuck(_OutputFault):
    tables = (Amplifiers, Converters, Comparators)

    def effect(self, circuit: Circuit, site: Site) -> Edit | Shunt:
        if site.table is not Amplifiers:
            return site.table.fault_modes[self.kind](None)
        return Edit.to(self.level(circuit, site.row), column="held")


class StuckHigh(_Stuck):
    """A neuron's output is held at V_ref, or another amplifier's at the top of its swing."""

    kind, is_high = "stuck-high", True


class StuckLow(_Stuck):
    """A neuron's output is held at 0 V, or another amplifier's at the bottom of its swing."""

    kind, is_high = "stuck-low", False


class Dead(_OutputFault):
    """An amplifier's output is held at 0 V, and so is that of its stage if it is a rectifier."""

    kind, example = "dead", "n2_6"

    def effect(self, circuit: Circuit, site: Site) -> Edit | None:
        return None if len(circuit.diodes) else Edit.to(0.0, column="held")

    def apply(self, circuit: C, sites: list[Site]) -> C:
        return silenced(circuit, np.array([sites[0].row]))


class _Loading(_OutputFault):
    """Something outside pulls on an output, and the amplifier goes on driving it."""

    why_unfit = 'an ideal op-amp overcomes any load; use amplifier = "opamp"'

    @classmethod
    def fits(cls, circuit: Circuit, rows: Ints) -> Bools:
        return np.asarray(circuit.amplifiers.each(lambda model: model.can_be_loaded)[rows])


class _Rail(_Loading):
    example, value_type = "2,6=100", FaultOhms

    def apply(self, circuit: C, sites: list[Site]) -> C:
        circuit, output = _loadable_output(circuit, sites[0].row)
        circuit, rail = self._rail(circuit, sites[0].row)
        return with_fault_resistor(circuit, output, rail, self.value or SHORT_OHMS)

    def _rail(self, circuit: C, row: int) -> tuple[C, int]:
        """Return an amplifier's own supply, or else that of the others, or else a new source."""
        amplifiers = circuit.amplifiers
        supplied = np.flatnonzero(amplifiers.high != amplifiers.low)
        if supplied.size:
            pins = amplifiers.high if self.is_high else amplifiers.low
            return circuit, int(pins[row if row in supplied else supplied[0]])
        name, volts = ("vcc", circuit.supply) if self.is_high else ("vee", -circuit.supply)
        sources = circuit.sources
        for node in sources.node[sources.rows(Role.FAULT)].tolist():
            if circuit.nodes[node].rstrip("_") == name:
                return circuit, node
        return _with_fault_source(circuit, name, volts)


class RailHigh(_Rail):
    """An output is bridged to the positive supply through 1 Ω, or `value` ohms."""

    kind, is_high = "rail-high", True


class RailLow(_Rail):
    """An output is bridged to the negative supply through 1 Ω, or `value` ohms."""

    kind, is_high = "rail-low", False


class Bridge(_Loading):
    """Two outputs are bridged through 1 Ω, or `value` ohms."""

    kind, example = "bridge", "2,6+2,7=100"
    value_type, ends = FaultOhms, 2

    @classmethod
    def counts(cls, circuit: Circuit, table: type[Parts], rows: Ints) -> Ints:
        """A campaign's bridge needs a partner of the same role."""
        roles = circuit.amplifiers.role
        fits = cls.fits(circuit, np.arange(len(roles)))
        count_in_role = np.bincount(roles[fits], minlength=len(Role))
        return np.asarray(fits[rows] & (count_in_role[roles[rows]] >= cls.ends), int)

    @classmethod
    def sites(cls, circuit: Circuit, site: Site, index: int) -> list[Site]:
        """A campaign's bridge goes to the next suitable amplifier of the same role."""
        alike = circuit.amplifiers.rows(Role(circuit.amplifiers.role[site.row]))
        alike = alike[cls.fits(circuit, alike)]
        following = alike[(np.searchsorted(alike, site.row) + 1) % len(alike)]
        return [site, Site(site.table, int(following))]

    def apply(self, circuit: C, sites: list[Site]) -> C:
        if sites[0] == sites[1]:
            raise InputError("both ends are one output; name two")
        circuit, one = _loadable_output(circuit, sites[0].row)
        circuit, other = _loadable_output(circuit, sites[1].row)
        return with_fault_resistor(circuit, one, other, self.value or SHORT_OHMS)


class _Upset(_Loading):
    example, is_timed = "2,6=50us@1ms", True
    value_type = Annotated[Seconds, Field(ge=1e-12, le=1e6)]

    def apply(self, circuit: C, sites: list[Site]) -> C:
        if isinstance(circuit.problem, Network):
            raise InputError("a network keeps no state to upset; use a lasting fault")
        row, tau = sites[0].row, circuit.time_constant
        on = circuit.release + (_USUAL_UPSET_START * tau if self.start is None else self.start)
        pulse = Pulse(on, off=on + (self.value or tau))

        circuit, output = _loadable_output(circuit, row)
        circuit, control = _with_fault_source(
            circuit, f"upset{row + 1}", circuit.switches.closed_volts
        )
        switches = circuit.switches.extended(
            role=Role.FAULT,
            a=output,
            b=GROUND,
            control=control,
            value=SHORT_OHMS,
            level=self.level(circuit, row),
        )
        stimulus = circuit.stimulus.with_pulse(len(circuit.sources) - 1, pulse)
        return replace(circuit.with_parts(switches), stimulus=stimulus)


class UpsetHigh(_Upset):
    """An output is forced high for `value` seconds from `start`, and is then let go.

    By default that lasts for one time constant, and starts 30 of them after the reset.
    """

    kind, is_high = "upset-high", True


class UpsetLow(_Upset):
    """An output is forced low for `value` seconds from `start`, and is then let go.

    By default that lasts for one time constant, and starts 30 of them after the reset.
    """

    kind, is_high = "upset-low", False


def silenced(circuit: C, rows: Ints) -> C:
    """Return the circuit with the stages of some amplifiers at 0 V.

    A rectifier also loses its feedback, through which some of its input would pass the diode.
    """
    amplifiers, resistors = circuit.amplifiers, circuit.resistors
    outputs = circuit.stage_outputs[rows]
    behind_diodes = outputs[outputs != amplifiers.out[rows]]
    is_leak = (resistors.signal == Signal.FEEDBACK) & np.isin(resistors.b, behind_diodes)
    return circuit.with_parts(
        amplifiers.changed(rows, held=0),
        resistors.changed(np.flatnonzero(is_leak), value=OPEN_OHMS),
    )


def _loadable_output(circuit: C, row: int) -> tuple[C, int]:
    """Return an amplifier's output node. An ideal one first gets a real one's output resistance."""
    amplifiers, resistors = circuit.amplifiers, circuit.resistors
    output = int(amplifiers.out[row])
    if not amplifiers.model_of(row).is_ideal:
        return circuit, output
    existing = np.flatnonzero((resistors.signal == Signal.OUTPUT) & (resistors.b == output))
    if existing.size:
        return circuit, int(resistors.a[existing[0]])
    circuit, (inner,) = circuit.with_nodes(f"x{row + 1}")
    circuit = circuit.with_parts(amplifiers.changed(row, out=inner))
    ohms = OpAmp().output_resistance
    return with_fault_resistor(circuit, output, inner, ohms, signal=Signal.OUTPUT), output


def _with_fault_source(circuit: C, name: str, volts: float) -> tuple[C, int]:
    """Return the circuit with one more source, which drives a new node, and that node."""
    circuit, (node,) = circuit.with_nodes(name)
    sources = circuit.sources.extended(role=Role.FAULT, node=node, value=volts)
    return circuit.with_parts(sources), int(node)
