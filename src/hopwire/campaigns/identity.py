"""What two runs must have in common for their trials to be counted together."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hopwire.campaigns import format1
from hopwire.campaigns.study import Instances, Study
from hopwire.circuits.circuit import Circuit
from hopwire.netlist.fingerprint import fingerprints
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
            "the problem": _scoring_digest(design, circuit),
            "a model file": fingerprint(*(file.read_bytes() for file in design.library.files)),
            NUMBERS: _instances_digest(design),
            "the circuit": fingerprints(circuit.netlist, circuit.stimulus)[0],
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
        old_key = _key_at(format1.PROBLEM_KEY, name)
        if old_key in stored:
            current[old_key] = format1.problem_digest(design)
            switch_key = _key_at(format1.SWITCH_KEY, name)
            current[switch_key] = current[switch_key] or format1.UNSET_SWITCH_OHMS
    return [key for key in dict.fromkeys(keys) if stored.get(key) != current.get(key)]


def _settings(study: Study, *, with_defaults: bool) -> dict[str, Any]:
    options: dict[str, Any] = {"mode": "json", "exclude_defaults": not with_defaults}
    paths = {"amplifier": {"model"}, "neuron": {"model"}, "netlist": {"file"}}
    if isinstance(getattr(study.hardware.amplifier, "part", None), Path):
        paths["amplifier"].add("part")
    return {
        "energy": study.tuning.model_dump(**options),
        "hardware": study.hardware.model_dump(**options, exclude=paths),
        "simulation": study.simulation.model_dump(**options),
        "campaign": study.campaign.model_dump(**options, exclude={"trials"}),
    }


def _scoring_digest(study: Study, circuit: Circuit) -> str:
    """Return a digest of the labels, and of what answers are scored against."""
    problem = circuit.problem
    labels = problem.rows, problem.columns
    return fingerprint(problem.kind, labels, study.instances, circuit.scoring_facts())


def _instances_digest(study: Study) -> str:
    count = min(study.instances, _MAX_INSTANCES)
    if isinstance(study.problem, Instances) and study.problem.endless:
        count = 1  # they all come from one seed, so the first stands for all
    return fingerprint(*(problem_fingerprint(study.instance(index)) for index in range(count)))


def _flattened(table: dict[str, Any], variant: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, variant, f"{prefix}{key}.")
        else:
            yield _key_at(f"{prefix}{key}", variant), value


def _key_at(key: str, variant: str) -> str:
    return f"{key} (at {variant})" if variant else key
