"""A sweep over patterns in ngspice, many to a deck, and the time that each takes to settle."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.opamp import NEAR_LIMIT, OpAmp
from hopwire.devices.roles import Role
from hopwire.engines.forecast import ngspice_seconds
from hopwire.engines.ngspice import process
from hopwire.engines.ngspice.nodes import NodeVoltages, run_deck
from hopwire.engines.ngspice.options import option_sets
from hopwire.netlist.analysis import Analysis
from hopwire.netlist.currents import steady_amps
from hopwire.netlist.deck import DcCommand, Options, TranCommand, render
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.settling import JUDGED_SHARE, NEAR_FINAL
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Attempt, Status, Waveforms, failed_run

_PATTERNS_IN_A_DECK = 250
_DC_OPTIONS: Options = {"reltol": 1e-6, "vntol": 1e-8}
_SLOW_DWELL_SECONDS = 1e-2
"""Thousands of times any op-amp's settling time, so that a pattern's last sample is at rest."""
_FIRST_STEPS_IN_A_DWELL, _MIN_STEPS_IN_A_DWELL = 1e4, 5
_MAX_STEPS_PER_PATTERN = 2000
_TIME_LIMIT_SECONDS, _DC_TIME_FACTOR, _TRANSIENT_TIME_FACTOR = 30, 20, 200
"""By default a call may take these seconds, and this many times the forecast of a DC sweep."""


class _Method(NamedTuple):
    """A way to step through the patterns: with each held for `dwell` seconds, or with 0 in DC."""

    options: Options
    dwell: float


def first_deck(netlist: Netlist, stimulus: Stimulus, analysis: Analysis) -> str:
    """Return one deck for all the patterns."""
    method = next(iter(_methods(netlist, analysis).values()))
    return _deck(netlist, stimulus, analysis, method)


def solve(netlist: Netlist, stimulus: Stimulus, analysis: Analysis) -> Waveforms:
    """Find the netlist at rest for each pattern."""
    attempts: list[Attempt] = []
    pieces: list[Floats] = []
    for start in range(0, len(stimulus.patterns), _PATTERNS_IN_A_DECK):
        some = stimulus.with_patterns(stimulus.patterns[start : start + _PATTERNS_IN_A_DECK])
        for name, method in _methods(netlist, analysis).items():
            try:
                run, last_samples = _run(netlist, some, analysis, method)
                if not method.dwell:
                    _require_light_loads(netlist, run.volts[last_samples])
            except process.Rejected as rejection:
                attempts.append(Attempt(name, start, str(rejection)))
            else:
                attempts.append(Attempt(name, start))
                pieces.append(run.volts[last_samples])
                break
        else:
            return failed_run(netlist.nodes, attempts)
    return Waveforms(
        nodes=netlist.nodes,
        time=np.arange(1.0, len(stimulus.patterns) + 1),
        volts=np.vstack(pieces),
        status=Status.SETTLED,
        engine="ngspice",
        attempts=tuple(attempts),
        deck=_deck(netlist, stimulus, analysis, method),
        raw=run.raw if len(pieces) == 1 else b"",
    )


def longest_settling_time(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, dwell: float
) -> float | None:
    """Return the longest that the outputs take to settle, with each pattern held `dwell` seconds.

    That is to within 1% of their full scale. The result is None if they do not come to rest, or if
    ngspice fails.
    """
    for options in option_sets(netlist, analysis).values():
        try:
            run, last_samples = _run(netlist, stimulus, analysis, _Method(options, dwell))
        except process.Rejected:
            continue
        outputs = run.volts[:, analysis.outputs]
        pattern = np.searchsorted(last_samples, np.arange(len(run.time)))
        error = np.abs(outputs - outputs[last_samples[pattern]]).max(axis=1)
        after = np.flatnonzero(error > NEAR_FINAL * analysis.full_scale) + 1
        longest = float((run.time[after] - dwell * pattern[after]).max(initial=0))
        return longest if longest < (1 - JUDGED_SHARE) * dwell else None
    return None


def _methods(netlist: Netlist, analysis: Analysis) -> dict[str, _Method]:
    """Return the ways to try, by name. A DC sweep comes first, unless it is sure to be rejected."""
    stepped = {
        name: _Method(options, _SLOW_DWELL_SECONDS)
        for name, options in option_sets(netlist, analysis).items()
    }
    # A DC sweep leaves out the op-amps' current limit, which a bridged output will reach.
    if netlist.amplifiers.opamp and netlist.resistors.rows(Role.FAULT).size:
        return stepped
    return {"sweep": _Method(_DC_OPTIONS, dwell=0.0), **stepped}


def _require_light_loads(netlist: Netlist, volts: Floats) -> None:
    amplifiers = netlist.amplifiers
    limit = amplifiers.each(lambda m: m.current_limit if isinstance(m, OpAmp) else np.inf)
    if np.isfinite(limit).any():
        amps = np.abs(steady_amps(netlist, volts)[:, amplifiers.out]).max(axis=0)
        if (np.isnan(amplifiers.held) & (amps > NEAR_LIMIT * limit)).any():
            raise process.Rejected("an op-amp is near its current limit")


def _deck(netlist: Netlist, stimulus: Stimulus, analysis: Analysis, method: _Method) -> str:
    options, dwell = method
    if not dwell:
        return render(netlist, stimulus, DcCommand(options), analysis.notes)
    command = TranCommand(
        stop=dwell * len(stimulus.patterns),
        first_step=dwell / _FIRST_STEPS_IN_A_DWELL,
        max_step=dwell / _MIN_STEPS_IN_A_DWELL,
        options=options,
    )
    return render(netlist, stimulus, command, analysis.notes)


def _run(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, method: _Method
) -> tuple[NodeVoltages, Ints]:
    """Run one deck, and also return the index of each pattern's last sample."""
    ends = np.arange(1, len(stimulus.patterns) + 1) * (method.dwell or 1)
    factor = _TRANSIENT_TIME_FACTOR if method.dwell else _DC_TIME_FACTOR
    usual_limit = _TIME_LIMIT_SECONDS + factor * ngspice_seconds(netlist, stimulus, analysis)
    run = run_deck(
        netlist,
        _deck(netlist, stimulus, analysis, method),
        stop=ends[-1],
        time_limit=analysis.time_limit or usual_limit,
        max_steps=_MAX_STEPS_PER_PATTERN * len(ends),
    )
    return run, np.searchsorted(run.time, ends * (1 + 1e-9), side="right") - 1
