"""Rough forecasts of how long a run takes, and the notice that comes before a long one."""

import logging
from collections.abc import Sequence

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Role
from hopwire.engines.choice import Engine
from hopwire.engines.ngspice import engine as ngspice

LONG_RUN_SECONDS = 30

# Fitted to whole campaigns of the fast engine, on assignments of 6 × 6 to 100 × 100.
_SECONDS_FOR_A_NEURON = 1.5e-5
_SECONDS_FOR_A_RESISTOR = 4e-7
_SECONDS_FOR_A_RESISTOR_AND_PATTERN = 1e-9
_NOISE_DRIVEN_SLOWDOWN = 3
_IMPLICIT_SPEED_UP = 100

_UNITS = (("years", 365.25 * 86_400), ("days", 86_400), ("hours", 3_600), ("minutes", 60))

_log = logging.getLogger(__name__)


def expected_seconds(circuit: Circuit, engine: Engine = "ngspice") -> float:
    """Return roughly how long one run of a circuit takes on one core."""
    if engine == "ngspice":
        return ngspice.expected_seconds(circuit)
    resistors, overhead = len(circuit.resistors), _SECONDS_FOR_A_NEURON * circuit.neurons
    if circuit.feeds_forward:
        patterns = len(circuit.layering.inputs)
        return overhead + _SECONDS_FOR_A_RESISTOR_AND_PATTERN * resistors * patterns
    if circuit.opamp or circuit.switches.rows(Role.RESET).size:
        return ngspice.expected_seconds(circuit) / _IMPLICIT_SPEED_UP
    seconds = overhead + _SECONDS_FOR_A_RESISTOR * resistors
    return seconds * _NOISE_DRIVEN_SLOWDOWN if circuit.noise_driven else seconds


def quicker_ways(circuit: Circuit, engine: Engine) -> list[str]:
    """Return the options and design keys that would make runs of this circuit quicker."""
    ways = []
    if circuit.imported:
        ways.append('amplifier = "opamp" in place of a model file, with --engine fast')
    elif engine == "ngspice":
        ways.append("--engine fast")
    if not circuit.feeds_forward:
        has_squares = circuit.energy.squares.weight.any()
        if has_squares and circuit.hardware.wiring == "crossbar":
            ways.append('wiring = "bus"')
    return ways


def announce_simulation(circuit: Circuit, engine: Engine) -> None:
    """Log the forecast for one run of a circuit, if it is expected to be long."""
    announce_long_run("this run", expected_seconds(circuit, engine), quicker_ways(circuit, engine))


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
