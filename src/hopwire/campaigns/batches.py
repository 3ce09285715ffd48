"""Give boards their faults, and group those that an engine can solve together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.merging import merged, merging_key
from hopwire.circuits.simulation_settings import Simulation
from hopwire.engines.solve import Engine, solve_batch
from hopwire.faults.fault import inject
from hopwire.faults.universe import NO_FAULT, Universe
from hopwire.netlist.analysis import Transient
from hopwire.netlist.endings import Endings


class SolvedBatch(NamedTuple):
    """Boards that were solved together, as rows of a draw, and how their runs ended."""

    members: Ints
    boards: Circuit
    rewired: Sequence[Circuit]
    """Each board by itself, if its faults were injected one by one."""
    endings: Endings


def solved_batches(
    healthy: Callable[[Ints], Circuit],
    universe: Universe,
    draw: Ints,
    settings: Simulation,
    engine: Engine,
    *,
    patient: bool,
) -> Iterator[SolvedBatch]:
    """Solve a board for each row of a draw. They must all begin to solve at the same time.

    `healthy` gives the batch of some rows' boards before their faults. Even with `patient`, a run
    is `PUT_OFF` if it needs ngspice and shares a merged batch. Ask for that one again, alone.
    """

    def solved(members: Ints, boards: Circuit, rewired: Sequence[Circuit] = ()) -> SolvedBatch:
        endings = solve_batch(
            boards.netlist,
            boards.stimulus,
            boards.analysis(settings),
            engine,
            len(members),
            patient=patient,
            hands_over=len(rewired) <= 1,  # ngspice must get a board as it was drawn
        )
        return SolvedBatch(members, boards, rewired, endings)

    keeps_wiring = universe.keeps_wiring(draw)
    if engine == "fast" and patient and not keeps_wiring.all():
        keeps_wiring[:] = False  # slow trials are few, so they all share one set of lanes
    members = np.flatnonzero(keeps_wiring)
    if members.size:
        yield solved(members, universe.edit_boards(healthy(members), draw[members]))

    members = np.flatnonzero(~keeps_wiring)
    if not members.size:
        return
    batch = healthy(members)
    is_transient = isinstance(batch.analysis(settings), Transient)
    groups: dict[Hashable, dict[int, Circuit]] = defaultdict(dict)
    for place, member in enumerate(members.tolist()):
        board = with_faults(batch.board(place), universe, draw[member])
        key = merging_key(batch, board, may_differ=is_transient) if engine == "fast" else member
        groups[key][member] = board
    for group in groups.values():
        together, boards = np.array(list(group)), list(group.values())
        joined = merged(healthy(together), boards) if len(boards) > 1 else boards[0]
        yield solved(together, joined, boards)


def with_faults(healthy: Circuit, universe: Universe, entries: Ints) -> Circuit:
    """Return one board with the faults of its row of a draw."""
    return inject(healthy, *(universe.fault(entry) for entry in entries if entry != NO_FAULT))
