"""ngspice's check of a fast campaign: a seeded sample of its trials, and some of the worst."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import isclose

import numpy as np

from hopwire.analysis.verdict import evaluate
from hopwire.campaigns.plan import Task, trial_number
from hopwire.campaigns.results import Results
from hopwire.campaigns.store import Check, Finding
from hopwire.campaigns.trial import Bench, Result
from hopwire.circuits.circuit import Circuit
from hopwire.draws import Draws, Purpose
from hopwire.engines.choice import simulate
from hopwire.engines.ngspice.engine import expected_seconds
from hopwire.engines.trace import Simulation, Status

BUDGET_SECONDS = 120
_USUAL_TRIALS = 20
_NUDGES = 24


def chosen(results: Results, tasks: Sequence[Task], count: int | None) -> Iterator[Result]:
    """`count` trials, of which a quarter are the worst. With None, as many as the budget allows."""
    studies = dict.fromkeys(task.study for task in tasks)
    seconds = {study: expected_seconds(study.circuit()) for study in studies}
    budget, wanted = (BUDGET_SECONDS, _USUAL_TRIALS) if count is None else (np.inf, count)
    seen: set[int] = set()
    for trial in _candidates(results, tasks[0].study.campaign.seed, wanted):
        cost = seconds[tasks[trial.point].study]
        if (
            len(seen) < wanted
            and trial.trial not in seen
            and trial.engine == "fast"
            and cost <= budget
        ):
            seen.add(trial.trial)
            budget -= cost
            yield trial


def _candidates(results: Results, seed: int, wanted: int) -> Iterator[Result]:
    """Three at random, then one of the worst, and so on. Each point gets its turn."""
    sizes = [point.trials for point in results.points]
    draws, worst = Draws(seed), iter(results.worst(min(wanted // 4, sum(sizes))))
    orders = [_distinct(Draws(seed, k), size, 2 * wanted) for k, size in enumerate(sizes)]
    points, given = draws.shuffled(Purpose.AUDIT, np.arange(len(sizes))).tolist(), 0
    for turn in range(max(map(len, orders))):
        for point in (point for point in points if turn < len(orders[point])):
            yield results.trial(trial_number(point, orders[point][turn], len(sizes)))
            if (given := given + 1) % 3 == 0:
                yield from islice(worst, 1)


def _distinct(draws: Draws, size: int, count: int) -> list[int]:
    """About `count` distinct numbers under `size`, or all of them."""
    if size <= 10 * count:
        return list(draws.shuffled(Purpose.AUDIT, np.arange(size))[:count].tolist())
    return list(
        dict.fromkeys((draws.uniform(Purpose.AUDIT, np.arange(count)) * size).astype(int).tolist())
    )


def check(bench: Bench, stored: Result, budgeted: bool) -> Check:
    """Run a stored trial in ngspice. Runs agree if both give no answer, or one of equal cost."""
    circuit, settings = bench.circuits(stored.trial)[1], bench.tasks[stored.point].study.simulation
    limit = {"time_limit": 10 + 5 * expected_seconds(circuit)} if budgeted else {}
    trace = simulate(circuit, settings.model_copy(update=limit))
    judge = evaluate(circuit.problem, trace, conditional=False)
    if judge.status is Status.SOLVER_FAILED:
        finding = Finding.UNSOLVED
    elif same_cost(circuit, judge.cost, stored.cost):
        finding = Finding.AGREES
    else:
        delicate = flips(circuit, settings, stored.cost, judge.cost)
        finding = Finding.KNIFE_EDGE if delicate else Finding.MISMATCH
    said = (
        f"cost {run.cost:.10g}" if run.valid else f"no answer ({run.status})"
        for run in (stored, judge)
    )
    return Check(stored.trial, finding, *said)


def same_cost(circuit: Circuit, a: float | None, b: float | None) -> bool:
    """Costs are of discrete answers, except for a network that is judged by its error."""
    slack = 1e-3 * (circuit.feeds_forward and not circuit.network.classes)
    return a == b or (
        a is not None and b is not None and isclose(a, b, rel_tol=slack, abs_tol=slack)
    )


def flips(circuit: Circuit, settings: Simulation, cost: float | None, judged: float | None) -> bool:
    """Whether the fast engine gives `cost` and also another answer, with the resistors nudged.

    The nudge is about as large as the error that ngspice allows itself on such a circuit. A
    network's cost moves by degrees, so its nudged costs must also reach the `judged` one.
    """
    size = 1e-3 if circuit.opamp else 1e-6 if circuit.noise_driven else 1e-4
    resistors, costs = circuit.resistors, set[float | None]()
    for turn in range(_NUDGES + 1):
        nudge = size * bool(turn) * Draws(0, turn).signed(Purpose.AUDIT, np.arange(len(resistors)))
        nudged = circuit.having(resistors.changed(value=resistors.value * (1 + nudge)))
        costs.add(
            evaluate(circuit.problem, simulate(nudged, settings, "fast"), conditional=False).cost
        )
        known = [each for each in costs if each is not None]
        reached = judged in costs or (
            judged is not None and min(known, default=np.inf) <= judged <= max(known)
        )
        differ = len({same_cost(circuit, cost, other) for other in costs}) > 1
        if differ and (reached or not circuit.feeds_forward):
            return True
    return False
