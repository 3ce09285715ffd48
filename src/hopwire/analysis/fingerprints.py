"""Digests that tell one problem, or one circuit, from another."""

from dataclasses import fields
from hashlib import sha256

import numpy as np
from scipy import sparse

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import TABLES
from hopwire.networks.network import Network
from hopwire.problems.allocation import Allocation
from hopwire.problems.assignment import Assignment
from hopwire.problems.coloring import Coloring
from hopwire.problems.problem import Problem
from hopwire.problems.tsp import TSP


def fingerprint(*values: object) -> str:
    """Return a digest of arrays, sparse matrices, bytes, and other values by their `repr`."""
    digest = sha256()
    for value in values:
        if sparse.issparse(value):
            matrix = sparse.coo_array(value)
            matrix.sum_duplicates()
            rows, columns = matrix.row.astype(np.int64), matrix.col.astype(np.int64)
            data = fingerprint(matrix.shape, rows, columns, matrix.data).encode()
        elif isinstance(value, np.ndarray):
            data = repr(value.shape).encode() + value.tobytes()
        elif isinstance(value, bytes):
            data = value
        else:
            data = repr(value).encode()
        digest.update(sha256(data).digest())
    return digest.hexdigest()


def problem_fingerprint(problem: Problem | Network) -> str:
    """Return a digest of the numbers that define a problem. Labels are no part of it."""
    numbers: list[object]
    match problem:
        case Network():
            numbers = [problem.patterns]
            for layer in problem.layers:
                numbers += [layer.weights, layer.bias, layer.activation]
        case Assignment():
            numbers = [problem.sense, problem.costs]
        case TSP():
            numbers = [problem.sense, problem.distances]
        case Allocation():
            numbers = [problem.system.model_dump(), problem.loads]
        case Coloring():
            numbers = [problem.graph.links]
        case _:
            energy = problem.energy()
            squares = energy.squares
            arrays = energy.direct_T, energy.direct_I, squares.coefficients, squares.target
            numbers = [problem.sense, *(a.astype(np.float32) for a in (*arrays, squares.weight))]
    return fingerprint(problem.kind, problem.shape, *numbers)


def circuit_fingerprint(circuit: Circuit) -> str:
    """Return a digest of a circuit's parts, their wiring, and their values in single precision."""
    columns = (
        getattr(circuit.table(table), column.name) for table in TABLES for column in fields(table)
    )
    return fingerprint(circuit.nodes, *(column.astype(np.float32) for column in columns))
