"""The comparison of a user's netlist with the energy that it is meant to have."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import eseries
import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.imported.circuit import ImportedCircuit, ImportedProgrammableCircuit
from hopwire.circuits.imported.figures import Figures
from hopwire.circuits.imported.response import Unsolvable
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.circuits.imported.survey import Survey
from hopwire.errors import InputError
from hopwire.labels import first_few
from hopwire.rules.finding import Finding
from hopwire.rules.weights.estimate import Estimate
from hopwire.rules.weights.mistake import Mistake
from hopwire.rules.weights.repeated import missing_line, wrong_line
from hopwire.rules.weights.search import Search
from hopwire.rules.weights.structure import mistakes_in, with_inputs_righted
from hopwire.rules.weights.target import SIGNIFICANT, soldered_energy
from hopwire.rules.weights.wording import Wording

_LEAST_TOLERANCE = 0.04
"""No value is flagged for a smaller error. That is three times the rounding of E96."""
_ROOM_FOR_ROUNDING = 1.5
"""With a coarser series, the tolerance is this many times its widest half step."""
_LEAST_REACH = 0.98
_NAMED = 5
_MOST_GUESSES = 3
"""More changes than this that still leave a difference show that the search has gone astray."""


@dataclass(frozen=True, kw_only=True, eq=False)
class WeightComparison:
    """What `compare_weights` returns. The matrices have a row for each neuron.

    Their columns are the weight T from each neuron, and last the bias I, in the energy's units.
    """

    built: Floats = field(repr=False)
    """What the netlist has. A row that could not be analysed is NaN."""
    wanted: Floats = field(repr=False)
    """What the energy asks for."""
    unit_ohms: float | None
    """The overall scale, as the resistance of a weight of 1."""
    tolerance: float
    """The share by which a value may be out before it is a mistake."""
    mistakes: tuple[Mistake, ...]
    """The parts to change, the most evident first."""
    unanalysed: tuple[str, ...]
    """A sentence on each part of the circuit that could not be analysed."""

    @property
    def passed(self) -> bool:
        """Whether all of the circuit was analysed, and no mistake was found."""
        return not self.mistakes and not self.unanalysed

    def finding(self) -> Finding:
        """Return the comparison as the design rule ``weights``."""
        named = [mistake.part for mistake in self.mistakes]
        named += [part for mistake in self.mistakes for part in mistake.alternatives]
        remedy = "correct the parts that are named, or check [problem] and [energy]"
        if self.unanalysed and not self.mistakes:
            remedy = "draw those parts with resistors and op-amps, or rely on the simulation"
        return Finding(
            rule="weights",
            what=f"mistakes in the netlist, against the energy to within {self.tolerance:.0%}",
            value=None if self.unanalysed and not self.mistakes else len(self.mistakes),
            limit=0,
            unit="",
            remedy=remedy,
            parts=tuple(dict.fromkeys(named)),
            details=(*(f"{mistake.text}." for mistake in self.mistakes), *self.unanalysed),
        )


def compare_weights(circuit: Circuit) -> WeightComparison:
    """Recover the weights and the biases of a user's netlist, and compare them with its energy.

    They are followed through inverters, summers and references, and may have one overall scale.
    Each neuron's leak, capacitor and output stage are compared with those of the others.

    Args:
        circuit: What `build` returned for hardware that has a `netlist`.

    Returns:
        Both sets of weights, each mistake with the value that would mend it, and whatever could
        not be analysed.

    Raises:
        InputError: The circuit is a compiled one, or a network's.
    """
    if isinstance(circuit, NetworkCircuit):
        raise InputError("a network has no energy to compare with; use the rule weights of check")
    if not isinstance(circuit, ImportedCircuit):
        raise InputError("only a netlist is compared with its energy; add netlist to [hardware]")
    energy, tolerance = soldered_energy(circuit), _tolerance(circuit.hardware.series)
    netlist, mistakes = with_inputs_righted(Stages(circuit.netlist, circuit.stimulus))
    survey = Survey.of(netlist, circuit.stimulus, circuit.outputs, energy, circuit.v_ref)
    mistakes += mistakes_in(survey, energy)
    wanted = np.column_stack([energy.T.toarray(), energy.I])
    nothing = WeightComparison(
        built=np.full_like(wanted, np.nan),
        wanted=wanted,
        unit_ohms=None,
        tolerance=tolerance,
        mistakes=tuple(mistakes),
        unanalysed=tuple(_unanalysed(circuit, survey, is_analysed=False)),
    )
    if survey.figures is None:
        return nothing
    try:
        search = Search(circuit, survey, tolerance / SIGNIFICANT)
        in_weights, figures = _simplest_account(circuit, survey, search, tolerance / SIGNIFICANT)
    except Unsolvable:
        return nothing

    mistakes += [*_inverted(figures), *in_weights]
    if isinstance(circuit, ImportedProgrammableCircuit) and not mistakes:
        mistakes += _short_reach(circuit)

    count, target = circuit.neurons, search.first.target
    difference = (target.built - target.wanted)[:count, [*range(count), 2 * count]]
    is_judged = target.per_sigma[:count, :1] > 0
    return replace(
        nothing,
        built=np.where(is_judged, wanted + difference, np.nan),
        unit_ohms=circuit.v_ref / abs(figures.unit_amps),
        mistakes=tuple(mistakes),
        unanalysed=tuple(_unanalysed(circuit, survey, is_analysed=True)),
    )


def _simplest_account(
    circuit: ImportedCircuit, survey: Survey, search: Search, sigma: float
) -> tuple[list[Mistake], Figures]:
    """Return the fewest mistakes that explain the differences, and the figures without them."""
    found = list(Wording(circuit, search).mistakes())
    is_complete = search.is_complete
    if len(found) > 1 or not is_complete:
        if line := wrong_line(circuit, survey, sigma):
            return [line[0]], line[1].estimate.figures
        if added := missing_line(circuit, survey, sigma):
            return list(Wording(circuit, added).mistakes()), added.estimate.figures
    if len(found) > _MOST_GUESSES and not is_complete:
        return list(_unexplained(circuit, search.first)), search.first.figures
    return [*found, *_unexplained(circuit, search.estimate)], search.estimate.figures


def _tolerance(series: str) -> float:
    if series == "exact":
        return _LEAST_TOLERANCE
    values = eseries.erange(eseries.ESeries[series], 1, 10)
    half_step = max((high - low) / (high + low) for low, high in pairwise(values))
    return float(max(_LEAST_TOLERANCE, _ROOM_FOR_ROUNDING * half_step))


def _inverted(figures: Figures) -> Iterator[Mistake]:
    if figures.gain is not None and figures.gain * figures.unit_amps < 0:
        text = (
            "every weight and bias has the wrong sign, so the circuit seeks the highest energy; "
            "add or remove an inversion in each neuron"
        )
        yield Mistake(kind="polarity", part="every neuron", text=text)


def _unexplained(circuit: ImportedCircuit, estimate: Estimate) -> Iterator[Mistake]:
    survey, (inputs, stages) = estimate.survey, np.split(estimate.unexplained_rows, 2)
    for neuron in np.flatnonzero(stages).tolist():
        name = circuit.amplifiers.designator(int(survey.neurons.cuts[neuron]))
        text = f"the stage of {name} has another gain or threshold than the other neurons' stages"
        yield Mistake(kind="unexplained", part=name, text=text)
    if inputs.any():
        nodes = [circuit.nodes[node] for node in survey.neurons.states[inputs].tolist()]
        text = (
            f"the weights into {_some_of(nodes)} differ in ways that no few parts explain; "
            "see them with check --plot"
        )
        yield Mistake(kind="unexplained", part=nodes[0], text=text)


def _short_reach(circuit: ImportedProgrammableCircuit) -> Iterator[Mistake]:
    """Find the converters that cannot give every bias that a problem may need."""
    program, scale = circuit.program, circuit.scale
    ends = scale.bias_at_0_volts + np.outer(circuit.inputs.range, scale.bias_per_volt)
    added = ends - program.soldered.I
    reached = np.minimum(added.max(axis=0), program.high) - np.maximum(
        added.min(axis=0), program.low
    )
    share = np.maximum(reached, 0) / (program.high - program.low)
    if (share < _LEAST_REACH).any():
        nodes = [circuit.nodes[k] for k in circuit.converters.node[share < _LEAST_REACH].tolist()]
        text = (
            f"the inputs {_some_of(nodes)} reach as little as {share.min():.0%} of the biases that "
            "problems need; change their resistors, or the range of the converters"
        )
        yield Mistake(kind="wrong", part=nodes[0], text=text)


def _unanalysed(circuit: ImportedCircuit, survey: Survey, *, is_analysed: bool) -> Iterator[str]:
    outputs = np.array([circuit.nodes[node] for node in circuit.outputs.tolist()])
    neurons, figures = survey.neurons, survey.figures
    if survey.response is None:
        yield "Nothing was analysed: the network has no single solution. Do capacitors form a loop?"
        return
    if (lacking := neurons.states == NONE).any():
        yield f"No capacitor was found for {_some_of(outputs[lacking])}, so no weights were either."
    for name, rows in survey.hidden.items():
        affected = outputs[np.any(np.split(rows, 2), axis=0)]
        yield f"The neurons of {_some_of(affected)} were not analysed, as {name:.200} acts on them."
    if not is_analysed:
        yield "No scale was found, since too few of the energy's weights reach the capacitors."
    elif figures and figures.threshold is None:
        yield (
            "The output stages are of no known kind, so their sign was not checked, "
            "and the biases were compared only up to a common offset."
        )


def _some_of(names: Iterable[str]) -> str:
    return first_few(list(names), _NAMED)
