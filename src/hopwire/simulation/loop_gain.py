"""The loop gain of one op-amp, with the circuit at rest on its answer."""

from dataclasses import dataclass, field, replace
from math import ceil, floor, log10, pi

import numpy as np

from hopwire.arrays import Floats, frozen
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.naming import part_label
from hopwire.circuits.places import Place, locate, parse_place, place_name
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.opamp import OpAmp
from hopwire.devices.stray import Strays
from hopwire.devices.vendor import VendorOpAmp, datasheet
from hopwire.engines.ngspice import injection, process
from hopwire.engines.ngspice.ac import AcAnalysis, Phasors, volts_inside_models
from hopwire.errors import InputError, SimulatorError, at
from hopwire.netlist.analysis import Sweep
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.settling import NEAR_FINAL
from hopwire.netlist.waveforms import Status
from hopwire.notebook import formatted, html_facts, with_unit
from hopwire.settings import engineering
from hopwire.simulation import margins
from hopwire.simulation.margins import Crossing
from hopwire.simulation.run import simulate
from hopwire.simulation.trace import Trace

_BELOW_SLOWEST_POLE, _ABOVE_GAIN_BANDWIDTH = 10, 30
"""The sweep goes at least these factors beyond either, to a whole decade."""
_TIME_LIMIT_SECONDS = 600.0
_LEAST_GAIN = 1e-15
"""A loop that is open has no gain in decibels, and is shown with this."""
_INPUT_ERROR_VOLTS = 5e-3
"""More than a working op-amp's finite rejection of common mode and supply leaves on its inputs."""
_NEAR_A_RAIL = 0.05
"""An output is at the end of its swing if it is within this share of that swing."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LoopGain:
    """What `loop_gain` returns: the loop gain T of one op-amp, with every other loop closed.

    T is positive at DC for negative feedback. A margin is None where there is no crossing.
    """

    amplifier: str
    """The op-amp's designator."""
    label: str
    """Its designator and what it does."""
    pattern: int | None
    """The pattern on a network's inputs, counted from 1."""
    output_volts: float
    """The voltage of its output at the operating point."""
    saturated: bool
    """Whether it is at the end of its swing or at its current limit, which opens its loop."""
    without_strays: bool
    """Whether the circuit came to rest only without its strays. T includes them all the same."""
    frequency: Floats = field(repr=False)
    """In hertz."""
    gain: Phasors = field(repr=False)
    """T at each frequency, as a complex number."""
    circuit: Circuit = field(repr=False)
    """The circuit that was measured."""
    deck: str = field(repr=False)
    """The deck of the first of ngspice's two AC runs."""

    @property
    def decibels(self) -> Floats:
        """The magnitude of T at each frequency, in dB."""
        return 20 * np.log10(np.maximum(np.abs(self.gain), _LEAST_GAIN))

    @property
    def degrees(self) -> Floats:
        """The phase of T at each frequency, without jumps."""
        return np.degrees(np.unwrap(np.angle(self.gain)))

    @property
    def crossovers(self) -> tuple[Crossing, ...]:
        """Each `frequency` at which the gain passes 0 dB, with its phase `margin` in degrees."""
        return margins.gain_crossings(self.frequency, self.decibels, self.degrees)

    @property
    def phase_crossovers(self) -> tuple[Crossing, ...]:
        """Each `frequency` at which the phase passes ±180°, with its gain `margin` in dB."""
        if self.saturated and not self.crossovers:
            return ()  # What is left of T is a trace of the model's clamp.
        return margins.phase_crossings(self.frequency, self.decibels, self.degrees)

    @property
    def phase_margin(self) -> float | None:
        """The phase margin that is nearest to 0, in degrees."""
        crossing = margins.tightest(self.crossovers)
        return crossing.margin if crossing else None

    @property
    def crossover(self) -> float | None:
        """The frequency of that phase margin, in hertz."""
        crossing = margins.tightest(self.crossovers)
        return crossing.frequency if crossing else None

    @property
    def gain_margin(self) -> float | None:
        """The gain margin that is nearest to 0, in dB. It is negative where the gain is above 1."""
        crossing = margins.tightest(self.phase_crossovers)
        return crossing.margin if crossing else None

    @property
    def phase_crossover(self) -> float | None:
        """The frequency of that gain margin, in hertz."""
        crossing = margins.tightest(self.phase_crossovers)
        return crossing.frequency if crossing else None

    @property
    def notes(self) -> list[str]:
        """Sentences that say why a margin is missing, or how to read it."""
        notes, count = [], len(self.crossovers)
        if self.saturated:
            effect = "its loop has little gain" if count else "its loop is open and has no margin"
            volts = engineering(self.output_volts, "V")
            notes.append(f"{self.amplifier} is saturated at {volts}, so {effect}.")
        elif not count:
            side = "above" if self.decibels[0] > 0 else "below"
            start, stop = (engineering(hertz, "Hz") for hertz in self.frequency[[0, -1]])
            notes.append(f"The gain stays {side} 0 dB from {start} to {stop}: it has no crossover.")
        if count > 1:
            notes.append(f"The gain passes 0 dB {count} times. The margin is the one nearest 0°.")
        if (self.phase_margin or 0) > 0 and any(each.margin < 0 for each in self.phase_crossovers):
            notes.append("A negative gain margin here is how far the gain may fall, and not rise.")
        if self.without_strays:
            notes.append(
                "The circuit does not come to rest. This is its loop gain, strays included, at "
                "the answer that it gives without them."
            )
        return notes

    def table(self) -> dict[str, Floats]:
        """Return the columns ``frequency``, ``decibels`` and ``degrees``, as pandas takes them."""
        return {"frequency": self.frequency, "decibels": self.decibels, "degrees": self.degrees}

    def _repr_html_(self) -> str:
        return html_facts(
            f"Loop gain of {self.label}",
            {
                "pattern": self.pattern,
                "phase margin (°)": formatted(self.phase_margin, ".1f"),
                "crossover": with_unit(self.crossover, "Hz"),
                "gain margin (dB)": formatted(self.gain_margin, ".1f"),
                "phase crossover": with_unit(self.phase_crossover, "Hz"),
                "notes": " ".join(self.notes),
            },
        )


def loop_gain(
    circuit: Circuit,
    amplifier: Place,
    settings: Simulation | None = None,
    *,
    pattern: int | None = None,
) -> LoopGain:
    """Measure an op-amp's loop gain and its margins in ngspice, at the circuit's settled answer.

    The circuit is first run until it is at rest. Two AC analyses about that state then give the
    loop gain by Tian's method, which keeps the loading of the output.

    Args:
        circuit: A circuit with real op-amps, with or without faults.
        amplifier: A designator such as ``"U3A"``, the node that it drives, or a neuron's row and
            column, as for a fault.
        settings: The start noise, and a time limit for ngspice. A deadline is ignored.
        pattern: Which pattern is on a network's inputs, counted from 1. By default it is the first.

    Raises:
        InputError: The amplifier is unknown, ideal or failed, or the circuit does not come to rest.
        SimulatorError: ngspice is missing or fails, or its operating point is not the answer.

    Example:
        >>> board = hw.build(problem, hw.Hardware(amplifier="TL074", supply="12V", stray="5pF"))
        >>> loop = hw.loop_gain(board, "n1_1")  # the inverter of row 1, column 1
        >>> print(f"{loop.phase_margin:.0f} degrees at {loop.crossover / 1e6:.1f} MHz")
        69 degrees at 1.4 MHz
    """
    place = parse_place(amplifier) if isinstance(amplifier, str) else amplifier
    with at(f"{place_name(place):.60}"):
        row = locate(circuit, place, [Amplifiers]).row
        opamp = _working_opamp(circuit.amplifiers, row)
    settings = (settings or Simulation()).model_copy(update={"deadline": None})
    circuit = circuit.prepared_for(settings)
    if isinstance(circuit.analysis(settings), Sweep):
        pattern = 1 if pattern is None else pattern
        circuit = _at_pattern(circuit, pattern)
    elif pattern is not None:
        raise InputError("pattern: only a network has patterns; leave it out")

    trace = _run_to_rest(circuit, settings)
    start, stop = _band(circuit, opamp)
    time_limit = settings.time_limit or _TIME_LIMIT_SECONDS
    try:
        analysis = AcAnalysis(
            volts=trace.volts[-1],
            inner_volts=volts_inside_models(circuit.netlist, trace.deck, time_limit),
            tolerance=NEAR_FINAL * circuit.v_ref,
            start=start,
            stop=stop,
            time_limit=time_limit,
            notes=circuit.notes(),
        )
        measured = injection.measure(_held_steady(circuit, trace.time[-1]), row, analysis)
    except process.Rejected as rejection:
        raise SimulatorError(
            f"ngspice gives no AC analysis at the settled answer: {rejection}"
        ) from None
    has_gain = bool((np.abs(measured.gain) > 1).any())
    return LoopGain(
        amplifier=circuit.amplifiers.designator(row),
        label=part_label(circuit, Amplifiers, row),
        pattern=pattern,
        output_volts=float(measured.volts[circuit.amplifiers.out[row]]),
        saturated=_is_saturated(circuit, row, opamp, measured.volts, has_gain=has_gain),
        without_strays=trace.circuit.table(Strays) is not circuit.table(Strays),
        frequency=frozen(measured.frequency),
        gain=measured.gain,
        circuit=circuit,
        deck=measured.deck,
    )


def _working_opamp(amplifiers: Amplifiers, row: int) -> OpAmp:
    """Return the figures of an amplifier, or raise `InputError` if it has no loop to measure."""
    model = amplifiers.model_of(row)
    opamp = datasheet(model)
    if model.is_ideal:
        raise InputError(
            "this amplifier is ideal, so it has no loop gain; "
            'use a real op-amp, such as "TL074", in hardware.amplifier or in your netlist'
        )
    if opamp is None:
        raise InputError("this is a whole neuron, whose loops are inside its model; name an op-amp")
    if not np.isnan(amplifiers.held[row]):
        raise InputError("a fault holds this output, so it has no loop gain; name another op-amp")
    return opamp


def _at_pattern(circuit: Circuit, pattern: int) -> Circuit:
    patterns = circuit.stimulus.patterns
    if pattern not in range(1, len(patterns) + 1):
        raise InputError(f"pattern: there is no pattern {pattern}; use 1 to {len(patterns):,}")
    return replace(circuit, stimulus=circuit.stimulus.with_patterns(patterns[[int(pattern) - 1]]))


def _run_to_rest(circuit: Circuit, settings: Simulation) -> Trace:
    """Run the circuit, and again without strays if it must. They move no operating point."""
    trace = simulate(circuit, settings)
    if trace.status in (Status.MOVING, Status.OSCILLATING) and len(circuit.table(Strays)):
        trace = simulate(circuit.with_parts(Strays.empty()), settings)
    if trace.status is Status.SOLVER_FAILED:
        raise SimulatorError(f"ngspice failed on this circuit: {trace.attempts[-1].failure}")
    if trace.status is not Status.SETTLED:
        raise InputError(
            f"the circuit is still {trace.status} at the end of its run, so it has no answer to "
            "measure a loop gain at; see what `hopwire check` says of its stability"
        )
    return trace


def _held_steady(circuit: Circuit, time: float) -> Netlist:
    """Return the netlist with each source at the level that it has at the end of a run."""
    sources, stimulus = circuit.sources, circuit.stimulus
    volts = stimulus.volts_at(time, sources.value)
    volts[stimulus.inputs] *= stimulus.patterns[0]
    return circuit.netlist.with_parts(sources.changed(value=volts))


def _band(circuit: Circuit, opamp: OpAmp) -> tuple[float, float]:
    """Return the lowest and the highest frequency of the sweep."""
    slowest = min(opamp.gain_bandwidth / opamp.gain, 1 / (2 * pi * circuit.time_constant))
    start = 10.0 ** floor(log10(slowest / _BELOW_SLOWEST_POLE))
    stop = 10.0 ** ceil(log10(opamp.gain_bandwidth * _ABOVE_GAIN_BANDWIDTH))
    return start, stop


def _is_saturated(
    circuit: Circuit, row: int, opamp: OpAmp, volts: Floats, *, has_gain: bool
) -> bool:
    """Tell whether an op-amp's inputs are apart, or it has lost its gain near a rail."""
    parts = circuit.amplifiers
    model = parts.model_of(row)
    offset = parts.offset[row] + (model.own_offset if isinstance(model, VendorOpAmp) else 0.0)
    apart = abs(volts[parts.plus[row]] + offset - volts[parts.minus[row]])
    low, high = circuit.output_range(row)
    if apart > _INPUT_ERROR_VOLTS + (high - low) / opamp.gain:
        return True
    room = min(volts[parts.out[row]] - low, high - volts[parts.out[row]])
    return bool(not has_gain and room < _NEAR_A_RAIL * (high - low))
