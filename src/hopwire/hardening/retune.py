"""Search for the weights and the gain of an energy with which its circuit fails least."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil

import numpy as np
from scipy.optimize import differential_evolution

from hopwire.arrays import Floats
from hopwire.campaigns.study import Study
from hopwire.hardening.designators import renumbered
from hopwire.hardening.evaluator import DesignEvaluator, Measurement
from hopwire.hardening.strategy import WeightStrategy
from hopwire.hardening.workloads import InstanceSample
from hopwire.problems.problem import Problem, Tuning

_MAX_OCTAVES = 3.0
"""Each weight may change by this many octaves, up or down."""
_GENERATIONS = 7
"""At an effort of 1."""
_POPULATION_PER_WEIGHT = 4
"""SciPy's default is 15, but here each member of the population costs a whole campaign."""
_FINALISTS = 3
_FIRST_HELD_OUT_INSTANCE = 10**6
"""No search gets as far as this index among the random instances."""


class Retuning(WeightStrategy):
    """Differential evolution, from the better of the design's own energy and the default one."""

    change = "retuned"
    depends_on_hardware = True
    makes_a_network = False

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def search_workload(self, instances: int) -> InstanceSample:
        return InstanceSample(instances)

    def held_out_workload(self, instances: int) -> InstanceSample:
        return InstanceSample(instances, first=_FIRST_HELD_OUT_INSTANCE)

    def candidates(self, study: Study, evaluator: DesignEvaluator, effort: float) -> list[Study]:
        starts = [study]
        if study.tuning.preset:
            starts.append(_with_tuning(study, Tuning()))
        measured = evaluator.measure(starts)
        start = min(measured, key=_loss).study.tuning
        free = _free_weights(self._problem.energy(start).parameters)

        def losses(population: Floats) -> Floats:
            tunings = [_shifted(start, free, octaves) for octaves in population.T]
            generation = evaluator.measure([_with_tuning(study, tuning) for tuning in tunings])
            measured.extend(generation)
            return np.array([measurement.loss for measurement in generation])

        differential_evolution(
            losses,
            bounds=[(-_MAX_OCTAVES, _MAX_OCTAVES)] * len(free),
            x0=np.zeros(len(free)),
            popsize=_POPULATION_PER_WEIGHT,
            maxiter=ceil(_GENERATIONS * effort),
            seed=0,
            tol=0,
            polish=False,
            updating="deferred",
            vectorized=True,
        )
        return [measurement.study for measurement in sorted(measured, key=_loss)[:_FINALISTS]]


def _loss(measurement: Measurement) -> float:
    return measurement.loss


def _with_tuning(study: Study, tuning: Tuning) -> Study:
    return renumbered(study, replace(study, tuning=tuning))


def _free_weights(parameters: Mapping[str, float]) -> dict[str, float]:
    """Return those of an energy's weights and gain that the search may move."""
    in_use = {name: value for name, value in parameters.items() if value}
    fixed = set()
    if len(in_use) > 1:
        sets_the_scale = next(iter(in_use))
        fixed.add(sets_the_scale)
    if in_use.get("A") == in_use.get("B"):
        fixed.add("B")  # Rows and columns stay equally constrained.
    return {name: value for name, value in in_use.items() if name not in fixed}


def _shifted(tuning: Tuning, weights: Mapping[str, float], octaves: Floats) -> Tuning:
    """Return a tuning with each of `weights` moved by its octaves, and rounded to three digits."""
    own_keys, named_weights = {}, dict(tuning.weights)
    for (name, value), shift in zip(weights.items(), octaves, strict=True):
        rounded = float(f"{value * 2**shift:.3g}")
        if name in Tuning.model_fields:
            own_keys[name] = rounded
        else:
            named_weights[name] = rounded
    return tuning.model_copy(update={**own_keys, "weights": named_weights})
