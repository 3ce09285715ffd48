"""Putting a board into a lane of the explicit solver, and its sources each time that they jump."""

from typing import NamedTuple

from hopwire.engines.fast.chebyshev import Solution, new_solution
from hopwire.engines.fast.gains import Gains, PowerIteration
from hopwire.engines.fast.goal import Goal
from hopwire.engines.fast.lane_arrays import LaneArray, by_lane, lane_zeros, of_board
from hopwire.engines.fast.lanes import Lanes
from hopwire.engines.fast.rosenbrock import Linearisation, new_linearisation
from hopwire.engines.fast.signal_flow import Flow, FlowValues
from hopwire.engines.fast.slopes import Storage, new_storage
from hopwire.engines.fast.switching import Resets
from hopwire.engines.fast.units import Units, load_units, new_units
from hopwire.jit import leaf, subroutine


class Boards(NamedTuple):
    """Everything that has a value for the board in each lane."""

    units: Units
    storage: Storage
    gains: Gains
    power: PowerIteration
    linearisation: Linearisation
    solution: Solution
    taken: LaneArray


@subroutine
def new_boards(flow: Flow, zero: Lanes) -> Boards:
    """Return room for as many boards as `zero` has lanes."""
    power = PowerIteration(
        probe=lane_zeros(flow.states, zero),
        volts=lane_zeros(flow.nodes, zero),
        amps=lane_zeros(flow.nodes, zero),
    )
    gains = Gains(
        per_volt=lane_zeros(len(flow.kind), zero),
        per_amp=lane_zeros(len(flow.kind), zero),
        own_siemens=lane_zeros(flow.states, zero),
    )
    return Boards(
        units=new_units(flow, zero),
        storage=new_storage(flow, zero),
        gains=gains,
        power=power,
        linearisation=new_linearisation(flow, zero),
        solution=new_solution(flow.states, zero),
        taken=lane_zeros(flow.nodes, zero),
    )


@leaf
def load_start(values: FlowValues, board: int, loaded: Boards, lane: int) -> None:
    """Put a board's capacitors in a lane, at their initial voltages."""
    farads, initial = of_board(values.farads, board), of_board(values.initial_volts, board)
    for k in range(len(farads)):
        by_lane(loaded.storage.per_farad)[k, lane] = 1 / farads[k]
        by_lane(loaded.storage.true_per_farad)[k, lane] = 1 / farads[k]
        by_lane(loaded.solution.state)[k, lane] = initial[k]
        by_lane(loaded.solution.slope)[k, lane] = 0.0
        by_lane(loaded.power.probe)[k, lane] = 1.0
    for node in range(len(loaded.taken)):
        by_lane(loaded.units.volts)[node, lane] = 0.0


@leaf
def has_jumped(goal: Goal, board: int, segment: int) -> bool:
    """Tell whether a board's sources are new at the start of a segment."""
    volts, is_new = of_board(goal.source_volts, board), segment == 0
    for source in range(volts.shape[1]):
        is_new |= volts[segment, source] != volts[segment - 1, source]
    return is_new


@subroutine
def load_segment(
    flow: Flow,
    values: FlowValues,
    resets: Resets,
    goal: Goal,
    board: int,
    segment: int,
    loaded: Boards,
    lane: int,
) -> float:
    """Set up a lane for the sources and the switches of a segment, and return its longest lag."""
    siemens, amps = of_board(resets.siemens, board), of_board(resets.amps, board)
    charge, storage = of_board(resets.charge, board), loaded.storage
    state, per_farad = by_lane(loaded.solution.state), by_lane(storage.true_per_farad)
    for k in range(flow.states):
        by_lane(storage.reset_siemens)[k, lane] = siemens[segment, k]
        by_lane(storage.reset_amps)[k, lane] = amps[segment, k]
        state[k, lane] += (charge[segment, k] - charge[max(segment - 1, 0), k]) * per_farad[k, lane]
    source_volts = of_board(goal.source_volts, board)[segment]
    return load_units(flow, values, board, source_volts, loaded.units, lane)
