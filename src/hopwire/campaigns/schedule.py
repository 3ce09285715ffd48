"""Which trials of a campaign are still to be run, in batches and in order."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hopwire.campaigns.plan import Point, trial_number
from hopwire.campaigns.result import Result
from hopwire.campaigns.statistics import interim_analyses
from hopwire.campaigns.store import Store
from hopwire.campaigns.summary import is_precise
from hopwire.campaigns.survival import UNSOLVED
from hopwire.engines.solve import Engine

_LONGEST_SPAN = 2**16
"""At most this many trials of each point are listed at a time, which keeps memory flat."""
_SLOW_BATCH = 32
"""So many slow trials keep the fast engine's lanes busy, and still take only seconds."""
_MOST_GATHERING = 64
"""With more batches than this still to fill, the oldest goes as it is."""


class Batching(NamedTuple):
    """How many of a point's trials a batch holds, and whether their instances can differ."""

    size: int
    mixes_instances: bool

    def group_of(self, instance: int) -> int:
        """Return a number that is equal for instances whose trials can share a batch."""
        return 0 if self.mixes_instances else instance


class Batch(NamedTuple):
    """The arguments of `TrialRunner.run` for some trials of one point."""

    point: int
    indices: tuple[int, ...]
    engine: Engine
    patient: bool


def stages(store: Store) -> Iterator[dict[int, range]]:
    """Yield the indices of the trials that each point is to have next.

    A point with a `precision` gets its trials in several stages, until it is precise enough. The
    caller must therefore run each stage before it asks for the next.
    """
    ends = {number: _stage_ends(point) for number, point in enumerate(store.points)}
    stage = {number: range(remaining.pop(0)) for number, remaining in ends.items()}
    while stage:
        yield stage
        stage = {
            number: range(done.stop, ends[number].pop(0))
            for number, done in stage.items()
            if ends[number] and not is_precise(store, number, done.stop)
        }


def missing_batches(
    store: Store, stage: Mapping[int, range], rules: Sequence[Batching], engine: Engine
) -> Iterator[Batch]:
    """Yield the trials of a stage that have no solved result yet. All points advance together."""
    points = store.points
    # It takes a round of all the instances to fill a batch with one of them.
    shortest_span = max(
        1 if size == 1 else size * point.instances
        for (size, _), point in zip(rules, points, strict=True)
    )
    start = min(indices.start for indices in stage.values())
    while start < max(indices.stop for indices in stage.values()):
        stop = start + min(max(shortest_span, start // 4), _LONGEST_SPAN)
        groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, indices in stage.items():
            point = points[number]
            missing = _unsolved(store, number, max(start, indices.start), min(stop, indices.stop))
            for index in sorted(missing, key=point.instance):
                groups[rules[number].group_of(point.instance(index)), number].append(index)
        for (_, number), group in sorted(groups.items()):
            size = rules[number].size
            for first in range(0, len(group), size):
                yield Batch(number, tuple(group[first : first + size]), engine, engine == "ngspice")
        start = stop


class Backlog:
    """The trials that the fast engine has put off, gathered until they fill a batch."""

    def __init__(self, rules: Sequence[Batching]) -> None:
        self._rules = rules
        self._gathering: dict[tuple[int, int], list[int]] = {}
        self._ready: deque[Batch] = deque()

    def add(self, result: Result) -> None:
        """Take a trial."""
        key = result.point, self._rules[result.point].group_of(result.instance)
        indices = self._gathering.setdefault(key, [])
        indices.append((result.trial - 1) // len(self._rules))
        if len(indices) == _SLOW_BATCH:
            self._release(key)
        elif len(self._gathering) > _MOST_GATHERING:
            self._release(next(iter(self._gathering)))

    def ahead_of(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Yield its full batches whenever it has any, and otherwise the next of `batches`."""
        while batch := self._ready.popleft() if self._ready else next(batches, None):
            yield batch

    def rest(self) -> Iterator[Batch]:
        """Yield all that it still has."""
        for key in list(self._gathering):
            self._release(key)
        return self.ahead_of(iter(()))

    def _release(self, key: tuple[int, int]) -> None:
        self._ready.append(Batch(key[0], tuple(self._gathering.pop(key)), "fast", patient=True))


def _stage_ends(point: Point) -> list[int]:
    counts = interim_analyses(point.precision)[0] if point.precision else []
    return [*(count for count in counts if count < point.planned), point.planned]


def _unsolved(store: Store, point: int, start: int, stop: int) -> list[int]:
    """Return the indices in a range whose trials are not stored, or stored as solver failures."""
    points = len(store.points)
    rows = store.query(
        "SELECT trial FROM trials"
        f" WHERE point = :point AND trial BETWEEN :first AND :last AND NOT {UNSOLVED}",
        point=point,
        first=trial_number(point, start, points),
        last=trial_number(point, stop, points),
    )
    solved = {(trial - 1) // points for (trial,) in rows}
    return [index for index in range(start, stop) if index not in solved]
