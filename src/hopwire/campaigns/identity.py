"""What two runs must have in common for their trials to be counted together."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import numpy as np

from hopwire.campaigns.study import Study
from hopwire.networks.network import Network


def identity(study: Study) -> dict[str, Any]:
    """Every setting but `trials`, by its key, and a digest of every input."""
    found: dict[str, Any] = {}
    for name, variant in study.designs.items():
        sections = {
            "energy": variant.tuning.model_dump(mode="json"),
            "hardware": variant.hardware.model_dump(
                mode="json", exclude={"amplifier": {"model"}, "neuron": {"model"}}
            ),
            "simulation": variant.simulation.model_dump(mode="json"),
            "campaign": variant.campaign.model_dump(mode="json", exclude={"trials"}),
            "corners": [[key, corner.model_dump()] for key, corner in variant.corners.items()],
            "problem": _problem(variant),
            "a model file": _digest(*(file.read_bytes() for file in variant.library.files)),
        }
        found |= {f"{key} (at {name})" if name else key: value for key, value in _flat(sections)}
    inputs = study.origin.inputs if study.origin else {}
    files = {f"the file {name}": _digest(content) for (_, name), content in inputs.items()}
    return {"sweep": list(study.variants), **files, **found}


def _problem(study: Study) -> str:
    circuit = study.circuit()
    problem = circuit.problem
    facts: tuple[object, ...] = problem.kind, problem.rows, problem.columns, study.instances
    if isinstance(problem, Network):
        facts += (
            problem.labels,
            problem.classes,
            problem.classifies,
            [layer.activation for layer in problem.layers],
        )
        arrays = [
            problem.patterns,
            problem.scaled_for,
            *(a for layer in problem.layers for a in (layer.weights, layer.bias)),
        ]
    else:
        energy, reference = circuit.energy, problem.reference
        facts += problem.sense, f"{reference.optimum:.9g} {reference.average:.9g}"
        arrays = [
            energy.direct_I,
            energy.direct_T.data,
            energy.squares.coefficients.data,
            energy.squares.target,
        ]
    return _digest(repr(facts).encode(), *(np.float32(a).tobytes() for a in arrays))


def _digest(*pieces: bytes) -> str:
    return sha256(b"".join(sha256(piece).digest() for piece in pieces)).hexdigest()


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
