"""Which rate each part has, and where that comes from.

The user's own rate comes first, then a prediction, and last the illustrative default.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.populations import UNNAMED, narrowest_key
from hopwire.devices.parts import Parts
from hopwire.faults.prediction import Prediction
from hopwire.faults.rates import Rate, illustrative_rates

ILLUSTRATIVE = "illustrative"
NOT_PREDICTED = "illustrative (not covered by the handbook model)"
_THE_DESIGN = "the design"
"""The source of a rate of the user's that names none."""


class PartRates(NamedTuple):
    """The FIT of each row of a table, and the index of its source among the distinct `sources`."""

    fit: Floats
    sources: list[str]
    source_of: Ints
    is_predicted: Bools

    def source(self, row: int) -> str:
        """Return where the rate of one part comes from."""
        return self.sources[int(self.source_of[row])]


def part_rates(
    circuit: Circuit, table: type[Parts], rates: Mapping[str, Rate], prediction: Prediction | None
) -> PartRates:
    """Return the rates of a table's parts. The `rates` of packages must be divided already."""
    candidates, chosen, given = narrowest_rates(circuit, table, rates, "fit")
    fit = np.array([rate.fit for rate in candidates], float)[chosen]
    texts = [rate.source or _THE_DESIGN for rate in candidates[:given]]
    texts += [NOT_PREDICTED if prediction else ILLUSTRATIVE] * (len(candidates) - given)

    is_predicted = np.zeros(len(fit), bool)
    if prediction and table in prediction.tables:
        predicted, rows = prediction.tables[table], slice(len(fit))
        is_predicted = (chosen >= given) & ~np.isnan(predicted.fit[rows])
        is_over = predicted.stress[rows] > predicted.rating[rows]
        fit = np.where(is_predicted, predicted.fit[rows], fit)
        chosen = np.where(is_predicted, len(texts) + is_over, chosen)
        texts += [prediction.source, f"OVER ITS RATING, so above {prediction.source}"]
    sources, index = np.unique(texts, return_inverse=True)
    return PartRates(fit, sources.tolist(), index[chosen], is_predicted)


def narrowest_rates(
    circuit: Circuit, table: type[Parts], rates: Mapping[str, Rate], field: Literal["fit", "modes"]
) -> tuple[list[Rate], Ints, int]:
    """Return the rates that have a field, the index of each part's own, and how many are given.

    The given ones come first, and the illustrative ones after them.
    """
    given = {key: rate for key, rate in rates.items() if getattr(rate, field) is not None}
    chosen = narrowest_key(circuit, table, list(given))
    illustrative = illustrative_rates(circuit)
    default = len(given) + narrowest_key(circuit, table, list(illustrative))
    candidates = [*given.values(), *illustrative.values()]
    return candidates, np.where(chosen == UNNAMED, default, chosen), len(given)
