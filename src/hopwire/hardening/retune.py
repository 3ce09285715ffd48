"""Changes that cost no parts: an energy's weights and gain, or a network's training."""

from dataclasses import replace

import numpy as np
from scipy.optimize import differential_evolution

from hopwire.arrays import Floats
from hopwire.campaigns.study import Study
from hopwire.hardening.jury import Jury
from hopwire.networks.layers import Layer
from hopwire.networks.network import Network
from hopwire.networks.training import Training, relearn
from hopwire.problems.problem import Tuning

_REACH = 3.0
"""Each weight may change by this many octaves, either way."""
_FINALISTS = 3


def retuned(study: Study, jury: Jury, generations: int) -> list[Study]:
    """The best few that differential evolution finds, from the better of two starts.

    One is the design's own energy, and the other Hopwire's default. The first weight only sets the
    scale, so it stays, and so does a B that equals A.
    """
    starts = [study, *[replace(study, tuning=Tuning())] * bool(study.tuning.preset)]
    seen = jury.measure(starts)[0]
    start = min(seen, key=lambda measure: measure.loss).study
    named = {name: value for name, value in start.circuit().energy.parameters.items() if value}
    fixed = {*list(named)[:-1][:1], *"B" * (named.get("A") == named.get("B"))}
    free = [name for name in named if name not in fixed]

    def tuned(octaves: Floats) -> Study:
        values = {
            name: float(f"{named[name] * 2**step:.3g}")
            for name, step in zip(free, octaves, strict=True)
        }
        own = {key: values.pop(key) for key in list(values) if key in Tuning.model_fields}
        return replace(
            start,
            tuning=start.tuning.model_copy(
                update={**own, "weights": start.tuning.weights | values}
            ),
        )

    def losses(population: Floats) -> Floats:
        measures = jury.measure([tuned(octaves) for octaves in population.T])[0]
        seen.extend(measures)
        return np.array([measure.loss for measure in measures])

    differential_evolution(
        losses,
        [(-_REACH, _REACH)] * len(free),
        x0=np.zeros(len(free)),
        popsize=4,
        maxiter=generations,
        seed=0,
        tol=0,
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    return [
        measure.study for measure in sorted(seen, key=lambda measure: measure.loss)[:_FINALISTS]
    ]


def retrained(study: Study, patterns: Network) -> list[Study]:
    """Trained on with faults thrown in, on `patterns` alone."""
    network = study.circuit().network
    recipes = (
        Training(steps=8000, inject=inject, decay=decay)
        for inject, decay in ((0.5, 1e-4), (0.9, 1e-4), (0.9, 1e-3))
    )
    trained = (relearn(patterns.with_layers(network.layers), (), recipe) for recipe in recipes)
    return [
        replace(study, problem=network.with_layers([*map(_as_saved, t.layers)])) for t in trained
    ]


def _as_saved(layer: Layer) -> Layer:
    weights, bias = (a.astype(np.float32).astype(float) for a in (layer.weights, layer.bias))
    return Layer(weights, bias, layer.activation)
