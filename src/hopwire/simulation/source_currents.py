"""The currents of the sources as ngspice has them, from a second run of the same deck.

What an imported model takes from its supplies does not show in the voltages of the nodes.
"""

import re

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.ngspice import process
from hopwire.engines.ngspice.options import suits_klu
from hopwire.errors import SimulatorError
from hopwire.netlist.deck import flags
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.waveforms import Waveforms

_TIME_LIMIT_SECONDS = 3600
"""The deck has run to its end once, so this only guards against a process that hangs."""


def imported_supply_amps(
    netlist: Netlist, waveforms: Waveforms, time_limit: float | None
) -> dict[int, Floats]:
    """Return the current out of each source that supplies amplifiers, by the source's row."""
    rows = supply_rows(netlist)
    vectors = [f"i({netlist.sources.deck_name(row).lower()})" for row in rows]
    transient = re.search(r"(?m)^\.tran \S+ (\S+)", waveforms.deck)
    stop = float(transient[1]) if transient else float(waveforms.time[-1])
    job = process.Job(
        deck=waveforms.deck.removesuffix(".end\n") + f".save {' '.join(vectors)}\n.end\n",
        vectors=vectors,
        stop=stop,
        time_limit=time_limit or _TIME_LIMIT_SECONDS,
        flags=flags(netlist.subcircuits),
        suits_klu=suits_klu(netlist),
    )
    try:
        run = process.run(job)
    except process.Rejected as rejection:
        raise SimulatorError(f"ngspice failed to give the supply currents: {rejection}") from None
    # A sweep counts patterns, and its deck may have held each of them for some time.
    times = waveforms.time * (stop / waveforms.time[-1])
    columns = zip(rows, run.values.T, strict=True)
    return {row: -np.interp(times, run.time, amps) for row, amps in columns}


def supply_rows(netlist: Netlist) -> list[int]:
    """Return the rows of the sources that are on the supply pins of amplifiers."""
    pins = np.append(netlist.amplifiers.high, netlist.amplifiers.low)
    return list(np.flatnonzero(np.isin(netlist.sources.node, pins)).tolist())
