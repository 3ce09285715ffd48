"""Read the table of a design's tests, and that of what a board gave for them."""

from os import PathLike

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.study import Study
from hopwire.errors import InputError, at
from hopwire.formats import vectors as tables
from hopwire.formats.text import read_problem
from hopwire.safety.fixtures import fixture_for
from hopwire.safety.self_test import Measurement
from hopwire.safety.vectors import Vector, VectorSet


def headings(tests: VectorSet) -> list[str]:
    """Return the columns of a table of tests, after the one that names the vectors."""
    suffixes = ("",) if tests.reads_bits else ("", " min", " max")
    return [*tests.inputs, *(output + suffix for output in tests.outputs for suffix in suffixes)]


def read_tests(study: Study, path: str | PathLike[str]) -> VectorSet:
    """Read the tests that `write_tests` wrote for a design. They may have been edited since.

    Raises:
        InputError: The file is unreadable or malformed, or its columns are not this board's.

    Example:
        >>> hw.write_tests(hw.generate_tests(study, sample=50, boards=50).tests, "tests.csv")
        >>> len(hw.read_tests(study, "tests.csv"))
        1
    """
    fixture, vectors = fixture_for(study.circuit()), []
    with at(path):
        names, numbers = tables.parse(read_problem(path), headings(fixture.vector_set(())))
        for name, row in zip(names, numbers, strict=True):
            applied, rest = np.split(row, [len(fixture.inputs)])
            expected, low, high = (rest,) * 3 if fixture.reads_bits else rest.reshape(-1, 3).T
            with at(f"vector {name:.40}"):
                fixture.require_applicable(applied)
                if fixture.reads_bits:
                    _require_bits(expected, fixture.outputs)
                if (low > high).any():
                    output = fixture.outputs[int((low > high).argmax())]
                    raise InputError(f"the min of {output} is above its max; swap them")
            vectors.append(Vector(name, applied, expected, low, high))
    return fixture.vector_set(vectors)


def read_measurement(tests: VectorSet, path: str | PathLike[str]) -> Measurement:
    """Read what a board gave: a column ``vector``, and one of bits or volts for each output.

    Rows and columns may be in any order. Other columns, such as a time, are passed over.

    Raises:
        InputError: The file is unreadable or malformed, or its vectors are not those of `tests`.

    Example:
        >>> tests = hw.generate_tests(study, sample=50, boards=50).tests
        >>> hw.write_measurement(hw.self_test(study, tests), "measured.csv")
        >>> hw.read_measurement(tests, "measured.csv").passed
        True
    """
    with at(path):
        names, numbers = tables.parse(read_problem(path), tests.outputs)
        rows, wanted = dict(zip(names, numbers, strict=True)), [v.name for v in tests.vectors]
        if missing := [name for name in wanted if name not in rows]:
            raise InputError(
                f"has no line for vector {missing[0]:.40}; measure it, or remove it from the tests"
            )
        if extra := sorted(rows.keys() - set(wanted)):
            raise InputError(f"vector {extra[0]!r:.40} is not among the tests; remove its line")
        if tests.reads_bits:
            for name, row in rows.items():
                with at(f"vector {name:.40}"):
                    _require_bits(row, tests.outputs)
    return Measurement(tests, np.array([rows[name] for name in wanted]))


def _require_bits(row: Floats, outputs: tuple[str, ...]) -> None:
    for output, bit in zip(outputs, row.tolist(), strict=True):
        if bit not in (0, 1):
            raise InputError(f"{output} is {bit:g}; give a comparator's bit, 0 or 1")
