"""A network's patterns in ngspice, many to a deck, and its latency."""

from contextlib import suppress

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.currents import NEAR_LIMIT, resistor_amps
from hopwire.circuits.parts import GROUND, Role
from hopwire.engines.motion import NEAR_FINAL
from hopwire.engines.ngspice import process
from hopwire.engines.ngspice.options import Options, ladder
from hopwire.engines.trace import Attempt, Simulation, Status, Trace
from hopwire.errors import InputError
from hopwire.netlists.deck import Sweep, Transient, flags, render, vectors

_PATTERNS_IN_A_DECK = 250
_EXACT: Options = {"reltol": 1e-6, "vntol": 1e-8}
_SLOW_DWELL = 1e-2
_TIMED_PATTERNS = 4
_DWELL = 30
"""In the circuit's time constants."""


def deck(circuit: Circuit) -> str:
    """One deck for all the patterns."""
    return _deck(circuit, *next(iter(_ways(circuit).values())))


def expected_seconds(circuit: Circuit) -> float:
    """Roughly how long all the patterns take."""
    each = (
        3e-6
        * len(circuit.resistors)
        * (2 if circuit.opamp else 1)
        * (20 if circuit.imported else 1)
    )
    return 0.05 + len(circuit.layering.inputs) * each


def simulate(circuit: Circuit, settings: Simulation) -> Trace:
    """The circuit at rest for each pattern."""
    inputs, attempts, found = circuit.layering.inputs, list[Attempt](), []
    for start in range(0, len(inputs), _PATTERNS_IN_A_DECK):
        some = circuit.fed(inputs[start : start + _PATTERNS_IN_A_DECK])
        for name, way in _ways(circuit).items():
            try:
                run, ends = _run(some, settings, *way)
                volts = np.pad(run.values[ends], ((0, 0), (1, 0)))
                if not way[1]:
                    _require_light_loads(circuit, volts)
            except process.Rejected as rejection:
                attempts.append(Attempt(name, start, str(rejection)))
            else:
                attempts.append(Attempt(name, start))
                found.append(volts)
                break
        else:
            return Trace.failed(circuit, settings, attempts)
    numbers, raw = np.arange(1.0, len(inputs) + 1), b"" if found[1:] else run.raw
    return Trace(
        circuit,
        settings,
        Status.SETTLED,
        numbers,
        np.vstack(found),
        "ngspice",
        tuple(attempts),
        _deck(circuit, *way),
        raw,
    )


def latency(circuit: Circuit, settings: Simulation | None = None) -> float | None:
    """The longest that the outputs take to settle, as the first few patterns follow each other.

    That is to within 1% of V_ref. None if they do not come to rest, or ngspice cannot tell.
    """
    if not circuit.feeds_forward:
        raise InputError(
            "only a network has a latency; for this circuit, read the verdict's settling_time"
        )
    if not (dwell := _DWELL * circuit.time_constant):
        return 0.0
    some = circuit.fed(circuit.layering.inputs[:_TIMED_PATTERNS])
    for options in ladder(circuit).values():
        with suppress(process.Rejected):
            run, ends = _run(some, settings or Simulation(), options, dwell)
            outputs, turn = (
                run.values[:, circuit.outputs - 1],
                np.searchsorted(ends, np.arange(len(run.time))),
            )
            away = np.abs(outputs - outputs[ends[turn]]).max(axis=1) > NEAR_FINAL * circuit.v_ref
            after = np.flatnonzero(away) + 1
            longest = float((run.time[after] - dwell * turn[after]).max(initial=0))
            return longest if longest < 0.75 * dwell else None
    return None


def _ways(circuit: Circuit) -> dict[str, tuple[Options, float]]:
    """Options, and how long each pattern lasts: no time in a DC sweep, which is tried first.

    A sweep leaves out the op-amps' current limit, and a bridged output is sure to reach that.
    """
    stepped = {name: (options, _SLOW_DWELL) for name, options in ladder(circuit).items()}
    bridged = circuit.opamp and circuit.resistors.rows(Role.FAULT).size
    return stepped if bridged else {"sweep": (_EXACT, 0.0), **stepped}


def _require_light_loads(circuit: Circuit, volts: Floats) -> None:
    parts, opamp = circuit.amplifiers, circuit.opamp
    if opamp and not circuit.imported:
        amps = resistor_amps(circuit, volts)[
            :, parts.out[(parts.high != GROUND) & np.isnan(parts.held)]
        ]
        if np.abs(amps).max(initial=0) > NEAR_LIMIT * opamp.current_limit:
            raise process.Rejected("an op-amp is near its current limit")


def _deck(circuit: Circuit, options: Options, dwell: float) -> str:
    stop = dwell * len(circuit.layering.inputs)
    return render(
        circuit, Transient(stop, dwell / 1e4, dwell / 5, options) if dwell else Sweep(options)
    )


def _run(
    circuit: Circuit, settings: Simulation, options: Options, dwell: float
) -> tuple[process.Run, Ints]:
    """Also gives the last sample of each pattern."""
    ends = np.arange(1, len(circuit.layering.inputs) + 1) * (dwell or 1)
    time_limit = settings.time_limit or 30 + (200 if dwell else 20) * expected_seconds(circuit)
    text, steps = _deck(circuit, options, dwell), 2000 * len(ends)
    run = process.run(
        process.Job(text, vectors(circuit), ends[-1], time_limit, flags(circuit.imported), steps)
    )
    return run, np.searchsorted(run.time, ends * (1 + 1e-9), side="right") - 1
