"""Run a set of tests on one simulated board."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.study import NOMINAL, Study
from hopwire.draws import Draws
from hopwire.engines.solve import Engine, solve_batch
from hopwire.errors import SimulatorError
from hopwire.faults.fault import Fault, inject
from hopwire.faults.variation import at_corner
from hopwire.netlist.waveforms import Status
from hopwire.safety.fixtures import fixture_for
from hopwire.safety.vectors import VectorSet


class FailedReading(NamedTuple):
    """A reading that is outside its limits."""

    vector: str
    """The name of its vector."""
    output: str
    """Its comparator or its node."""
    value: float
    """The bit, the count or the volts that were read."""
    low: float
    """The least reading that passes."""
    high: float
    """The greatest reading that passes."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """What one board, simulated or real, gave for a set of tests."""

    tests: VectorSet
    """The tests that were applied."""
    readings: Floats = field(repr=False)
    """Bits, counts or volts, with a row for each vector and a column for each output."""

    @property
    def failures(self) -> list[FailedReading]:
        """The readings that are outside their limits."""
        found = []
        for row, column in np.argwhere(self.tests.outside(self.readings)).tolist():
            vector, readings = self.tests.vectors[row], self.readings[row]
            numbers = (float(each[column]) for each in (readings, *vector.limits(readings)))
            found.append(FailedReading(vector.name, self.tests.outputs[column], *numbers))
        return found

    @property
    def passed(self) -> bool:
        """Whether every reading is within its limits."""
        return not self.failures


def self_test(
    study: Study,
    tests: VectorSet,
    *faults: Fault,
    corner: str = NOMINAL,
    seed: int = 0,
    engine: Engine = "ngspice",
) -> Measurement:
    """Apply each vector to a board with nominal values, and read its outputs when the run ends.

    A board that does not come to rest is read all the same, as a real one would be.

    Args:
        study: The board's design. If it has a `deadline`, a test without polls is read then.
        tests: What `generate_tests` or `read_tests` gave for its design.
        *faults: What is wrong with the board.
        corner: The name of one of the design's corners.
        seed: Picks the start noise.
        engine: ``"ngspice"`` or ``"fast"``.

    Raises:
        InputError: The tests are for another board, or it has no such part or corner.
        SimulatorError: The solver failed, so the board has neither passed nor failed.

    Example:
        >>> tests = hw.generate_tests(study, sample=50, boards=50).tests
        >>> hw.self_test(study, tests, hw.StuckLow(1, 1)).passed
        False
    """
    settings, rows = study.simulation, []
    circuit = study.circuit().restarted(Draws(seed)) if seed else study.circuit()
    fixture = fixture_for(circuit, settings.deadline, polling=tests.is_polled)
    fixture.require_own(tests)
    for vector in tests.vectors:
        healthy = at_corner(fixture.applying(vector.applied), study.corner(corner), Draws(seed))
        board = inject(healthy, *faults)
        endings = solve_batch(board.netlist, board.stimulus, board.analysis(settings), engine, 1)
        (run,) = endings.runs
        assert run is not None
        if run.status is Status.SOLVER_FAILED:
            raise SimulatorError(
                f"vector {vector.name}: the solver failed ({run.attempts[-1].failure}); "
                "try the other engine"
            )
        rows.append(fixture.read(board, endings)[0])
    return Measurement(tests, np.array(rows))
