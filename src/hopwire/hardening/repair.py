"""Mend a network's board after neurons have died, by changing resistors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import Literal, NamedTuple

import numpy as np

from hopwire.circuits.builder import REFERENCE_NAMES
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit, as_network
from hopwire.circuits.feedforward.compiler import compile_network
from hopwire.circuits.library import Library
from hopwire.circuits.packaging import with_packages
from hopwire.circuits.strays import with_strays
from hopwire.devices.opamp import OpAmp
from hopwire.devices.vendor import VendorOpAmp
from hopwire.errors import InputError
from hopwire.networks import redistribution
from hopwire.networks.layers import Error
from hopwire.networks.network import Network
from hopwire.networks.redistribution import Neuron
from hopwire.networks.training import Training, relearn

Method = Literal["next", "later", "relearn"]

_RELEARNING = Training(steps=2000, rate=0.003)
"""It starts from a trained network, so a short run at a low rate is enough."""
_SAME_RESISTANCE = 1e-6
"""Values that agree to within this share differ only by rounding."""


class ResistorChange(NamedTuple):
    """A resistor that is to be changed, added or taken out."""

    part: str
    """Its designator on the old board, or ``"new"`` for one that is to be added."""
    into: str
    """The summing node that it feeds."""
    old_from: str | None
    """The node that drives it now. It is None for a resistor that is to be added."""
    old_ohms: float | None
    """Its present value."""
    new_from: str | None
    """The node that is to drive it. It is None for a resistor that is to be taken out."""
    new_ohms: float | None
    """The value that it is to have."""


class RepairScore(NamedTuple):
    """How well a network does on some patterns."""

    accuracy: float | None
    """The share of them that it classifies correctly, if it has classes."""
    error: float
    """The largest error of an output, as a share of the range of the healthy outputs."""


@dataclass(frozen=True, kw_only=True)
class Repair:
    """What `repair` found."""

    network: Network
    """The network with the new weights."""
    circuit: Circuit
    """The mended board, without its faults. It is scored against the original network."""
    exact: bool
    """Whether the outputs on the fitted patterns are exactly the healthy ones."""
    changes: tuple[ResistorChange, ...]
    """The resistors to change, layer by layer."""
    outcomes: dict[str, tuple[RepairScore, RepairScore]]
    """For ``"healthy"``, ``"faulty"`` and ``"repaired"``, the scores on the fitted and on the
    held-out patterns. They come from the network's arithmetic, and not from its circuit."""


class _WeightResistor(NamedTuple):
    designator: str
    into: str
    driver: str
    ohms: float
    sign: int


def repair(
    circuit: Circuit, dead: Sequence[Neuron], method: Method = "next", held_out: float = 0.25
) -> Repair:
    """Disconnect the dead neurons of a network's board, and change other weights to make up.

    Args:
        circuit: The healthy circuit of a network, with no redundant parts.
        dead: Each dead neuron's layer and place in it, counted from 1.
        method: ``"next"`` solves for new weights in the next layer, ``"later"`` goes on through
            the layers after that, and ``"relearn"`` trains the network again.
        held_out: The share of the patterns that is kept out of the fit, to judge it by.

    Returns:
        The resistors to change, the mended circuit, and how well the repair works.

    Raises:
        InputError: The circuit is not a network's or has redundant parts, or a neuron does not
            exist or cannot be made up for.

    Example:
        >>> twins = hw.Layer([[1.0], [1.0]], [0.0, 0.0], "tanh")
        >>> output = hw.Layer([[0.5, 0.5]], [0.0], "linear")
        >>> network = hw.Network([twins, output], [[x / 10] for x in range(-10, 11)])
        >>> hw.repair(hw.build(network), dead=[(1, 2)]).exact
        True
    """
    if not dead or circuit.hardware.is_redundant:
        raise InputError("needs dead neurons, on a board with no redundant parts; name some")
    old_board = as_network(circuit)
    if circuit.hardware.netlist:
        raise InputError("hardware.netlist: only a compiled circuit can be repaired; remove it")
    network = old_board.problem
    errors = redistribution.errors_of(network, dead)
    fitted, unseen = network.split(held_out)
    refitted, exact = _refitted(fitted, dead, errors, method)
    mended = network.with_layers(refitted.layers)
    new_board = compile_network(
        mended, circuit.hardware, _library_of(circuit), like=old_board.scaling
    )

    outcomes = {}
    for name, weights, present in (
        ("healthy", network, ()),
        ("faulty", network, errors),
        ("repaired", mended, errors),
    ):
        outcomes[name] = (
            _score(network, patterns=fitted, weights=weights, errors=present),
            _score(network, patterns=unseen, weights=weights, errors=present),
        )
    return Repair(
        network=mended,
        circuit=with_strays(with_packages(replace(new_board, problem=network))),
        exact=exact,
        changes=tuple(_changes(old_board, new_board)),
        outcomes=outcomes,
    )


def _refitted(
    network: Network, dead: Sequence[Neuron], errors: Sequence[Error], method: Method
) -> tuple[Network, bool]:
    """Return the network that does without the dead neurons, and whether it does so exactly."""
    if method == "relearn":
        # Without labels the targets are the network's own outputs, so it must start out whole.
        start = redistribution.confined(network, dead) if network.labels else network
        return redistribution.confined(relearn(start, errors, _RELEARNING), dead), False
    if method == "next":
        return redistribution.into_next_layer(network, dead)
    return redistribution.through_later_layers(network, dead)


def _library_of(circuit: Circuit) -> Library:
    """Return the amplifiers that a circuit was built from, without measuring them again."""
    for model in circuit.amplifiers.models:
        if isinstance(model, OpAmp | VendorOpAmp):
            return Library(opamp=model)
    return Library()


def _score(
    original: Network, *, patterns: Network, weights: Network, errors: Sequence[Error]
) -> RepairScore:
    """Score the layers of `weights`, with `errors` in them, on some of the original's patterns."""
    outputs = patterns.with_layers(weights.layers)(*errors)
    return RepairScore(
        accuracy=float(patterns.accuracy(outputs)) if original.classes else None,
        error=float(np.abs(outputs - patterns.healthy).max() / original.output_range),
    )


def _changes(old_board: NetworkCircuit, new_board: NetworkCircuit) -> Iterator[ResistorChange]:
    before, after = _weight_resistors(old_board), _weight_resistors(new_board)
    for weight in sorted(before | after):
        old, new = before.get(weight), after.get(weight)
        if old and new and _are_alike(old, new):
            continue
        yield ResistorChange(
            part=old.designator if old else "new",
            into=old.into if old else after[weight].into,
            old_from=old.driver if old else None,
            old_ohms=old.ohms if old else None,
            new_from=_driver_on(old_board, old, new) if new else None,
            new_ohms=new.ohms if new else None,
        )


def _driver_on(old_board: NetworkCircuit, old: _WeightResistor | None, new: _WeightResistor) -> str:
    """Return a node of the old board for a new resistor. Several may carry the same reference."""
    if old and old.sign == new.sign:
        return old.driver
    return new.driver if new.driver in old_board.nodes else REFERENCE_NAMES[new.sign]


def _are_alike(old: _WeightResistor, new: _WeightResistor) -> bool:
    return old.sign == new.sign and isclose(old.ohms, new.ohms, rel_tol=_SAME_RESISTANCE)


def _weight_resistors(circuit: NetworkCircuit) -> dict[tuple[int, int, int], _WeightResistor]:
    """Return the resistor of each weight and bias, by its layer, its neuron and its source."""
    resistors, synapses = circuit.resistors, circuit.synapses()
    columns = np.column_stack([synapses.row, synapses.layer, synapses.neuron, synapses.source])
    return {
        (layer, neuron, source): _WeightResistor(
            designator=resistors.designator(row),
            into=circuit.nodes[resistors.a[row]],
            driver=circuit.nodes[resistors.b[row]],
            ohms=float(resistors.value[row]),
            sign=int(resistors.sign[row]),
        )
        for row, layer, neuron, source in columns.tolist()
    }
