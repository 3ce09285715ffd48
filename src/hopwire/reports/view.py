"""The part of a run that a plot shows, and the scale of its horizontal axis."""

from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple, get_args

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.errors import InputError, at, suggest
from hopwire.settings import engineering, quantity

Axis = Literal["linear", "log"]

_LEAD_IN = 3
"""A logarithmic axis starts this factor before there is anything to see."""


class TimeWindow(NamedTuple):
    """The time axis of a transient's plot. Its times are in seconds from power-up."""

    start: float
    stop: float
    is_logarithmic: bool
    origin: float
    """The time that the axis counts from."""

    def cut(self, time: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Cut waveforms off at the edges, so that nothing outside them sets a plot's scale.

        `values` has a row for each time, and a column for each waveform. The times that are
        returned count from the origin.
        """
        edges = np.clip([self.start, self.stop], time[0], time[-1])
        is_inside = (edges[0] < time) & (time < edges[1])
        first, last = ([np.interp(edge, time, column) for column in values.T] for edge in edges)
        times = np.r_[edges[0], time[is_inside], edges[1]]
        return times - self.origin, np.vstack([first, values[is_inside], last])


@dataclass(frozen=True)
class View:
    """A window, in seconds or in the numbers of patterns. None leaves a choice to the plot."""

    start: float | None = None
    stop: float | None = None
    axis: Axis | None = None

    @classmethod
    def of(
        cls,
        circuit: Circuit,
        start: float | str | None,
        stop: float | str | None,
        axis: Axis | None,
    ) -> "View":
        """Read a user's choices. Raise `InputError` if no run of the circuit could suit them."""
        has_patterns = isinstance(circuit, NetworkCircuit)
        if axis not in (None, *get_args(Axis)):
            raise InputError(f"unknown axis {axis!r:.40}; {suggest(str(axis), get_args(Axis))}")
        if has_patterns and axis == "log":
            raise InputError("a network's plot counts patterns, and not time; use a linear axis")
        read = _pattern_number if has_patterns else _seconds
        with at("the window"):
            first, last = (None if end is None else read(end) for end in (start, stop))
            if last is not None and last <= (first or 0):
                raise InputError(
                    f"it must end after it starts, and {stop} is not after {start or 0}"
                )
            count = len(circuit.stimulus.patterns)
            if has_patterns and (first or 0) > count:
                raise InputError(f"there are only {count} patterns; start it earlier")
        return cls(first, last, axis)

    def time_window(self, time: Floats, release: float, first_move: float) -> TimeWindow:
        """Return the window within a run. Raise `InputError` if the run has no part in it.

        Args:
            time: The times of the run.
            release: When its reset ends.
            first_move: When its outputs are first seen to move after that.
        """
        is_logarithmic = self.axis == "log" if self.axis else self == View()
        start, stop = self.start, min(self.stop or inf, float(time[-1]))
        if start is None:
            lead_in = (first_move - release) / _LEAD_IN if is_logarithmic else 0.0
            start = next(early for early in (release + lead_in, release, 0.0) if early < stop)
        if max(start, time[0]) >= stop:
            first, last = (engineering(end, "s") for end in (time[0], time[-1]))
            raise InputError(f"the window is outside the run; choose one from {first} to {last}")
        if not is_logarithmic:
            return TimeWindow(start, stop, is_logarithmic, origin=0.0)
        origin = release if start >= release else 0.0
        if start == origin:
            start += (min(float(time[time > origin][0]), stop) - origin) / _LEAD_IN
        return TimeWindow(max(start, float(time[0])), stop, is_logarithmic, origin)


def _seconds(value: float | str) -> float:
    seconds = quantity(value, "s") if isinstance(value, str) else float(value)
    if not 0 <= seconds < inf:
        raise InputError(f'{value!r:.40} is no time of a run; give one such as "250us"')
    return seconds


def _pattern_number(value: float | str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = 0.0
    if number < 1 or not number.is_integer():
        raise InputError(f"{value!r:.40} is no pattern; a network's are numbered from 1")
    return number
