"""What all faults share: their names, ``kind:PLACE[+PLACE][=VALUE][@START]``, and `inject`."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit, Damage
from hopwire.circuits.parts import SHARED, Parts
from hopwire.errors import InputError, at
from hopwire.faults.places import Place, Site, locate, place_name
from hopwire.settings import checked, measured_in

_START = Annotated[float, measured_in("s"), Field(ge=0, le=1e6)]


class Edit(NamedTuple):
    """A part's value in `column` is multiplied by `scale`, and then `shift` is added."""

    column: str
    scale: float
    shift: float


def edited(old: ArrayLike, scale: ArrayLike, shift: ArrayLike) -> Floats:
    """The values after some edits. A scale of 0 wipes out a NaN too."""
    return np.asarray(np.where(scale, np.multiply(old, scale), 0) + shift)


@dataclass(frozen=True, init=False, repr=False)
class Fault:
    """One thing wrong with one part. A neuron's place may be given as two arguments."""

    kind: ClassVar[str]
    example: ClassVar[str]
    tables: ClassVar[tuple[type[Parts], ...]]
    """The parts that can have it."""
    values: ClassVar[Any] = None
    """The type of its `value`, if it takes one."""
    unfit: ClassVar[str]
    """Why a part that `fits` refuses cannot have it."""
    ends: ClassVar[int] = 1
    timed: ClassVar[bool] = False

    places: tuple[Place, ...]
    value: float | None
    start: float | None

    def __init__(
        self,
        *places: Place | int,
        value: float | str | None = None,
        start: float | str | None = None,
    ) -> None:
        if all(hasattr(place, "__index__") for place in places):
            if len(places) != 2 * self.ends:
                raise self._misshapen()
            places = tuple(zip(places[::2], places[1::2], strict=True))  # type: ignore[arg-type]
        if len(places) != self.ends or not all(map(_is_place, places)):
            raise self._misshapen()
        value, start = self.checked(value, start)
        self.__dict__.update(places=places, value=value, start=start)

    @classmethod
    def checked(
        cls, value: float | str | None, start: float | str | None = None
    ) -> tuple[float | None, float | None]:
        """A value and a start as numbers, if this kind can take them."""
        if (value is not None and cls.values is None) or (start is not None and not cls.timed):
            raise cls._misshapen()
        return (
            None if value is None else checked(cls.values, value),
            None if start is None else checked(_START, start),
        )

    @classmethod
    def _misshapen(cls) -> InputError:
        return InputError(
            f"this is not the form of {cls.kind} faults; write it like {cls.kind}:{cls.example}"
        )

    def __str__(self) -> str:
        extras = (("=", self.value), ("@", self.start))
        tail = "".join(f"{mark}{number:.12g}" for mark, number in extras if number is not None)
        return f"{self.kind}:{'+'.join(map(place_name, self.places))}{tail}"

    def __repr__(self) -> str:
        return f"<{self}>"

    @classmethod
    def fits(cls, circuit: Circuit, rows: Ints) -> Bools:
        """Whether each of some parts, from one of `tables`, can have this fault."""
        return np.ones(len(rows), bool)

    def edit(self, circuit: Circuit, site: Site) -> Edit | None:
        """What it does, if that is only to change one value. Any other kind has its own `apply`."""
        return None

    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        """The damaged circuit."""
        edit, parts, row = self.edit(circuit, sites[0]), circuit.table(sites[0].table), sites[0].row
        assert edit
        new = edited(getattr(parts, edit.column)[row], edit.scale, edit.shift)
        return circuit.having(parts.changed(row, **{edit.column: new}))


def _is_place(place: object) -> bool:
    if isinstance(place, tuple):
        return len(place) == 2 and all(hasattr(number, "__index__") for number in place)
    return isinstance(place, str) and place != ""


def inject(circuit: Circuit, *faults: Fault) -> Circuit:
    """The circuit with these faults in it. Nothing is trimmed again afterwards."""
    damage = {earlier.part: earlier for earlier in circuit.damage}
    healthy = circuit
    for fault in faults:
        with at(fault):
            sites = [locate(healthy, place, fault.tables) for place in fault.places]
            if (part := str(sites[0])) in damage:
                raise InputError(f"{part} already has {damage[part].name}; keep one of the two")
            if not fault.fits(circuit, np.array([site.row for site in sites])).all():
                raise InputError(fault.unfit)
            circuit = fault.apply(circuit, sites)
        neurons = {int(circuit.table(site.table).neuron[site.row]) for site in sites}
        damage[part] = Damage(str(fault), part, tuple(sorted(neurons - {SHARED})))
    return replace(circuit, damage=tuple(damage.values()))
