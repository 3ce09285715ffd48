"""The interactive viewer of a run, as a page of its own or as a part of another page.

A page that shows several runs holds the plotting library only once. It needs three things:

1. `CONTENT_POLICY` as its Content-Security-Policy, or one that allows as much.
2. `viewer_library()`, once, anywhere in the page. It takes about 2 MB.
3. `embedded_viewer(trace, healthy, max_bytes=...)` wherever a run is to appear.

Both functions return `Markup`, which a template takes as it is. A viewer starts when it first comes
into view, so one inside a closed ``<details>`` costs no time until that is opened. Its element has
the class ``hopwire-viewer``, and gains the attribute ``data-ready`` once it is drawn.
"""

import json
import zlib
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from markupsafe import Markup

from hopwire.errors import InputError, SimulatorError
from hopwire.netlist.analysis import Transient
from hopwire.netlist.waveforms import Status
from hopwire.reports.headlines import run_headline
from hopwire.reports.packing import Packed
from hopwire.reports.transient import first_move
from hopwire.reports.view import View
from hopwire.reports.viewer_board import Board, board_of, drivers_of
from hopwire.reports.viewer_signals import ENERGY, PackedSignal, choose_signals
from hopwire.scoring.verdict import evaluate
from hopwire.simulation.probes import probed_names
from hopwire.simulation.trace import Trace

CONTENT_POLICY = (
    "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
"""It lets a page run its own scripts, and load nothing."""
MAX_BYTES = 7_500_000
"""The room for a run's data, which with the library makes a page of less than 10 MB."""

_SCRIPTS = ("basics", "samples", "model", "plots", "navigation", "board", "tables", "start")
"""The files of `viewer_page`, which share one scope."""
_BYTES_PER_CHARACTER = 3 / 4
"""What base64 holds."""


def render_viewer(trace: Trace, healthy: Trace | None = None, probes: Sequence[str] = ()) -> str:
    """Return the interactive viewer of a run, as one HTML page that works offline.

    The page holds every sample of every node, and the currents that it has room for, in 10 MB. For
    a long run of a large circuit it keeps fewer digits, and then fewer nodes, and says so. Only the
    outputs and the probes can make it larger.

    Args:
        trace: What `simulate` returned. With the fast engine, give that ``fine=True`` if the page
            is to have every current, and exact inner nodes.
        healthy: A run of the same circuit without its faults, which is drawn dashed.
        probes: Nodes, designators or patterns, as for `probe`. The viewer starts with them shown.

    Raises:
        InputError: A probe matches nothing, or `healthy` is a run of another kind of circuit.
        SimulatorError: The solver failed, so the trace has no waveforms.

    Example:
        >>> from pathlib import Path
        >>> page = hw.render_viewer(hw.simulate(circuit), probes=["u1_*", "R1"])
        >>> _ = Path("waves.html").write_text(page, encoding="utf-8")
    """
    viewer = embedded_viewer(trace, healthy, probes)
    page = Markup(_source("page.html"))
    return str(page.format(policy=CONTENT_POLICY, viewer=viewer, library=viewer_library()))


@cache
def viewer_library() -> Markup:
    """Return the style and the scripts that all the viewers of a page share."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return Markup(_source("library.html")).format(
        licence=plotly[: plotly.index(b"*/")].decode().strip("/*\n "),
        plotly=_base64(zlib.compress(plotly)),
        style=Markup(_source("viewer.css")),
        controls=Markup(_source("controls.html")),
        scripts=Markup("\n".join(_source(f"{name}.js") for name in _SCRIPTS)),
    )


def embedded_viewer(
    trace: Trace,
    healthy: Trace | None = None,
    probes: Sequence[str] = (),
    *,
    max_bytes: int = MAX_BYTES,
) -> Markup:
    """Return the viewer of one run in about `max_bytes`, for a page that has `viewer_library`.

    The other arguments and the errors are those of `render_viewer`.
    """
    if trace.status is Status.SOLVER_FAILED:
        raise SimulatorError(f"there are no waveforms to plot: {trace.attempts[-1].failure}")
    if healthy is trace or (healthy is not None and not healthy.time.size):
        healthy = None
    circuit = trace.circuit
    if healthy is not None:
        own, other = circuit.problem, healthy.circuit.problem
        if (own.kind, own.shape) != (other.kind, other.shape):
            raise InputError(
                "the healthy run is of another circuit; pass this one's without faults"
            )

    probed, board = probed_names(circuit, probes), board_of(circuit, trace, healthy)
    run = {**_about(trace, healthy), **_grid(trace, board), "probes": probed, "energy": ENERGY}
    room = int(max_bytes * _BYTES_PER_CHARACTER) - len(_compressed(run))
    needed = [circuit.nodes[node] for node in board.outputs]
    signals, notes = choose_signals(trace, healthy, probed=probed, needed=needed, room=room)
    listed, samples = _joined(signals)
    return Markup(_source("run.html")).format(
        run=_base64(_compressed({**run, "signals": listed, "notes": notes})),
        samples=_base64(samples),
    )


def _about(trace: Trace, healthy: Trace | None) -> dict[str, Any]:
    """Describe the run as a whole: how it ended, and its time axis."""
    circuit = trace.circuit
    rows, columns = circuit.problem.shape
    verdict = evaluate(circuit.problem, trace, conditional=False)
    settled = circuit.release + verdict.settling_time if verdict.settling_time else None
    is_transient = isinstance(circuit.analysis(trace.settings), Transient)
    start = None
    if is_transient:  # the logarithmic axis starts where that of a picture does
        start = View().time_window(trace.time, circuit.release, first_move(trace)).start
    return {
        "headline": run_headline(circuit.problem, verdict),
        "subtitle": f"{circuit.problem.kind}, {rows} × {columns}, {trace.engine} engine",
        "faults": [fault.name for fault in circuit.faults],
        "isTransient": is_transient,
        "time": trace.time.tolist(),
        "healthyTime": None if healthy is None else healthy.time.tolist(),
        "release": circuit.release,
        "firstOfInterest": start,
        "settled": settled,
    }


def _grid(trace: Trace, board: Board) -> dict[str, Any]:
    """Describe the neurons, and what their outputs amount to."""
    circuit, problem = trace.circuit, trace.circuit.problem
    faulty = {neuron for fault in circuit.faults for neuron in fault.neurons}
    drivers = drivers_of(circuit, board.neurons)
    cells = [
        {
            "neuron": neuron,
            "output": circuit.nodes[board.outputs[index]],
            "state": circuit.nodes[circuit.states[index]],
            "fullScale": float(board.full_scale[index]),
            "endsOn": bool(board.ends_on[index]),
            "onWhenHealthy": bool(board.on_when_healthy[index]),
            "faulty": neuron in faulty,
            "drivers": drivers[index],
        }
        for index, neuron in enumerate(board.neurons.tolist())
    ]
    return {
        "axes": problem.axes,
        "rows": problem.rows,
        "columns": problem.columns,
        "cells": cells,
        "overviews": {
            title: [circuit.nodes[node] for node in nodes]
            for title, nodes in board.overviews.items()
        },
        "readings": [reading._asdict() for reading in board.readings],
        "readingOfRow": board.reading_of_row.tolist(),
        "cities": None if board.cities is None else np.asarray(board.cities).tolist(),
    }


def _joined(signals: list[PackedSignal]) -> tuple[list[dict[str, Any]], bytes]:
    """Put all waveforms end to end, and list the signals with the length of each waveform."""

    def described(packed: Packed | None) -> tuple[int, int, int] | None:
        return None if packed is None else (len(packed.data), packed.digits, packed.exponent)

    listed = [
        {**entry._asdict(), "run": described(run), "healthy": described(healthy)}
        for entry, run, healthy in signals
    ]
    waveforms = (packed for signal in signals for packed in (signal.run, signal.healthy) if packed)
    return listed, b"".join(packed.data for packed in waveforms)


def _compressed(values: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(values, separators=(",", ":"), allow_nan=False).encode())


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


def _source(name: str) -> str:
    return (files("hopwire.reports") / "viewer_page" / name).read_text(encoding="utf-8")
