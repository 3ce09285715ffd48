"""ngspice's check of a fast campaign: a seeded sample of its trials, and some of the worst."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from math import inf

import numpy as np

from hopwire.campaigns.plan import Task, trial_number
from hopwire.campaigns.result import AuditedTrial, AuditResult, Result
from hopwire.campaigns.results import Results
from hopwire.campaigns.trial import TrialRunner
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.draws import Draws, Purpose
from hopwire.netlist.waveforms import Status
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.simulation.durations import expected_seconds
from hopwire.simulation.run import simulate

BUDGET_SECONDS = 120
"""What ngspice may be expected to take over an audit of no stated size."""

_USUAL_TRIALS = 20
_RANDOM_FOR_EACH_WORST = 3
"""75% of the trials are sampled at random, and 25% are the worst."""
_LEAST_TIME_LIMIT, _TIME_LIMIT_FACTOR = 10, 5
"""Within the budget, a run may take these seconds, and this many times its forecast."""
_SHUFFLE_UP_TO = 10
"""Of more than this many times the trials that are wanted, a sample has few repeats anyway."""

_NUDGES = 24
_NUDGE, _NUDGE_WITH_OPAMPS, _NUDGE_IF_NOISE_DRIVEN = 1e-4, 1e-3, 1e-6
"""Each is about as large as the error that ngspice allows itself on such a circuit."""


def trials_to_audit(results: Results, tasks: Sequence[Task], count: int | None) -> Iterator[Result]:
    """Yield `count` trials of the fast engine, or with None as many as the budget allows."""
    if count == 0:
        return
    studies = dict.fromkeys(task.study for task in tasks)
    seconds = {study: expected_seconds(study.circuit()) for study in studies}
    budget, wanted = (BUDGET_SECONDS, _USUAL_TRIALS) if count is None else (inf, count)
    seen: set[int] = set()
    for trial in _candidates(results, tasks[0].study.campaign.seed, wanted):
        if len(seen) == wanted:
            return
        cost = seconds[tasks[trial.point].study]
        if trial.trial not in seen and trial.engine == "fast" and cost <= budget:
            seen.add(trial.trial)
            budget -= cost
            yield trial


def audit_trial(runner: TrialRunner, stored: Result, budgeted: bool) -> AuditedTrial:
    """Run a stored trial in ngspice. Runs agree if both give no answer, or one of equal cost."""
    _, circuit = runner.circuits(stored.trial)
    settings = limited = runner.tasks[stored.point].study.simulation
    if budgeted:
        limit = _LEAST_TIME_LIMIT + _TIME_LIMIT_FACTOR * expected_seconds(circuit)
        limited = settings.model_copy(update={"time_limit": limit})
    verdict = evaluate(circuit.problem, simulate(circuit, limited), conditional=False)
    if verdict.status is Status.SOLVER_FAILED:
        finding = AuditResult.UNSOLVED
    elif circuit.same_cost(verdict.cost, stored.cost):
        finding = AuditResult.AGREES
    elif is_marginal(circuit, settings, stored.cost, verdict.cost):
        finding = AuditResult.MARGINAL
    else:
        finding = AuditResult.MISMATCH
    return AuditedTrial(stored.trial, finding, fast=_outcome(stored), ngspice=_outcome(verdict))


def is_marginal(
    circuit: Circuit, settings: Simulation, fast_cost: float | None, ngspice_cost: float | None
) -> bool:
    """Tell whether the fast engine gives its own answer and another, with the resistors nudged.

    Where a cost moves by degrees, the nudged costs must also reach as far as ngspice's.
    """
    costs: set[float | None] = set()
    for board in _nudged_boards(circuit):
        trace = simulate(board, settings, "fast")
        costs.add(evaluate(circuit.problem, trace, conditional=False).cost)
        agreements = {circuit.same_cost(fast_cost, cost) for cost in costs}
        if agreements != {True, False}:
            continue
        if not circuit.has_graded_cost or _reaches(costs, ngspice_cost):
            return True
    return False


def _nudged_boards(circuit: Circuit) -> Iterator[Circuit]:
    """Yield the circuit itself, and then some copies whose resistors differ a little."""
    size = _NUDGE
    if circuit.opamp:
        size = _NUDGE_WITH_OPAMPS
    elif circuit.noise_driven:
        size = _NUDGE_IF_NOISE_DRIVEN
    yield circuit
    resistors = circuit.resistors
    for turn in range(1, _NUDGES + 1):
        nudge = size * Draws(0, turn).signed(Purpose.AUDIT, np.arange(len(resistors)))
        yield circuit.with_parts(resistors.changed(value=resistors.value * (1 + nudge)))


def _reaches(costs: set[float | None], target: float | None) -> bool:
    known = [cost for cost in costs if cost is not None]
    if target is None or not known:
        return target in costs
    return min(known) <= target <= max(known)


def _outcome(run: Result | Verdict) -> str:
    return f"cost {run.cost:.10g}" if run.valid else f"no answer ({run.status})"


def _candidates(results: Results, seed: int, wanted: int) -> Iterator[Result]:
    """Yield three random trials, then one of the worst, and so on. The points take turns."""
    sizes = [point.trials for point in results.points]
    worst = _both_kinds(results.worst(min(wanted // (_RANDOM_FOR_EACH_WORST + 1), sum(sizes))))
    samples = [_sample(Draws(seed, point), size, 2 * wanted) for point, size in enumerate(sizes)]
    points = Draws(seed).shuffled(Purpose.AUDIT, np.arange(len(sizes))).tolist()
    in_turn = (
        trial_number(point, samples[point][turn], len(sizes))
        for turn in range(max(map(len, samples)))
        for point in points
        if turn < len(samples[point])
    )
    for given, number in enumerate(in_turn, 1):
        yield results.trial(number)
        if given % _RANDOM_FOR_EACH_WORST == 0:
            yield from islice(worst, 1)


def _both_kinds(worst: Sequence[Result]) -> Iterator[Result]:
    """Yield valid and invalid trials in turn, so that an audit that ends early has seen both."""
    valid = [trial for trial in worst if trial.valid]
    invalid = [trial for trial in worst if not trial.valid]
    return (trial for pair in zip_longest(valid, invalid) for trial in pair if trial)


def _sample(draws: Draws, size: int, count: int) -> list[int]:
    """Return about `count` distinct numbers under `size`, or all of them."""
    if size <= _SHUFFLE_UP_TO * count:
        return list(draws.shuffled(Purpose.AUDIT, np.arange(size))[:count].tolist())
    picks = (draws.uniform(Purpose.AUDIT, np.arange(count)) * size).astype(int)
    return list(dict.fromkeys(picks.tolist()))
