"""Run a campaign, or what is left of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path

from hopwire.analysis.statistics import looks
from hopwire.campaigns.audit import check, chosen
from hopwire.campaigns.batches import batch_size, run_batch
from hopwire.campaigns.identity import identity
from hopwire.campaigns.plan import Point, tasks, trial_number
from hopwire.campaigns.results import Results
from hopwire.campaigns.store import FILE_NAME, Store, Versions, only_writer
from hopwire.campaigns.study import Study
from hopwire.campaigns.summary import is_precise
from hopwire.campaigns.trial import Bench, Result
from hopwire.campaigns.workers import Workers
from hopwire.engines.choice import Engine, require_engine
from hopwire.errors import InputError

_LONGEST_SPAN = 2**16


def run_campaign(
    study: Study,
    folder: str | PathLike[str] | None = None,
    *,
    engine: Engine = "ngspice",
    audit: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Results:
    """Run the trials that `folder` does not hold yet. Without one, the results are temporary.

    `audit` is how many fast trials ngspice checks, if not as many as a budget allows. `scheduler`
    is the address of a Dask cluster. `progress` is told how many trials are done, and of how many.
    """
    planned, size = tasks(study), {}
    for variant in dict.fromkeys(task.study for task in planned):
        require_engine(engine, circuit := variant.circuit())
        size[variant] = batch_size(circuit) if engine == "fast" else 1
    sizes = [size[task.study] for task in planned]
    points, versions = [task.point for task in planned], Versions.here(engine)
    with only_writer(None if folder is None else Path(folder)):
        store = Store(None if folder is None else Path(folder, FILE_NAME), create=True)
        with Workers(planned, versions, workers, scheduler) as pool:
            if _admit(store, study, points, versions):
                _fill(store, pool, run_batch if engine == "fast" else Bench.run, sizes, progress)
            results = Results(store)
            if engine == "fast" and results.versions == versions:
                checked = {earlier.trial for earlier in store.checks}
                sample = [
                    (t, audit is None)
                    for t in chosen(results, planned, audit)
                    if t.trial not in checked
                ]
                for outcome in pool.run(check, sample):
                    store.add_check(outcome)
    return results


def _fill(
    store: Store,
    pool: Workers,
    work: Callable[..., list[Result]],
    sizes: Sequence[int],
    progress: Callable[[int, int], object] | None,
) -> None:
    points, done = store.points, store.query("SELECT COUNT(*) FROM trials").fetchone()[0]
    for limits in _stages(store, points):
        for results in pool.run(work, _missing(store, points, limits, sizes)):
            store.add(results)
            done += len(results)
            if progress:
                progress(done, sum(point.planned for point in points))
    store.record(complete=True)


def _admit(store: Store, study: Study, points: Sequence[Point], versions: Versions) -> bool:
    """Let a run into the store, unless its trials would be another kind. False if none is left."""
    same = identity(study)
    if (before := store.fact("identity")) is not None:
        made_by = Versions(**store.fact("versions"))
        # A later version may have more keys, and its defaults for them are what this one does.
        keys = before | same if made_by == versions else before
        changed = [key for key in keys if before.get(key) != same.get(key)]
        more = {new.planned - old.planned for new, old in zip(points, store.points, strict=False)}
        if made_by.engine != versions.engine:
            reason = f"is from the {made_by.engine} engine; use that"
        elif store.fact("complete") and not changed and more == {0}:
            return False
        elif made_by != versions:
            reason = f"is from {made_by}, which {versions} cannot extend; read it with `report`"
        elif changed:
            reason = f"{changed[0]} has changed since these results; undo that"
        else:
            reason = "campaign.trials is lower than before; raise it" * (min(more) < 0)
        if reason:
            raise InputError(f"{store.path}: {reason}, or choose another folder")
    circuit = study.circuit()
    grid = {
        "axes": circuit.problem.axes,
        "rows": circuit.problem.rows,
        "columns": circuit.problem.columns,
    }
    store.record(
        study.origin, identity=same, versions=versions, points=points, grid=grid, complete=False
    )
    return True


def _stages(store: Store, points: Sequence[Point]) -> Iterator[dict[int, int]]:
    """How many trials each point is to have next. It is asked again when it has them."""
    ahead = {
        number: [
            *(
                n
                for n in (looks(point.precision)[0] if point.precision else ())
                if n < point.planned
            ),
            point.planned,
        ]
        for number, point in enumerate(points)
    }
    while ahead:
        limits = {number: counts.pop(0) for number, counts in ahead.items()}
        yield limits
        ahead = {
            k: counts
            for k, counts in ahead.items()
            if counts and not is_precise(store, k, limits[k])
        }


def _missing(
    store: Store, points: Sequence[Point], limits: Mapping[int, int], sizes: Sequence[int]
) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Batches, of up to `sizes`, of the trials not yet stored. All points advance together."""
    start, sql = (
        0,
        "SELECT trial FROM trials WHERE point = :point AND trial BETWEEN :first AND :last",
    )
    # A batch is of one instance, so it takes a round of them all to fill one.
    least = max(
        1 if size == 1 else size * p.instances for size, p in zip(sizes, points, strict=True)
    )
    while start < max(limits.values()):
        stop = start + min(max(least, start // 4), _LONGEST_SPAN)
        alike: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, limit in limits.items():
            first, last = (trial_number(number, index, len(points)) for index in (start, stop))
            rows = store.query(sql, point=number, first=first, last=last)
            stored, point = {(trial - 1) // len(points) for (trial,) in rows}, points[number]
            for index in range(start, min(stop, limit)):
                if index not in stored:
                    alike[point.board(index) % point.instances, number].append(index)
        for (_, number), indices in sorted(alike.items()):
            size = sizes[number]
            yield from (
                (number, tuple(indices[k : k + size])) for k in range(0, len(indices), size)
            )
        start = stop
