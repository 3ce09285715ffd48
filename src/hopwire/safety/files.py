"""Read the table of a design's tests, and that of what a board gave for them."""

from collections import defaultdict
from os import PathLike

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.study import Study
from hopwire.errors import InputError, at
from hopwire.formats import vectors as tables
from hopwire.formats.text import read_problem
from hopwire.safety.fixtures import POLLING, fixture_for
from hopwire.safety.self_test import Measurement
from hopwire.safety.vectors import Vector, VectorSet


def headings(tests: VectorSet) -> list[str]:
    """Return the columns of a table of tests, after the one that names the vectors."""
    bits, others = tests.outputs[: tests.bits], tests.outputs[tests.bits :]
    limited = (output + suffix for output in others for suffix in ("", " min", " max"))
    return [*tests.inputs, *bits, *limited]


def read_tests(study: Study, path: str | PathLike[str]) -> VectorSet:
    """Read the tests that `write_tests` wrote for a design. They may have been edited since.

    Raises:
        InputError: The file is unreadable or malformed, or its columns are not this board's.

    Example:
        >>> hw.write_tests(hw.generate_tests(study, sample=50, boards=50).tests, "tests.csv")
        >>> len(hw.read_tests(study, "tests.csv"))
        1
    """
    circuit, answers = study.circuit(), defaultdict[str, list[Vector]](list)
    with at(path):
        text = read_problem(path)
        polling = tables.has_column(text, POLLING)
        fixture = fixture_for(circuit, study.simulation.deadline, polling=polling)
        columns = headings(fixture.vector_set(()))
        names, numbers = tables.parse(text, columns, repeats=not fixture.inputs)
        for name, row in zip(names, numbers, strict=True):
            applied, bits, rest = np.split(row, np.cumsum([len(fixture.inputs), fixture.bits]))
            expected, low, high = (np.append(bits, each) for each in rest.reshape(-1, 3).T)
            with at(f"vector {name:.40}"):
                fixture.require_applicable(applied)
                _require_bits(bits, fixture.outputs[: fixture.bits])
                if (low > high).any():
                    output = fixture.outputs[int((low > high).argmax())]
                    raise InputError(f"the min of {output} is above its max; swap them")
            answers[name].append(Vector(name, applied, expected, low, high))
    return fixture.vector_set(
        [first._replace(alternatives=tuple(others)) for first, *others in answers.values()]
    )


def read_measurement(tests: VectorSet, path: str | PathLike[str]) -> Measurement:
    """Read what a board gave: a column ``vector``, and one for each bit, count or voltage.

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
        for vector in tests.vectors:
            bits, others = np.split(rows[vector.name], [tests.bits])
            with at(f"vector {vector.name:.40}"):
                _require_bits(bits, tests.outputs[: tests.bits])
                if tests.is_polled:
                    _require_counts(others, tests.outputs[tests.bits :], vector.polls)
    return Measurement(tests, np.array([rows[name] for name in wanted]))


def _require_bits(row: Floats, outputs: tuple[str, ...]) -> None:
    for output, bit in zip(outputs, row.tolist(), strict=True):
        if bit not in (0, 1):
            raise InputError(f"{output} is {bit:g}; give a comparator's bit, 0 or 1")


def _require_counts(row: Floats, outputs: tuple[str, ...], polls: float) -> None:
    for output, count in zip(outputs, row.tolist(), strict=True):
        if count % 1 or not 0 <= count <= polls:
            raise InputError(
                f"{output} is {count:g}; give at how many of the {polls:g} polls the bit was 1"
            )
