"""Failure rates that a model has worked out for each part of one circuit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.places import Site
from hopwire.devices.parts import Parts
from hopwire.settings import engineering

_MAX_NAMED_PARTS = 5


class PredictedParts(NamedTuple):
    """The FIT of each row of a table, or NaN where the model has none, and the stress behind it."""

    fit: Floats
    stress: Floats
    rating: Floats
    unit: str
    """That of the stress and the rating: W, V, or °C for a junction."""


@dataclass(frozen=True)
class Prediction:
    """A model's rates. A part that is over its rating has the rate that it would have at that."""

    source: str
    """The model and its conditions."""
    tables: Mapping[type[Parts], PredictedParts]
    """Their rows are those of the circuit as it is bought, with its decoupling at the end."""
    over_rating: tuple[str, ...]
    """The designators of the parts whose stress is over their rating."""
    remarks: tuple[str, ...]
    """Sentences on what it assumes, and on what it leaves out."""

    def stress(self, site: Site) -> str:
        """Return text such as ``2.5 mW of 63 mW``, which is empty for a part with no rate."""
        parts = self.tables.get(site.table)
        if parts is None or np.isnan(parts.fit[site.row]):
            return ""
        stress, rating = parts.stress[site.row], parts.rating[site.row]
        if parts.unit == "°C":
            return f"junction at {stress:.0f} °C"
        return f"{engineering(round(stress, 6), parts.unit)} of {engineering(rating, parts.unit)}"

    @property
    def warning(self) -> str | None:
        """A sentence that names the parts which are over their ratings, if there are any."""
        if not self.over_rating:
            return None
        named, others = self.over_rating[:_MAX_NAMED_PARTS], self.over_rating[_MAX_NAMED_PARTS:]
        names = ", ".join(named) + (f" and {len(others):,} more" if others else "")
        return (
            f"Some parts are over their ratings: {names}. The model does not hold there, so the "
            "rates that it gives them are too low."
        )
