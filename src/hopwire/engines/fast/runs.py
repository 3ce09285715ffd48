"""What both transient solvers keep for the run in each lane: its clock, its record and its end."""

from math import isfinite
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.goal import (
    FAILED,
    FIRST_NODE,
    OUT_OF_STEPS,
    SETTLED,
    TIME,
    UNSETTLED,
    WATTS,
    Drivers,
    Goal,
    Outcomes,
)
from hopwire.engines.fast.lane_arrays import LaneArray
from hopwire.engines.fast.lanes import Lanes
from hopwire.jit import leaf, subroutine
from hopwire.netlist.settling import AT_THRESHOLD_VOLTS, CREEP, NEAR_FINAL, SATURATED, STILL

IDLE = -1
"""The `board` of a lane that has none."""

_STRETCH = 1.1
"""A step may be this much longer than planned, to reach a break without a sliver after it."""
_STEPS_BETWEEN_LOOKS = 1000
"""A long run is examined for a steady oscillation this often."""
_STEADY = 0.02
"""The peaks of such an oscillation stay within this share of full scale."""
_DECIDED = 0.25
"""Meanwhile every output stays within this share of full scale from one of its ends."""


class Runs(NamedTuple):
    """An entry for each lane."""

    board: Ints
    segment: Ints
    time: Floats
    samples: Ints
    records: Floats
    """Each has room for the longest run, which takes no memory until it is written."""
    to_keep: Ints
    """A board whose run is over and whose record the caller is to have, or else `IDLE`."""


class Sample(NamedTuple):
    """A board at the end of a step."""

    volts: Floats
    amps: Floats
    """These two are by node and lane."""
    watts: float


@subroutine
def new_runs(goal: Goal, lanes: int, boards: int) -> Runs:
    """Return lanes that are all idle, of which no more are going to be used than `boards`."""
    runs = Runs(
        board=np.zeros(lanes, np.int64),
        segment=np.zeros(lanes, np.int64),
        time=np.zeros(lanes),
        samples=np.zeros(lanes, np.int64),
        records=np.empty((min(lanes, boards), goal.limit.most + 1, FIRST_NODE + len(goal.watched))),
        to_keep=np.zeros(lanes, np.int64),
    )
    for lane in range(lanes):
        runs.board[lane] = runs.to_keep[lane] = IDLE
    return runs


@leaf
def begin(runs: Runs, lane: int, board: int) -> None:
    """Start a board's run in a lane."""
    runs.board[lane], runs.segment[lane], runs.samples[lane] = board, 0, 0
    runs.time[lane] = 0.0


@leaf
def is_busy(runs: Runs) -> bool:
    """Tell whether any lane has a board."""
    busy = False
    for lane in range(len(runs.board)):
        busy |= runs.board[lane] != IDLE
    return busy


@subroutine
def no_records() -> list[Floats]:
    """Return an empty list, which compiled code knows to be one of records."""
    return [np.empty((0, 0)) for _ in range(0)]


@subroutine
def keep_record(runs: Runs, lane: int, kept: list[Floats], outcomes: Outcomes) -> None:
    """Add the record of a lane's finished run to those that are kept."""
    record = np.empty((runs.samples[lane], runs.records.shape[2]))
    for row in range(len(record)):  # this compiles far sooner than the copy of a slice
        for column in range(record.shape[1]):
            record[row, column] = runs.records[lane, row, column]
    outcomes.record[runs.to_keep[lane]], runs.to_keep[lane] = len(kept), IDLE
    kept.append(record)


@leaf
def step_towards(stop: float, time: float, planned: float) -> float:
    """Return the length of the next step, which goes no further than `stop`."""
    return stop - time if time + _STRETCH * planned > stop else planned


@leaf
def note_start(runs: Runs, lane: int, sample: Sample, goal: Goal) -> None:
    """Note a board as it is at t = 0, unless its run has begun."""
    if not runs.samples[lane]:
        _add_row(runs, lane, sample, goal)


@leaf
def advance(
    runs: Runs, lane: int, h: float, sample: Sample, goal: Goal, outcomes: Outcomes
) -> None:
    """Note a step of length `h`. The lane goes on to its next segment, or is idle, if it is due."""
    stop, limit = goal.breaks[runs.segment[lane]], goal.limit
    if h == stop - runs.time[lane]:
        runs.time[lane] = stop
        runs.segment[lane] += 1
    else:
        runs.time[lane] += h
    _add_row(runs, lane, sample, goal)

    samples = runs.samples[lane]
    has_lasted = samples >= limit.early and runs.time[lane] >= limit.enough_time
    is_due = has_lasted and samples % _STEPS_BETWEEN_LOOKS == 0
    if runs.segment[lane] == len(goal.breaks):
        _end(runs, lane, _judge(runs, lane, goal, outcomes), sample, goal, outcomes)
    elif samples > limit.most or (
        is_due and _oscillates_steadily(runs.records[lane], samples, goal)
    ):
        _end(runs, lane, OUT_OF_STEPS, sample, goal, outcomes)


@leaf
def abandon(runs: Runs, lane: int, code: int, outcomes: Outcomes) -> None:
    """End a run that has no result."""
    outcomes.code[runs.board[lane]] = code
    runs.board[lane] = IDLE


@leaf
def supplied_watts(drivers: Drivers, volts: LaneArray, amps: LaneArray) -> Lanes:
    """Return the power of `hopwire.netlist.power`, given what the parts take from each node."""
    watts = 0.0
    for k in range(len(drivers.node)):
        high = volts[drivers.high[k]] + drivers.ideal_high[k]
        low = volts[drivers.low[k]] + drivers.ideal_low[k]
        load = amps[drivers.node[k]]
        watts += (high - low) * drivers.idle_amps[k] + max(load, 0.0) * high + min(load, 0.0) * low
    return watts


@leaf
def _add_row(runs: Runs, lane: int, sample: Sample, goal: Goal) -> None:
    row, record = runs.samples[lane], runs.records[lane]
    record[row, TIME], record[row, WATTS] = runs.time[lane], sample.watts
    for place in range(len(goal.watched)):
        record[row, FIRST_NODE + place] = sample.volts[goal.watched[place], lane]
    runs.samples[lane] += 1


@leaf
def _end(runs: Runs, lane: int, code: int, sample: Sample, goal: Goal, outcomes: Outcomes) -> None:
    board = runs.board[lane]
    for node in range(outcomes.volts.shape[1]):
        outcomes.volts[board, node] = sample.volts[node, lane]
        outcomes.amps[board, node] = sample.amps[node, lane]
        if not isfinite(sample.volts[node, lane]):
            code = FAILED
    if code != SETTLED or goal.keeps_all:
        runs.to_keep[lane] = board
    abandon(runs, lane, code, outcomes)


@leaf
def _judge(runs: Runs, lane: int, goal: Goal, outcomes: Outcomes) -> int:
    """Follow `hopwire.netlist.settling`, as far as telling whether a whole run has settled."""
    record, last, board = runs.records[lane], runs.samples[lane] - 1, runs.board[lane]
    if not _is_at_rest(record, last, goal):
        return UNSETTLED
    settling_time = outcomes.settling_time[board] = _settling_time(record, last, goal)
    outcomes.joules[board] = _joules(record, last, goal.start, settling_time)
    return SETTLED


@leaf
def _is_at_rest(record: Floats, last: int, goal: Goal) -> bool:
    judged = last
    while record[judged, TIME] > goal.judged_from:
        judged -= 1
    for output in range(len(goal.outputs)):
        column = FIRST_NODE + goal.outputs[output]
        lowest, highest = _extremes(record, judged, last + 1, column)
        if highest - lowest >= STILL * goal.full_scale:
            return False
        if len(goal.behind_outputs):
            behind = FIRST_NODE + goal.behind_outputs[output]
            saturated = abs(record[last, column] / goal.full_scale - 0.5) > SATURATED
            earlier, final = abs(record[judged, behind]), abs(record[last, behind])
            if saturated and earlier > CREEP * final + AT_THRESHOLD_VOLTS:
                return False
    return True


@leaf
def _oscillates_steadily(record: Floats, samples: int, goal: Goal) -> bool:
    """Tell whether some output swings while all else has come to rest, so that nothing will end it.

    The third quarter of the samples is compared with the last.
    """
    middle, late, near = samples // 2, 3 * samples // 4, _STEADY * goal.full_scale
    any_swings = False
    for output in range(len(goal.outputs)):
        column = FIRST_NODE + goal.outputs[output]
        earlier_low, earlier_high = _extremes(record, middle, late, column)
        low, high = _extremes(record, late, samples, column)
        if max(abs(low - earlier_low), abs(high - earlier_high)) > near:
            return False
        if low < (1 - _DECIDED) * goal.full_scale and high > _DECIDED * goal.full_scale:
            return False  # it may be leaving a saddle, which begins very slowly
        if high - low > near:
            any_swings = True
        elif len(goal.behind_outputs):
            behind = FIRST_NODE + goal.behind_outputs[output]
            earlier_low, earlier_high = _extremes(record, middle, late, behind)
            low, high = _extremes(record, late, samples, behind)
            earlier, final = min(abs(earlier_low), abs(earlier_high)), min(abs(low), abs(high))
            if earlier > CREEP * final + AT_THRESHOLD_VOLTS:
                return False
    return any_swings


@leaf
def _extremes(record: Floats, first: int, stop: int, column: int) -> tuple[float, float]:
    lowest = highest = record[first, column]
    for row in range(first, stop):
        lowest, highest = min(lowest, record[row, column]), max(highest, record[row, column])
    return lowest, highest


@leaf
def _settling_time(record: Floats, last: int, goal: Goal) -> float:
    near, later_error = NEAR_FINAL * goal.full_scale, 0.0
    for row in range(last - 1, -1, -1):
        error = 0.0
        for output in range(len(goal.outputs)):
            column = FIRST_NODE + goal.outputs[output]
            error = max(error, abs(record[row, column] - record[last, column]))
        if error > near:
            share = (error - near) / (error - later_error)
            return float(record[row, TIME] + share * (record[row + 1, TIME] - record[row, TIME]))
        later_error = error
    return 0.0


@leaf
def _joules(record: Floats, last: int, start: float, until: float) -> float:
    """Integrate the power from `start` to `until`, by the trapezoidal rule."""
    joules = 0.0
    for row in range(last):
        before, after = record[row, TIME], record[row + 1, TIME]
        begins, ends = max(before, start), min(after, until)
        if begins < ends:
            share = ((begins + ends) / 2 - before) / (after - before)
            watts = record[row, WATTS] + share * (record[row + 1, WATTS] - record[row, WATTS])
            joules += watts * (ends - begins)
    return joules
