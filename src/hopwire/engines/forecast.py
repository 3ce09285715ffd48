"""Rough forecasts of the time that one run takes on one core. They hold to a factor of a few."""

import numpy as np

from hopwire.devices.roles import Role
from hopwire.netlist.analysis import Analysis, Transient
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

# Fitted to ngspice 41, on assignments of 4 × 4 to 100 × 100 and networks of up to 13,000 weights.
_START_UP_SECONDS = 0.03
_STEP_SECONDS_PER_RESISTOR = 5e-7
_STEP_SECONDS_PER_DENSE_STATE_CUBED = 3e-9
_STEP_SECONDS_PER_STATE_AND_SUMMER_SQUARED = 7e-10
_STEP_SECONDS_PER_OPAMP = 2.5e-5
_STEP_SECONDS_PER_VENDOR_MODEL = 2e-4
_STEPS, _STEPS_IF_SENSITIVE, _MORE_STEPS_IF_REAL = 250, 1000, 500
_PATTERN_SECONDS_PER_RESISTOR = 3e-6
_PATTERN_SECONDS_PER_DIODE = 1e-4
_OPAMP_SWEEP_SLOWDOWN, _VENDOR_SWEEP_SLOWDOWN = 2, 20
_SPARSE_CONNECTIONS = 4.5
"""With more connections than this for each state, the matrix fills in as it is factored."""

# Fitted to whole campaigns of the fast engine, on the same circuits.
_FAST_SECONDS_PER_TRIAL = 1e-4
_FAST_SECONDS_PER_RESISTOR = 2e-7
_FAST_SECONDS_PER_RESISTOR_AND_PATTERN = 2e-9
_FAST_SLOWDOWN_IF_SENSITIVE = 6
_SPEED_UP_WITH_OPAMPS = 300
"""Between that of a board with static stages, and that of one which needs its full equations."""


def ngspice_seconds(netlist: Netlist, stimulus: Stimulus, analysis: Analysis) -> float:
    """Return roughly how long ngspice takes."""
    resistors, amplifiers = netlist.resistors, netlist.amplifiers
    if not isinstance(analysis, Transient):
        each = _PATTERN_SECONDS_PER_RESISTOR * len(resistors)
        if amplifiers.opamp:
            each = _OPAMP_SWEEP_SLOWDOWN * each + _PATTERN_SECONDS_PER_DIODE * len(netlist.diodes)
        if amplifiers.imported:
            each *= _VENDOR_SWEEP_SLOWDOWN
        return _START_UP_SECONDS + len(stimulus.patterns) * each

    states, summers = len(netlist.capacitors), len(amplifiers.rows(Role.SUMMER))
    step = _STEP_SECONDS_PER_RESISTOR * len(resistors)
    step += _STEP_SECONDS_PER_STATE_AND_SUMMER_SQUARED * states * summers**2
    connections = np.count_nonzero((resistors.role == Role.CONNECTION) & (resistors.copy == 0))
    if connections > _SPARSE_CONNECTIONS * states:
        step += _STEP_SECONDS_PER_DENSE_STATE_CUBED * states**3
    steps = _STEPS_IF_SENSITIVE if analysis.deciding_share else _STEPS
    if amplifiers.imported:
        step += _STEP_SECONDS_PER_VENDOR_MODEL * len(amplifiers)
    elif amplifiers.opamp:
        step += _STEP_SECONDS_PER_OPAMP * len(amplifiers)
    if amplifiers.imported or amplifiers.opamp:
        steps += _MORE_STEPS_IF_REAL
    return _START_UP_SECONDS + analysis.cycles * steps * step * analysis.refinement


def fast_seconds(netlist: Netlist, stimulus: Stimulus, analysis: Analysis) -> float:
    """Return roughly how long the fast engine takes for each board of a batch."""
    resistors, overhead = len(netlist.resistors), _FAST_SECONDS_PER_TRIAL
    if not isinstance(analysis, Transient):
        patterns = len(stimulus.patterns)
        return overhead + _FAST_SECONDS_PER_RESISTOR_AND_PATTERN * resistors * patterns
    if netlist.amplifiers.opamp:
        fitted = netlist.with_parts(netlist.amplifiers.with_fitted_models())
        return ngspice_seconds(fitted, stimulus, analysis) / _SPEED_UP_WITH_OPAMPS
    seconds = overhead + analysis.cycles * _FAST_SECONDS_PER_RESISTOR * resistors
    if analysis.deciding_share:
        seconds *= _FAST_SLOWDOWN_IF_SENSITIVE * analysis.refinement
    return seconds
