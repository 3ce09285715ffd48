"""The loop gain of one amplifier, by Tian's double injection at its output.

A probe between the output pin and its node cuts every loop through the amplifier, and leaves the
operating point and the loading as they are. The rest of the circuit is then a two-port between the
probe's ends. One run with a series voltage and one with a shunt current give its admittances, and

    T = (Y₁₂ + Y₂₁) / (Y₁₁ + Y₂₂)

T is positive at DC for negative feedback, and the closed loop has its poles where T = −1.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.ngspice import ac
from hopwire.netlist.netlist import Netlist

_PIN = "loop_pin"
_PROBE_CURRENT = "i(vloop)"
_INJECTIONS = (1, 0), (0, 1)
"""The series volts and the shunt amperes of each run."""


class Measurement(NamedTuple):
    """T at each frequency, the operating point of every node, and the deck of the first run."""

    frequency: Floats
    gain: ac.Phasors
    volts: Floats
    deck: str


def measure(netlist: Netlist, amplifier: int, analysis: ac.AcAnalysis) -> Measurement:
    """Measure the loop gain of a row of the amplifiers, or raise `process.Rejected`."""
    out = int(netlist.amplifiers.out[amplifier])
    cut, (pin,) = netlist.with_nodes([_PIN])
    load, source = cut.deck_nodes[out], cut.deck_nodes[pin]
    cut = cut.with_parts(cut.amplifiers.changed(amplifier, out=pin))
    analysis = replace(analysis, volts=np.append(analysis.volts, analysis.volts[out]))

    runs, volts, amps = [], [], []
    for series_volts, shunt_amps in _INJECTIONS:
        probe = [
            "* The probe, between the amplifier's output and all that it drives",
            f"Vloop {source} {load} dc 0 ac {series_volts}",
            f"Iloop 0 {source} dc 0 ac {shunt_amps}",
        ]
        run = ac.solve(cut, analysis, probe, [_PROBE_CURRENT])
        into_load = run.vectors[_PROBE_CURRENT]
        runs.append(run)
        volts.append([run.vectors[f"v({source})"], run.vectors[f"v({load})"]])
        amps.append([shunt_amps - into_load, into_load])

    # By frequency, run and port. Each run gives a row of V·Yᵀ = I.
    y = np.linalg.solve(np.array(volts).transpose(2, 0, 1), np.array(amps).transpose(2, 0, 1))
    gain = np.asarray((y[:, 0, 1] + y[:, 1, 0]) / (y[:, 0, 0] + y[:, 1, 1]), complex)
    first = runs[0]
    return Measurement(first.frequency.copy(), gain, first.volts[:-1], first.deck)
