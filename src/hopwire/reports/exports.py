"""Tables for spreadsheets."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields

import numpy as np

from hopwire.campaigns.criticality import Effect
from hopwire.campaigns.plan import Plan
from hopwire.campaigns.results import Results
from hopwire.campaigns.survival import survived
from hopwire.campaigns.trial import Result
from hopwire.engines.trace import Trace
from hopwire.outputs import Output, Target
from hopwire.reports.claims import faults_of


def write_csv(path: Target, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV in which no text can be taken for a formula."""
    with Output.of(path).open() as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file))
        writer.writerow(header)
        writer.writerows([_inert(cell) for cell in row] for row in rows)


def write_waveforms(trace: Trace, path: Target) -> None:
    """Seconds, the energy, and the volts on each output and state node, named as in the deck."""
    circuit = trace.circuit
    if circuit.feeds_forward:
        first, nodes = {"pattern": trace.time}, circuit.outputs
    else:
        first = {"time": trace.time, "energy": circuit.energy(trace.outputs)}
        nodes = np.append(circuit.outputs, circuit.states)
    table = np.column_stack([*first.values(), trace.volts[:, nodes]])
    write_csv(
        path, [*first, *(circuit.nodes[node] for node in nodes)], (row.tolist() for row in table)
    )


def write_trials(results: Results, path: Target) -> None:
    """One line for each trial, with its point's label, and whether it survived."""
    points = results.store.points
    labels = [faults_of(point) for point in points]
    rows = (
        (*trial, labels[trial.point], survived(trial, points[trial.point]))
        for trial in results.trials()
    )
    write_csv(path, [*Result._fields, "label", "survived"], rows)


def write_fmea(results: Results, path: Target) -> None:
    """One line for each single fault, the most critical part first."""
    rows = (
        (point.label, rank, part.part, *astuple(effect), effect.critical_fit)
        for number, point in enumerate(results.points)
        if point.plan is Plan.EVERY
        for rank, part in enumerate(results.criticality(number), 1)
        for effect in part.effects
    )
    write_csv(
        path, ["label", "rank", "part", *(f.name for f in fields(Effect)), "critical_fit"], rows
    )


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith((*"=+-@",)) else cell
