"""The mistakes that a netlist's wiring shows by itself, before any weight is compared."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.circuits.imported.survey import Survey
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.netlist.netlist import Netlist
from hopwire.problems.energy import Energy
from hopwire.rules.weights.mistake import Mistake
from hopwire.settings import engineering

_LIKE_ITS_PEERS = 0.1
"""A timing capacitor may differ from the typical one by this share."""
_GROUNDING_OHMS = 500
"""A neuron that is switched off has a switch to ground, or a resistor under this."""


def with_inputs_righted(stages: Stages) -> tuple[Netlist, list[Mistake]]:
    """Find the op-amps whose only feedback is positive, and exchange their inputs.

    Such a stage has the same linear solution, but never stays there.
    """
    netlist, amplifiers = stages.netlist, stages.netlist.amplifiers
    joined: set[frozenset[int]] = set()
    timing = netlist.capacitors.take(netlist.capacitors.rows(Role.TIMING))
    for parts in (netlist.resistors, timing):
        joined |= set(map(frozenset, np.column_stack([parts.a, parts.b]).tolist()))

    # A resistor from a neuron's output to its own capacitor is a weight, and no feedback.
    is_an_input = stages.is_free.copy()
    is_an_input[timing.a[timing.b == GROUND]] = False

    def is_fed_back(row: int, pin: int) -> bool:
        out = int(stages.outs[row])
        return pin == out or (bool(is_an_input[pin]) and frozenset((pin, out)) in joined)

    rows = [
        row
        for row in range(len(amplifiers))
        if stages.is_linear(row) or stages.series[row] != NONE
        if is_fed_back(row, stages.inputs(row)[0]) and not is_fed_back(row, stages.inputs(row)[1])
    ]
    outputs = amplifiers.rows(Role.OUTPUT).tolist()
    if 2 * len(set(rows) & set(outputs)) > len(outputs):  # the neurons are meant to latch
        rows = [row for row in rows if row not in outputs]
    mistakes = [
        Mistake(kind="polarity", part=name, text=f"{name} has its + and − inputs exchanged")
        for name in map(amplifiers.designator, rows)
    ]
    righted = amplifiers.changed(rows, plus=amplifiers.minus[rows], minus=amplifiers.plus[rows])
    return netlist.with_parts(righted), mistakes


def mistakes_in(survey: Survey, energy: Energy) -> list[Mistake]:
    """Return the mistakes in the diodes, the capacitors and the outputs."""
    return [*_reversed_diodes(survey), *_capacitors(survey), *_outputs(survey, energy)]


def _reversed_diodes(survey: Survey) -> Iterator[Mistake]:
    """Hold each neuron's rectifiers to those that most others have in the same place."""
    stages, netlist = survey.stages, survey.stages.netlist
    diodes, signs = netlist.diodes, {}
    for path in survey.neurons.paths:
        for place, row in enumerate(path):
            drive = netlist.amplifiers.out[row]
            for diode, ends in (
                (stages.series[row], diodes.anode),
                (stages.catch[row], diodes.cathode),
            ):
                if diode != NONE:
                    signs[int(diode)] = place, bool(ends[diode] == drive)
    votes = Counter(signs.values())
    for diode, (place, is_positive) in signs.items():
        outvoted = votes[place, is_positive] < votes[place, not is_positive]
        if outvoted or (place == 0 and not votes[place, True]):
            name = diodes.designator(diode)
            yield Mistake(kind="polarity", part=name, text=f"{name} is the wrong way round")


def _capacitors(survey: Survey) -> Iterator[Mistake]:
    netlist, neurons = survey.stages.netlist, survey.neurons
    capacitors = netlist.capacitors
    own_rows = [
        np.flatnonzero(np.isin(capacitors.a, ends) & np.isin(capacitors.b, ends))
        for ends in zip(neurons.states, neurons.returns, strict=True)
    ]
    farads = [float(capacitors.value[rows].sum()) for rows in own_rows]
    if 2 * np.count_nonzero(farads) <= len(farads):
        return  # the neurons are of a kind that is not understood
    typical = float(np.quantile([value for value in farads if value], 0.5, method="lower"))
    for output, rows, value in zip(neurons.outputs, own_rows, farads, strict=True):
        node, right = netlist.nodes[output], engineering(typical, "F")
        if not rows.size:
            text = (
                f"the neuron of {node} has no capacitor, or none that reaches it; give it {right}"
            )
            yield Mistake(kind="missing", part=f"capacitor→{node}", text=text, should_be=typical)
        elif abs(value / typical - 1) > _LIKE_ITS_PEERS:
            name, *others = map(capacitors.designator, rows.tolist())
            text = f"{name} gives its neuron {engineering(value, 'F')}, and the others have {right}"
            yield Mistake(
                kind="wrong",
                part=name,
                text=text,
                value=value,
                should_be=typical,
                alternatives=tuple(others),
            )


def _outputs(survey: Survey, energy: Energy) -> Iterator[Mistake]:
    stages, neurons, netlist = survey.stages, survey.neurons, survey.stages.netlist
    boxed = {node for box in netlist.table(BlackBoxes).boxes for node in box.nodes}
    grounded = _grounded_nodes(survey)
    for output, cut, is_off in zip(neurons.outputs, neurons.cuts, energy.off, strict=True):
        node = netlist.nodes[output]
        if output in boxed and stages.driver[output] == NONE:
            continue
        if is_off and output not in grounded:
            text = f"{node} is switched off in the problem, but nothing holds it at 0 V"
        elif not is_off and output in grounded:
            text = f"{node} is held at 0 V, but the problem needs its neuron"
        elif not is_off and cut == NONE:
            text = f"no amplifier drives the output {node}"
        else:
            continue
        yield Mistake(kind="wiring", part=node, text=text)


def _grounded_nodes(survey: Survey) -> Ints:
    sources, model = survey.stages.netlist.sources, survey.model
    nodes = [sources.node[sources.value == 0]]
    for a, b, siemens in (model.switches(), model.resistors):
        is_firm = (siemens > 1 / _GROUNDING_OHMS) & ((a == GROUND) | (b == GROUND))
        nodes.append(np.maximum(a, b)[is_firm])
    found: Ints = np.concatenate(nodes)
    return np.asarray(found[survey.stages.driver[found] == NONE])
