"""The search for the few values that must change for a netlist to have its energy.

It frees the value with the strongest evidence against it, fits all that are free again on the
exact network, and goes on until nothing significant is left. That is orthogonal matching pursuit.
A missing resistor is one whose conductance begins at 0.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.circuits.imported.circuit import ImportedCircuit
from hopwire.circuits.imported.response import Unsolvable
from hopwire.circuits.imported.stages import NONE
from hopwire.circuits.imported.survey import Survey
from hopwire.rules.weights.estimate import ALIKE, Change, Estimate, Site
from hopwire.rules.weights.target import SIGNIFICANT

_ROUNDS, _CAREFUL_ROUNDS = 16, 4
"""After the careful ones, a round frees a value for every neuron that has a mistake of its own."""
_SHORTLIST = 40
_REFITS, _SETTLED = 8, 1e-4
_WIDEST_RANGE = 2e3
"""A value this many times the largest beside it shows that the fit has run away."""
_WIDEST_RESCALE = 30.0
"""So does a scale that shrinks by this factor: a circuit without weights fits any energy."""
_TIE_SHARE, _TIE_MARGIN = 2e-3, 2.0
"""Two explanations are as good if their squared significances are within these."""


class _Candidate(NamedTuple):
    site: Site
    significance: float
    value: float
    uncertainty: float
    rows: frozenset[int]


class Search:
    """Finds the `changes`, and the `estimate` of the netlist with them.

    With `lacking`, it only tries one more resistor on each of those nodes.
    """

    def __init__(
        self, circuit: ImportedCircuit, survey: Survey, sigma: float, lacking: Ints | None = None
    ) -> None:
        self._circuit, self._survey, self._sigma = circuit, survey, sigma
        self.first = self.estimate = Estimate(circuit, survey, sigma, {})
        self._turned: set[Site] = set()
        self.changes: dict[Site, Change] = dict(self._missing_feedback())
        if self.changes:
            self.estimate = Estimate(circuit, survey, sigma, self.changes)
        if lacking is None:
            self._pursue()
        else:
            self._try({site: self._as_drawn(site) for site in self._best_places(lacking)})

    @property
    def is_complete(self) -> bool:
        """Whether the changes could be made, and would leave no difference."""
        if any(site.is_missing and change.value <= 0 for site, change in self.changes.items()):
            return False
        return not self.estimate.unexplained_rows.any() and not self._candidates()

    def _best_places(self, fed: Ints) -> list[Site]:
        estimate = self.estimate
        screen = estimate.sensitivity.screen_of_pairs(
            fed, estimate.feeding_nodes, estimate.difference
        )
        feeding = estimate.feeding_nodes[screen.argmax(axis=1)]
        return list(map(Site, fed.tolist(), feeding.tolist()))

    def _pursue(self) -> None:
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
        neurons, places, joined = self._survey.neurons, {}, self._joined_nodes()
        for row, out in enumerate(stages.outs.tolist()):
            _, minus = stages.inputs(row)
            is_closed = frozenset((minus, out)) in joined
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

    def _joined_nodes(self) -> set[frozenset[int]]:
        """Return the pairs of nodes that have a resistor between them, or several in series."""
        stages, (a, b, _) = self._survey.stages, self._survey.model.resistors
        amplifiers, ends = stages.netlist.amplifiers, np.column_stack([a, b])
        is_joint = stages.is_free & (np.bincount(ends.ravel(), minlength=len(stages.is_free)) == 2)
        is_joint[[*amplifiers.plus, *amplifiers.minus]] = False
        graph = nx.Graph(ends.tolist())
        chains = nx.connected_components(graph.subgraph(np.flatnonzero(is_joint).tolist()))
        joined = {frozenset(nx.node_boundary(graph, chain)) for chain in chains}
        return joined | set(map(frozenset, graph.edges))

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
        fed, feeding = self._survey.fed_nodes, estimate.feeding_nodes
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
            alike = (c for c in others if 2 * len(c.rows & first.rows) > len(c.rows | first.rows))
            alternatives = {other.site: other.value for other in alike}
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
            return float(distances.min() - np.log1p(np.count_nonzero(distances < ALIKE)))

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


def _needed(site: Site, change: Change) -> float:
    """Return the least value of a new resistor that is not just noise."""
    return SIGNIFICANT * change.uncertainty if site.is_missing else 0.0
