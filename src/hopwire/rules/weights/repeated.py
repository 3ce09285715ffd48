"""A slip inside a subcircuit, which is one mistake although every instance has it.

The search frees one value at a time, and holds each neuron to the others, so it cannot see these.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from hopwire.arrays import Ints
from hopwire.circuits.imported.circuit import ImportedCircuit
from hopwire.circuits.imported.figures import figures_of
from hopwire.circuits.imported.response import Branches, Unsolvable
from hopwire.circuits.imported.survey import Survey
from hopwire.rules.weights.mistake import Mistake
from hopwire.rules.weights.search import Search
from hopwire.rules.weights.target import soldered_energy, target_of
from hopwire.settings import engineering

_MAX_LINES = 40
"""Only so many lines are tried, those with the most instances first."""
_WIDEST_FACTOR = 2e3
"""A resistor that would have to grow by over half of this is extra."""
_FACTOR_PRECISION = 1e-4
_PROMISING = 0.3
"""A factor is worth a full check if it leaves less than this share of the difference."""


class _Rescaling(NamedTuple):
    rows: Ints
    factor: float
    """What their ohms are multiplied by."""
    search: Search


def wrong_line(
    circuit: ImportedCircuit, survey: Survey, sigma: float
) -> tuple[Mistake, Search] | None:
    """Find a resistor's line that mends the whole netlist if its value is changed.

    Returns:
        The mistake, and the search of the mended netlist, which finds nothing.
    """
    found = list(_rescalings(circuit, survey, sigma))
    if not found:
        return None
    errors = [_gain_error(circuit, each.search) for each in found]
    found = [each for each, error in zip(found, errors, strict=True) if error == min(errors)]
    (rows, factor, search), resistors = found[0], circuit.resistors
    name, ohms = resistors.designator(int(rows[0])), float(resistors.value[rows[0]])
    is_extra = factor > _WIDEST_FACTOR / 2
    if is_extra:
        what = "is extra; remove it"
    elif np.ptp(resistors.value[rows]):
        what = f"should be {factor:.3g} times as large"
    else:
        what = f"is {engineering(ohms, 'Ω')}, and should be {engineering(factor * ohms, 'Ω')}"
    text = f"{name}, in all {len(rows):,} instances of {circuit.places[name]}, {what}"
    others = tuple(resistors.designator(int(each.rows[0])) for each in found[1:])
    if others:
        text += f"; a change of the line of {' or '.join(others)} would do as well"
    mistake = Mistake(
        kind="extra" if is_extra else "wrong",
        part=name,
        text=text,
        value=ohms,
        should_be=None if is_extra else factor * ohms,
        alternatives=others,
    )
    return mistake, search


def missing_line(circuit: ImportedCircuit, survey: Survey, sigma: float) -> Search | None:
    """Find a subcircuit's node that lacks one resistor in every instance, and nothing else."""
    names = {node: circuit.nodes[node] for node in survey.fed_nodes.tolist()}
    lines = (
        (node, (circuit.places.get(name), name.rpartition(".")[2])) for node, name in names.items()
    )
    for nodes in _repeated(lines):
        search = Search(circuit, survey, sigma, lacking=nodes)
        if search.is_complete and len(search.changes) == len(nodes):
            return search
    return None


def _rescalings(circuit: ImportedCircuit, survey: Survey, sigma: float) -> Iterator[_Rescaling]:
    names = map(circuit.resistors.designator, range(len(circuit.resistors)))
    lines = (
        (row, circuit.places[name]) for row, name in enumerate(names) if name in circuit.places
    )
    before, reach = _difference(circuit, survey), np.log(_WIDEST_FACTOR)
    for rows in _repeated(lines):

        def difference(exponent: float, rows: Ints = rows) -> float:
            return _difference(circuit, _rescaled(survey, rows, np.exp(exponent)))

        # The difference levels off far from the best factor, so decades bracket it first.
        decades = np.linspace(-reach, reach, 7)
        middle, step = min(decades, key=difference), decades[1] - decades[0]
        bounds = max(middle - step, -reach), min(middle + step, reach)
        best = minimize_scalar(difference, bounds=bounds, options={"xatol": _FACTOR_PRECISION})
        if best.fun < _PROMISING * before:
            factor = float(np.exp(best.x))
            search = Search(circuit, _rescaled(survey, rows, factor), sigma)
            if search.is_complete and not search.changes:
                yield _Rescaling(rows, factor, search)


def _repeated(keys: Iterable[tuple[int, object]]) -> list[Ints]:
    """Return the groups of two or more indices that have one key."""
    groups = defaultdict(list)
    for index, key in keys:
        groups[key].append(index)
    repeated = (np.array(group) for group in groups.values() if len(group) > 1)
    return sorted(repeated, key=len, reverse=True)[:_MAX_LINES]


def _rescaled(survey: Survey, rows: Ints, factor: float) -> Survey:
    model, (a, b, siemens) = copy(survey.model), survey.model.resistors
    model.resistors = Branches(a, b, siemens.copy())
    model.resistors.siemens[rows] /= factor
    return replace(survey, model=model)


def _difference(circuit: ImportedCircuit, survey: Survey) -> float:
    """Return how far a netlist is from its target, in σ, before any fit."""
    try:
        response = survey.model.response()
    except Unsolvable:
        return inf
    energy = soldered_energy(circuit)
    figures = figures_of(response, survey.neurons, energy, circuit.v_ref, survey.is_sure)
    if figures is None:
        return inf
    target = target_of(circuit, survey, response, figures)
    return float(np.linalg.norm((target.wanted - target.built) * target.per_sigma))


def _gain_error(circuit: ImportedCircuit, search: Search) -> float:
    """Of two lines that would do, the likelier leaves the neurons nearer to the energy's gain."""
    figures = search.estimate.figures
    gain = abs((figures.gain or 1) * figures.volts_per_unit) / circuit.v_ref
    return round(abs(float(np.log(gain / circuit.energy.activation.gain))), 1)
