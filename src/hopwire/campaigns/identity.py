"""What two runs must have in common for their trials to be counted together."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hopwire.analysis.fingerprints import circuit_fingerprint
from hopwire.campaigns.study import Instances, Study
from hopwire.circuits.circuit import Circuit
from hopwire.networks.network import Network
from hopwire.problems.fingerprint import fingerprint, problem_fingerprint

NUMBERS = "the problem's data"
"""The key of the digest that tells problems apart for certain. Version 0.1.0 did not store it."""

_MAX_INSTANCES = 10_000
"""Of a user's own list of instances, this many are compared."""


def identity(study: Study) -> dict[str, Any]:
    """Return every setting but `trials` by its key, and a digest of every input."""
    found: dict[str, Any] = {"sweep": list(study.variants)}
    if study.origin:
        for (_, name), content in study.origin.inputs.items():
            found[f"the file {name}"] = fingerprint(content)
    for name, design in study.designs.items():
        circuit = design.circuit()
        sections = {
            **_settings(design, with_defaults=True),
            "corners": [[key, corner.model_dump()] for key, corner in design.corners.items()],
            "problem": _problem_digest(design, circuit),
            "a model file": fingerprint(*(file.read_bytes() for file in design.library.files)),
            NUMBERS: _instances_digest(design),
            "the circuit": circuit_fingerprint(circuit),
        }
        found.update(_flattened(sections, name))
    return found


def differences(stored: Mapping[str, Any], study: Study) -> list[str]:
    """Return the keys in which a study differs from a stored identity.

    A key that is not stored may be newer than the results. It then counts only if the study sets
    it, since the default of a new key is what older versions did.
    """
    current = identity(study)
    keys = list(stored)
    for name, design in study.designs.items():
        chosen = _flattened(_settings(design, with_defaults=False), name)
        keys += [key for key, _ in chosen if key in current]
    return [key for key in dict.fromkeys(keys) if stored.get(key) != current.get(key)]


def _settings(study: Study, *, with_defaults: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"mode": "json", "exclude_defaults": not with_defaults}
    model_paths = {"amplifier": {"model"}, "neuron": {"model"}}
    return {
        "energy": study.tuning.model_dump(**options),
        "hardware": study.hardware.model_dump(**options, exclude=model_paths),
        "simulation": study.simulation.model_dump(**options),
        "campaign": study.campaign.model_dump(**options, exclude={"trials"}),
    }


def _problem_digest(study: Study, circuit: Circuit) -> str:
    """Digest the labels, the reference and the weights. Stored results fix how this is made."""
    problem = circuit.problem
    facts: tuple[object, ...] = problem.kind, problem.rows, problem.columns, study.instances
    if isinstance(problem, Network):
        activations = [layer.activation for layer in problem.layers]
        facts += problem.labels, problem.classes, problem.classifies, activations
        arrays = [problem.patterns, problem.scaled_for]
        for layer in problem.layers:
            arrays += [layer.weights, layer.bias]
    else:
        energy, reference = circuit.energy, problem.reference
        facts += problem.sense, f"{reference.optimum:.9g} {reference.average:.9g}"
        squares = energy.squares
        arrays = [energy.direct_I, energy.direct_T.data, squares.coefficients.data, squares.target]
    return fingerprint(facts, *(array.astype(np.float32).tobytes() for array in arrays))


def _instances_digest(study: Study) -> str:
    if not isinstance(study.problem, Instances):
        return problem_fingerprint(study.problem)
    instances = study.problem
    # Endless instances come from one seed, so the first stands for all.
    count = 1 if instances.endless else min(instances.count, _MAX_INSTANCES)
    return fingerprint(*(problem_fingerprint(instances.make(k)) for k in range(count)))


def _flattened(table: dict[str, Any], variant: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, variant, f"{prefix}{key}.")
        elif variant:
            yield f"{prefix}{key} (at {variant})", value
        else:
            yield f"{prefix}{key}", value
