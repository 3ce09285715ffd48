"""What a netlist's response should be, and how closely each of its entries is held to that.

The weights and the biases come from the energy. A neuron's leak and its output stage are held to
those of the other neurons. Everything is in the energy's units, in which a typical leak is 1.
"""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.imported.circuit import ImportedCircuit, ImportedProgrammableCircuit
from hopwire.circuits.imported.figures import Figures, has_stage
from hopwire.circuits.imported.response import Response
from hopwire.circuits.imported.stages import NONE
from hopwire.circuits.imported.survey import Survey
from hopwire.problems.energy import Energy

SIGNIFICANT = 4.0
"""A difference of this many σ is a mistake."""

_HARMLESS_SHARE = 0.01
"""A weight may be out by this share of the cost signal, as one is that is too weak to be built."""
_PRECISION = 1e-3
"""The σ of an entry is at most this share of the largest of its kind."""
_FINITE_GAIN = 2e-4
"""It is wider by this share of the entry itself, for the op-amps' finite gain."""
_SPREAD_PER_DEVIATION = 1.5
"""The σ of a normal distribution is this many times its median absolute deviation."""


class Target(NamedTuple):
    """All but the factors are matrices that have the shape of the response."""

    row_factors: Floats
    column_factors: Floats
    """These two bring the response into the energy's units."""
    built: Floats
    wanted: Floats
    per_sigma: Floats
    """The reciprocal of the error that each entry may have, or 0 if it cannot be judged."""
    freedoms: list[Floats]
    """Changes that a sound netlist may have in any amount, such as its overall scale."""


def soldered_energy(circuit: ImportedCircuit) -> Energy:
    """Return the energy that a circuit's parts stand for, with any inputs at 0."""
    if isinstance(circuit, ImportedProgrammableCircuit):
        return circuit.program.soldered
    return circuit.energy


def target_of(
    circuit: ImportedCircuit, survey: Survey, response: Response, figures: Figures
) -> Target:
    """Return the target for a response of a circuit, or of the circuit with some parts changed."""
    energy, count = soldered_energy(circuit), circuit.neurons
    own, constant = np.arange(count), 2 * count
    state_volts = abs(figures.volts_per_unit)
    row_factors = np.repeat(
        [1 / figures.unit_amps, 1 / (figures.per_state * state_volts or 1)], count
    )
    column_factors = np.ones(response.matrix.shape[1])
    column_factors[:constant] = np.repeat([circuit.v_ref, state_volts], count)
    built = response.matrix * row_factors[:, None] * column_factors

    wanted = np.zeros_like(built)
    wanted[own, :count] = energy.T.toarray()
    wanted[own, constant] = -figures.biases(np.zeros(count), energy) + energy.I
    freedoms = []
    if isinstance(circuit, ImportedProgrammableCircuit):
        freedoms += _add_inputs(circuit, built, wanted)
    elif figures.threshold is None:
        freedoms.append(_only(wanted, own, constant, 1.0))
    freedoms.append(wanted.copy())

    largest = np.abs(wanted).max()
    least = _HARMLESS_SHARE / SIGNIFICANT * circuit.energy.cost_signal or _PRECISION * largest
    sigma = np.full_like(built, min(least, _PRECISION * largest))
    is_judged = survey.is_sure & np.append(survey.neurons.states != NONE, has_stage(survey.neurons))
    slope = abs(figures.per_output * circuit.v_ref * row_factors[-1])
    sigma[count:] = _PRECISION * (min(slope, 1) or 1)
    for rows, columns in (
        (own, count + own),
        (count + own, count + own),
        (count + own, own),
        (count + own, np.full(count, constant)),
    ):
        typical, spread = _of_peers(built[rows, columns], is_judged[rows])
        wanted[rows, columns] = typical
        sigma[rows, columns] += spread
        freedoms.append(_only(wanted, rows, columns, 1.0))

    per_sigma = is_judged[:, None] / (sigma + _FINITE_GAIN * np.abs(built))
    return Target(row_factors, column_factors, built, wanted, per_sigma, freedoms)


def _add_inputs(
    circuit: ImportedProgrammableCircuit, built: Floats, wanted: Floats
) -> list[Floats]:
    """Want each converter to reach its own neuron, with its range centred on that of the bias.

    How far they reach, and any shift of them all, is the designer's choice.
    """
    program, (low, high) = circuit.program, circuit.inputs.range
    own, constant = np.arange(circuit.neurons), 2 * circuit.neurons
    span = program.high - program.low
    per_volt = span * np.median(built[own, constant + 1 + own] / span)
    reach = _only(wanted, own, constant + 1 + own, per_volt)
    reach[own, constant] = -per_volt * (low + high) / 2
    wanted += reach + _only(wanted, own, constant, (program.low + program.high) / 2)
    shift = _only(wanted, own, constant, 1.0)
    wanted += np.median((built - wanted)[own, constant]) * shift
    return [reach, shift]


def _of_peers(values: Floats, is_judged: Bools) -> tuple[float, float]:
    """Return what most neurons have, and the σ of their differences."""
    if not is_judged.any():
        return 0.0, 0.0
    typical = float(np.quantile(values[is_judged], 0.5, method="lower"))
    return typical, _SPREAD_PER_DEVIATION * float(np.median(np.abs(values[is_judged] - typical)))


def _only(like: Floats, rows: Ints, columns: Ints | int, values: Floats | float) -> Floats:
    matrix = np.zeros_like(like)
    matrix[rows, columns] = values
    return matrix
