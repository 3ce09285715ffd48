"""What the host of a board with run-time inputs does: a problem to codes, and bits to an answer."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.programmable import ProgrammableCircuit
from hopwire.errors import InputError
from hopwire.problems.placed import as_remap
from hopwire.problems.problem import Problem, Solution


def with_problem(board: Circuit, problem: Problem) -> Circuit:
    """Give another problem to a board that has run-time inputs. No part of it changes.

    Args:
        board: A circuit whose hardware has `inputs`. It keeps its faults and its tolerances.
        problem: One of the same kind, which fits the board and needs the same weights.

    Raises:
        InputError: The board has no inputs, or cannot solve this problem.

    Example:
        >>> board = hw.build(problem, hw.Hardware(inputs={"bits": 8}))
        >>> other = hw.Assignment([[4, 1], [2, 5]])
        >>> hw.evaluate(other, hw.simulate(hw.with_problem(board, other))).cost
        3.0
    """
    return as_programmable(board).with_problem(problem)


def remapped(board: Circuit, pairs: Iterable[tuple[int, int]]) -> Circuit:
    """Keep a board's problems off some of its rows and columns. No part of it changes.

    The host pairs each of those rows with its column, and places problems on the other lines, in
    their order. `with_problem`, `encode` and `decode` all follow the new board's mapping.

    Args:
        board: A circuit whose hardware has `spares`. It keeps its faults and its tolerances.
        pairs: A row and a column, counted from 1, for each spare that is to be used.

    Raises:
        InputError: The board has too few spares, or no such lines.

    Example:
        >>> board = hw.build(problem, hw.Hardware(inputs={"bits": 8}, spares=1))
        >>> mended = hw.remapped(hw.inject(board, hw.StuckHigh(1, 2)), [(1, 2)])
        >>> hw.evaluate(problem, hw.simulate(mended)).quality
        1.0
    """
    return as_programmable(board).remapped(as_remap(pairs))


def encode(board: Circuit, problem: Problem) -> Ints:
    """Return the code for each of a board's converters, as a grid of the board's shape.

    The problem is scaled as for a soldered circuit, and each bias is rounded to the nearest code.
    That allows for the resistors' nominal values, but not for their tolerance or for any fault.

    Raises:
        InputError: The board has no inputs, or cannot solve this problem.

    Example:
        >>> board = hw.build(problem, hw.Hardware(inputs={"bits": 4}))
        >>> hw.encode(board, hw.Assignment([[4, 1], [2, 5]]))
        array([[ 0, 15,  0],
               [15,  0,  0],
               [ 0,  0, 15]])
    """
    programmed = as_programmable(board).with_problem(problem)
    return programmed.codes.reshape(programmed.problem.shape)


def decode(board: Circuit, problem: Problem, bits: ArrayLike) -> Solution | None:
    """Return the answer that a board's comparators give, or None if it breaks a constraint.

    Args:
        board: A circuit whose hardware has `inputs`.
        problem: The problem that the board was given.
        bits: 1 for each neuron that is on and 0 for each other, as a grid or row by row.

    Raises:
        InputError: The board has no inputs or cannot solve this problem, or `bits` do not fit it.

    Example:
        >>> board = hw.build(problem, hw.Hardware(inputs={"bits": 8}))
        >>> hw.decode(board, hw.Assignment([[4, 1], [2, 5]]), [[0, 1, 0], [1, 0, 0], [0, 0, 1]])
        {'1': '2', '2': '1'}
    """
    on_board, read = as_programmable(board).with_problem(problem).problem, np.asarray(bits)
    fits = read.shape in (on_board.shape, (board.neurons,))
    if not fits or not np.isin(read, (0, 1)).all():
        raise InputError(f"the board has {board.neurons} comparators; give a 0 or a 1 for each")
    state, _ = on_board.read_out(read.reshape(on_board.shape).astype(float))
    return None if on_board.violation(state) else on_board.solution(state)


def as_programmable(circuit: Circuit) -> ProgrammableCircuit:
    """Return a board with run-time inputs as such. Raise `InputError` for any other circuit."""
    if not isinstance(circuit, ProgrammableCircuit):
        raise InputError(
            "this needs a board with run-time inputs; add inputs = { bits = 8 } to [hardware]"
        )
    return circuit
