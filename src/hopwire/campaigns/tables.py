"""A campaign's trials and points as tables: by row for a CSV file, and by column for pandas."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopwire.campaigns.plan import Point
from hopwire.campaigns.store import Store
from hopwire.campaigns.summary import PointSummary
from hopwire.campaigns.survival import survived
from hopwire.campaigns.sweep import swept_values
from hopwire.netlist.waveforms import Status

Table = dict[str, NDArray[Any]]
"""Columns of one length, by name."""

_SCORES = (
    "cost",
    "quality",
    "conditional_quality",
    "gap",
    "accuracy",
    "error",
    "margin",
    "settling_time",
    "power",
    "energy",
)
_RESULT_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("trial", "point", "board", "instance"), int),
    **dict.fromkeys(("faults", "part", "neurons"), object),
    "weight": float,
    **dict.fromkeys(("engine", "status"), object),
    "valid": bool,
    **dict.fromkeys(_SCORES, float),
    **dict.fromkeys(("overcurrent", "reason", "attempts"), object),
}
"""The attributes of a `Result` that the table of trials has. A float that is None becomes NaN."""

_CONDITIONS: dict[str, type] = {"variant": object, "corner": object, "count": float}
"""The attributes of a `Point` that both tables have. A mission has no count of faults."""
_POINT_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("plan", "fault", "on"), object),
    **dict.fromkeys(("trials", "valid", "survived", "solver_failed"), int),
    **dict.fromkeys(("worst_quality", "best_quality", "worst_gap", "boards", "require"), float),
    "shown": bool,
}
_ESTIMATES = {
    "survival": "survival_ci",
    "valid_share": "valid_ci",
    "mean_quality": "quality_ci",
    "mean_conditional_quality": "conditional_quality_ci",
    "optimal_share": "optimal_ci",
    "board_share": "board_ci",
}
"""The estimates of a `PointSummary`, each with the name of its interval."""


def trial_columns(store: Store) -> dict[str, type]:
    """Return the columns of the table of trials. Only monitored trials have an ``outcome``."""
    columns = {**_RESULT_COLUMNS, "label": object, "survived": bool}
    return columns if store.facts.undetected_trials is None else {**columns, "outcome": object}


def trial_rows(store: Store) -> Iterator[tuple[object, ...]]:
    """Yield the `trial_columns` of each trial."""
    points, undetected = store.points, store.facts.undetected_trials
    unnoticed = set(undetected or ())
    labels = [point.label_with_count for point in points]
    cells_of = attrgetter(*_RESULT_COLUMNS)
    for trial in store.trials():
        survives = survived(trial, points[trial.point])
        row = (*cells_of(trial), labels[trial.point], survives)
        if undetected is None:
            yield row
        elif survives:
            yield (*row, "correct")
        elif trial.status == Status.SOLVER_FAILED:
            yield (*row, "unsolved")
        else:
            yield (*row, "undetected" if trial.trial in unnoticed else "detected")


def trial_table(store: Store) -> Table:
    """Return the `trial_columns`, followed by the conditions of each trial's point."""
    columns = trial_columns(store)
    records = np.fromiter(trial_rows(store), list(columns.items()))
    table = {name: records[name] for name in columns}
    for name, column in _conditions(store.points).items():
        table[name] = column[table["point"]]
    return table


def point_table(points: Sequence[PointSummary]) -> Table:
    """Return the conditions, the counts and the estimates of each point."""
    table: Table = {
        "point": np.arange(len(points)),
        "label": np.array([point.label_with_count for point in points], object),
        **_conditions(points),
        **_attributes(points, _POINT_COLUMNS),
    }
    table["plan"] = np.array([str(plan) for plan in table["plan"]], object)
    for name, interval in _ESTIMATES.items():
        bounds = [getattr(point, interval) or (None, None) for point in points]
        table |= _attributes(points, {name: float})
        table[f"{name}_low"], table[f"{name}_high"] = np.array(bounds, float).T
    return table


def _conditions(points: Sequence[Point]) -> Table:
    swept = swept_values([point.variant for point in points])
    return _attributes(points, _CONDITIONS) | {
        key: np.array(values, object if isinstance(values[0], str) else None)
        for key, values in swept.items()
    }


def _attributes(points: Sequence[Point], columns: dict[str, type]) -> Table:
    return {
        name: np.array([getattr(point, name) for point in points], kind)
        for name, kind in columns.items()
    }
