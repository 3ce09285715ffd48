"""A netlist with some of its values changed, linearised there and fitted to its target."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.imported.circuit import ImportedCircuit
from hopwire.circuits.imported.figures import figures_of
from hopwire.circuits.imported.response import Branches, Unsolvable
from hopwire.circuits.imported.stages import NONE
from hopwire.circuits.imported.survey import Survey
from hopwire.devices.parts import GROUND
from hopwire.rules.weights.fit import FREE_SIGMA, Fit, Sensitivity
from hopwire.rules.weights.target import SIGNIFICANT, soldered_energy, target_of

_NEAR_A_POLE = 0.01
"""One step changes a stage's feedback by no more than the reciprocal of this."""
ALIKE = 0.03
"""Within this share, two values are the same, and two nodes carry one signal."""


class Site(NamedTuple):
    """A resistor by its row, a place for one that is missing, or a source by its row."""

    a: int
    b: int
    resistor: int = NONE
    source: int = NONE

    @property
    def is_missing(self) -> bool:
        """Whether the netlist has no part there."""
        return self.resistor == self.source == NONE


@dataclass
class Change:
    """A value that is free. It is in siemens, or for a source in volts."""

    drawn: float
    value: float
    uncertainty: float = 0.0
    alternatives: dict[Site, float] = field(default_factory=dict)
    """The sites that would have done as well, each with the value that it would need."""

    @property
    def size(self) -> float:
        """What its changes are measured against."""
        return max(abs(self.drawn), abs(self.value))

    @property
    def is_nothing(self) -> bool:
        """Whether the value that it needs cannot be told from 0."""
        return abs(self.value) <= SIGNIFICANT * self.uncertainty


class Estimate:
    """The netlist with some `changes`, linearised there and fitted to its target.

    Raises `Unsolvable` if those changes leave no network to judge.
    """

    def __init__(
        self, circuit: ImportedCircuit, survey: Survey, sigma: float, changes: dict[Site, Change]
    ) -> None:
        self.survey, model, nodes = survey, survey.model, survey.stages.netlist.sources.node
        resistors = enumerate(np.column_stack(model.resistors[:2]).tolist())
        self.sites = [Site(a, b, resistor=row) for row, (a, b) in resistors]
        self.sites += [site for site in changes if site.is_missing]
        self._branches = len(self.sites)
        self.sites += [Site(node, GROUND, source=row) for row, node in enumerate(nodes.tolist())]
        self.index = {site: index for index, site in enumerate(self.sites)}

        added = np.zeros(self._branches - len(model.resistors.a))
        self.values: Floats = np.concatenate([model.resistors.siemens, added, model.source_volts])
        sigmas = sigma * np.abs(self.values)
        for site, change in changes.items():
            self.values[self.index[site]] = change.value
            sigmas[self.index[site]] = FREE_SIGMA * change.size

        a, b = np.array([site[:2] for site in self.sites[: self._branches]], int).reshape(-1, 2).T
        siemens, volts = np.split(self.values, [self._branches])
        self.response = model.response(Branches(a, b, siemens), volts)
        energy = soldered_energy(circuit)
        figures = figures_of(self.response, survey.neurons, energy, circuit.v_ref, survey.is_sure)
        if figures is None:
            raise Unsolvable
        self.figures, self.target = figures, target_of(circuit, survey, self.response, figures)
        self.sensitivity = Sensitivity(self.response, self.target, model.is_free, model.constant)
        self.columns = sparse.hstack(
            [self.sensitivity.to_siemens(a, b), self.sensitivity.to_volts(nodes)], format="csc"
        )
        self._sigmas = sigmas
        self.difference = ((self.target.wanted - self.target.built) * self.target.per_sigma).ravel()

    @cached_property
    def fit(self) -> Fit:
        """The likeliest changes of all values, and of whatever else a sound netlist may choose."""
        freedoms = self.sensitivity.to_matrices(self.target.freedoms)
        return Fit(
            sparse.hstack([self.columns, freedoms], format="csc"),
            np.append(self._sigmas, np.ones(freedoms.shape[1])),
            self.difference,
        )

    @property
    def unexplained_rows(self) -> Bools:
        """Whether each row of the response is still far from its target."""
        misfit = np.abs(self.fit.misfit).reshape(self.target.built.shape)
        return np.asarray(misfit.max(axis=1) > SIGNIFICANT)

    @cached_property
    def strengths(self) -> Floats:
        """For each site, how many σ the response would move if its part were taken out."""
        return np.asarray(np.sqrt(self.columns.power(2).sum(axis=0)) * np.abs(self.values))

    def value_after(self, site: Site, amount: float) -> float:
        """Return the value that moves the response by `amount` of a site's column, exactly."""
        value = float(self.values[self.index[site]]) if site in self.index else 0.0
        if site.source != NONE:
            return value + amount
        volts = self.response.transfer_ohms(site.a, site.b, self.survey.model.is_free)
        return value + amount / max(1 - amount * float(volts[site.a] - volts[site.b]), _NEAR_A_POLE)

    def carries(self, node: int, other: int, sign: int = 1) -> bool:
        """Tell whether a node has the voltage of another, or with a `sign` of −1 its inverse."""
        own, others = self.sensitivity.volts[node], sign * self.sensitivity.volts[other]
        return bool(np.abs(own - others).max() <= ALIKE * np.abs(others).max())

    def is_a_reference(self, node: int) -> bool:
        """Tell whether a node stays at one voltage, which is not 0."""
        volts, constant = np.abs(self.sensitivity.volts[node]), self.survey.model.constant
        least = ALIKE * self.target.column_factors[0]
        return bool(volts[constant] > least and np.delete(volts, constant).max() < ALIKE * least)

    @cached_property
    def feeding_nodes(self) -> Ints:
        """The nodes that a missing resistor may come from."""
        stages, outputs = self.survey.stages, self.survey.neurons.outputs
        inverses = stages.netlist.amplifiers.inverse
        states = self.survey.neurons.states
        nodes = [np.flatnonzero(stages.is_fixed), stages.outs, inverses, outputs, states]
        return np.setdiff1d(np.concatenate(nodes), [NONE])
