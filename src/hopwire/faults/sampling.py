"""The entries of a campaign's ``faults``: which faults, and how many at a time."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hopwire.circuits.circuit import Circuit
from hopwire.errors import suggest
from hopwire.faults.kinds import kind_named
from hopwire.faults.populations import ANY_ROLE, POPULATIONS
from hopwire.faults.rates import Rate
from hopwire.faults.universe import Mode, Universe
from hopwire.settings import Count, Hours, SettingError, Settings

MIXED = "mixed"


class RandomFaults(Settings):
    """A kind of fault, or a mix by the failure rates, with one of three plans.

    Those are some `counts` of them at random, `every` one alone, or all that a `mission` brings.
    """

    kind: Annotated[
        str, AfterValidator(lambda name: name if name == MIXED else kind_named(name).kind)
    ] = MIXED
    counts: Annotated[tuple[Count, ...], Field(max_length=1000)] = ()
    every: bool = False
    mission: Hours | None = None
    on: str | None = None
    placement: Literal["anywhere", "paper"] = "anywhere"
    value: float | str | None = None
    start: float | str | None = None

    @property
    def population(self) -> str:
        """The parts that these faults fall on."""
        return self.on or self._populations[0]

    def universe(self, circuit: Circuit, rates: Mapping[str, Rate]) -> Universe:
        """All the faults that this entry draws from."""
        if self.kind == MIXED:
            return Universe.of_rates(circuit, rates, self.population)
        kind = kind_named(self.kind)
        table, roles = POPULATIONS.get(self.population, (kind.tables[0], ANY_ROLE))
        return Universe.of_mode(circuit, Mode(table, kind, self.value, self.start), roles)

    @property
    def _populations(self) -> list[str]:
        if self.kind == MIXED:
            return ["all", *POPULATIONS]
        tables = kind_named(self.kind).tables
        return [*(name for name, (table, _) in POPULATIONS.items() if table in tables), "all"]

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        kind = None if self.kind == MIXED else kind_named(self.kind)
        if bool(self.counts) + self.every + bool(self.mission) != 1:
            raise SettingError(
                (), 'needs one plan; give counts = [1, 2], every = true or mission = "5y"'
            )
        if self.population not in self._populations:
            remedy = suggest(self.population, self._populations)
            raise SettingError(("on",), f"does not apply to {self.kind} faults; {remedy}")
        if self.placement == "paper" and not (self.counts and self.population == "outputs"):
            raise SettingError(
                ("placement",), "applies only to counts of faults on outputs; remove it"
            )
        if len(set(self.counts)) < len(self.counts):
            raise SettingError(("counts",), "a count appears twice; remove one")
        applies = {"value": kind and kind.values, "start": kind and kind.timed, "mission": not kind}
        for key, does in applies.items():
            if getattr(self, key) is not None and not does:
                raise SettingError(
                    (key,), f"does not apply to {self.kind} faults; remove one of them"
                )
        if kind:
            kind.checked(self.value, self.start)
        return self
