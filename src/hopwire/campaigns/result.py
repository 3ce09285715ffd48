"""What is kept of a trial, and of its audit."""

from enum import StrEnum
from typing import NamedTuple

from hopwire.netlist.waveforms import Status


class TrialFault(NamedTuple):
    """A fault of a trial, by the name that ``--fault`` takes, and the designator of its part."""

    name: str
    part: str | None
    """Results in format 1 have it only where every single fault was tried."""


class Result(NamedTuple):
    """What is kept of one trial. Its scores mean what they do in a `Verdict`."""

    trial: int
    """Its number, from 1, which `replay` takes."""
    point: int
    """The index of its point among the campaign's."""
    board: int
    """The index of its draw of tolerances and faults, which all points share."""
    instance: int
    """The index of its problem, in a campaign over many."""
    injected: tuple[TrialFault, ...]
    """Its faults, in the order in which they were drawn."""
    neurons: str
    """A JSON list of the neurons that have a fault, counted from 0."""
    weight: float
    """1, or the FIT of its fault where every single one is tried."""
    fingerprint: str | None
    """A digest of its exact circuit and stimulus. Results in format 1 have none."""
    engine: str
    """The engine that gave the result."""
    status: str
    valid: bool
    cost: float | None
    quality: float | None
    conditional_quality: float | None
    gap: float | None
    accuracy: float | None
    error: float | None
    margin: float | None
    settling_time: float | None
    power: float | None
    energy: float | None
    overcurrent: str | None
    """The designators of the overloaded amplifiers, with spaces between them."""
    reason: str | None
    attempts: str
    """The solvers, or ngspice's sets of options, that were tried in turn."""

    @property
    def is_put_off(self) -> bool:
        """Whether it is a slow trial that the fast engine has yet to come back to."""
        return self.engine == "fast" and self.status == Status.SOLVER_FAILED

    @property
    def faults(self) -> str:
        """The names of its faults, with spaces between them."""
        return " ".join(fault.name for fault in self.injected)

    @property
    def part(self) -> str | None:
        """The designator of the faulty part, if there is just one."""
        return self.injected[0].part if len(self.injected) == 1 else None


class AuditResult(StrEnum):
    """What ngspice made of a trial of the fast engine."""

    AGREES = "agrees"
    MARGINAL = "marginal"
    """It differs, but so does the fast engine after a tiny change of the resistors."""
    MISMATCH = "mismatch"
    UNSOLVED = "unsolved"


class AuditedTrial(NamedTuple):
    """A trial that ngspice ran again, with an `AuditResult` and what each engine gave."""

    trial: int
    finding: str
    fast: str
    ngspice: str
