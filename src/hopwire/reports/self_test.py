"""The tables of a self-test: its vectors, and a board's readings."""

from collections.abc import Iterator

import numpy as np

from hopwire.arrays import Floats
from hopwire.formats.vectors import VECTOR
from hopwire.outputs import Target, write_csv
from hopwire.safety.files import headings
from hopwire.safety.self_test import Measurement
from hopwire.safety.vectors import VectorSet


def write_tests(tests: VectorSet, path: Target) -> None:
    """Write tests as CSV, with a line for each vector.

    A line has the ``vector``'s name, each input, and each output's expected value. Counts and
    volts are followed by their limits, in columns such as ``v2_1 min`` and ``v2_1 max``.
    A vector's `alternatives` follow it, under the same name.

    Raises:
        InputError: `path` is a file that must be kept, such as a design.

    Example:
        >>> hw.write_tests(hw.generate_tests(study, sample=50, boards=50).tests, "tests.csv")
    """
    rows = []
    for vector in tests.vectors:
        for answer in (vector, *vector.alternatives):
            limited = np.column_stack([answer.expected, answer.low, answer.high])[tests.bits :]
            numbers = vector.applied, answer.expected[: tests.bits], limited.ravel()
            rows.append([vector.name, *(cell for each in numbers for cell in _cells(each))])
    write_csv(path, [VECTOR, *headings(tests)], rows)


def write_measurement(measurement: Measurement, path: Target) -> None:
    """Write a board's readings as CSV, in the form that a bench should save for `diagnose`.

    Raises:
        InputError: `path` is a file that must be kept, such as a design.

    Example:
        >>> tests = hw.generate_tests(study, sample=50, boards=50).tests
        >>> hw.write_measurement(hw.self_test(study, tests), "measured.csv")
    """
    tests = measurement.tests
    rows = zip(tests.vectors, measurement.readings, strict=True)
    write_csv(path, [VECTOR, *tests.outputs], ([vector.name, *_cells(row)] for vector, row in rows))


def _cells(numbers: Floats) -> Iterator[float]:
    """Yield codes, bits and counts without a decimal point."""
    return (int(number) if number.is_integer() else number for number in numbers.tolist())
