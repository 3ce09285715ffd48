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
    if np.ptp(_last_quarter(time, outputs), axis=0).max() >= STILL:
        return Status.OSCILLATING if _oscillates(outputs) else Status.MOVING
    if states is not None and _creeps(time, outputs, states):
        return Status.MOVING
    return Status.SETTLED


def settling_time(time: Floats, outputs: Floats) -> float:
    """The time after which every output stays within 1% of the swing of its final value."""
    error = np.abs(outputs - outputs[-1]).max(axis=1)
    if not (outside := np.flatnonzero(error > _NEAR_FINAL)).size:
        return 0.0
    pair = [outside[-1] + 1, outside[-1]]
    return float(np.interp(_NEAR_FINAL, error[pair], time[pair]))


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
    saturated = np.abs(outputs[-1] - 0.5) > 0.4
    before, after = np.abs(_last_quarter(time, states)[[0, -1]])
    return bool((saturated & (before > 1.02 * after)).any())


def _last_quarter(time: Floats, waves: Floats) -> Floats:
    return waves[max(int(np.searchsorted(time, 0.75 * time[-1], side="right")) - 1, 0) :]
