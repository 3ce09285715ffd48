"""One part in a small test circuit, and the search for the way to wire it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats
from hopwire.devices.spice import number
from hopwire.devices.vendor import Subcircuit
from hopwire.engines.ngspice import process
from hopwire.errors import InputError
from hopwire.netlist.deck import flags
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.pins import UNUSED, PinOrder, pin_orders
from hopwire.vendors.vetting import Definition, Vetted

_PLAIN_MODE = ""
_PSPICE_MODES = ("psa", "ltpsa")
"""The values of ngspice's ``ngbehavior`` for PSpice's syntax, and for LTspice's as well."""
_USES_LIMIT = re.compile(r"(?im)^[^*].*\blimit *\(")

_OPTION_SETS = (
    "reltol=1e-5 vntol=1e-9 abstol=1e-12",
    "reltol=1e-3 abstol=1e-9 vntol=1e-6 rshunt=1e12 itl4=100",
    "reltol=5e-3 abstol=1e-9 vntol=1e-4 rshunt=1e10 itl4=100",
)
"""From the most accurate to the most forgiving."""
_SOLVER_TROUBLE = re.compile(
    r"(?i)singular|timestep|time steps|time_limit|aborted|finite|out of range for"
)
"""Words that show that ngspice could load a deck, and then failed to solve it.

The last are those of a maths error, such as the root of a supply that is wired in reverse.
"""

_POINTS_PER_RUN = 500
_MAX_STEPS = 40 * _POINTS_PER_RUN
_RUN_SECONDS = 10
"""A wrongly wired part may oscillate or stall, so a run ends at these steps or seconds."""
_SEARCH_SECONDS = 120
"""The search through the orders of a subcircuit's pins gives up after this long."""

_DWELL = 0.02
"""Each level of a staircase is held for this many seconds, in which even a slow op-amp settles."""
_HELD_SHARE = 0.99
"""The rest of each dwell is the ramp from the level before."""

_LONGEST_RESPONSE, _SHORTEST_RESPONSE = 1.0, 1e-11
"""In seconds. A step response is run for the first, and then in ever shorter windows."""
_RISE_SHARE = 1e-4
"""The step itself takes this share of the window."""
_RESOLVED_SHARE = 1 / 8
"""A response that fills this share of its window has enough points on it."""
_MAX_ZOOM = 100
"""A window is at most this many times shorter than the one before."""


class Unfit(Exception):
    """A part does not behave as it must. The message says how, and `remedy` what to do."""

    def __init__(
        self, reason: str, remedy: str = "check the supply and the pins, or use another model"
    ) -> None:
        super().__init__(reason)
        self.remedy = remedy


@dataclass(frozen=True)
class Bench:
    """A part on supplies of ± `supply` volts. Each of its pins is on a node of that pin's name."""

    part: Subcircuit
    supply: float

    def levels(self, fixture: str, steps: Mapping[str, ArrayLike], read: Sequence[str]) -> Floats:
        """Hold some nodes at a series of voltages, and return what the part settles to at each.

        Args:
            fixture: The SPICE lines of the parts around it.
            steps: The voltages of each driven node, in turn.
            read: The names of SPICE vectors, each of which gets a row of the result.
        """
        try:
            return self._staircase(fixture, steps, read)
        except process.Rejected as rejection:
            if not is_solver_trouble(rejection):
                raise
        # The switches that clamp an overloaded model can stall ngspice on the way between levels.
        runs = [
            self._staircase(fixture, dict(zip(steps, level, strict=True)), read)
            for level in zip(*map(np.ravel, steps.values()), strict=True)
        ]
        return np.hstack(runs)

    def _staircase(
        self, fixture: str, steps: Mapping[str, ArrayLike], read: Sequence[str]
    ) -> Floats:
        """Go through the levels in one run, which begins at the DC solution for the first."""
        count = max(np.size(volts) for volts in steps.values())
        ends = _DWELL * np.arange(1, count + 1)
        times = np.column_stack([ends - _HELD_SHARE * _DWELL, ends]).ravel()
        sources = [_source(node, times, np.repeat(volts, 2)) for node, volts in steps.items()]
        run = self._run("\n".join([fixture, *sources]), stop=ends[-1], read=read)
        return np.array([np.interp(ends, run.time, wave) for wave in run.values.T])

    def step_response(
        self, fixture: str, step: tuple[float, float], read: str, shares: Sequence[float]
    ) -> tuple[Floats, float]:
        """Step the input ``plus``, and time the response of one vector.

        Args:
            fixture: The SPICE lines of the parts around it.
            step: The voltages before and after the step.
            read: The name of the SPICE vector.
            shares: The shares of its whole move at which it is timed.

        Returns:
            The seconds that it takes to reach each share, and the size of its whole move.
        """
        window, move = _LONGEST_RESPONSE, 0.0
        while window > _SHORTEST_RESPONSE:
            source = _source("plus", np.array([0, window * _RISE_SHARE]), np.array(step))
            run = self._run(f"{fixture}\n{source}", stop=window, read=[read])
            wave = run.values[:, 0] - run.values[0, 0]
            if window == _LONGEST_RESPONSE:  # Only this run is sure to show the whole move.
                move = float(wave[-1])
            if not move:
                raise Unfit("its output does not follow a step")
            times = np.interp(shares, np.maximum.accumulate(wave / move), run.time)
            if times[-1] > _RESOLVED_SHARE * window:
                break
            window = max(2 * times[-1], window / _MAX_ZOOM)
        return times, move

    def _run(self, fixture: str, stop: float, read: Sequence[str]) -> process.RawRun:
        """Run a transient, with more forgiving options for as long as the solver has trouble."""
        for options in _OPTION_SETS:
            job = process.Job(
                deck=self._deck(fixture, stop, read, options),
                vectors=read,
                stop=stop,
                time_limit=_RUN_SECONDS,
                flags=flags([self.part]),
                max_steps=_MAX_STEPS,
            )
            try:
                return process.run(job)
            except process.Rejected as rejection:
                failure = rejection
                if not is_solver_trouble(failure):
                    break
        raise failure

    def _deck(self, fixture: str, stop: float, read: Sequence[str], options: str) -> str:
        part, supply = self.part, number(self.supply)
        nodes = [f"{pin}{k}" if pin == UNUSED else pin for k, pin in enumerate(part.pins)]
        return (
            "Hopwire bench\n"
            f"{part.text}"
            f"Xpart {' '.join(nodes)} {part.name}\n"
            f"Vhigh high 0 {supply}\n"
            f"Vlow low 0 -{supply}\n"
            f"{fixture}\n"
            f".save {' '.join(read)}\n"
            f".tran {number(stop / _POINTS_PER_RUN)} {number(stop)}\n"
            f".options num_threads=1 filetype=binary method=gear {options}\n"
            ".end\n"
        )


def _source(node: str, times: Floats, volts: Floats) -> str:
    corners = np.column_stack([times, volts]).ravel().tolist()
    return f"V{node} {node} 0 PWL({' '.join(map(number, corners))})"


def is_solver_trouble(rejection: process.Rejected) -> bool:
    """Tell whether ngspice could read a deck, and only failed to solve it."""
    return _SOLVER_TROUBLE.search(str(rejection)) is not None


def find(
    vetted: Vetted,
    file: ModelFile,
    pins: Sequence[str],
    supply: float,
    probe: Callable[[Bench], None],
) -> Bench:
    """Find the one subcircuit of a file that works, with its order of pins and ngspice's mode.

    Args:
        vetted: The subcircuits that may be the part.
        file: What the user has said about its subcircuit and its pins.
        pins: The pins that the part must have, in their usual order.
        supply: The supplies are at plus and minus this many volts.
        probe: A quick test, which raises `Unfit` for a part that is wrongly wired.

    Raises:
        Unfit: No subcircuit passes the probe.
        InputError: Several do, or what the user has said does not fit the file.
    """
    passed, failures = [], []
    for definition in vetted.definitions:
        orders = pin_orders(definition.pins, file, pins)
        try:
            passed.append(_first_working(definition, orders, supply=supply, probe=probe))
        except Unfit as reason:
            failures.append(Unfit(f"{definition.label}: {reason}", reason.remedy))
    if not passed:
        raise failures[0]
    if len(passed) > 1:
        labels = ", ".join(bench.part.label for bench in passed)
        raise InputError(f'more than one subcircuit works: {labels:.200}; choose with subckt = "…"')
    return passed[0]


def _first_working(
    definition: Definition,
    orders: Iterable[PinOrder],
    *,
    supply: float,
    probe: Callable[[Bench], None],
) -> Bench:
    """Try each order of the pins in each mode in which ngspice can load the subcircuit."""
    modes = modes_for(definition.text)
    deadline = monotonic() + _SEARCH_SECONDS
    reasons: list[str] = []
    for order in orders:
        for mode in tuple(modes):
            part = Subcircuit(
                label=definition.label,
                name=definition.name,
                text=definition.text,
                pins=order,
                mode=mode,
            )
            bench = Bench(part, supply)
            try:
                probe(bench)
            except Unfit as reason:
                reasons.append(str(reason))
            except process.Rejected as rejection:
                if is_solver_trouble(rejection):
                    reasons.append(str(rejection))
                else:
                    modes.remove(mode)
                if not modes:
                    raise Unfit(
                        f"ngspice cannot load it ({rejection})",
                        "correct that in the model, or use another",
                    ) from None
            else:
                return bench
        if monotonic() > deadline:
            break
    raise Unfit(f"no wiring that was tried works, and in the likeliest {reasons[0]}")


def modes_for(text: str) -> list[str]:
    """Return the dialects in which ngspice may be asked to read a text, the plainest first."""
    # Outside PSpice's modes, limit() loads without complaint and gives a random number.
    if _USES_LIMIT.search(text):
        return list(_PSPICE_MODES)
    return [_PLAIN_MODE, *_PSPICE_MODES]
