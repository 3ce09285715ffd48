"""What all faults share: their names, ``kind:PLACE[+PLACE][=VALUE][@START]``, and `inject`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from pydantic import TypeAdapter, ValidationError

from hopwire.circuits.circuit import Circuit, Damage
from hopwire.circuits.parts import SHARED, Parts
from hopwire.errors import InputError, at
from hopwire.faults.places import Place, Site, locate, place_name
from hopwire.settings import Seconds, explain


@dataclass(frozen=True, init=False, repr=False)
class Fault(ABC):
    """One thing wrong with one part. A neuron's place may be given as two arguments."""

    kind: ClassVar[str]
    example: ClassVar[str]
    tables: ClassVar[tuple[type[Parts], ...]]
    """The parts that can have it."""
    values: ClassVar[TypeAdapter[Any] | None] = None
    """The type of its `value`, if it takes one."""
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
            places = tuple(zip(places[::2], places[1::2], strict=False))  # type: ignore[arg-type]
        if (
            len(places) != self.ends
            or not all(places)
            or (value is not None and self.values is None)
            or (start is not None and not self.timed)
        ):
            raise InputError(
                f"is not in the form of its kind; write it like {self.kind}:{self.example}"
            )
        checked = {"value": _checked(self.values, value), "start": _checked(_START, start)}
        self.__dict__.update(places=places, **checked)

    def __str__(self) -> str:
        extras = (("=", self.value), ("@", self.start))
        tail = "".join(f"{mark}{number:.12g}" for mark, number in extras if number is not None)
        return f"{self.kind}:{'+'.join(map(place_name, self.places))}{tail}"

    def __repr__(self) -> str:
        return f"<{self}>"

    @classmethod
    def fits(cls, circuit: Circuit, site: Site) -> bool:
        """Whether a part of one of `tables` can have this fault."""
        return True

    @abstractmethod
    def apply(self, circuit: Circuit, sites: list[Site]) -> Circuit:
        """The damaged circuit."""


_START: TypeAdapter[float] = TypeAdapter(Seconds)


def _checked(kind: TypeAdapter[Any] | None, value: float | str | None) -> float | None:
    try:
        return None if kind is None or value is None else float(kind.validate_python(value))
    except ValidationError as failure:
        raise explain(failure) from None


def inject(circuit: Circuit, *faults: Fault) -> Circuit:
    """The circuit with these faults in it. Nothing is trimmed again afterwards."""
    damage = {earlier.part: earlier for earlier in circuit.damage}
    healthy = circuit
    for fault in faults:
        with at(fault):
            sites = [locate(healthy, place, fault.tables) for place in fault.places]
            if (part := str(sites[0])) in damage:
                raise InputError(f"{part} already has {damage[part].name}; keep one of the two")
            if not all(fault.fits(circuit, site) for site in sites):
                raise InputError('an ideal op-amp overcomes any load; use amplifier = "opamp"')
            circuit = fault.apply(circuit, sites)
        neurons = {int(circuit.table(site.table).neuron[site.row]) for site in sites}
        damage[part] = Damage(str(fault), part, tuple(sorted(neurons - {SHARED})))
    return replace(circuit, damage=tuple(damage.values()))
