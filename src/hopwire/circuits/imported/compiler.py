"""From a user's own netlist, and the problem that it is meant to solve, to a circuit."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.circuits.hardware import NO_PARTS_ADDED, Hardware
from hopwire.circuits.hopfield.circuit import RUN_LENGTHS, Sizing
from hopwire.circuits.hopfield.programmable import InputScale
from hopwire.circuits.hopfield.stability import Loop
from hopwire.circuits.hopfield.wiring import WeightPlan
from hopwire.circuits.imported.circuit import (
    ImportedCircuit,
    ImportedProgrammableCircuit,
    supplies_of,
)
from hopwire.circuits.imported.connections import (
    named_nodes,
    require_outputs_that_can_move,
    require_sound_wiring,
)
from hopwire.circuits.imported.packages import with_named_packages
from hopwire.circuits.imported.roles import with_roles
from hopwire.circuits.imported.stages import NONE
from hopwire.circuits.imported.survey import Survey
from hopwire.circuits.interface import Comparators, Converters
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.errors import InputError
from hopwire.netlist.netlist import Netlist
from hopwire.problems.energy import Energy
from hopwire.problems.placed import placed
from hopwire.problems.problem import Problem, Tuning
from hopwire.settings import SettingError
from hopwire.vendors.netlists.keys import NetlistFile, node_names
from hopwire.vendors.netlists.reader import Drawing
from hopwire.vendors.notes import note

MAX_NEURONS = 1024
"""The response of the network is a dense matrix, which then takes a few hundred megabytes."""

_USUAL_OUTPUTS = "v{row}_{column}"
_ONLY_FOR_COMPILING = (
    *("neuron", "wiring", "time_constant", "reset", "switch_resistance"),
    *("min_resistance", "max_resistance"),
)
_GUESSED_UNIT_OHMS = 1e4
_NEGLIGIBLE_WEIGHT = 1e-4
"""A recovered weight under this share of the largest comes of the op-amps' finite gain."""
_LEAST_INPUT_SHARE = 0.01
"""A converter that has less than this share of the others' effect is not connected."""


def compile_netlist(
    problem: Problem, tuning: Tuning, hardware: Hardware, drawing: Drawing
) -> ImportedCircuit:
    """Return a netlist as a circuit, which starts as the netlist says.

    Raises:
        InputError: It lacks a node that the design names, or its wiring is unsound.
    """
    keys = hardware.netlist
    assert keys is not None
    high = _require_suitable(hardware, keys)
    program = None
    if hardware.inputs:
        problem = placed(problem, hardware.inputs.size, hardware.spares)
        program = problem.program(tuning)
    energy = program.soldered if program else problem.energy(tuning)
    if energy.size > MAX_NEURONS:
        reason = f"takes up to {MAX_NEURONS:,} neurons, not {energy.size:,}; use a smaller problem"
        raise SettingError(("hardware", "netlist"), reason)

    names = node_names(keys.outputs or _USUAL_OUTPUTS, energy.shape)
    outputs = named_nodes(drawing, keys, "outputs", names)
    netlist, lines = _with_converters(drawing, hardware, energy.shape)
    require_sound_wiring(netlist, drawing.places)
    require_outputs_that_can_move(netlist, drawing.places, outputs[~energy.off])
    survey = Survey.of(netlist, drawing.stimulus, outputs, energy, high)
    reset = int(named_nodes(drawing, keys, "reset", [keys.reset])[0]) if keys.reset else None
    netlist, stimulus = with_roles(survey.stages, survey.neurons, energy.shape, reset)

    time_constant, run_length = _times(survey, drawing, keys)
    sizing, states = _sizing(survey, netlist, energy, high), survey.neurons.states
    supply, rail_shares = supplies_of(netlist, hardware.supply)
    fields: dict[str, Any] = {
        "problem": problem,
        "hardware": hardware,
        "netlist": netlist,
        "stimulus": stimulus,
        "outputs": outputs,
        "states": np.where(states == NONE, outputs, states),
        "v_ref": high,
        "v_ref_follows_reference": bool(netlist.diodes.rows(Role.RECTIFIER).size),
        "supply": supply,
        "rail_shares": rail_shares,
        "time_constant": time_constant,
        "energy": energy,
        "sizing": sizing,
        "drawn_volts": stimulus.initial_state(netlist.capacitors),
        "drawn_levels": netlist.switches.level,
        "places": drawing.places,
        "run_length": run_length,
        "last_change": _last_change(netlist, drawing, keys),
        "is_understood": survey.figures is not None,
        "decides_at_0_volts": _decides_at_0_volts(survey, high),
    }
    if program is None:
        return with_named_packages(ImportedCircuit(**fields))
    assert hardware.inputs is not None
    channels, ohms = np.arange(energy.size), hardware.inputs.output_resistance
    board = ImportedProgrammableCircuit(
        **fields,
        converters=Converters.of(role=Role.INPUT, neuron=channels, node=lines, value=ohms),
        comparators=Comparators.of(role=Role.READ_OUT, neuron=channels),
        tuning=tuning,
        program=program,
        scale=_input_scale(survey, energy),
        codes=np.zeros(energy.size, int),
    )
    return with_named_packages(board.running(program))


def _require_suitable(hardware: Hardware, keys: NetlistFile) -> float:
    """Refuse the keys that only suit a network, and return the volts of an output that is on."""
    for key in hardware.redundancy_keys:
        raise SettingError(("hardware", key), NO_PARTS_ADDED)
    if keys.inputs and not hardware.inputs:
        raise SettingError(("hardware", "inputs"), "is needed for netlist.inputs; add { bits = 8 }")
    if hardware.inputs and not keys.inputs:
        reason = 'is needed for the converters; name their nodes, as in "in{row}_{column}"'
        raise SettingError(("hardware", "netlist", "inputs"), reason)
    if keys.high is None:
        reason = 'is missing; give the voltage of an output that is on, as in high = "5V"'
        raise SettingError(("hardware", "netlist", "high"), reason)
    if unused := [key for key in _ONLY_FOR_COMPILING if key in hardware.model_fields_set]:
        note(f"hardware: the netlist has its own parts, so {', '.join(unused)} can be removed")
    return keys.high


def _with_converters(
    drawing: Drawing, hardware: Hardware, shape: tuple[int, int]
) -> tuple[Netlist, Ints]:
    """Return the netlist with a converter on each input, and the nodes of those inputs."""
    keys, netlist = hardware.netlist, drawing.netlist
    if not (keys and keys.inputs and hardware.inputs):
        return netlist, np.empty(0, int)
    lines = named_nodes(drawing, keys, "inputs", node_names(keys.inputs, shape))
    netlist, inside = netlist.with_nodes(f"dac_{netlist.nodes[line]}" for line in lines.tolist())
    role, neuron = Role.CONVERTER, np.arange(len(lines))
    ohms = hardware.inputs.output_resistance
    return netlist.with_parts(
        netlist.sources.extended(node=inside, value=0, role=role, neuron=neuron),
        netlist.resistors.extended(a=lines, b=inside, value=ohms, role=role, neuron=neuron),
    ), lines


def _times(survey: Survey, drawing: Drawing, keys: NetlistFile) -> tuple[float, float]:
    """Return the neurons' time constant, and the length of a first run."""
    figures, capacitors = survey.figures, drawing.netlist.capacitors
    if figures is None:
        length = keys.length or drawing.stop
        if length is None:
            raise InputError(
                f"{keys.file}: no time constant can be found in it, and it has no .tran; "
                "give hardware.netlist a length"
            )
        return length / RUN_LENGTHS[0], length

    farads = []
    for state, other in zip(survey.neurons.states, survey.neurons.returns, strict=True):
        is_across = np.isin(capacitors.a, (state, other)) & np.isin(capacitors.b, (state, other))
        if state != NONE:
            farads.append(capacitors.value[is_across].sum())
    time_constant = float(np.median(farads)) * figures.volts_per_unit / figures.unit_amps
    return time_constant, keys.length or RUN_LENGTHS[0] * time_constant


def _last_change(netlist: Netlist, drawing: Drawing, keys: NetlistFile) -> float:
    """Return the end of a reset that is no plain pulse, or 0 if a plain one gives the time."""
    if netlist.sources.rows(Role.RESET).size:
        return drawing.last_change
    return keys.reset_time or drawing.last_change


def _decides_at_0_volts(survey: Survey, high: float) -> bool:
    figures, neurons = survey.figures, survey.neurons
    if figures is None or figures.threshold is None or figures.gain is None:
        return False
    is_grounded = (neurons.returns == GROUND) | (survey.stages.driver[neurons.states] != NONE)
    is_within_the_bend = abs(figures.threshold * figures.gain) < high / 2
    return bool(is_within_the_bend and is_grounded.all() and NONE not in neurons.states)


def _sizing(survey: Survey, netlist: Netlist, energy: Energy, high: float) -> Sizing:
    """Return what was recovered, with the energy's own figures for whatever was not."""
    figures, count = survey.figures, energy.size
    wanted = _plan(energy.T.toarray(), energy.I - energy.activation.start)
    built, unit_ohms, volts_per_unit = wanted, _GUESSED_UNIT_OHMS, high
    if figures and survey.response:
        drives = survey.response.matrix[:count] / figures.unit_amps
        inputs = high * np.abs(drives[:, 2 * count + 1 :]).sum(axis=1)
        built = replace(_plan(high * drives[:, :count], drives[:, 2 * count]), inputs=inputs)
        unit_ohms, volts_per_unit = high / abs(figures.unit_amps), figures.volts_per_unit

    wanted_gain = energy.activation.gain * high / abs(volts_per_unit)
    built_gain = abs(figures.gain) if figures and figures.gain else wanted_gain
    opamp, switches = netlist.amplifiers.opamp, netlist.switches
    return Sizing(
        wanted=wanted,
        soldered_biases=wanted.biases,
        built=built,
        unit_ohms=unit_ohms,
        polarity=1,
        volts_per_unit=volts_per_unit,
        switch_ohms=float(switches.value[switches.rows(Role.RESET)].max(initial=0)),
        wanted_gain=wanted_gain,
        built_gain=built_gain,
        loop=Loop(
            energy=energy,
            gain=built_gain * abs(volts_per_unit) / high,
            lags=(),
            slew_time=high / opamp.slew_rate if opamp else 0.0,
        ),
    )


def _plan(weights: Floats, biases: Floats) -> WeightPlan:
    table = np.column_stack([weights, biases])
    table[np.abs(table) < _NEGLIGIBLE_WEIGHT * np.abs(table).max()] = 0
    return WeightPlan(sparse.csr_array(table), sparse.csr_array((0, table.shape[1])), np.empty(0))


def _input_scale(survey: Survey, energy: Energy) -> InputScale:
    """Return what the netlist's own parts make of each converter, for the host's codes."""
    figures, count = survey.figures, energy.size
    if figures and survey.response and survey.is_sure[:count].all():
        currents = survey.response.matrix[:count]
        per_volt = np.diagonal(currents[:, 2 * count + 1 :]) / figures.unit_amps
        is_connected = np.abs(per_volt) > _LEAST_INPUT_SHARE * np.abs(per_volt).max()
        if 2 * is_connected.sum() > count:
            per_volt = np.where(is_connected, per_volt, np.median(per_volt[is_connected]))
            return InputScale(figures.biases(currents[:, 2 * count], energy), per_volt)
    raise SettingError(
        ("hardware", "netlist", "inputs"),
        "no resistors can be followed from these nodes to their neurons; correct the pattern",
    )


def has_own_start(circuit: ImportedCircuit) -> bool:
    """Tell whether a netlist starts its neurons at different voltages, which break ties."""
    on_capacitors = circuit.drawn_volts[circuit.capacitors.rows(Role.TIMING)]
    on_switches = circuit.drawn_levels[circuit.switches.rows(Role.RESET)]
    return len(set((on_switches if on_switches.size else on_capacitors).tolist())) > 1
