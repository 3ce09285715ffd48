"""The entries of a campaign's ``faults``: which faults, and how many at a time."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.populations import POPULATIONS, Population
from hopwire.devices.roles import BOARD_ROLES
from hopwire.errors import suggest
from hopwire.faults.kinds import kind_named
from hopwire.faults.prediction import Prediction
from hopwire.faults.rates import Rate
from hopwire.faults.universe import Mode, Universe
from hopwire.settings import Count, Hours, SettingError, Settings

MIXED = "mixed"


def _known_kind(name: str) -> str:
    return name if name == MIXED else kind_named(name).kind


class RandomFaults(Settings):
    """One ``[[campaign.faults]]`` entry. It needs exactly one of `counts`, `every` and `mission`.

    Example:
        >>> stuck = hw.RandomFaults(kind="stuck-high", counts=[1, 2, 4], on="outputs")
    """

    kind: Annotated[str, AfterValidator(_known_kind)] = MIXED
    """A kind of fault, or ``"mixed"`` for all kinds in proportion to their failure rates."""
    counts: Annotated[tuple[Count, ...], Field(max_length=1000)] = ()
    """How many faults a board gets at random. Each count is a point of the campaign."""
    every: bool = False
    """Try every single fault, one at a time."""
    mission: Hours | None = None
    """Give each board all the faults that this many hours bring."""
    on: str | None = None
    """The class of parts that the faults fall on. By default it is the kind's most usual one."""
    placement: Literal["anywhere", "paper"] = "anywhere"
    """With ``"paper"``, no two faulty outputs share a row or a column."""
    value: float | str | None = None
    """The size of each fault, as in its name."""
    start: float | str | None = None
    """When each upset begins, in seconds after the reset."""

    @property
    def population(self) -> str:
        """The class of parts that these faults fall on."""
        return self.on or self._possible_populations()[0]

    def universe(
        self, circuit: Circuit, rates: Mapping[str, Rate], prediction: Prediction | None = None
    ) -> Universe:
        """Return all the faults that this entry draws from."""
        if self.kind == MIXED:
            return Universe.of_rates(circuit, rates, self.population, prediction)
        kind = kind_named(self.kind)
        table, roles = POPULATIONS.get(self.population, Population(kind.tables[0], BOARD_ROLES))
        return Universe.of_mode(circuit, Mode(table, kind, self.value, self.start), roles)

    def _possible_populations(self) -> list[str]:
        """Return the classes of parts that can have these faults, with the default first."""
        if self.kind == MIXED:
            return ["all", *POPULATIONS]
        tables = kind_named(self.kind).tables
        return [*(name for name, (table, _) in POPULATIONS.items() if table in tables), "all"]

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        plans = [bool(self.counts), self.every, bool(self.mission)]
        if plans.count(True) != 1:
            raise SettingError(
                (), 'needs one plan; give counts = [1, 2], every = true or mission = "5y"'
            )
        if self.population not in self._possible_populations():
            remedy = suggest(self.population, self._possible_populations())
            raise SettingError(("on",), f"does not apply to {self.kind} faults; {remedy}")
        if self.placement == "paper" and not (self.counts and self.population == "outputs"):
            raise SettingError(
                ("placement",), "applies only to counts of faults on outputs; remove it"
            )
        if len(set(self.counts)) < len(self.counts):
            raise SettingError(("counts",), "a count appears twice; remove one")

        if self.kind == MIXED:
            self._refuse("value")
            self._refuse("start")
            return self
        kind = kind_named(self.kind)
        if kind.value_type is None:
            self._refuse("value")
        if not kind.is_timed:
            self._refuse("start")
        self._refuse("mission")  # only the mix has failure rates
        kind.checked(self.value, self.start)
        return self

    def _refuse(self, key: str) -> None:
        if getattr(self, key) is not None:
            raise SettingError((key,), f"does not apply to {self.kind} faults; remove one of them")
