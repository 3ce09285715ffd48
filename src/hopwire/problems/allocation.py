"""Task allocation with replicas and failed processors (Eqs. 16–18)."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, fsum
from os import PathLike
from types import MappingProxyType
from typing import Annotated, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from hopwire.arrays import Bools, Floats, Ints
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, at
from hopwire.formats import loads as load_files
from hopwire.formats.options import TableKeywords, TableOptions
from hopwire.formats.text import read_grid
from hopwire.labels import checked_labels
from hopwire.limits import checked_numbers, require_neurons, require_scale
from hopwire.problems.algebra import Quadratic, binary
from hopwire.problems.energy import Activation, Energy
from hopwire.problems.problem import Parameters, Problem, Reference, Source, Tuning
from hopwire.settings import Number, Positive, SettingError, Settings

_MAX_ENUMERATED_LOADS = 2_000_000


class Processors(Settings):
    """Identical processors. Each task runs on `replicas` of them; `failed` counts from 1."""

    processors: Positive = 8
    replicas: Positive = 3
    failed: tuple[Positive, ...] = ()
    capacity: Annotated[Number, Field(gt=0)] = 1.0

    @property
    def working(self) -> int:
        """How many have not failed."""
        return self.processors - len(set(self.failed))

    @property
    def limit(self) -> float:
        """The capacity, with room for the rounding of a sum."""
        return self.capacity * (1 + 1e-12)

    @model_validator(mode="after")
    def _enough(self) -> Self:
        if max(self.failed, default=0) > self.processors:
            reason = f"there is no processor {max(self.failed)}; use 1 to {self.processors}"
            raise SettingError(("failed",), reason)
        if self.replicas > self.working:
            reason = f"only {self.working} processors work; add processors or use fewer replicas"
            raise SettingError(("replicas",), reason)
        return self


class Allocation(Problem):
    """Spread replicated tasks over processors. The cost is the sum of the squared loads."""

    kind = "allocation"
    axes = ("processor", "task")
    presets = MappingProxyType({"protzel-1": Parameters(A=75, B=5, C=0, D=350, gain=25)})

    def __init__(
        self, loads: ArrayLike, system: Processors | None = None, tasks: Sequence[str] | None = None
    ) -> None:
        self.loads = checked_numbers(loads, "loads")
        self.system = system = system or Processors()
        if self.loads.ndim != 1 or not self.loads.any():
            raise InputError("there are no loads; give one number for each task, not all zero")
        require_scale(self.loads, "loads")
        require_neurons(system.processors * len(self.loads))
        self.rows = checked_labels(None, system.processors, "processor")
        self.columns = checked_labels(tasks, len(self.loads), "task")
        self.sense = "min"
        self._failed = np.isin(np.arange(1, system.processors + 1), system.failed)
        self._mean_load = system.replicas * self.loads.sum() / system.working
        if self.loads.min() < 0:
            raise InputError(
                f"task {self.columns[self.loads.argmin()]} has a negative load; give 0 or more"
            )
        least = max(self._mean_load, self.loads.max())
        if least > system.limit:
            raise InputError(
                f"some processor must carry {least:g}, and its capacity is {system.capacity:g}; "
                "set capacity in the units of the loads, or add processors"
            )

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        system: Processors | None = None,
        **options: Unpack[TableKeywords],
    ) -> "Allocation":
        """Return the problem of putting the loads in a column or a row of a table on `system`.

        `options` settle an ambiguous table, as the keys of ``[problem]`` do: `decimal`, `header`,
        `row_labels` and `layout`. Raises `InputError` if the file is malformed or ambiguous.
        """
        with at(path):
            loads, tasks = load_files.parse(read_grid(path), TableOptions(**options))
            return cls(loads, system, tasks)

    @classmethod
    def random(
        cls, size: int, seed: int = 0, instance: int = 0, system: Processors | None = None
    ) -> "Allocation":
        """`size` tasks with loads uniform in 0.01..0.1, as in the paper."""
        require_neurons(size)
        uniform = Draws(seed, instance).uniform(Purpose.INSTANCE, np.arange(size))
        return cls(0.01 + 0.09 * uniform, system)

    @property
    def magnitude(self) -> float:
        return float(self.system.replicas * self.loads.sum() ** 2)

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the settings of the processors, and the loads."""
        return self.system.model_dump(), self.loads

    def energy(self, tuning: Tuning | None = None) -> Energy:
        tuning = tuning or Tuning()
        if tuning.preset is None:
            p = Parameters(A=5, B=0.05, C=0, D=1, gain=max(80, 10 * self.system.working))
            p, unit = p.overridden(tuning, "ABD"), self.loads.max()
            # Squaring each load's distance from the mean ranks valid answers as Eq. 16 does, but
            # does not pull all outputs down. A push towards 0 or 1 that outweighs D·z² keeps a
            # task from staying split, and makes the large tasks decide first.
            mean, push = self._mean_load / unit, p.B + 1.3 * p.D * (self.loads / unit) ** 2
        else:
            p, unit = self._preset(tuning.preset).overridden(tuning, "ABD"), self.system.capacity
            mean, push = 0.0, np.full(len(self.loads), p.B, float)
        V, z = binary(*self.shape), self.loads / unit
        terms: Quadratic = (
            p.A / 2 * ((V.sum(0) - self.system.replicas) ** 2).sum()
            + (push / 2 * V * (1 - V)).sum()
            + p.D / 2 * ((V[~self._failed] @ z - mean) ** 2).sum()
        )
        signal = p.D * float(z.mean()) ** 2
        energy = terms.energy(self.shape, Activation.centred(p.gain), signal, self._failed[:, None])
        return energy.tuned_by(p.named("ABD"))

    def violation(self, state: Bools) -> str | None:
        system = self.system
        for task, count in zip(self.columns, state.sum(axis=0), strict=True):
            if count != system.replicas:
                return f"task {task} runs on {count} processors, not {system.replicas}"
        for processor, failed, tasks in zip(self.rows, self._failed, state, strict=True):
            if failed and tasks.any():
                return f"processor {processor} has failed but is given tasks"
            load = self.loads[tasks].sum()
            if load > system.limit:
                return f"processor {processor} carries {load:g}, over its {system.capacity:g}"
        return None

    def cost(self, state: Bools) -> float:
        return fsum((state @ self.loads) ** 2)

    def solution(self, state: Bools) -> dict[str, list[str]]:
        return {
            task: [self.rows[processor] for processor in np.flatnonzero(hosts)]
            for task, hosts in zip(self.columns, state.T, strict=True)
        }

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        # The switch of a failed processor's row overrides whatever its neurons do.
        high, free = high[~self._failed], ~(high | low)[~self._failed]
        wanted = self.system.replicas - high.sum(axis=0)
        if (wanted < 0).any() or (wanted > free.sum(axis=0)).any():
            return None
        z, chance = self.loads, high + free * wanted / np.maximum(free.sum(axis=0), 1)
        average = np.sum((chance @ z) ** 2) + np.sum(chance * (1 - chance) @ z**2)
        loads = _all_loads(z, high, free, wanted)
        source = Source.HEURISTIC if loads is None else Source.EXACT
        if loads is None:
            loads = _largest_task_first(z, high, free, wanted)[None]
        # Where nothing found fits the capacity, the most even loads are still the yardstick.
        fits = loads.max(axis=1) <= self.system.limit
        best = np.sum((loads[fits] if fits.any() else loads) ** 2, axis=1).min()
        return Reference(float(best), float(average), source)


def _all_loads(z: Floats, high: Bools, free: Bools, wanted: Ints) -> Floats | None:
    """The processor loads of every distinct allocation, or None if there are too many."""
    loads = (high @ z)[None]
    m = len(high)
    # Tasks with stuck neurons go first. After them, processors are interchangeable.
    for task in np.argsort(free.all(axis=0), kind="stable"):
        hosts = np.flatnonzero(free[:, task])
        if len(loads) * comb(len(hosts), wanted[task]) * m > _MAX_ENUMERATED_LOADS:
            return None
        ways = np.array([np.isin(range(m), way) for way in combinations(hosts, wanted[task])])
        loads = (loads[:, None] + z[task] * ways).reshape(-1, m)
        loads = np.unique(np.sort(loads, axis=1) if len(hosts) == m else loads, axis=0)
    return loads


def _largest_task_first(z: Floats, high: Bools, free: Bools, wanted: Ints) -> Floats:
    """The paper's reference heuristic: each task in turn goes to the least loaded processors."""
    loads: Floats = high @ z
    for task in np.argsort(-z, kind="stable"):
        order = np.argsort(np.where(free[:, task], loads, np.inf), kind="stable")
        loads[order[: wanted[task]]] += z[task]
    return loads
