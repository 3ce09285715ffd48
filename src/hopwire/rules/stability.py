"""The rules that a Hopfield circuit does not oscillate, at its answer and at its start.

The poles of the linearised netlist tell whether a small oscillation grows. They cannot tell whether
a large one dies away: that turns on neurons which are off at the answer, and makes the op-amps
slew. Where the poles at the answer are stable, runs on the fast engine therefore look for such a
limit cycle.
"""

from dataclasses import replace
from math import inf

from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.stand_ins import with_stand_ins
from hopwire.devices.roles import Role
from hopwire.devices.vendor import VendorNeuron, VendorOpAmp
from hopwire.engines.linearise import SmallSignal, count_states, linearise
from hopwire.engines.poles import oscillates, oscillating_parts
from hopwire.netlist.waveforms import Status
from hopwire.rules.finding import Finding
from hopwire.rules.onset import limit_of_cycles, limit_of_poles, retimed, time_constant_range
from hopwire.rules.operating_points import (
    volts_at_answer,
    volts_in_reset,
    without_clipping,
)
from hopwire.simulation.durations import expected_seconds
from hopwire.simulation.trace import Trace

SLOWER_REMEDY = "raise time_constant or leave it out, or use a faster op-amp"

_STAGE_REMEDY = "lower stray, or use an op-amp with less bandwidth or less output resistance"
_RESET_REMEDY = "raise time_constant or leave it out, or lower switch_resistance"
_UNKNOWN_REMEDY = "run hopwire simulate to see that it settles, and leave time_constant out"
_STAND_INS = {
    VendorOpAmp: "with a macromodel of the measured figures for the vendor's op-amp",
    VendorNeuron: "with its measured gain and lags for the neuron",
}

_MOST_STATES = 1600
"""The eigenproblem is dense, and past this size the searches would take most of a minute."""
_SECONDS_FOR_MOST_STATES = 45
_RUNS_IN_A_SEARCH = 100
"""The runs of a search take the full equations, and last about as long as this many usual ones."""


def findings(circuit: HopfieldCircuit, run: Trace | None) -> list[Finding]:
    """Return the findings `stability` and `start`, or none if every amplifier is ideal."""
    models = circuit.amplifiers.models
    if all(model.is_ideal for model in models):
        return []
    stability, start = _findings(
        with_stand_ins(circuit.prepared_for(run.settings) if run else circuit)
    )
    if run and run.status is Status.OSCILLATING and stability.passed:
        stability = _unknown(circuit, "stability", "the run shows an oscillation that this misses")
    note = "".join(f", {_STAND_INS[type(model)]}" for model in models if type(model) in _STAND_INS)
    return [replace(finding, what=finding.what + note) for finding in (stability, start)]


def unknown(circuit: HopfieldCircuit) -> list[Finding]:
    """Return `stability` for a netlist whose poles cannot be found, unless it is all ideal."""
    is_ideal = all(model.is_ideal for model in circuit.amplifiers.models)
    if is_ideal and not circuit.netlist.opaque_nodes.size:
        return []
    return [_unknown(circuit, "stability", "some of the netlist could not be analysed")]


def expected_search_seconds(circuit: HopfieldCircuit) -> float:
    """Return roughly how long `findings` takes on one core."""
    if all(model.is_ideal for model in circuit.amplifiers.models):
        return 0.0
    circuit = with_stand_ins(circuit)
    states = count_states(circuit.netlist)
    if states > _MOST_STATES:
        return 0.0
    by_poles = _SECONDS_FOR_MOST_STATES * (states / _MOST_STATES) ** 3
    return by_poles + _RUNS_IN_A_SEARCH * expected_seconds(circuit, "fast")


def _findings(circuit: HopfieldCircuit) -> tuple[Finding, Finding]:
    states = count_states(circuit.netlist)
    if states > _MOST_STATES:
        reason = f"poles are found for up to {_MOST_STATES:,} states, and there are {states:,}"
        return _unknown(circuit, "stability", reason), _unknown(circuit, "start", reason)

    stability = _stability(circuit)
    return stability, _start(circuit, is_known_to_fail=stability.missed)


def _start(circuit: HopfieldCircuit, is_known_to_fail: bool) -> Finding:
    """Hold τ to the least at which no oscillation grows as the reset opens.

    Above that limit boards settle. Under it many do too, so that alone misses no rule.
    """
    unclipped = without_clipping(circuit)
    closed, opened = volts_in_reset(circuit), volts_in_reset(unclipped)
    if closed is None or opened is None:
        return _unknown(circuit, "start", "the state in the reset was not found")
    opened[circuit.sources.node[circuit.sources.rows(Role.RESET)]] = 0
    at_start = linearise(unclipped.netlist, opened)
    limit = limit_of_poles(at_start, circuit)
    if limit == inf:
        return _unstable_stages("start", at_start, circuit)
    if circuit.release and oscillates(in_reset := linearise(circuit.netlist, closed)):
        return _oscillating("start", in_reset, "while the reset is closed", _RESET_REMEDY)
    start = _time_constant(circuit, "start", "a growing oscillation at the start", limit)
    return _left_open(start) if start.missed and not is_known_to_fail else start


def _stability(circuit: HopfieldCircuit) -> Finding:
    """Hold τ to the least at which no oscillation grows at the answer, and no run ends in one."""
    volts = volts_at_answer(circuit)
    if volts is None:
        return _unknown(circuit, "stability", "no answer at rest was found")
    at_answer = linearise(circuit.netlist, volts)
    by_poles = limit_of_poles(at_answer, circuit)
    if by_poles == inf:
        return _unstable_stages("stability", at_answer, circuit)
    if by_runs := limit_of_cycles(circuit, by_poles):
        return _time_constant(circuit, "stability", "a limit cycle", by_runs)
    return _time_constant(circuit, "stability", "a growing oscillation at the answer", by_poles)


def _left_open(start: Finding) -> Finding:
    """Make the outcome unknown. A board whose start rings may work, but its neighbours need not."""
    calm = start.shown(start.limit)
    remedy = (
        "other costs, start noise or tolerances may keep it ringing; "
        f"raise time_constant to {calm}, or run a campaign"
    )
    what = f"time constant, which is under the {calm} that keeps the start from ringing"
    return replace(start, what=what, limit=None, remedy=remedy)


def _time_constant(circuit: HopfieldCircuit, rule: str, against: str, limit: float) -> Finding:
    return Finding(
        rule=rule,
        what=f"time constant, against {against}",
        value=circuit.time_constant,
        limit=limit,
        unit="s",
        remedy=SLOWER_REMEDY,
        least=True,
    )


def _unknown(circuit: HopfieldCircuit, rule: str, reason: str) -> Finding:
    finding = _time_constant(circuit, rule, f"oscillation: {reason}", 0.0)
    return replace(finding, limit=None, remedy=_UNKNOWN_REMEDY)


def _unstable_stages(rule: str, system: SmallSignal, circuit: HopfieldCircuit) -> Finding:
    _, longest = time_constant_range(circuit)
    slowest = retimed(system, circuit, longest)
    return _oscillating(rule, slowest, "at any time constant", _STAGE_REMEDY)


def _oscillating(rule: str, system: SmallSignal, when: str, remedy: str) -> Finding:
    parts = oscillating_parts(system)
    return Finding(
        rule=rule,
        what=f"amplifiers that oscillate {when}",
        value=max(len(parts), 1),  # an ideal amplifier has no inner state to be named by
        limit=0,
        unit="",
        remedy=remedy,
        parts=parts,
    )
