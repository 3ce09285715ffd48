"""Mend a network's board after neurons have died, by changing resistors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import isclose
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.layered import compile_network
from hopwire.circuits.models import Library, figures
from hopwire.circuits.synapses import synapses
from hopwire.errors import InputError
from hopwire.networks import redistribution
from hopwire.networks.network import Network
from hopwire.networks.redistribution import Neuron
from hopwire.networks.training import Training, relearn

Method = Literal["next", "later", "relearn"]


class Change(NamedTuple):
    """A resistor into node `into` that is to be changed, added or taken out."""

    part: str
    into: str
    old_from: str | None
    old_ohms: float | None
    new_from: str | None
    new_ohms: float | None


class Outcome(NamedTuple):
    """The accuracy, if the network has classes, and the largest error as a share of the range."""

    accuracy: float | None
    error: float


@dataclass(frozen=True)
class Repair:
    """`exact` is about the patterns that it was fitted to, and `outcomes` are from the network."""

    network: Network
    circuit: Circuit
    exact: bool
    changes: tuple[Change, ...]
    outcomes: dict[str, tuple[Outcome, Outcome]]
    """Of the healthy, the faulty and the repaired network: on fitted and held-out patterns."""


def repair(
    circuit: Circuit, dead: Sequence[Neuron], method: Method = "next", held_out: float = 0.25
) -> Repair:
    """Confine dead neurons, and make up for them in the `next` or `later` layers, or `relearn`."""
    if not dead or circuit.hardware.is_redundant:
        raise InputError("needs dead neurons, on a board with no redundant parts; name some")
    network, errors = circuit.network, redistribution.errors_of(circuit.network, dead)
    fitted, unseen = network.split(held_out)
    if method == "relearn":
        mended = relearn(
            redistribution.confined(fitted, dead) if fitted.labels else fitted,
            errors,
            Training(steps=2000, rate=0.003),
        )
        mended, exact = redistribution.confined(mended, dead), False
    else:
        solve = (
            redistribution.into_next_layer
            if method == "next"
            else redistribution.through_later_layers
        )
        mended, exact = solve(fitted, dead)
    mended = network.with_layers(mended.layers)
    opamp = next((model for model in circuit.models if figures(model)), None)
    board = compile_network(
        mended, circuit.hardware, Library(cast(Any, opamp)), like=circuit.layering
    )

    def outcome(patterns: Network, stage: Network, faulty: bool) -> Outcome:
        outputs = patterns.with_layers(stage.layers)(*errors * faulty)
        accuracy = float(patterns.accuracy(outputs)) if network.classes else None
        return Outcome(
            accuracy, float(np.abs(outputs - patterns.healthy).max() / network.output_range)
        )

    stages = {"healthy": (network, False), "faulty": (network, True), "repaired": (mended, True)}
    outcomes = {
        name: (outcome(fitted, *stage), outcome(unseen, *stage)) for name, stage in stages.items()
    }
    return Repair(
        mended, replace(board, problem=network), exact, tuple(_changes(circuit, board)), outcomes
    )


def _changes(old: Circuit, new: Circuit) -> Iterator[Change]:
    before, after = _weights(old), _weights(new)
    for key in sorted(before | after):
        part, into, *was = before.get(key) or ("new", after[key][1], None, None)
        now = after.get(key, (None,) * 4)[2:]
        if was[0] != now[0] or not isclose(was[1], now[1], rel_tol=1e-6):
            yield Change(part, into, *was, *now)


def _weights(circuit: Circuit) -> dict[tuple[int, ...], tuple[Any, ...]]:
    parts, nodes = circuit.resistors, circuit.nodes
    return {
        tuple(place): (
            parts.designator(row),
            nodes[parts.a[row]],
            nodes[parts.b[row]],
            float(parts.value[row]),
        )
        for row, *place in np.transpose(synapses(circuit)).tolist()
    }
