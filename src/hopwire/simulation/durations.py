"""Rough forecasts of how long a run takes, and the notice that comes before a long one."""

import logging
from collections.abc import Sequence

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.engines.forecast import fast_seconds, ngspice_seconds
from hopwire.engines.solve import Engine, unknown_to_the_fast_engine

LONG_RUN_SECONDS = 30

_UNITS = (("years", 365.25 * 86_400), ("days", 86_400), ("hours", 3_600), ("minutes", 60))

_log = logging.getLogger(__name__)


def expected_seconds(circuit: Circuit, engine: Engine = "ngspice") -> float:
    """Return roughly how long one run of a circuit takes on one core."""
    forecast = ngspice_seconds if engine == "ngspice" else fast_seconds
    return forecast(circuit.netlist, circuit.stimulus, circuit.analysis(Simulation()))


def quicker_ways(circuit: Circuit, engine: Engine) -> list[str]:
    """Return the options and design keys that would make runs of this circuit quicker."""
    ways = []
    if engine == "ngspice" and not unknown_to_the_fast_engine(circuit.netlist):
        ways.append("--engine fast")
    if circuit.is_smaller_on_a_bus:
        ways.append('wiring = "bus"')
    return ways


def announce_simulation(circuit: Circuit, engine: Engine, runs: int = 1) -> None:
    """Log the forecast for simulating a circuit `runs` times, if that is expected to be long."""
    seconds = runs * expected_seconds(circuit, engine)
    announce_long_run("this run", seconds, quicker_ways(circuit, engine))


def announce_long_run(what: str, seconds: float, ways: Sequence[str] = ()) -> None:
    """Log the forecast for a run and the quicker `ways`, if it is expected to be long."""
    if seconds <= LONG_RUN_SECONDS:
        return
    advice = f"; it is quicker with {', or '.join(ways)}" if ways else ""
    _log.warning("%s will take roughly %s%s", what, rough_time(seconds), advice)


def rough_time(seconds: float) -> str:
    """Return a time in whole units, such as ``9 days``."""
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"
