"""Run a campaign, or what is left of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from time import time

import loky

from hopwire.campaigns import resume
from hopwire.campaigns.audit import audit_trial, trials_to_audit
from hopwire.campaigns.facts import Versions
from hopwire.campaigns.plan import Task, tasks
from hopwire.campaigns.result import AuditResult, Result
from hopwire.campaigns.results import Results
from hopwire.campaigns.schedule import Backlog, Batch, Batching, missing_batches, stages
from hopwire.campaigns.store import Store, only_writer
from hopwire.campaigns.study import Study
from hopwire.campaigns.survival import UNSOLVED
from hopwire.campaigns.trial import TrialRunner, batch_size
from hopwire.campaigns.workers import Workers
from hopwire.circuits.circuit import Circuit
from hopwire.engines.solve import Engine, require_engine
from hopwire.errors import InputError, SimulatorError
from hopwire.netlist.waveforms import Status
from hopwire.simulation.durations import announce_long_run, expected_seconds, quicker_ways
from hopwire.vendors.datasheets import note_assumed_spread

Progress = Callable[[int, int], object]

_FIRST_TRIALS = 10
"""A run that has solved nothing stops after this many trials, or one of each point."""


def run_campaign(
    study: Study,
    folder: str | PathLike[str] | None = None,
    *,
    engine: Engine = "ngspice",
    audit: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run the trials of a study's campaign that `folder` does not hold yet.

    Trials on which the solver failed in an earlier run are tried again.

    Args:
        study: The problem and all its settings.
        folder: Where the results are kept. Without one, they are temporary.
        engine: ``"ngspice"`` or ``"fast"``.
        audit: How many fast trials ngspice checks. By default, as many as its budget allows.
        workers: How many processes run trials. By default, one for each core.
        scheduler: The address of a Dask scheduler that is to run the trials instead.
        progress: Called with the number of trials that are done, and the number planned.

    Returns:
        The results of all the trials in the folder.

    Raises:
        InputError: The study cannot be run, or the folder holds another campaign.
        SimulatorError: ngspice is missing, or fails on all of the first trials.

    Example:
        >>> healthy, faulty = hw.run_campaign(study, "results", workers=1).points
        >>> print(healthy.survived, f"{healthy.survival_ci[0]:.3f}")
        20 0.832
    """
    planned = tasks(study)
    circuits = {design: design.circuit() for design in study.designs.values()}
    for design, circuit in circuits.items():
        require_engine(engine, circuit.netlist)
        if circuit.opamp and design.campaign.offset is None:
            note_assumed_spread(circuit.opamp)
        design.require_one_board(max(t.point.planned for t in planned if t.study is design))
    nominal = [circuits[task.study] for task in planned]
    points, versions = [task.point for task in planned], Versions.here(engine)

    writer = nullcontext(Store(None, create=True)) if folder is None else only_writer(Path(folder))
    with writer as store, Workers(planned, versions, workers, scheduler) as pool:
        if resume.begin(store, study, points, versions):
            _announce_duration(store, nominal, engine, workers or loky.cpu_count(), scheduler)
            rules = [
                Batching(batch_size(circuit, engine), task.study.shares_boards)
                for circuit, task in zip(nominal, planned, strict=True)
            ]
            _run_trials(store, pool, rules, engine, progress)
        results = Results(store)
        if engine == "fast" and results.versions == versions:
            _audit(results, pool, planned, audit)
        elif engine == "fast" and audit:
            raise InputError(
                f"--audit: only {results.versions} can audit these trials, since it made them; "
                "use that, or run the campaign in another folder"
            )
    return results


def _announce_duration(
    store: Store, circuits: Sequence[Circuit], engine: Engine, workers: int, scheduler: str | None
) -> None:
    solved = dict(
        store.query(f"SELECT point, COUNT(*) FROM trials WHERE NOT {UNSOLVED} GROUP BY 1")
    )
    left = [point.planned - solved.get(number, 0) for number, point in enumerate(store.points)]
    each = {circuit: expected_seconds(circuit, engine) for circuit in dict.fromkeys(circuits)}
    seconds = sum(trials * each[circuit] for trials, circuit in zip(left, circuits, strict=True))
    slowest = max(each, key=lambda circuit: each[circuit])
    ways = [*quicker_ways(slowest, engine), "fewer trials"]
    what = f"{sum(left):,} trials"
    if store.points[0].precision:
        what = f"up to {what}"
    if scheduler:
        announce_long_run(f"on one core, {what}", seconds, ways)
    else:
        announce_long_run(what, seconds / min(workers, loky.cpu_count(), sum(left) or 1), ways)


def _run_trials(
    store: Store,
    pool: Workers,
    rules: Sequence[Batching],
    engine: Engine,
    progress: Progress | None,
) -> None:
    backlog = Backlog(rules)
    planned = sum(point.planned for point in store.points)
    done = solved_before = store.count(f"NOT {UNSOLVED}")
    failures_allowed = max(_FIRST_TRIALS, len(store.points))
    if solved_before:  # the earlier failures may be trials that no sound ngspice can solve
        failures_allowed += store.count(UNSOLVED)
    solver_works = False

    for stage in stages(store):
        batches = missing_batches(store, stage, rules, engine)
        for results in _until_none_is_left(pool, backlog, batches):
            # A trial that is put off is stored as unsolved, so that a run that is cut short does
            # not seem to have had only quick ones.
            store.add(results)
            results = [result for result in results if not result.is_put_off]
            done += len(results)
            if progress:
                progress(done, planned)
            solver_works |= any(result.status != Status.SOLVER_FAILED for result in results)
            if not solver_works and done - solved_before >= failures_allowed:
                raise SimulatorError(
                    f"ngspice failed on all of the first {done - solved_before:,} trials "
                    f"({results[-1].reason}); run `hopwire doctor`, and then the same command "
                    "to try them again"
                )
    store.record(replace(store.facts, complete=True, finished=int(time())))


def _until_none_is_left(
    pool: Workers, backlog: Backlog, batches: Iterator[Batch]
) -> Iterator[list[Result]]:
    """Yield the results of some batches, and then those of the trials that were put off."""
    for results in pool.run(TrialRunner.run, backlog.ahead_of(batches)):
        for result in results:
            if result.is_put_off:
                backlog.add(result)
        yield results
    yield from pool.run(TrialRunner.run, backlog.rest())


def _audit(results: Results, pool: Workers, planned: Sequence[Task], count: int | None) -> None:
    store = results.store
    done = {earlier.trial for earlier in store.audited if earlier.finding != AuditResult.UNSOLVED}
    trials = [
        trial for trial in trials_to_audit(results, planned, count) if trial.trial not in done
    ]
    if count:
        designs = [planned[trial.point].study for trial in trials]
        each = {design: expected_seconds(design.circuit()) for design in set(designs)}
        seconds = sum(each[design] for design in designs)
        announce_long_run(f"the audit of {len(trials):,} trials", seconds, ["a lower --audit"])
    budgeted = count is None
    for audited in pool.run(audit_trial, [(trial, budgeted) for trial in trials]):
        store.add_audited(audited)
