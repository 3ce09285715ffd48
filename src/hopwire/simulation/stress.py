"""What a run puts on each part: the power in resistors and amplifiers, and capacitors' voltage.

Heat takes far longer than a run does, so a power is the most that the board can keep up: at the end
of its reset, while it holds its answer, or at any one pattern of a network. A voltage is the peak.
"""

from collections.abc import Callable, Iterator

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import Parts
from hopwire.netlist.analysis import Transient
from hopwire.netlist.currents import steady_amps
from hopwire.simulation.trace import Trace

_LAST_SHARE = 0.25
"""The answer's power is the mean over this last share of a run, in case it never comes to rest."""
_CELLS_AT_ONCE = 2**20


def rated_stress(board: Circuit, table: type[Parts], run: Trace) -> Floats:
    """Return the volts on each capacitor of a board with the run's nodes, or resistors' watts."""
    if table is Capacitors:
        a, b = board.capacitors.a, board.capacitors.b
        return np.asarray(np.abs(run.volts[:, a] - run.volts[:, b]).max(axis=0))
    resistors = board.resistors
    return _sustained(
        run, lambda volts: (volts[:, resistors.a] - volts[:, resistors.b]) ** 2 / resistors.value
    )


def amplifier_watts(run: Trace) -> Floats:
    """Return the heat in each amplifier that has supply pins: its idle power, and a class B's."""
    netlist = run.circuit.netlist
    amplifiers = netlist.amplifiers
    idle_amps = amplifiers.each(lambda model: model.idle_current())

    def watts(volts: Floats) -> Floats:
        high, low, out = (volts[:, amplifiers.column(pin)] for pin in ("high", "low", "out"))
        amps = steady_amps(netlist, volts)[:, amplifiers.out]
        return np.asarray((high - low) * idle_amps + amps * (np.where(amps > 0, high, low) - out))

    return _sustained(run, watts)


def _sustained(run: Trace, watts: Callable[[Floats], Floats]) -> Floats:
    """Return the most of some `watts`, which takes rows of volts, that the board can keep up."""
    samples = np.arange(len(run.time))
    most = np.zeros(1)
    if not isinstance(run.circuit.analysis(run.settings), Transient):
        for rows in _in_blocks(run, samples):
            most = np.maximum(most, watts(run.volts[rows]).max(axis=0))
        return most

    release, end = run.circuit.release, run.time[-1]
    start = end - _LAST_SHARE * max(end - release, 0)
    seconds = np.diff(np.maximum(run.time, start), prepend=start)
    if not seconds.any():
        seconds[-1] = 1
    for rows in _in_blocks(run, samples[seconds > 0]):
        most = most + seconds[rows] @ watts(run.volts[rows]) / seconds.sum()
    for last_in_reset in samples[run.time < release][-1:]:
        most = np.maximum(most, watts(run.volts[[last_in_reset]])[0])
    return most


def _in_blocks(run: Trace, samples: Ints) -> Iterator[Ints]:
    size = 1 + _CELLS_AT_ONCE // (len(run.circuit.resistors) + len(run.nodes))
    return (samples[first : first + size] for first in range(0, len(samples), size))
