"""The likeliest small changes of all values that would give a netlist its target.

A conductance changes the response by an outer product: what a current through it does to the rows,
times the voltage that each column puts across it. Generalised least squares weighs such changes
against the rounding of sound parts. What is left over points at the parts that are not sound.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.imported.response import Response, Unsolvable
from hopwire.rules.weights.target import Target

FREE_SIGMA = 10.0
"""The σ, as a share of itself, of a value that may be anything."""

_FAINT_VOLTS, _FAINT_EFFECT = 1e-4, 1e-7
"""Smaller shares are left out, which keeps the products sparse."""


class Evidence(NamedTuple):
    """How far each of some changes should be taken, and how many σ that is."""

    amounts: Floats
    significance: Floats


class Sensitivity:
    """How a response's entries move, each in its own σ, as a long vector."""

    def __init__(self, response: Response, target: Target, is_free: Bools, constant: int) -> None:
        self._per_sigma, self._constant = target.per_sigma, constant
        self._by_node = response.by_node * target.row_factors[:, None]
        self.effects: Floats = self._by_node * is_free
        """What each row gains from an ampere into each node."""
        self.volts: Floats = response.volts * target.column_factors
        effects, volts = self.effects.copy(), self.volts.T.copy()
        effects[np.abs(effects) < _FAINT_EFFECT * np.abs(effects).max(axis=0)] = 0
        volts[np.abs(volts) < _FAINT_VOLTS * target.column_factors.min()] = 0
        self._effects, self._volts = sparse.csc_array(effects), sparse.csc_array(volts)

    def to_siemens(self, a: Ints, b: Ints) -> sparse.csc_array:
        """Return a column for one siemens more between each pair of nodes."""
        rows = sparse.csc_array(self._effects[:, b] - self._effects[:, a])
        columns = sparse.csc_array(self._volts[:, a] - self._volts[:, b])
        pair = np.repeat(np.arange(len(a)), np.diff(rows.indptr))
        partners = np.diff(columns.indptr)[pair]
        left = np.repeat(np.arange(rows.nnz), partners)
        nth = np.arange(len(left)) - np.repeat(np.cumsum(partners) - partners, partners)
        right = columns.indptr[pair[left]] + nth
        row, column = rows.indices[left], columns.indices[right]
        return self._columns(rows.data[left] * columns.data[right], row, column, pair[left], len(a))

    def to_volts(self, nodes: Ints) -> sparse.csc_array:
        """Return a column for one volt more on each of some sources' nodes."""
        row, source = np.nonzero(self._by_node[:, nodes])
        column = np.full(len(row), self._constant)
        return self._columns(self._by_node[row, nodes[source]], row, column, source, len(nodes))

    def to_matrices(self, changes: list[Floats]) -> sparse.csc_array:
        """Return a column for each of some changes of the whole response."""
        return sparse.hstack(
            [sparse.csc_array((change * self._per_sigma).reshape(-1, 1)) for change in changes]
        )

    def screen_of_pairs(self, fed: Ints, feeding: Ints, misfit: Floats) -> Floats:
        """Return, cheaply, a lower bound on the significance of a new resistor for each pair."""
        effects, own, others = self.effects[:, fed].T, self.volts[fed], self.volts[feeding].T
        pull = effects @ (misfit.reshape(self._per_sigma.shape) * self._per_sigma)
        weight = effects**2 @ self._per_sigma**2
        along = pull @ others - (pull * own).sum(axis=1, keepdims=True)
        square = weight @ others**2 - 2 * (weight * own) @ others
        square += (weight * own**2).sum(axis=1, keepdims=True)
        return np.asarray(along / np.sqrt(np.maximum(square, np.finfo(float).tiny)) * (square > 0))

    def _columns(
        self, values: Floats, row: Ints, column: Ints, which: Ints, count: int
    ) -> sparse.csc_array:
        entry = row.astype(np.int64) * self._per_sigma.shape[1] + column
        shape = self._per_sigma.size, count
        return sparse.csc_array(
            (values * self._per_sigma[row, column], (entry, which)), shape=shape
        )


class Fit:
    """The least-squares changes of some values, each of which is held by its own σ."""

    def __init__(self, columns: sparse.csc_array, sigmas: Floats, difference: Floats) -> None:
        self._sigmas = sigmas
        self._columns = sparse.csc_array(columns @ sparse.diags_array(sigmas))
        normal = self._columns.T @ self._columns + sparse.eye_array(len(sigmas))
        try:
            self._factors = splu(sparse.csc_array(normal), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        except RuntimeError:
            raise Unsolvable from None
        in_sigmas = self._factors.solve(self._columns.T @ difference)
        self.changes: Floats = sigmas * in_sigmas
        self.misfit: Floats = difference - self._columns @ in_sigmas
        """What no change accounts for, in the σ of each entry."""

    def uncertainty(self, index: int) -> float:
        """Return the σ of one of the `changes`."""
        unit = np.zeros(len(self._sigmas))
        unit[index] = 1
        return float(self._sigmas[index] * np.sqrt(abs(self._factors.solve(unit)[index])))

    def evidence(self, columns: sparse.csc_array) -> Evidence:
        """Weigh some further changes one by one, as if each alone could be of any size."""
        shared = (self._columns.T @ columns).toarray()
        square = np.asarray(columns.power(2).sum(axis=0))
        own = square - (shared * self._factors.solve(shared)).sum(axis=0)
        own = np.where(own > np.finfo(float).eps * 1e3 * square, own, np.inf)
        along = columns.T @ self.misfit
        return Evidence(along / own, np.abs(along) / np.sqrt(own))
