"""What a run is asked for, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field

from hopwire.arrays import Floats, frozen
from hopwire.circuits.circuit import Circuit
from hopwire.settings import Seconds, Settings, Share


class Simulation(Settings):
    """The ``[simulation]`` section: how a circuit is run and read."""

    deadline: Annotated[Seconds, Field(ge=1e-12, le=1e6)] | None = None
    min_margin: Annotated[Share, Field(lt=0.5)] = 0.05
    time_limit: Annotated[Seconds, Field(le=1e6)] | None = None


class Status(StrEnum):
    """How a run ended. Only `SETTLED` can be an answer; `SOLVER_FAILED` says nothing at all."""

    SETTLED = "settled"
    UNDECIDED = "undecided"
    MOVING = "moving"
    OSCILLATING = "oscillating"
    SOLVER_FAILED = "solver-failed"


@dataclass(frozen=True)
class Attempt:
    """One call of the solver: its options, the time it was to reach, and why it was rejected."""

    options: str
    stop: float
    failure: str | None = None


@dataclass(frozen=True, eq=False)
class Trace:
    """The voltage of every node, with a row for each time. Empty if the solver failed.

    A network has a row for each pattern, and its `time` counts them from 1.
    An engine cannot read an answer, so its status is never `UNDECIDED`; `evaluate` finds that.
    """

    circuit: Circuit
    settings: Simulation
    status: Status
    time: Floats = field(repr=False)
    volts: Floats = field(repr=False)
    engine: str
    attempts: tuple[Attempt, ...]
    deck: str = field(default="", repr=False)
    """The deck of the last attempt."""
    raw: bytes = field(default=b"", repr=False)
    """ngspice's own file of the waveforms."""

    @classmethod
    def failed(cls, circuit: Circuit, settings: Simulation, attempts: Sequence[Attempt]) -> "Trace":
        """That of a circuit on which ngspice failed."""
        nothing = np.empty((0, len(circuit.nodes)))
        return cls(
            circuit,
            settings,
            Status.SOLVER_FAILED,
            nothing[:, 0],
            nothing,
            "ngspice",
            tuple(attempts),
        )

    @cached_property
    def outputs(self) -> Floats:
        """A column for each neuron, as a share of V_ref."""
        return frozen(self.volts[:, self.circuit.outputs] / self.circuit.v_ref)

    @property
    def states(self) -> Floats:
        """A column for each neuron, in volts."""
        return self.volts[:, self.circuit.states]
