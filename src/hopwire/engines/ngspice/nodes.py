"""One run of a netlist's deck, which gives the voltage of every node."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.ngspice import process
from hopwire.engines.ngspice.options import suits_klu
from hopwire.netlist.deck import flags, saved_vectors
from hopwire.netlist.netlist import Netlist


class NodeVoltages(NamedTuple):
    """The samples of an accepted run, with a column for each node, and ngspice's raw file."""

    time: Floats
    volts: Floats
    raw: bytes


def run_deck(
    netlist: Netlist, deck: str, *, stop: float, time_limit: float, max_steps: int
) -> NodeVoltages:
    """Run a deck of `netlist`, and raise `process.Rejected` unless the run can be trusted."""
    run = process.run(
        process.Job(
            deck=deck,
            vectors=saved_vectors(netlist),
            stop=stop,
            time_limit=time_limit,
            flags=flags(netlist.subcircuits),
            max_steps=max_steps,
            suits_klu=suits_klu(netlist),
        )
    )
    volts = np.pad(run.values, ((0, 0), (1, 0)))  # ground is node 0, and is not saved
    volts.flags.writeable = False
    return NodeVoltages(run.time, volts, run.raw)
