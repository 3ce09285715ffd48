"""How long to run a circuit, and whether its waveforms have come to rest."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.engines.trace import Simulation, Status

STILL = 1e-3
"""An output that moves by less than this share of its swing is at rest."""

NEAR_FINAL = 0.01
SATURATED = 0.4
"""An output this far from one half hides what its node does."""
CREEP = 1.02
"""A node behind one must not come nearer to the threshold by this factor."""

_MIN_REVERSALS = 6
_LENGTHS = (60, 240, 960)
"""In time constants: the first run, and its extensions."""


def stops(circuit: Circuit, settings: Simulation) -> list[float]:
    """When a run ends, and when the longer ones do if it is still moving."""
    if settings.deadline:
        return [circuit.release + settings.deadline]
    return [1.5 * circuit.last_event + length * circuit.time_constant for length in _LENGTHS]


def first_step(circuit: Circuit, stop: float) -> float:
    """A step that resolves the fastest loop, since a solver takes its first one on trust."""
    return min(circuit.time_constant / (1 + circuit.loop_gain), stop / 100)


def motion_of(circuit: Circuit, settings: Simulation, time: Floats, volts: Floats) -> Status:
    """The `motion` of a run that has a column of `volts` for each node."""
    states = None if settings.deadline else volts[:, circuit.states]
    return motion(time - circuit.release, volts[:, circuit.outputs] / circuit.v_ref, states)


def motion(time: Floats, outputs: Floats, states: Floats | None) -> Status:
    """`SETTLED`, `MOVING` or `OSCILLATING`, judged on the last quarter of a run.

    A saturated output hides a node that is on its way to the threshold, so nodes count too. With
    `states` of None they do not, as when the outputs are latched at the end.
    """
    if np.ptp(_last_quarter(time, outputs), axis=0).max() >= STILL:
        return Status.OSCILLATING if _oscillates(outputs) else Status.MOVING
    if states is not None and _creeps(time, outputs, states):
        return Status.MOVING
    return Status.SETTLED


def settling_time(time: Floats, outputs: Floats) -> float:
    """The time after which every output stays within 1% of the swing of its final value."""
    error = np.abs(outputs - outputs[-1]).max(axis=1)
    if not (outside := np.flatnonzero(error > NEAR_FINAL)).size:
        return 0.0
    pair = [outside[-1] + 1, outside[-1]]
    return float(np.interp(NEAR_FINAL, error[pair], time[pair]))


def _oscillates(outputs: Floats) -> bool:
    """Judged on the last half of the samples, because they crowd where something happens."""
    *_, third, last = np.array_split(outputs, 4)
    swing = np.ptp(last, axis=0)
    apart = np.concatenate([third, last]) - (last.min(axis=0) + swing / 2)
    for wave in np.flatnonzero((swing >= STILL) & (swing > 0.9 * np.ptp(third, axis=0))):
        sides = np.sign(apart[:, wave])[np.abs(apart[:, wave]) > swing[wave] / 4]
        if np.count_nonzero(np.diff(sides)) >= _MIN_REVERSALS:
            return True
    return False


def _creeps(time: Floats, outputs: Floats, states: Floats) -> bool:
    saturated = np.abs(outputs[-1] - 0.5) > SATURATED
    before, after = np.abs(_last_quarter(time, states)[[0, -1]])
    return bool((saturated & (before > CREEP * after)).any())


def _last_quarter(time: Floats, waves: Floats) -> Floats:
    return waves[
        max(int(np.searchsorted(time, 0.75 * time[-1] * (1 + 1e-12), side="right")) - 1, 0) :
    ]
