"""Whether waveforms have come to rest."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.trace import Status

STILL = 1e-3
"""An output that moves by less than this share of its swing is at rest."""

_NEAR_FINAL = 0.01
_MIN_REVERSALS = 6


def motion(time: Floats, outputs: Floats, states: Floats | None) -> Status:
    """`SETTLED`, `MOVING` or `OSCILLATING`, judged on the last quarter of a run.

    A saturated output hides a node that is on its way to the threshold, so nodes count too. With
    `states` of None they do not, as when the outputs are latched at the end.
    """
    third, last = (_window(time, outputs, start, start + 0.25) for start in (0.5, 0.75))
    swing = np.ptp(last, axis=0)
    if swing.max() < STILL:
        return (
            Status.MOVING
            if states is not None and _creeps(time, outputs, states)
            else Status.SETTLED
        )
    widest = swing.argmax()
    wave = np.concatenate([third[:, widest], last[:, widest]])
    middle = (last[:, widest].max() + last[:, widest].min()) / 2
    sides = np.sign(wave - middle)[np.abs(wave - middle) > swing[widest] / 4]
    sustained = swing[widest] > 0.9 * np.ptp(third[:, widest])
    reverses = np.count_nonzero(np.diff(sides)) >= _MIN_REVERSALS
    return Status.OSCILLATING if sustained and reverses else Status.MOVING


def settling_time(time: Floats, outputs: Floats) -> float:
    """The time after which every output stays within 1% of the swing of its final value."""
    error = np.abs(outputs - outputs[-1]).max(axis=1)
    if not (outside := np.flatnonzero(error > _NEAR_FINAL)).size:
        return 0.0
    pair = [outside[-1] + 1, outside[-1]]
    return float(np.interp(_NEAR_FINAL, error[pair], time[pair]))


def _creeps(time: Floats, outputs: Floats, states: Floats) -> bool:
    saturated = np.abs(outputs[-1] - 0.5) > 0.4
    before, after = np.abs(_window(time, states, 0.75, 1)[[0, -1]])
    return bool((saturated & (before > 1.02 * after)).any())


def _window(time: Floats, waves: Floats, start: float, end: float) -> Floats:
    """The samples that span two shares of the run."""
    first, last = np.searchsorted(time, [start * time[-1], end * time[-1]], side="right")
    return waves[max(first - 1, 0) : last + 1]
