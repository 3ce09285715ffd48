"""The range of a signal over a sample of a point's boards, which are run again for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.distributions import chosen_point
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.replay import (
    Replay,
    quickest_engine,
    require_same_board,
    require_same_circuit,
)
from hopwire.campaigns.result import Result
from hopwire.campaigns.results import Results
from hopwire.campaigns.store import Store
from hopwire.campaigns.study import Study
from hopwire.campaigns.survival import SURVIVED, UNSOLVED, criteria
from hopwire.campaigns.trial import TrialRunner
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.identities import identities
from hopwire.circuits.places import PART_TABLES, locate, tables_of_designator
from hopwire.engines.solve import Engine
from hopwire.errors import InputError, SimulatorError, at
from hopwire.netlist.analysis import Transient
from hopwire.netlist.waveforms import Status
from hopwire.scoring.verdict import evaluate
from hopwire.simulation.durations import announce_long_run, expected_seconds
from hopwire.simulation.probes import Signal, probe, probed_names
from hopwire.simulation.run import simulate

BOARDS, FAILURES = 50, 5
MAX_BOARDS, MAX_FAILURES, MAX_SIGNALS = 2000, 50, 12

_INSTANTS = 600
_SCATTERED = "(trial % 2147483648) * 1327217885 % 2147483648"
"""Fibonacci hashing: in this order, the first few trials are spread evenly over all of them."""


class FailedRun(NamedTuple):
    """One signal of a trial that did not survive."""

    trial: Result
    time: Floats
    values: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Band:
    """One signal over the sampled boards. Each array has a value for each time of its envelope."""

    name: str
    """The node, or the designator."""
    unit: str
    """``V`` or ``A``."""
    least: Floats = field(repr=False)
    """The lowest value of any board at that time, or nearer to it than to any other."""
    most: Floats = field(repr=False)
    """The highest such value, so that no peak is lost between two times."""
    low: Floats = field(repr=False)
    """The 5th percentile."""
    median: Floats = field(repr=False)
    """The 50th percentile."""
    high: Floats = field(repr=False)
    """The 95th percentile."""
    failures: tuple[FailedRun, ...] = field(repr=False)
    """The failures that were run, each with its stored `trial`, its `time` and its `values`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Envelope:
    """Some signals over a sample of a point's trials, whether they survived or not."""

    time: Floats = field(repr=False)
    """In seconds. For a network, it counts the patterns from 1."""
    is_transient: bool
    """Whether `time` is in seconds."""
    release: float
    """When the first board's reset ends, in seconds."""
    bands: dict[str, Band]
    """Each signal, by its name."""
    sampled: tuple[int, ...] = field(repr=False)
    """The numbers of the trials that the bands are made of."""
    trials: int
    """How many trials they were sampled from."""
    failed: int
    """How many of all those did not survive."""
    unsettled: int
    """How many of the sample never settled. Each counts only up to the end of its own run."""
    instances: int
    """How many problems the sample has. With several, a band also spans their different answers."""
    engines: tuple[str, ...]
    """The engines that ran them."""
    differing: tuple[int, ...]
    """The trials whose new run did not end as the stored one did, or was not solved."""


class _Run(NamedTuple):
    """What is kept of one trial's new run."""

    time: Floats
    signals: dict[str, Signal]
    has_settled: bool
    release: float
    engine: str
    agrees: bool


def envelope(
    results: Results,
    study: Study,
    probes: Sequence[str],
    point: int | None = None,
    *,
    instance: int | None = None,
    boards: int = BOARDS,
    failures: int = FAILURES,
    engine: Engine | None = None,
) -> Envelope:
    """Run a sample of a point's trials again, and return the range of some signals over them.

    Args:
        results: The campaign's results.
        study: The study that the campaign ran.
        probes: Nodes, designators for their currents, or patterns such as ``vbus*``.
        point: The index of the point. By default, the first that has no faults.
        instance: Takes only the trials of the problem with this index, from 0.
        boards: How many trials the bands are made of. They are picked without regard to outcome.
        failures: How many failed trials to run as well.
        engine: By default, the fast engine if it can run the circuit.

    Raises:
        InputError: An argument is out of range, a probe names nothing or another part from one
            problem to the next, or the study does not give the stored boards.
        SimulatorError: No run could be solved.

    Example:
        >>> band = hw.envelope(results, study, ["v1_1"], boards=5).bands["v1_1"]
        >>> print(f"{band.least[-1]:.1f} V to {band.most[-1]:.1f} V")
        5.0 V to 5.0 V
    """
    store = results.store
    number = chosen_point(store, point)
    _require_in_range(store, number, probes, instance=instance, boards=boards, failures=failures)
    among = f"point = {number} AND NOT {UNSOLVED}"
    if instance is not None:
        among += f" AND instance = {instance}"
    failing, limits = f"{among} AND NOT IFNULL({SURVIVED}, 0)", criteria(store.points[number])
    sample = store.find(among, _SCATTERED, boards)
    failed = store.find(failing, _SCATTERED, failures, **limits)
    if not sample:
        raise InputError("there are no solved trials to draw; choose another point or instance")
    require_same_circuit(store, study, sample[0])

    rerunner = _Rerunner(store, study, probes, sample[0], engine)
    wanted = {trial.trial: trial for trial in (*sample, *failed)}
    announce_long_run("the envelope", len(wanted) * rerunner.seconds_each, ["fewer --boards"])
    by_problem = sorted(wanted.values(), key=lambda trial: trial.instance)
    runs = {trial.trial: rerunner.run(trial) for trial in by_problem}
    sample = [trial for trial in sample if runs[trial.trial].time.size]
    failed = sorted(trial for trial in failed if runs[trial.trial].time.size)
    if not sample:
        raise SimulatorError("the solver failed on every sampled trial; try the other engine")

    sampled = [runs[trial.trial] for trial in sample]
    time = _common_time(sampled) if rerunner.is_transient else sampled[0].time
    drawn = [(trial, runs[trial.trial]) for trial in failed]
    ((failed_count,),) = store.query(f"SELECT COUNT(*) FROM trials WHERE {failing}", **limits)
    return Envelope(
        time=time,
        is_transient=rerunner.is_transient,
        release=min(run.release for run in sampled),
        bands={name: _band(name, time, sampled, drawn) for name in sampled[0].signals},
        sampled=tuple(sorted(trial.trial for trial in sample)),
        trials=store.count(among),
        failed=failed_count,
        unsettled=sum(not run.has_settled for run in sampled),
        instances=len({trial.instance for trial in sample}),
        engines=tuple(sorted({run.engine for run in runs.values()})),
        differing=tuple(sorted(trial for trial, run in runs.items() if not run.agrees)),
    )


def _require_in_range(
    store: Store,
    number: int,
    probes: Sequence[str],
    *,
    instance: int | None,
    boards: int,
    failures: int,
) -> None:
    instances = store.points[number].instances
    if not probes:
        raise InputError('an envelope needs a probe; give one such as "v1_1"')
    if instance is not None and not 0 <= instance < instances:
        raise InputError(f"there is no instance {instance}; give one from 0 to {instances - 1}")
    if not 1 <= boards <= MAX_BOARDS:
        raise InputError(f"cannot draw {boards} boards; give 1 to {MAX_BOARDS:,}")
    if not 0 <= failures <= MAX_FAILURES:
        raise InputError(f"cannot draw {failures} failures; give 0 to {MAX_FAILURES}")


class _Rerunner:
    """Runs stored trials again, and reads the same signals from each."""

    def __init__(
        self,
        store: Store,
        study: Study,
        probes: Sequence[str],
        first: Result,
        engine: Engine | None,
    ) -> None:
        self._store, self._runner = store, TrialRunner(tasks(study))
        self._settings = self._runner.tasks[first.point].study.simulation
        self._first, _ = self._runner.circuits(first.trial)
        self._engine = engine or quickest_engine(self._first)
        self.seconds_each = expected_seconds(self._first, self._engine)
        self.is_transient = isinstance(self._first.analysis(self._settings), Transient)
        # Patterns are matched on a healthy board, since a fault may add nodes and parts of its own.
        self._names = probed_names(self._first, probes)
        if len(self._names) > MAX_SIGNALS:
            raise InputError(
                f"the probes match {len(self._names)} signals; name at most {MAX_SIGNALS}"
            )
        followed = {self._first.nodes[node] for node in (*self._first.outputs, *self._first.states)}
        self._is_fine = not followed.issuperset(self._names)

    def run(self, stored: Result) -> _Run:
        healthy, circuit = self._runner.circuits(stored.trial)
        require_same_board(self._store, circuit, stored)
        for name in self._names:
            if _meaning(healthy, name) != _meaning(self._first, name):
                raise InputError(
                    f"{name} is not the same on every problem's board; choose one with --instance"
                )
        trace = simulate(circuit, self._settings, self._engine, fine=self._is_fine)
        verdict = evaluate(circuit.problem, trace, conditional=False)
        with at(f"trial {stored.trial}"):
            signals = probe(trace, self._names) if trace.time.size else []
        return _Run(
            time=trace.time,
            # A copy lets go of the other nodes' waveforms.
            signals={own.name: own._replace(values=own.values.copy()) for own in signals},
            has_settled=trace.status is Status.SETTLED,
            release=healthy.release,
            engine=trace.engine,
            agrees=Replay(trace, trace, verdict).agrees_with(stored),
        )


def _meaning(circuit: Circuit, name: str) -> object:
    """Return what a signal's name stands for on a board, or None if the board has no such thing."""
    if name in circuit.nodes:
        return name
    try:
        site = locate(circuit, name, tables_of_designator(name, circuit) or PART_TABLES)
    except InputError:
        return None
    return identities(circuit, site.table)[site.row]


def _common_time(runs: Sequence[_Run]) -> Floats:
    """Return times that are close together where the runs took short steps."""
    times = np.unique(np.concatenate([run.time for run in runs]))
    return np.unique(np.quantile(times, np.linspace(0, 1, _INSTANTS), method="nearest"))


def _band(
    name: str, time: Floats, sample: Sequence[_Run], failed: Sequence[tuple[Result, _Run]]
) -> Band:
    """Return the range of one signal. A run that has settled keeps its last value."""
    table = np.empty((len(sample), len(time)))
    least, most = np.full(len(time), np.inf), np.full(len(time), -np.inf)
    for row, run in zip(table, sample, strict=True):
        values = run.signals[name].values
        row[:] = np.interp(time, run.time, values, right=None if run.has_settled else np.nan)
        nearest = np.searchsorted((time[1:] + time[:-1]) / 2, run.time)
        np.minimum.at(least, nearest, values)
        np.maximum.at(most, nearest, values)
    low, median, high = np.nanpercentile(table, (5, 50, 95), axis=0)
    return Band(
        name=name,
        unit=sample[0].signals[name].unit,
        least=np.minimum(least, np.nanmin(table, axis=0)),
        most=np.maximum(most, np.nanmax(table, axis=0)),
        low=low,
        median=median,
        high=high,
        failures=tuple(
            FailedRun(trial, run.time, run.signals[name].values) for trial, run in failed
        ),
    )
