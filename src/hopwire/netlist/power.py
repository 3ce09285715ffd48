"""What a netlist takes from its supplies, and which of its outputs are overloaded."""

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices.parts import GROUND
from hopwire.devices.source import ORING_DROP
from hopwire.netlist.analysis import IdealRails
from hopwire.netlist.currents import Loads, capacitor_amps, steady_amps
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.waveforms import Waveforms


def supplied_watts(netlist: Netlist, rails: IdealRails, volts: Floats, loads: Loads) -> Floats:
    """Return the power from all sources, for each row of the nodes' `volts` and `loads`.

    Every amplifier counts as class B: its load current comes from the rail on that side. The loss
    in the diodes of backup supplies is included.
    """
    amplifiers, (ideal_low, ideal_high) = netlist.amplifiers, rails
    has_supply_pins = amplifiers.high != GROUND
    drop = ORING_DROP if netlist.sources.backup.any() else 0.0
    low = np.where(has_supply_pins, volts[:, amplifiers.low] - drop, ideal_low)
    high = np.where(has_supply_pins, volts[:, amplifiers.high] + drop, ideal_high)

    watts = (high - low) * amplifiers.each(lambda model: model.idle_current())
    for pins in _output_pins(netlist):
        watts += (loads.sourced[:, pins] * high + loads.sunk[:, pins] * low) * (pins != GROUND)
    shares = np.hstack([watts, loads.watts[:, netlist.sources.node]])
    return shares.cumsum(axis=1)[:, -1]  # unlike `sum`, this adds in one order for any batch


def overloaded(netlist: Netlist, loads: Loads, max_load: float) -> Bools:
    """Tell for each row of `loads` which amplifiers drive more than `max_load` amperes."""
    peaks = [loads.peak[:, pins] * (pins != GROUND) for pins in _output_pins(netlist)]
    return np.asarray(np.max(peaks, axis=0) > max_load)


def supplied_joules(
    netlist: Netlist, rails: IdealRails, waveforms: Waveforms, start: float, until: float
) -> float:
    """Return the energy that a transient takes from the time `start` to the time `until`."""
    samples = max(int(np.searchsorted(waveforms.time, until)) + 1, 2)
    time, volts = waveforms.time[:samples], waveforms.volts[:samples]
    amps = steady_amps(netlist, volts) + capacitor_amps(netlist, time, volts)
    watts = supplied_watts(netlist, rails, volts, Loads.at_instants(volts, amps))
    end = max(until, start)
    within = np.unique(np.append(time, [start, end]).clip(start, end))
    return float(np.trapezoid(np.interp(within, time, watts), within))


def _output_pins(netlist: Netlist) -> list[Ints]:
    amplifiers = netlist.amplifiers
    return [amplifiers.out, amplifiers.inverse] if amplifiers.inverse.any() else [amplifiers.out]
