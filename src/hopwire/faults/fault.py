"""What all faults share: their names, ``kind:PLACE[+PLACE][=VALUE][@START]``, and `inject`."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, Field

from hopwire.arrays import Bools, Ints
from hopwire.circuits.circuit import C, Circuit, InjectedFault
from hopwire.circuits.places import Place, Site, locate, place_name
from hopwire.devices.failures import Edit, Shunt, edited
from hopwire.devices.parts import SHARED, Parts
from hopwire.errors import InputError, at
from hopwire.faults.shorts import with_short
from hopwire.settings import Ohms, checked, measured_in

_LEAST_OHMS, _MOST_OHMS = 1e-3, 1e12
"""Outside these, ngspice gives wrong voltages and no warning."""


def _reliable(ohms: float) -> float:
    if not _LEAST_OHMS <= ohms <= _MOST_OHMS:
        raise InputError(
            f"{ohms:g} Ω cannot be simulated reliably; use {_LEAST_OHMS:g} to {_MOST_OHMS:g}"
        )
    return ohms


FaultOhms = Annotated[Ohms, AfterValidator(_reliable)]
_StartTime = Annotated[float, measured_in("s"), Field(ge=0, le=1e6)]


@dataclass(frozen=True, init=False, repr=False)
class Fault:
    """One thing that is wrong with one part. Each kind of fault is a subclass.

    Args:
        places: A designator such as ``"R12"`` or ``"U3A"``, the name of the node that the part
            drives, or a neuron's row and column counted from 1. A bridge takes two places, and a
            pin short takes two pins such as ``"U3.1"``.
        value: How large the fault is, as a number in SI units or as text such as ``"5mV"``.
        start: When a passing fault begins, in seconds after the reset.

    Raises:
        InputError: This kind of fault does not take these arguments.
    """

    kind: ClassVar[str]
    example: ClassVar[str]
    """What follows the colon in a typical name, for error messages."""
    tables: ClassVar[tuple[type[Parts], ...]]
    """The kinds of part that can have it."""
    value_type: ClassVar[Any] = None
    """The type of its `value`, if it takes one."""
    usual_size: ClassVar[float | None] = None
    """If it can go either way, the size that a campaign tries with both signs by default."""
    why_unfit: ClassVar[str]
    """Why a part that `fits` refuses cannot have it."""
    ends: ClassVar[int] = 1
    """How many places it takes."""
    is_timed: ClassVar[bool] = False

    places: tuple[Place, ...]
    value: float | None
    start: float | None

    def __init__(
        self,
        *places: Place | int,
        value: float | str | None = None,
        start: float | str | None = None,
    ) -> None:
        given: tuple[Any, ...] = places
        if all(map(_is_whole_number, given)):
            if len(given) != 2 * self.ends:
                raise self._wrong_form()
            given = tuple(zip(given[::2], given[1::2], strict=True))
        if len(given) != self.ends or not all(map(_is_place, given)):
            raise self._wrong_form()
        value, start = self.checked(value, start)
        self.__dict__.update(places=given, value=value, start=start)  # the class is frozen

    @classmethod
    def checked(
        cls, value: float | str | None, start: float | str | None = None
    ) -> tuple[float | None, float | None]:
        """Return a value and a start as numbers. Raise `InputError` unless this kind takes them."""
        if value is not None and cls.value_type is None:
            raise cls._wrong_form()
        if start is not None and not cls.is_timed:
            raise cls._wrong_form()
        return (
            None if value is None else checked(cls.value_type, value),
            None if start is None else checked(_StartTime, start),
        )

    @classmethod
    def _wrong_form(cls) -> InputError:
        return InputError(
            f"this is not the form of {cls.kind} faults; write it like {cls.kind}:{cls.example}"
        )

    def __str__(self) -> str:
        name = f"{self.kind}:{'+'.join(map(place_name, self.places))}"
        if self.value is not None:
            name += f"={self.value:.12g}"
        if self.start is not None:
            name += f"@{self.start:.12g}"
        return name

    def __repr__(self) -> str:
        return f"<{self}>"

    @classmethod
    def fits(cls, circuit: Circuit, rows: Ints) -> Bools:
        """Tell which of some parts, all from one of `tables`, can have this fault."""
        return np.ones(len(rows), bool)

    @classmethod
    def counts(cls, circuit: Circuit, table: type[Parts], rows: Ints) -> Ints:
        """Return how many faults of this kind a campaign tries on each of some parts."""
        return cls.fits(circuit, rows).astype(int)

    @classmethod
    def sites(cls, circuit: Circuit, site: Site, index: int) -> list[Site]:
        """Return the places of one of the faults that `counts` gives a part, counted from 0."""
        return [site]

    def neurons(self, circuit: Circuit, site: Site) -> list[int]:
        """Return the neurons that the part at one of its places belongs to."""
        return [int(circuit.table(site.table).neuron[site.row])]

    def effect(self, circuit: Circuit, site: Site) -> Edit | Shunt | None:
        """Return what it does to its part. A kind that does more overrides `apply` instead."""
        return None

    def apply(self, circuit: C, sites: list[Site]) -> C:
        """Return the circuit with this fault on the parts at `sites`."""
        (site,) = sites
        parts, effect = circuit.table(site.table), self.effect(circuit, site)
        if isinstance(effect, Shunt):
            a, b = (int(parts.column(pin)[site.row]) for pin in parts.pins[:2])
            return with_short(circuit, a, b, effect.ohms)
        assert effect is not None
        new = edited(parts.column(effect.column)[site.row], effect.scale, effect.shift)
        return circuit.with_parts(parts.changed(site.row, **{effect.column: new}))

    def record(self, circuit: Circuit, sites: list[Site]) -> InjectedFault:
        """Return the record of this fault on the parts at `sites`."""
        neurons = {neuron for site in sites for neuron in self.neurons(circuit, site)} - {SHARED}
        return InjectedFault(str(self), sites[0].designator(circuit), tuple(sorted(neurons)))


def inject(circuit: C, *faults: Fault) -> C:
    """Return a copy of a circuit with faults in it. Nothing is trimmed again afterwards.

    Raises:
        InputError: A fault names no part that can have it, or a part would have two faults.

    Example:
        >>> hw.inject(circuit, hw.StuckHigh(2, 3), hw.parse_fault("open:R12"))
        <Circuit: 9 neurons, 63 resistors, stuck-high:2,3, open:R12>
    """
    records = {record.part: record for record in circuit.faults}
    original = circuit  # a fault may move an output to another node, but its name stays
    for fault in faults:
        with at(fault):
            sites = [locate(original, place, fault.tables) for place in fault.places]
            record = fault.record(circuit, sites)
            if record.part in records:
                earlier = records[record.part].name
                raise InputError(f"{record.part} already has {earlier}; keep one of the two")
            if not fault.fits(circuit, np.array([site.row for site in sites])).all():
                raise InputError(fault.why_unfit)
            circuit = fault.apply(circuit, sites)
        records[record.part] = record
    return replace(circuit, faults=tuple(records.values()))


def _is_whole_number(value: object) -> bool:
    return hasattr(value, "__index__")


def _is_place(place: object) -> bool:
    if isinstance(place, tuple):
        return len(place) == 2 and all(map(_is_whole_number, place))
    return isinstance(place, str) and place != ""
