"""The faults that a part can have."""

import re
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from hopwire.arrays import Bools, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.models import IdealOpAmp, Inverter, OpAmp, Sigmoid, Transfer
from hopwire.circuits.parts import (
    GROUND,
    Amplifiers,
    Capacitors,
    Resistors,
    Role,
    Sources,
    Switches,
)
from hopwire.errors import InputError, at, suggest
from hopwire.faults.architectures import PHYSICAL
from hopwire.faults.fault import Edit, Fault
from hopwire.faults.places import Site, parse_place
from hopwire.settings import Growth, Ohms, Seconds, Volts

OPEN_OHMS, SHORT_OHMS = 1e9, 1.0
_STRAY_FARADS = 1e-12


def _reliable(ohms: float) -> float:
    if not 1e-3 <= ohms <= 1e12:  # outside these, ngspice gives wrong voltages and no warning
        raise InputError(f"{ohms:g} Ω cannot be simulated reliably; use 0.001 to 1e+12")
    return ohms


_OHMS = Annotated[Ohms, AfterValidator(_reliable)]
_VOLTS = Annotated[Volts, Field(ge=-100, le=100)]


class Open(Fault):
    """A resistor or a switch becomes 1 GΩ, or `value`. A capacitor leaves 1 pF of stray."""

    kind, example = "open", "R12"
    tables, values = (Resistors, Capacitors, Switches), _OHMS

    def edit(self, circuit: Circuit, site: Site) -> Edit:
        if site.table is not Capacitors:
            return Edit("value", 0, self.value or OPEN_OHMS)
        if self.value:
            raise InputError("an open capacitor has no resistance; drop the value")
        return Edit("value", 0, _STRAY_FARADS)


class Short(Fault):
    """A resistor becomes 1 Ω, or `value`. A capacitor or a switch gets that across it."""

    kind, example = "short", "R12=100"
    tables, values = (Resistors, Capacitors, Switches), _OHMS

    def edit(self, circuit: Circuit, site: Site) -> Edit | None:
        return Edit("value", 0, self.value or SHORT_OHMS) if site.table is Resistors else None

    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        table, row = circuit.table(sites[0].table), sites[0].row
        if isinstance(table, Capacitors | Switches):
            return _joined(circuit, table.a[row], table.b[row], self.value or SHORT_OHMS)
        return super().apply(circuit, sites)


class Drift(Fault):
    """A resistor, a capacitor or a source changes by the share `value`, or by 20%."""

    kind, example = "drift", "R12=-10%"
    tables, values = (Resistors, Capacitors, Sources), Growth
    usual = 0.2

    def edit(self, circuit: Circuit, site: Site) -> Edit:
        return Edit("value", 1 + (self.usual if self.value is None else self.value), 0)


class Lost(Fault):
    """A supply, a reference or a control line stays at 0 V."""

    kind, example, tables = "lost", "ref_pos", (Sources,)

    def edit(self, circuit: Circuit, site: Site) -> Edit:
        return Edit("value", 0, 0)


class Offset(Fault):
    """An amplifier gets `value` volts more at its input, or 10 mV."""

    kind, example = "offset", "2,6=5mV"
    tables, values = (Amplifiers,), _VOLTS
    usual = 10e-3

    def edit(self, circuit: Circuit, site: Site) -> Edit:
        return Edit("offset", 1, self.usual if self.value is None else self.value)


class _OnOutput(Fault):
    example = "2,6"
    tables = (Amplifiers,)
    high: ClassVar[bool]

    def level(self, circuit: Circuit, row: int) -> float:
        """The top or the bottom of an amplifier's own swing."""
        return circuit.swing(row)[self.high]


class _Stuck(_OnOutput):
    def edit(self, circuit: Circuit, site: Site) -> Edit:
        return Edit("held", 0, self.level(circuit, site.row))


class StuckHigh(_Stuck):
    """A neuron's output is held at V_ref, or another amplifier's at the top of its swing."""

    kind, high = "stuck-high", True


class StuckLow(_Stuck):
    """A neuron's output is held at 0, or another amplifier's at the bottom of its swing."""

    kind, high = "stuck-low", False


class Dead(_Stuck):
    """An amplifier's output is held at 0 V."""

    kind, example = "dead", "n2_6"

    def level(self, circuit: Circuit, row: int) -> float:
        return 0.0


class _Loading(_OnOutput):
    """Something outside fights an output, which is left in place."""

    unfit = 'an ideal op-amp overcomes any load; use amplifier = "opamp"'

    @classmethod
    def fits(cls, circuit: Circuit, rows: Ints) -> Bools:
        yields = np.array([not isinstance(model, IdealOpAmp) for model in circuit.models])
        return np.asarray(yields[circuit.amplifiers.model[rows]])

    def exposed(self, circuit: Circuit, row: int) -> tuple[Circuit, int]:
        """The output's node. An ideal amplifier first gets a real one's output resistance."""
        parts = circuit.amplifiers
        node = int(parts.out[row])
        if (inner := f"x{row + 1}") == circuit.nodes[node]:
            return circuit, int(circuit.resistors.a[circuit.resistors.b == node][0])
        if isinstance(circuit.models[parts.model[row]], Sigmoid | Transfer | Inverter):
            behind = len(circuit.nodes)
            circuit = replace(
                circuit.having(parts.changed(row, out=behind)), nodes=(*circuit.nodes, inner)
            )
            circuit = _joined(circuit, node, behind, OpAmp().output_resistance)
        return circuit, node


class _Rail(_Loading):
    example, values = "2,6=100", _OHMS

    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        circuit, node = self.exposed(circuit, sites[0].row)
        name, volts = ("vcc", circuit.supply) if self.high else ("vee", -circuit.supply)
        if name not in circuit.nodes:
            circuit = _with_source(circuit, name, value=volts)
        return _joined(circuit, node, circuit.nodes.index(name), self.value or SHORT_OHMS)


class RailHigh(_Rail):
    """An output is bridged to the positive supply through 1 Ω, or `value`."""

    kind, high = "rail-high", True


class RailLow(_Rail):
    """An output is bridged to the negative supply through 1 Ω, or `value`."""

    kind, high = "rail-low", False


class Bridge(_Loading):
    """Two outputs are bridged through 1 Ω, or `value`."""

    kind, example, values, ends = "bridge", "2,6+2,7=100", _OHMS, 2

    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        if sites[0] == sites[1]:
            raise InputError("both ends are one output; name two")
        circuit, one = self.exposed(circuit, sites[0].row)
        circuit, other = self.exposed(circuit, sites[1].row)
        return _joined(circuit, one, other, self.value or SHORT_OHMS)


class _Upset(_Loading):
    """Unless told otherwise, it lasts for τ and starts 30 τ after the reset."""

    example, timed = "2,6=50us@1ms", True
    values = Annotated[Seconds, Field(ge=1e-12, le=1e6)]

    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        if circuit.feeds_forward:
            raise InputError("a network keeps no state to upset; use a lasting fault")
        row, tau = sites[0].row, circuit.time_constant
        on = circuit.release + (30 * tau if self.start is None else self.start)
        circuit, node = self.exposed(circuit, row)
        circuit = _with_source(
            circuit, f"upset{row + 1}", value=1, on=on, off=on + (self.value or tau)
        )
        pins = {"a": node, "b": GROUND, "control": len(circuit.nodes) - 1}
        level = self.level(circuit, row)
        return circuit.having(
            circuit.switches.extended(role=Role.FAULT, value=SHORT_OHMS, level=level, **pins)
        )


class UpsetHigh(_Upset):
    """An output is forced high for `value` seconds from `start`, and then let go."""

    kind, high = "upset-high", True


class UpsetLow(_Upset):
    """An output is forced low for `value` seconds from `start`, and then let go."""

    kind, high = "upset-low", False


def _joined(circuit: Circuit, a: int, b: int, ohms: float) -> Circuit:
    return circuit.having(circuit.resistors.extended(role=Role.FAULT, a=a, b=b, value=ohms))


def _with_source(circuit: Circuit, name: str, **columns: float) -> Circuit:
    sources = circuit.sources.extended(role=Role.FAULT, node=len(circuit.nodes), **columns)
    return replace(circuit, sources=sources, nodes=(*circuit.nodes, name))


KINDS: dict[str, type[Fault]] = {
    fault.kind: fault
    for fault in [
        *(Open, Short, Drift, Lost, Offset, StuckHigh, StuckLow, Dead),
        *(RailHigh, RailLow, Bridge, UpsetHigh, UpsetLow),
    ]
}
KINDS |= {fault.kind: fault for fault in PHYSICAL}


def kind_named(name: str) -> type[Fault]:
    """The class of a kind of fault."""
    if name.lower() not in KINDS:
        raise InputError(f"unknown kind of fault; {suggest(name, KINDS)}")
    return KINDS[name.lower()]


def parse_fault(text: str) -> Fault:
    """Read a name such as ``stuck-high:2,6``, ``short:R12=100`` or ``upset-low:2,6=1us@1ms``."""
    match = re.fullmatch(r"(?s)([^:]*):?([^=@]*)(?:=([^@]*))?(?:@(.*))?", text)
    assert match
    with at(repr(text)):
        places = (parse_place(place.strip()) for place in match[2].split("+"))
        return kind_named(match[1].strip())(*places, value=match[3], start=match[4])
