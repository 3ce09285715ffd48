"""The search for the few values that must change for a netlist to have its energy.

It frees the value with the strongest evidence against it, fits all that are free again on the
exact network, and goes on until nothing significant is left. That is orthogonal matching pursuit.
A missing resistor is one whose conductance begins at 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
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

_ROUNDS, _CAREFUL_ROUNDS = 16, 4
"""After the careful ones, a round frees a value for every neuron that has a mistake of its own."""
_SHORTLIST = 40
_REFITS, _SETTLED = 8, 1e-4
_NEAR_A_POLE = 0.01
"""One step changes a stage's feedback by no more than the reciprocal of this."""
_WIDEST_RANGE = 2e3
"""A value this many times the largest beside it shows that the fit has run away."""
_WIDEST_RESCALE = 30.0
"""So does a scale that shrinks by this factor: a circuit without weights fits any energy."""
_TIE_SHARE, _TIE_MARGIN = 2e-3, 2.0
"""Two explanations are as good if their squared significances are within these."""
_ALIKE = 0.03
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


class _Candidate(NamedTuple):
    site: Site
    significance: float
    value: float
    uncertainty: float
    rows: frozenset[int]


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
        return bool(np.abs(own - others).max() <= _ALIKE * np.abs(others).max())

    def is_a_reference(self, node: int) -> bool:
        """Tell whether a node stays at one voltage, which is not 0."""
        volts, constant = np.abs(self.sensitivity.volts[node]), self.survey.model.constant
        least = _ALIKE * self.target.column_factors[0]
        return bool(volts[constant] > least and np.delete(volts, constant).max() < _ALIKE * least)

    @cached_property
    def feeding_nodes(self) -> Ints:
        """The nodes that a missing resistor may come from."""
        stages, outputs = self.survey.stages, self.survey.neurons.outputs
        inverses = stages.netlist.amplifiers.inverse
        states = self.survey.neurons.states
        nodes = [np.flatnonzero(stages.is_fixed), stages.outs, inverses, outputs, states]
        return np.setdiff1d(np.concatenate(nodes), [NONE])


class Search:
    """Finds the `changes`, and the `estimate` of the netlist with them."""

    def __init__(self, circuit: ImportedCircuit, survey: Survey, sigma: float) -> None:
        self._circuit, self._survey, self._sigma = circuit, survey, sigma
        self.first = self.estimate = Estimate(circuit, survey, sigma, {})
        self._turned: set[Site] = set()
        self.changes: dict[Site, Change] = dict(self._missing_feedback())
        if self.changes:
            self.estimate = Estimate(circuit, survey, sigma, self.changes)
        tried: set[Site] = set()
        for round_number in range(_ROUNDS):
            candidates = [each for each in self._candidates() if each.site not in tried]
            chosen = self._chosen(candidates, only_one=round_number < _CAREFUL_ROUNDS)
            if not chosen:
                break
            tried.update(chosen)
            if not self._try(chosen) and len(candidates) > 1:
                # A wire that has moved leaves two differences, and either alone may have no answer.
                self._try({each.site: self._as_drawn(each.site) for each in candidates[:2]})
        if self.changes and not tried:
            self._try({})

    def _try(self, chosen: dict[Site, Change]) -> bool:
        """Free some more values and fit them all, or if that runs away, leave all as it was."""
        before = {site: replace(change) for site, change in self.changes.items()}, self.estimate
        self.changes.update(chosen)
        try:
            self._refit()
            while self._move_negative_resistors() | self._drop_needless_changes():
                self._refit()
        except Unsolvable:
            self.changes, self.estimate = before
            return False
        return True

    def _as_drawn(self, site: Site) -> Change:
        """Return a change that begins from the drawn value, or for a missing part a usual one."""
        drawn = self._drawn(site)
        return Change(drawn, drawn or self._largest_beside(site))

    def _missing_feedback(self) -> Iterator[tuple[Site, Change]]:
        """Close the loops that are open, whose gain would drown all other evidence."""
        stages, (a, b, siemens) = self._survey.stages, self._survey.model.resistors
        neurons, places = self._survey.neurons, {}
        for row, out in enumerate(stages.outs.tolist()):
            _, minus = stages.inputs(row)
            is_closed = (((a == minus) & (b == out)) | ((a == out) & (b == minus))).any()
            if stages.is_free[minus] and minus not in neurons.returns and not is_closed:
                places[row] = Site(minus, out)
        cuts = set(neurons.cuts.tolist())
        are_comparators = 2 * len(cuts & places.keys()) > len(cuts)
        for row, site in places.items():
            beside = siemens[(a == site.a) | (b == site.a)]
            if (
                beside.size
                and site.a not in neurons.states
                and not (are_comparators and row in cuts)
            ):
                yield site, Change(0.0, float(np.median(beside)))

    def _candidates(self) -> list[_Candidate]:
        """Return the changes that have significant evidence, the strongest first."""
        estimate = self.estimate
        # What the fit leaves shows small mistakes. Large ones that reach far show better before it.
        drawn, missing = (
            list(dict.fromkeys([*shortlist(estimate.fit.misfit), *shortlist(estimate.difference)]))
            for shortlist in (self._suspect_parts, self._suspect_places)
        )
        a, b = np.array([site[:2] for site in missing], int).reshape(-1, 2).T
        own = estimate.columns[:, [estimate.index[site] for site in drawn]]
        columns = sparse.hstack([own, estimate.sensitivity.to_siemens(a, b)], format="csc")

        found, width = [], estimate.target.built.shape[1]
        evidence = estimate.fit.evidence(columns)
        for k, site in enumerate([*drawn, *missing]):
            amount, significance = float(evidence.amounts[k]), float(evidence.significance[k])
            if significance < SIGNIFICANT or site in self.changes:
                continue
            if not site.is_missing or (amount > 0 and not self._has_its_signal(site)):
                rows = frozenset((columns[:, [k]].indices // width).tolist())
                value, uncertainty = estimate.value_after(site, amount), abs(amount) / significance
                found.append(_Candidate(site, significance, value, uncertainty, rows))
        return sorted(found, key=lambda candidate: -candidate.significance)

    def _suspect_parts(self, misfit: Floats) -> Iterator[Site]:
        estimate = self.estimate
        lengths = np.sqrt(estimate.columns.power(2).sum(axis=0))
        screen = np.abs(estimate.columns.T @ misfit) / np.where(lengths, lengths, np.inf)
        for index in np.argsort(-screen, kind="stable")[:_SHORTLIST].tolist():
            if estimate.values[index]:
                yield estimate.sites[index]

    def _suspect_places(self, misfit: Floats) -> Iterator[Site]:
        estimate = self.estimate
        fed, feeding = np.flatnonzero(self._survey.model.is_free), estimate.feeding_nodes
        screen = estimate.sensitivity.screen_of_pairs(fed, feeding, misfit)
        screen[fed[:, None] == feeding] = 0
        for place in np.argsort(-screen, axis=None, kind="stable")[:_SHORTLIST].tolist():
            row, column = divmod(place, len(feeding))
            if screen[row, column] > 0:
                yield Site(int(fed[row]), int(feeding[column]))

    def _has_its_signal(self, site: Site) -> bool:
        """Tell whether a drawn resistor already brings a node that signal, either way up.

        The fault is then that resistor's. Feedback is no signal, although it follows one.
        """
        estimate, (a, b, _) = self.estimate, self._survey.model.resistors
        neighbours = np.append(b[a == site.a], a[b == site.a]).tolist()
        if site.b in neighbours:
            return True
        driver = int(self._survey.stages.driver[site.b])
        if driver != NONE and site.a in self._survey.stages.inputs(driver):
            return False
        if estimate.is_a_reference(site.b):
            return any(map(estimate.is_a_reference, neighbours))
        signs = (1, -1)
        return any(estimate.carries(node, site.b, sign) for node in neighbours for sign in signs)

    def _chosen(self, candidates: list[_Candidate], *, only_one: bool) -> dict[Site, Change]:
        chosen: dict[Site, Change] = {}
        while candidates and not (chosen and only_one):
            best = candidates[0]
            least = (1 - _TIE_SHARE) * best.significance**2 - _TIE_MARGIN
            tied = [c for c in candidates if c.significance**2 >= least and c.rows & best.rows]
            first, *others = sorted(tied, key=self._implausibility)
            alternatives = {other.site: other.value for other in others}
            chosen[first.site] = Change(self._drawn(first.site), first.value, 0.0, alternatives)
            candidates = [each for each in candidates if not each.rows & best.rows]
        return chosen

    def _drawn(self, site: Site) -> float:
        return 0.0 if site.is_missing else float(self.first.values[self.first.index[site]])

    def _implausibility(self, candidate: _Candidate) -> float:
        """A mistake is likelier to have made an odd value of a usual one than the reverse."""
        site, siemens = candidate.site, self._survey.model.resistors.siemens
        if site.source != NONE:
            return 0.0

        def oddity(value: float, own: int) -> float:
            distances = np.abs(np.log(np.delete(siemens, [own] if own != NONE else []) / value))
            if not distances.size:
                return 0.0
            return float(distances.min() - np.log1p(np.count_nonzero(distances < _ALIKE)))

        drawn, needed = self._drawn(site), abs(candidate.value)
        if drawn and needed < min(SIGNIFICANT * candidate.uncertainty, drawn / 2):
            return -float(np.log(len(siemens)))
        if site.is_missing:  # it is likelier to come from a node that feeds many others
            others = np.count_nonzero(self._survey.model.resistors.b == site.b)
            return oddity(needed, NONE) - float(np.log1p(others))
        oddities = oddity(needed or drawn, site.resistor) - oddity(drawn, site.resistor)
        return oddities + (candidate.value < 0)

    def _refit(self) -> None:
        """Fit the free values by Newton's method, and leave the `estimate` at the result."""
        least_amps = abs(self.estimate.figures.unit_amps) / _WIDEST_RESCALE
        for _ in range(_REFITS):
            estimate = self.estimate = Estimate(
                self._circuit, self._survey, self._sigma, self.changes
            )
            if abs(estimate.figures.unit_amps) < least_amps:
                raise Unsolvable
            values = {}
            for site, change in self.changes.items():
                index = estimate.index[site]
                change.uncertainty = estimate.fit.uncertainty(index)
                values[site] = estimate.value_after(site, float(estimate.fit.changes[index]))
            changes = self.changes.items()
            if all(abs(values[site] - own.value) <= _SETTLED * own.size for site, own in changes):
                return
            for site, change in changes:
                if not abs(values[site]) < _WIDEST_RANGE * self._largest_beside(site):
                    raise Unsolvable
                change.value = values[site]

    def _largest_beside(self, site: Site) -> float:
        """Return a source's own volts, or the largest conductance drawn on a site's node."""
        if site.source != NONE:
            return abs(self._drawn(site))
        a, b, siemens = self._survey.model.resistors
        return float(siemens[(a == site.a) | (b == site.a)].max(initial=siemens.min()))

    def _move_negative_resistors(self) -> bool:
        """Put each resistor that needs a negative value on the inverse of its signal."""
        estimate, has_moved = self.estimate, False
        for site, change in list(self.changes.items()):
            if site.resistor == NONE or change.value > 0 or change.is_nothing:
                continue
            feeding = estimate.feeding_nodes.tolist()
            inverse = next((k for k in feeding if estimate.carries(k, site.b, sign=-1)), None)
            if inverse is not None and site not in self._turned:
                self._turned.add(site)
                self.changes[Site(site.a, inverse)] = Change(0.0, -change.value)
                change.value, has_moved = 0.0, True
        return has_moved

    def _drop_needless_changes(self) -> bool:
        """Put back the values that have turned out to be as good as drawn."""
        needless = [
            site
            for site, change in self.changes.items()
            if abs(change.value - change.drawn)
            <= max(SIGNIFICANT * self._sigma * abs(change.drawn), _needed(site, change))
        ]
        for site in needless:
            del self.changes[site]
        return bool(needless)

    @property
    def unexplained_rows(self) -> Bools:
        """Whether each row of the response is still far from its target."""
        misfit = np.abs(self.estimate.fit.misfit).reshape(self.estimate.target.built.shape)
        return np.asarray(misfit.max(axis=1) > SIGNIFICANT)


def _needed(site: Site, change: Change) -> float:
    """Return the least value of a new resistor that is not just noise."""
    return SIGNIFICANT * change.uncertainty if site.is_missing else 0.0
