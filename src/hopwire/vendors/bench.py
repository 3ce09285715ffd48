"""One part in a small test circuit, and the search for the way to wire it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from time import monotonic

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats
from hopwire.circuits.hardware import ModelFile
from hopwire.circuits.models import Subcircuit
from hopwire.engines.ngspice import process
from hopwire.errors import InputError, suggest
from hopwire.netlists.deck import flags
from hopwire.netlists.spice import number
from hopwire.vendors.vetting import Definition, Vetted

_MODES = ("", "psa", "ltpsa")
_OPTIONS = (
    "reltol=1e-5 vntol=1e-9 abstol=1e-12",
    "reltol=1e-3 abstol=1e-9 vntol=1e-6 rshunt=1e12 itl4=100",
    "reltol=5e-3 abstol=1e-9 vntol=1e-4 rshunt=1e10 itl4=100",
)
_SOLVER_TROUBLE = re.compile(r"(?i)singular|timestep|time steps|time_limit|aborted|finite")
_SEARCH_SECONDS = 120
_DWELL = 0.02
"""Seconds that each level of a staircase is held."""

_PIN_NAMES = {
    "plus": ("in+", "+", "+in", "in"),
    "minus": ("in-", "-", "-in"),
    "high": ("v+", "vcc", "vdd"),
    "low": ("v-", "vee", "vss"),
    "out": ("out", "output"),
    "inverse": ("inverse",),
    "unused": ("nc",),
}


class Unfit(Exception):
    """A part that does not behave as it must. The message says how."""


@dataclass(frozen=True)
class Bench:
    """A part on ± `supply`. Each of its pins is on a node of that pin's name."""

    part: Subcircuit
    supply: float

    def levels(self, parts: str, steps: Mapping[str, ArrayLike], *read: str) -> Floats:
        """Hold some nodes at each of their `steps` in turn. Gives a row for each vector read."""
        count = max(map(np.size, steps.values()))
        ends = _DWELL * np.arange(1, count + 1)
        times = np.column_stack([ends - 0.99 * _DWELL, ends]).ravel()
        sources = (_source(node, times, np.repeat(volts, 2)) for node, volts in steps.items())
        run = self._run("\n".join([parts, *sources]), ends[-1], read)
        return np.array([np.interp(ends, run.time, wave) for wave in run.values.T])

    def delays(
        self, parts: str, node: str, step: tuple[float, float], read: str, shares: Sequence[float]
    ) -> tuple[Floats, float]:
        """When a vector has made `shares` of its move after a step on `node`, and that move."""
        stop, move = 1.0, 0.0
        while stop > 1e-11:
            source = _source(node, np.array([0, stop * 1e-4]), np.array(step))
            run = self._run(f"{parts}\n{source}", stop, [read])
            wave = run.values[:, 0] - run.values[0, 0]
            if not (move := move or float(wave[-1])):
                raise Unfit("its output does not follow a step")
            times = np.interp(shares, np.maximum.accumulate(wave / move), run.time)
            if times[-1] > stop / 8:
                break
            stop = max(2 * times[-1], stop / 100)
        return times, move

    def _run(self, parts: str, stop: float, read: Sequence[str]) -> process.Run:
        part, supply = self.part, number(self.supply)
        pins = (f"unused{k}" if pin == "unused" else pin for k, pin in enumerate(part.pins))
        deck = (
            f"Hopwire bench\n{part.text}Xpart {' '.join(pins)} {part.name}\n"
            f"Vhigh high 0 {supply}\nVlow low 0 -{supply}\n{parts}\n.save {' '.join(read)}\n"
            f".tran {number(stop / 500)} {number(stop)}\n"
            ".options num_threads=1 filetype=binary method=gear "
        )
        for options in _OPTIONS:
            try:
                job = process.Job(f"{deck}{options}\n.end\n", read, stop, 10, flags([part]), 20_000)
                return process.run(job)
            except process.Rejected as rejection:
                failure = rejection
                if not _SOLVER_TROUBLE.search(str(failure)):
                    break
        raise failure


def _source(node: str, times: Floats, volts: Floats) -> str:
    corners = np.column_stack([times, volts]).ravel().tolist()
    return f"V{node} {node} 0 PWL({' '.join(map(number, corners))})"


def find(
    vetted: Vetted,
    file: ModelFile,
    pins: Sequence[str],
    supply: float,
    probe: Callable[[Bench], None],
) -> Bench:
    """The one subcircuit, with its order of `pins` and its mode, that passes `probe`."""
    passed, failures = [], []
    for definition in _candidates(vetted, file, len(file.pins or pins)):
        orders = _stated(file.pins, definition, pins) if file.pins else permutations(pins)
        try:
            passed.append(_wiring(vetted, definition, orders, supply, probe))
        except Unfit as reason:
            failures.append(f"{definition.label}: {reason}")
    if not passed:
        raise Unfit(failures[0])
    if len(passed) > 1:
        labels = ", ".join(bench.part.label for bench in passed)
        raise InputError(f'more than one subcircuit works: {labels:.200}; choose with subckt = "…"')
    return passed[0]


def _candidates(vetted: Vetted, file: ModelFile, pins: int) -> list[Definition]:
    named = {definition.label.lower(): definition for definition in vetted.definitions}
    if file.subckt and file.subckt.lower() not in named:
        remedy = suggest(file.subckt, (definition.label for definition in named.values()))
        raise InputError(f"there is no subcircuit {file.subckt!r:.60}; {remedy:.200}")
    chosen = named.get((file.subckt or file.model.stem).lower())
    mains = [chosen] if chosen else [d for d in named.values() if not d.is_helper]
    if not (fitting := [definition for definition in mains if len(definition.pins) == pins]):
        has = ", ".join(f"{d.label} has {len(d.pins)}" for d in named.values())
        raise InputError(
            f'its main subcircuit lacks {pins} pins ({has:.200}); choose one with subckt = "…", or '
            'list the pins, with "nc" for one left open and another "v+" for an enable, as in '
            'pins = ["in+", "in-", "v+", "v-", "out", "nc"]'
        )
    return fitting


def _stated(
    stated: Sequence[str | int], definition: Definition, pins: Sequence[str]
) -> Iterator[tuple[str, ...]]:
    """The user's order, read as what each pin is for, or as pin names in the usual order."""
    words, own = ([str(word).lower() for word in row] for row in (stated, definition.pins))
    meaning = {name: pin for pin, names in _PIN_NAMES.items() for name in names}
    purposes = tuple(meaning.get(word, "") for word in words)
    readings = [purposes] * (set(purposes) - {"unused"} == set(pins))
    if sorted(words) == sorted(own) and len(words) == len(pins):
        readings.append(tuple(pins[words.index(name)] for name in own))
    if not readings:
        needed = ", ".join(_PIN_NAMES[pin][0] for pin in pins)
        raise InputError(f"pins cannot be read; list {needed} in the subcircuit's order")
    return iter(readings)


def _wiring(
    vetted: Vetted,
    definition: Definition,
    orders: Iterator[tuple[str, ...]],
    supply: float,
    probe: Callable[[Bench], None],
) -> Bench:
    # Outside PSpice's modes, limit() loads without complaint and gives a random number.
    modes = list(_MODES[bool(re.search(r"(?im)^[^*].*\blimit *\(", vetted.text)) :])
    deadline = monotonic() + _SEARCH_SECONDS
    reasons: list[str] = []
    for order in orders:
        for mode in tuple(modes):
            bench = Bench(
                Subcircuit(definition.label, definition.name, vetted.text, order, mode), supply
            )
            try:
                probe(bench)
            except (Unfit, process.Rejected) as reason:
                if isinstance(reason, Unfit) or _SOLVER_TROUBLE.search(str(reason)):
                    reasons.append(str(reason))
                    continue
                modes.remove(mode)
                if not modes:
                    raise Unfit(f"ngspice cannot load it ({reason})") from None
            else:
                return bench
        if monotonic() > deadline:
            raise Unfit(f"no order of its pins was found in {_SEARCH_SECONDS} s")
    raise Unfit(f"no wiring that was tried works, and in the first {reasons[0]}")
