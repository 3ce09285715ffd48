"""ngspice's AC analysis about a known state of rest, and the proof that it used that state.

A Hopfield circuit has many DC solutions, and ngspice linearises about whichever it finds. The deck
therefore starts the search at the known state, and keeps the operating point of the AC analysis
itself, which is then compared with that state.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopwire.arrays import Floats
from hopwire.devices.parts import ROOM_TEMPERATURE
from hopwire.devices.spice import number
from hopwire.engines.ngspice import process
from hopwire.netlist.deck import Options, flags, saved_vectors, to_pyspice
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

Phasors = NDArray[np.complex128]

POINTS_PER_DECADE = 50

_OPTION_SETS: tuple[Options, ...] = (
    {"reltol": 1e-6, "vntol": 1e-8},
    {"reltol": 1e-3, "vntol": 1e-6, "abstol": 1e-9, "rshunt": 1e12, "itl1": 500},
)
"""The first gives the diodes their exact slopes. Some vendors' models need the second."""

_UNSAVED_SHARE = 0.99
"""Where only the end of a transient is wanted, this share of it is not saved."""

_TRAN = re.compile(r"(?m)^(\.tran \S+ (\S+)) 0")
_INNER_NODE = re.compile(r"v\(x[\w.+$:-]+\)", re.ASCII)
"""The names come from a user's file, so only plain ones go into a deck."""
_PLOT = re.compile(rb"Flags: (real|complex).*?No\. Points: *(\d+)(.*?)Binary:\n", re.DOTALL)


@dataclass(frozen=True, eq=False, kw_only=True)
class AcAnalysis:
    """A sweep from `start` to `stop` hertz, about the state in which the nodes are at `volts`."""

    volts: Floats
    inner_volts: Mapping[str, float]
    """The same state inside the subcircuits, as `volts_inside_models` gives it."""
    tolerance: float
    """How far from `volts` the operating point may lie, on any node."""
    start: float
    stop: float
    time_limit: float
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class AcRun:
    """An accepted run: the operating point of every node, and each saved vector by its name."""

    volts: Floats
    frequency: Floats
    vectors: dict[str, Phasors]
    deck: str


def volts_inside_models(netlist: Netlist, deck: str, time_limit: float) -> dict[str, float]:
    """Run an accepted deck again, and return where the nodes inside its subcircuits end.

    A vendor's model has so many comparators and clamps that ngspice cannot find its operating point
    from the pins alone. Hopwire's own models need no such help, so without one nothing is run.
    """
    if not netlist.subcircuits:
        return {}
    deck = re.sub(r"(?m)^\.save .*\n", "", deck)  # ngspice then saves every node
    deck = _TRAN.sub(lambda tran: f"{tran[1]} {number(_UNSAVED_SHARE * float(tran[2]))}", deck)
    plots = _plots_of(netlist, deck, time_limit)
    if not plots:
        raise process.Rejected("ngspice wrote no results")
    inner = (name for name in plots[0] if _INNER_NODE.fullmatch(name))
    return {name: float(plots[0][name][-1]) for name in inner}


def solve(
    netlist: Netlist, analysis: AcAnalysis, sources: Sequence[str], currents: Sequence[str]
) -> AcRun:
    """Run an AC analysis, with every source of the netlist steady at its value.

    Args:
        netlist: The parts.
        analysis: The frequencies, and the state to linearise about.
        sources: Further lines of the deck, which inject the signal.
        currents: Vectors to save beside the nodes' voltages, such as ``i(vprobe)``.

    Raises:
        process.Rejected: ngspice failed, or found another operating point.
    """
    *first_choices, last_resort = _OPTION_SETS
    for options in first_choices:
        try:
            return _run(netlist, analysis, sources, currents, options)
        except process.Rejected:
            continue
    return _run(netlist, analysis, sources, currents, last_resort)


def _run(
    netlist: Netlist,
    analysis: AcAnalysis,
    sources: Sequence[str],
    currents: Sequence[str],
    options: Options,
) -> AcRun:
    voltages = saved_vectors(netlist)
    vectors = [*voltages, *currents]
    deck = _deck(netlist, analysis, sources, vectors, options)
    plots = _plots_of(netlist, deck, analysis.time_limit)
    if len(plots) != 2 or not all(plot.keys() >= set(vectors) for plot in plots):
        raise process.Rejected("the results lack the operating point, or a vector")
    operating_point, response = plots
    frequency = response["frequency"].real
    if not frequency.size or frequency[-1] < analysis.stop / 10 ** (2 / POINTS_PER_DECADE):
        raise process.Rejected("the sweep ended early")
    if not all(np.isfinite(plot[name]).all() for plot in plots for name in vectors):
        raise process.Rejected("the results are not finite")

    volts = np.array([0.0, *(operating_point[name][0] for name in voltages)])
    worst = int(np.abs(volts - analysis.volts).argmax())
    if abs(volts[worst] - analysis.volts[worst]) > analysis.tolerance:
        raise process.Rejected(
            f"its operating point has {netlist.nodes[worst]} at {volts[worst]:.4g} V, "
            f"but the run ended with {analysis.volts[worst]:.4g} V there"
        )
    return AcRun(volts=volts, frequency=frequency, vectors=response, deck=deck)


def _deck(
    netlist: Netlist,
    analysis: AcAnalysis,
    sources: Sequence[str],
    vectors: Sequence[str],
    options: Options,
) -> str:
    settings = {"num_threads": 1, "filetype": "binary", **options}
    if netlist.temperature != ROOM_TEMPERATURE:
        settings["temp"] = number(netlist.temperature)
    state = dict(zip(saved_vectors(netlist), analysis.volts[1:].tolist(), strict=True))
    state |= analysis.inner_volts
    lines = [
        str(to_pyspice(netlist, Stimulus(), analysis.notes)),
        *sources,
        "* Analysis. The search for the operating point begins where the circuit came to rest",
        *(f".nodeset {vector}={number(volts)}" for vector, volts in state.items()),
        ".options keepopinfo " + " ".join(f"{name}={value}" for name, value in settings.items()),
        *(f".save {vector}" for vector in vectors),
        f".ac dec {POINTS_PER_DECADE} {number(analysis.start)} {number(analysis.stop)}",
        ".end",
    ]
    return "\n".join(lines).replace("\r", "") + "\n"


def _plots_of(netlist: Netlist, deck: str, time_limit: float) -> list[dict[str, NDArray[Any]]]:
    job = process.Job(
        deck=deck,
        vectors=saved_vectors(netlist),
        stop=0.0,
        time_limit=time_limit,
        flags=flags(netlist.subcircuits),
    )
    code, raw = process.execute(job)
    if code:
        raise process.Rejected(f"ngspice exited with {code}")
    return list(_read_plots(raw))


def _read_plots(raw: bytes) -> Iterator[dict[str, NDArray[Any]]]:
    """Yield the vectors of each whole plot in a binary raw file, by name."""
    position = 0
    while header := _PLOT.search(raw, position):
        names = re.findall(r"(?m)^\t\d+\t(\S+)\t", header[3].decode(errors="replace"))
        kind = np.dtype(complex if header[1] == b"complex" else float)
        points = int(header[2])
        position = header.end() + points * len(names) * kind.itemsize
        if not points or position > len(raw):
            return
        table = np.frombuffer(raw, kind, count=points * len(names), offset=header.end())
        yield dict(zip(names, table.reshape(points, len(names)).T, strict=True))
