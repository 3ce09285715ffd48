"""Run a set of tests on one simulated board."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.engines.solve import Engine, solve_batch
from hopwire.errors import SimulatorError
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
    """The bit or the volts that were read."""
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
    """Bits or volts, with a row for each vector and a column for each output."""

    @property
    def failures(self) -> list[FailedReading]:
        """The readings that are outside their limits."""
        found = []
        for row, column in np.argwhere(self.tests.outside(self.readings)).tolist():
            vector = self.tests.vectors[row]
            numbers = (
                float(each[column]) for each in (self.readings[row], vector.low, vector.high)
            )
            found.append(FailedReading(vector.name, self.tests.outputs[column], *numbers))
        return found

    @property
    def passed(self) -> bool:
        """Whether every reading is within its limits."""
        return not self.failures


def self_test(
    circuit: Circuit,
    tests: VectorSet,
    settings: Simulation | None = None,
    engine: Engine = "ngspice",
) -> Measurement:
    """Apply each vector to a simulated board, and read its outputs when the run ends.

    A board that does not come to rest is read all the same, as a real one would be.

    Args:
        circuit: The board, with any faults and at any corner.
        tests: What `generate_tests` or `read_tests` gave for its design.
        settings: The design's ``[simulation]``. A deadline there is when the outputs are read.
        engine: ``"ngspice"`` or ``"fast"``.

    Raises:
        InputError: The tests are for another board.
        SimulatorError: The solver failed, so the board has neither passed nor failed.

    Example:
        >>> tests = hw.generate_tests(study, sample=50, boards=50).tests
        >>> hw.self_test(hw.inject(circuit, hw.StuckLow(1, 1)), tests).passed
        False
    """
    settings = settings or Simulation()
    fixture, rows = fixture_for(circuit.prepared_for(settings)), []
    fixture.require_own(tests)
    for vector in tests.vectors:
        board = fixture.applying(vector.applied)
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
