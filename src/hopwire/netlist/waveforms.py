"""What an engine returns for one board."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from hopwire.arrays import Floats
from hopwire.errors import InputError, suggest


class Status(StrEnum):
    """How a run ended. Each member equals its text, such as ``"solver-failed"``."""

    SETTLED = "settled"
    """The outputs have come to rest. Only such a run can give an answer."""
    UNDECIDED = "undecided"
    """They have settled too near a threshold to be read. Scoring finds this, and no engine does."""
    MOVING = "moving"
    """They were still on their way when the run ended."""
    OSCILLATING = "oscillating"
    """They go on swinging back and forth."""
    SOLVER_FAILED = "solver-failed"
    """There is no result, which says nothing about the circuit."""


@dataclass(frozen=True)
class Attempt:
    """One call of a solver: its name or its options, the time it was to reach, and any failure."""

    options: str
    stop: float
    failure: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Waveforms:
    """The voltage of every node, with a row for each time. There are no rows if the solver failed.

    A sweep has a row for each pattern, and its `time` counts them from 1.
    """

    nodes: tuple[str, ...] = field(repr=False)
    """The name of each column of `volts`."""
    time: Floats = field(repr=False)
    """The time of each row, in seconds."""
    volts: Floats = field(repr=False)
    """A row for each time, and a column for each node."""
    status: Status
    """How the run ended."""
    engine: str
    """The engine that gave the result, which is ngspice if the fast engine handed it over."""
    attempts: tuple[Attempt, ...]
    """Every call of a solver, with the reason for any that failed."""
    is_coarse: bool = field(default=False, repr=False)
    """Whether the steps followed only the outputs closely, as the fast engine's usual ones do."""
    deck: str = field(default="", repr=False)
    """The deck of ngspice's last attempt."""
    raw: bytes = field(default=b"", repr=False)
    """ngspice's own file of the waveforms."""

    def __getitem__(self, node: str) -> Floats:
        """Return the voltage of a node, by its name in the deck."""
        if node.lower() not in self.nodes:
            raise InputError(f"there is no node {node!r:.40}; {suggest(node, self.nodes):.200}")
        return self.volts[:, self.nodes.index(node.lower())]


def failed_run(nodes: tuple[str, ...], attempts: Sequence[Attempt]) -> Waveforms:
    """Return the waveforms of a netlist on which ngspice failed."""
    return Waveforms(
        nodes=nodes,
        time=np.empty(0),
        volts=np.empty((0, len(nodes))),
        status=Status.SOLVER_FAILED,
        engine="ngspice",
        attempts=tuple(attempts),
    )
