"""What is done to a netlist from outside: its sources' waveforms, its inputs and its start."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.parts import Parts
from hopwire.devices.spice import Pulse

__all__ = ["Prelude", "Pulse", "Stimulus"]


class Prelude(NamedTuple):
    """The levels that some sources have in a transient before they take their own values."""

    rows: Ints
    ends: Floats
    """The time at which each phase ends, in rising order."""
    volts: Floats
    """A row for each phase, and a column for each of `rows`. It may have a first axis of boards."""


@dataclass(frozen=True, eq=False)
class Stimulus:
    """By default every source stays at its value, and every state begins at 0."""

    pulses: Mapping[int, Pulse] = field(default_factory=dict)
    """The sources that switch during a transient, by their rows."""
    inputs: Ints = field(default_factory=lambda: np.empty(0, int))
    """The rows of the sources that the patterns multiply in a sweep."""
    patterns: Floats = field(default_factory=lambda: np.empty((1, 0)))
    """A row for each pattern, and a column for each of `inputs`."""
    initial: Mapping[type[Parts], Floats] = field(default_factory=dict)
    """The state of each part at t = 0, such as a capacitor's volts. It may differ among boards."""
    prelude: Prelude | None = None
    """A pulse acts on these levels as it does on a source's own value."""

    @property
    def events(self) -> list[float]:
        """The times at which a source changes, in order."""
        times = {time for pulse in self.pulses.values() for time in pulse}
        if self.prelude:
            times.update(self.prelude.ends.tolist())
        return sorted(time for time in times if time > 0 and isfinite(time))

    @property
    def changing_sources(self) -> set[int]:
        """The rows of the sources that do not stay at their value throughout a transient."""
        return {*self.pulses, *(self.prelude.rows.tolist() if self.prelude else ())}

    def initial_state(self, parts: Parts) -> Floats:
        """Return the state at t = 0 of each part of a table. Parts that were added later have 0."""
        given = self.initial.get(type(parts), np.zeros(0))
        state = np.zeros((*given.shape[:-1], len(parts)))
        state[..., : given.shape[-1]] = given
        return state

    def volts_at(self, time: float, own: Floats) -> Floats:
        """Return what each source gives just after `time`, from their `own` values.

        Those and the result may have a first axis of boards.
        """
        volts = own.copy()
        if self.prelude and time < self.prelude.ends[-1]:
            rows, ends, earlier = self.prelude
            levels = earlier[..., np.searchsorted(ends, time, side="right"), :]
            volts = own + np.zeros((*levels.shape[:-1], 1))
            volts[..., rows] = levels
        for row, pulse in self.pulses.items():
            if not pulse.on <= time < pulse.off:
                volts[..., row] = 0
        return volts

    def with_pulse(self, source: int, pulse: Pulse) -> "Stimulus":
        """Return the stimulus with one more source pulsed."""
        return replace(self, pulses={**self.pulses, source: pulse})

    def without_pulse(self, source: int) -> "Stimulus":
        """Return the stimulus with one source staying at its value throughout."""
        pulses = {row: pulse for row, pulse in self.pulses.items() if row != source}
        return replace(self, pulses=pulses)

    def with_patterns(self, patterns: Floats) -> "Stimulus":
        """Return the stimulus with other patterns on the same inputs."""
        return replace(self, patterns=patterns)

    def board(self, index: int) -> "Stimulus":
        """Return the stimulus of one board of a batch."""
        initial = {
            kind: state[index] if state.ndim > 1 else state for kind, state in self.initial.items()
        }
        prelude = self.prelude
        if prelude and prelude.volts.ndim > 2:
            prelude = prelude._replace(volts=prelude.volts[index])
        return replace(self, initial=initial, prelude=prelude)
