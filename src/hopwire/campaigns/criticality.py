"""Which parts and which neurons the failures come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from hopwire.campaigns.summary import SURVIVED, UNSOLVED, Sample

UNTESTED = "untested, as its boards fail when new; raise trials"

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
        """Its rate, times the chance that it breaks the board. What is unknown counts as broken."""
        return self.fit * ((self.failed + self.unsolved) / self.trials if self.trials else 1)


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
    counts = "COUNT(*)", f"TOTAL({_FAILED})", f"TOTAL({UNSOLVED})"
    seen = *counts, "MIN(quality)", "MAX(reason)", "MAX(overcurrent)"
    columns = "part, faults, AVG(weight), " + ", ".join(
        f"{column} FILTER (WHERE {sample.works})" for column in seen
    )
    rows = sample.select(columns, "GROUP BY part, faults ORDER BY part, MIN(trial)")
    parts = (
        Criticality(part, tuple(_effects(lines)))
        for part, lines in groupby(rows, lambda row: row[0])
    )
    return sorted(parts, key=lambda part: (-part.critical_fit, part.part[0], int(part.part[1:])))


def by_neuron(sample: Sample) -> list[tuple[int, float, float]]:
    """Each neuron that had a fault, the weight of those trials, and the share of it that failed."""
    failed, tried = (f"TOTAL(weight * {sample.works}{hit})" for hit in (f" * {_FAILED}", ""))
    columns = f"n.value, TOTAL(weight), COALESCE({failed} / {tried}, 1)"
    return sample.select(columns, "GROUP BY n.value", beside="json_each(t.neurons) n, ")


def _effects(lines: Iterator[tuple[Any, ...]]) -> Iterator[Effect]:
    for _, fault, fit, trials, failed, unsolved, worst, reason, overcurrent in lines:
        effect = reason or (f"q falls to {worst:.3f}" if failed else "survives")
        effect += f"; overcurrent in {overcurrent}" * bool(overcurrent)
        yield Effect(
            fault, fit, trials, int(failed), int(unsolved), worst, effect if trials else UNTESTED
        )
