"""CSV tables for spreadsheets."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np

from hopwire.campaigns.plan import FaultPlan
from hopwire.campaigns.results import Results
from hopwire.campaigns.tables import trial_columns, trial_rows
from hopwire.outputs import Target, write_csv
from hopwire.simulation.probes import probe
from hopwire.simulation.trace import Trace

_EFFECT_COLUMNS = (
    "fault",
    "fit",
    "trials",
    "failed",
    "unsolved",
    "worst_quality",
    "effect",
    "critical_fit",
)
"""The attributes of an `Effect` that the FMEA has."""
_ANSWER_COLUMNS = "answers", "spoiled"
"""It has these too if a board solves several problems."""


def write_waveforms(trace: Trace, path: Target, probes: Sequence[str] = ()) -> None:
    """Write the waveforms of a run as CSV.

    For a Hopfield circuit, the columns are ``time`` in seconds, the Hopfield ``energy``, and the
    volts on each output, each state node and each summer's output. For a network, they are the
    number of the ``pattern`` and the volts on each output and each neuron's sum. Nodes have the
    names that they have in the deck.

    Args:
        trace: What `simulate` returned.
        path: The file to write.
        probes: More nodes in volts, or parts in amperes, as for `probe`. The column of one that is
            named in full is spelt as it was given.

    Raises:
        InputError: `path` must be kept, as a design must, or a probe matches nothing.

    Example:
        >>> hw.write_waveforms(hw.simulate(circuit), "run.csv", probes=["R12"])
    """
    columns = trace.circuit.waveform_columns(trace)
    columns |= {signal.name: signal.values for signal in probe(trace, probes)}
    spelling = {name.lower(): name for name in probes}
    header = [spelling.get(name.lower(), name) for name in columns]
    table = np.column_stack(list(columns.values()))
    write_csv(path, header, (row.tolist() for row in table))


def write_trials(results: Results, path: Target) -> None:
    """Write a campaign's trials as CSV, with a line for each.

    A line has the trial's number, faults and scores, the ``label`` of its point, and whether it
    ``survived``. After an FMEDA its ``outcome`` is correct, detected, undetected or unsolved.

    Args:
        results: What `run_campaign` or `Results.open` returned.
        path: The file to write.

    Raises:
        InputError: `path` is a file that must be kept, such as a design.

    Example:
        >>> hw.write_trials(results, "trials.csv")
    """
    write_csv(path, list(trial_columns(results.store)), trial_rows(results.store))


def write_fmea(results: Results, path: Target) -> None:
    """Write a campaign's failure modes and effects analysis (FMEA) as CSV.

    There is a line for each single fault, and the most critical part comes first. Only the points
    with ``every = true`` contribute, so a campaign without one gives just the header.

    Args:
        results: What `run_campaign` or `Results.open` returned.
        path: The file to write.

    Raises:
        InputError: `path` is a file that must be kept, such as a design.

    Example:
        >>> hw.write_fmea(results, "fmea.csv")
    """
    columns = list(_EFFECT_COLUMNS)
    if any(point.problems_per_board > 1 for point in results.points):
        columns += _ANSWER_COLUMNS
    write_csv(path, ["label", "rank", "part", *columns], _fmea_rows(results, columns))


def _fmea_rows(results: Results, columns: Sequence[str]) -> Iterator[tuple[object, ...]]:
    for number, point in enumerate(results.points):
        if point.plan is not FaultPlan.EVERY:
            continue
        for rank, part in enumerate(results.criticality(number), start=1):
            for effect in part.effects:
                yield point.label, rank, part.part, *attrgetter(*columns)(effect)
