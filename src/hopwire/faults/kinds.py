"""The faults that a part can have, and their names, such as ``open:R12``."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from hopwire.circuits.circuit import Circuit, Damage
from hopwire.circuits.parts import Role
from hopwire.errors import InputError, at, suggest
from hopwire.settings import OHMS, quantity

LOWEST_OHMS, HIGHEST_OHMS = 1e-3, 1e12
"""Outside these, ngspice gives wrong voltages and no warning."""


class Fault(ABC):
    """One thing wrong with one part. `str` gives the name that `parse_fault` reads."""

    kind: ClassVar[str]

    @abstractmethod
    def site(self, circuit: Circuit) -> str:
        """The designator of the part that fails."""

    @abstractmethod
    def apply(self, circuit: Circuit) -> tuple[Circuit, int]:
        """The damaged circuit, and the neuron that the part belongs to."""

    @classmethod
    @abstractmethod
    def parse(cls, place: str) -> Self:
        """From what follows the colon in its name."""


@dataclass(frozen=True)
class _ResistorFault(Fault):
    part: str
    resistance: float = 1.0

    def __post_init__(self) -> None:
        if not LOWEST_OHMS <= self.resistance <= HIGHEST_OHMS:
            raise InputError(
                f"{self.resistance:g} Ω cannot be simulated reliably; "
                f"use {LOWEST_OHMS:g} to {HIGHEST_OHMS:g}"
            )

    def __str__(self) -> str:
        usual = self.resistance == type(self)(self.part).resistance
        return f"{self.kind}:{self.part}" + ("" if usual else f"={self.resistance:.12g}")

    def site(self, circuit: Circuit) -> str:
        return circuit.resistors.designator(self._row(circuit))

    def apply(self, circuit: Circuit) -> tuple[Circuit, int]:
        row = self._row(circuit)
        resistors = circuit.resistors.changed(row, value=self.resistance)
        return replace(circuit, resistors=resistors), int(resistors.neuron[row])

    @classmethod
    def parse(cls, place: str) -> Self:
        if not (match := re.fullmatch(r"(\w+) *(?:=(.+))?", place)):
            raise InputError(f"needs a resistor; write it like {cls.kind}:R12")
        return cls(match[1].upper(), *([quantity(match[2], *OHMS)] if match[2] else []))

    def _row(self, circuit: Circuit) -> int:
        match = re.fullmatch("[Rr]([0-9]{1,9})", self.part)
        if not match or not 1 <= int(match[1]) <= len(circuit.resistors):
            raise InputError(f"there is no such resistor; use R1 to R{len(circuit.resistors)}")
        return int(match[1]) - 1


@dataclass(frozen=True)
class Open(_ResistorFault):
    """A resistor goes open. Its node loses the load as well as the weight."""

    kind = "open"
    resistance: float = 1e9


@dataclass(frozen=True)
class Short(_ResistorFault):
    """A resistor goes short."""

    kind = "short"
    resistance: float = 1.0


@dataclass(frozen=True)
class _Stuck(Fault):
    row: int
    column: int

    level: ClassVar[float]

    def __str__(self) -> str:
        return f"{self.kind}:{self.row},{self.column}"

    def site(self, circuit: Circuit) -> str:
        return circuit.amplifiers.designator(self._amplifier(circuit))

    def apply(self, circuit: Circuit) -> tuple[Circuit, int]:
        row = self._amplifier(circuit)
        amplifiers = circuit.amplifiers.changed(row, held=self.level * circuit.v_ref)
        return replace(circuit, amplifiers=amplifiers), int(amplifiers.neuron[row])

    @classmethod
    def parse(cls, place: str) -> Self:
        if not (match := re.fullmatch(r"\(?([0-9]{1,9}) *, *([0-9]{1,9})\)?", place)):
            raise InputError(f"needs a row and a column; write it like {cls.kind}:2,6")
        return cls(int(match[1]), int(match[2]))

    def _amplifier(self, circuit: Circuit) -> int:
        rows, columns = circuit.energy.shape
        if not (1 <= self.row <= rows and 1 <= self.column <= columns):
            raise InputError(
                f"there is no such neuron; rows are 1 to {rows} and columns 1 to {columns}"
            )
        return int(circuit.amplifiers.rows(Role.OUTPUT)[(self.row - 1) * columns + self.column - 1])


class StuckHigh(_Stuck):
    """The output of the neuron at (row, column), counted from 1, is held at V_ref."""

    kind = "stuck-high"
    level = 1.0


class StuckLow(_Stuck):
    """The output of the neuron at (row, column), counted from 1, is held at 0."""

    kind = "stuck-low"
    level = 0.0


KINDS: dict[str, type[Fault]] = {fault.kind: fault for fault in (Open, Short, StuckHigh, StuckLow)}


def inject(circuit: Circuit, *faults: Fault) -> Circuit:
    """The circuit with these faults in it. Nothing is trimmed again afterwards."""
    for fault in faults:
        with at(fault):
            site = fault.site(circuit)
            for earlier in circuit.damage:
                if earlier.part == site:
                    raise InputError(f"{site} already has {earlier.name}; keep one of the two")
            circuit, neuron = fault.apply(circuit)
        circuit = replace(circuit, damage=(*circuit.damage, Damage(str(fault), site, neuron)))
    return circuit


def parse_fault(text: str) -> Fault:
    """Read ``stuck-high:2,6``, ``open:R12`` or ``short:R12=100``."""
    with at(repr(text)):
        name, _, place = (part.strip() for part in text.partition(":"))
        if (kind := KINDS.get(name.lower())) is None:
            raise InputError(f"unknown kind of fault; {suggest(name, KINDS)}")
        return kind.parse(place)
