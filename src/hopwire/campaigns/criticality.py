"""Which parts and which neurons the failures come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from hopwire.campaigns.summary import SURVIVED, UNSOLVED, Sample

_FAILED = f"(NOT {SURVIVED} AND NOT {UNSOLVED})"


@dataclass(frozen=True)
class Effect:
    """A line of an FMEA: one fault, on boards that work without it."""

    fault: str
    fit: float
    trials: int
    failed: int
    unsolved: int
    worst_quality: float | None
    effect: str

    @property
    def critical_fit(self) -> float:
        """Its rate, times the chance that it breaks the board. Unsolved trials count as broken."""
        return self.fit * (self.failed + self.unsolved) / self.trials


@dataclass(frozen=True)
class Criticality:
    """A part with its faults."""

    part: str
    effects: tuple[Effect, ...]

    @property
    def critical_fit(self) -> float:
        """The rate at which this part breaks the board."""
        return sum(effect.critical_fit for effect in self.effects)


def ranking(sample: Sample) -> list[Criticality]:
    """The parts of a point that tries every single fault, the most critical first."""
    counts = f"COUNT(*), SUM({_FAILED}), SUM({UNSOLVED})"
    columns = f"part, faults, AVG(weight), {counts}, MIN(quality), MAX(reason), MAX(overcurrent)"
    rows = sample.select(columns, "GROUP BY part, faults ORDER BY part, MIN(trial)")
    parts = (
        Criticality(part, tuple(_effects(lines)))
        for part, lines in groupby(rows, lambda row: row[0])
    )
    return sorted(parts, key=lambda part: (-part.critical_fit, part.part[0], int(part.part[1:])))


def by_neuron(sample: Sample) -> list[tuple[int, float, float]]:
    """Each neuron that had a fault, with the weight of those trials and of their failures."""
    columns = f"n.value, TOTAL(weight), TOTAL(weight * {_FAILED})"
    return sample.select(columns, "GROUP BY n.value", beside="json_each(t.neurons) n, ")


def _effects(lines: Iterator[tuple[Any, ...]]) -> Iterator[Effect]:
    for _, fault, fit, trials, failed, unsolved, worst, reason, overcurrent in lines:
        effect = reason or (f"q falls to {worst:.3f}" if failed else "survives")
        effect += f"; overcurrent in {overcurrent}" * bool(overcurrent)
        yield Effect(fault, fit, trials, failed, unsolved, worst, effect)
