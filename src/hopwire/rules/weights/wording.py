"""The changes that a search has found, as the mistakes that a designer would call them."""

from collections.abc import Iterator
from math import inf

import numpy as np

from hopwire.circuits.imported.circuit import ImportedCircuit
from hopwire.circuits.imported.stages import NONE
from hopwire.devices.roles import Role
from hopwire.rules.weights.estimate import Change, Site
from hopwire.rules.weights.mistake import Kind, Mistake
from hopwire.rules.weights.search import Search
from hopwire.rules.weights.target import SIGNIFICANT
from hopwire.settings import engineering

_SAME_VALUE = 0.05
"""A resistor is taken for one that is missing elsewhere if its value is within this share."""
_MAX_ALTERNATIVES = 3


class Wording:
    """Names the parts of one search."""

    def __init__(self, circuit: ImportedCircuit, search: Search) -> None:
        self._circuit, self._search, self._changes = circuit, search, search.changes

    def mistakes(self) -> Iterator[Mistake]:
        """Yield a mistake for each change, or for each pair that moves a resistor."""
        moves = dict(self._moves())
        moved = {site for site, _ in moves.values()}
        for site, change in self._changes.items():
            if site in moves:
                yield self._moved(*moves[site], place=site)
            elif site.is_missing:
                yield self._off_ground(site, change) or self._missing(site, change)
            elif site not in moved:
                yield self._wrong(site, change)

    def _moves(self) -> Iterator[tuple[Site, tuple[Site, float]]]:
        """Yield places that lack some conductance, each with a resistor that belongs there.

        With the resistor come the siemens that it should have.
        """
        estimate = self._search.estimate
        needless = [site for site, change in self._changes.items() if change.is_nothing]
        idle = [
            estimate.sites[k] for k in np.flatnonzero(estimate.strengths < SIGNIFICANT).tolist()
        ]
        spare = [site for site in dict.fromkeys([*needless, *idle]) if self._is_bought(site)]
        for place, change in self._changes.items():
            lacking = change.value - change.drawn
            if place.source != NONE or lacking <= 0:
                continue
            if site := next((site for site in spare if self._belongs(site, place, lacking)), None):
                spare.remove(site)
                yield place, (site, lacking)
            elif place.is_missing and (opposed := self._opposed(place, lacking)):
                yield place, (opposed[-1], lacking / 2)

    def _belongs(self, site: Site, place: Site, lacking: float) -> bool:
        """Tell whether a resistor that is of no use is the one that a place lacks."""
        if site.a == place.a and self._search.estimate.carries(site.b, place.b, sign=-1):
            return True
        return self._has_siemens(site, lacking) and self._kept_end(site, place) is not None

    def _opposed(self, place: Site, lacking: float) -> list[Site]:
        """Return the resistors on the inverse of a signal, which would mend it if turned."""
        estimate = self._search.estimate
        beside = (site for site in estimate.sites if site.a == place.a and site.resistor != NONE)
        halves = (site for site in beside if self._has_siemens(site, lacking / 2))
        return [site for site in halves if estimate.carries(site.b, place.b, sign=-1)]

    def _has_siemens(self, site: Site, siemens: float) -> bool:
        return abs(self._ohms(site) * siemens - 1) < _SAME_VALUE

    def _kept_end(self, site: Site, place: Site) -> int | None:
        """Return the end of a resistor that is already where it should be."""
        for end in site[:2]:
            if end == place.a or self._search.estimate.carries(end, place.b):
                return end
        return None

    def _moved(self, site: Site, siemens: float, place: Site) -> Mistake:
        nodes, kept = self._circuit.nodes, self._kept_end(site, place)
        now = site.b if kept == site.a else site.a
        right = place.b if kept == place.a else place.a
        is_inverse = right == place.b and self._search.estimate.carries(now, right, sign=-1)
        what = "is on the wrong polarity" if is_inverse else "is on the wrong node"
        text = f"{self._label(site)} {what}; move its end from {nodes[now]} to {nodes[right]}"
        if not self._has_siemens(site, siemens):
            text += f", and make it {engineering(1 / siemens, 'Ω')}"
        twins = [
            self._name(other)
            for other in self._search.estimate.sites
            if other[:2] == site[:2] and other.resistor not in (NONE, site.resistor)
        ]
        others = dict.fromkeys([*twins, *self._alternatives(self._changes.get(site))[0]])
        return Mistake(
            kind="polarity" if is_inverse else "wiring",
            part=self._name(site),
            text=text,
            value=self._ohms(site),
            should_be=1 / siemens,
            alternatives=tuple(others),
        )

    def _off_ground(self, place: Site, change: Change) -> Mistake | None:
        """Find a resistor that ends on a virtual ground in place of the real one.

        Its own stage works as before, and a resistor that seems to be missing would only cancel
        the current that it brings.
        """
        estimate, nodes = self._search.estimate, self._circuit.nodes
        volts, stages = estimate.sensitivity.volts, estimate.survey.stages
        signal = np.abs(volts[place.b]).argmax()
        lacking = change.value * volts[place.b, signal]
        for site in estimate.sites:
            if not self._is_bought(site) or place.a not in site[:2]:
                continue
            far = site.b if site.a == place.a else site.a
            left = lacking + volts[far, signal] / self._ohms(site)
            if stages.is_free[far] and abs(left) <= _SAME_VALUE * abs(lacking):
                text = f"is on the wrong node; move its end from {nodes[place.a]} to ground"
                return Mistake(
                    kind="wiring",
                    part=self._name(site),
                    text=f"{self._label(site)} {text}",
                    value=self._ohms(site),
                    should_be=self._ohms(site),
                )
        return None

    def _missing(self, site: Site, change: Change) -> Mistake:
        nodes, (others, or_else) = self._circuit.nodes, self._alternatives(change)
        text = (
            f"a resistor of {engineering(1 / change.value, 'Ω')} is missing "
            f"from {nodes[site.b]} to {nodes[site.a]}{or_else}"
        )
        return Mistake(
            kind="missing",
            part=self._name(site),
            text=text,
            should_be=1 / change.value,
            alternatives=others,
        )

    def _wrong(self, site: Site, change: Change) -> Mistake:
        others, or_else = self._alternatives(change)
        kind: Kind = "wrong" if change.value * change.drawn > 0 else "polarity"
        if site.source != NONE:
            value, right = change.drawn, change.value
            text = f"gives {engineering(value, 'V')}, and should give {engineering(right, 'V')}"
            or_else += ", unless netlist.high is not the level of the outputs"
        elif change.is_nothing:
            kind, value, right, text = "extra", self._ohms(site), inf, "is extra; remove it"
        else:
            value, right = self._ohms(site), 1 / abs(change.value)
            text = f"is {engineering(value, 'Ω')}, and should be {engineering(right, 'Ω')}"
            if change.value < 0:
                text += f" from the inverse of {self._circuit.nodes[site.b]}"
            elif right < value and self._lacks_a_twin(site):
                twin = engineering(1 / (change.value - change.drawn), "Ω")
                text += f", or else have {twin} beside it as others do"
                others = (self._name(Site(site.a, site.b)), *others)
        return Mistake(
            kind=kind,
            part=self._name(site),
            text=f"{self._label(site)} {text}{or_else}",
            value=value,
            should_be=None if right == inf else right,
            alternatives=others,
        )

    def _lacks_a_twin(self, site: Site) -> bool:
        """Tell whether a bias is one resistor, where the neurons' biases are mostly two."""
        resistors = self._circuit.resistors
        fed = resistors.a[resistors.rows(Role.BIAS)]
        is_alone = resistors.role[site.resistor] == Role.BIAS and np.sum(fed == site.a) == 1
        return bool(is_alone and 2 * np.sum(np.bincount(fed) == 2) > self._circuit.neurons)

    def _alternatives(self, change: Change | None) -> tuple[tuple[str, ...], str]:
        """Return the drawn parts that could be changed instead, and a clause that says so."""
        if change is None:
            return (), ""
        sites = [site for site in change.alternatives if not site.is_missing][:_MAX_ALTERNATIVES]
        names = tuple(map(self._name, sites))
        return names, f"; a change of {' or '.join(names)} would do as well" if names else ""

    def _is_bought(self, site: Site) -> bool:
        """Tell whether a site has a resistor that is a part of its own, unlike an Rser."""
        return site.resistor != NONE and self._circuit.resistors.role[site.resistor] != Role.STRAY

    def _ohms(self, site: Site) -> float:
        return float(self._circuit.resistors.value[site.resistor])

    def _name(self, site: Site) -> str:
        if site.source != NONE:
            return self._circuit.sources.designator(site.source)
        if site.resistor != NONE:
            return self._circuit.resistors.designator(site.resistor)
        return f"{self._circuit.nodes[site.b]}→{self._circuit.nodes[site.a]}"

    def _label(self, site: Site) -> str:
        """Return a part's designator with its nodes."""
        nodes = self._circuit.nodes
        where = (
            f"on {nodes[site.a]}" if site.source != NONE else f"{nodes[site.b]} to {nodes[site.a]}"
        )
        return f"{self._name(site)} ({where})"
