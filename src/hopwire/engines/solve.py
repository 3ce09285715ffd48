"""The two entry points of the engines: one board with its waveforms, or a batch to its endings."""

from dataclasses import replace
from typing import Literal, get_args

from hopwire.engines.ngspice import sweep as ngspice_sweep
from hopwire.engines.ngspice import transient as ngspice_transient
from hopwire.errors import InputError, suggest
from hopwire.netlist.analysis import Analysis, Transient
from hopwire.netlist.endings import Endings
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Attempt, Waveforms

Engine = Literal["ngspice", "fast"]


def require_engine(engine: str, netlist: Netlist) -> None:
    """Raise `InputError` if an engine does not exist, or would be no use for this netlist."""
    if engine not in get_args(Engine):
        raise InputError(f"unknown engine {engine!r:.40}; {suggest(engine, get_args(Engine))}")
    imported = netlist.amplifiers.imported
    if engine == "fast" and imported:
        label = imported[0].label
        raise InputError(f"the fast engine cannot run the model {label}; use the ngspice engine")


def solve(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, engine: Engine = "ngspice"
) -> Waveforms:
    """Solve one board. A failure of the solver is a status of the result, and not an exception.

    What the fast engine declines or fails on goes to ngspice. The result names the engine that gave
    it, and lists every attempt.

    Raises:
        InputError: The engine is unknown, or is the fast one and the netlist has a vendor's model.
        SimulatorError: ngspice is needed, and is missing.
    """
    require_engine(engine, netlist)
    failed: list[Attempt] = []
    if engine == "fast":
        from hopwire.engines.fast import sweep, transient  # Numba is slow to import

        if isinstance(analysis, Transient):
            waveforms = transient.solve(netlist, stimulus, analysis, failed)
        else:
            waveforms = sweep.solve(netlist, stimulus, analysis, failed)
        if waveforms is not None:
            return waveforms
    if isinstance(analysis, Transient):
        waveforms = ngspice_transient.solve(netlist, stimulus, analysis)
    else:
        waveforms = ngspice_sweep.solve(netlist, stimulus, analysis)
    return replace(waveforms, attempts=(*failed, *waveforms.attempts))


def solve_batch(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, engine: Engine, boards: int
) -> Endings:
    """Solve a batch of boards that share their wiring, and return how each run ended.

    The fast engine takes them all at once. Any board that it does not bring to rest in a first run
    is then solved alone, as every board is in ngspice. Only ngspice's waveforms are kept.
    """
    require_engine(engine, netlist)
    endings = Endings.unsolved(netlist, stimulus, analysis, boards)
    if engine == "fast":
        from hopwire.engines.fast import sweep, transient

        if isinstance(analysis, Transient):
            transient.solve_together(netlist, stimulus, analysis, endings)
        else:
            sweep.solve_together(netlist, stimulus, analysis, endings)
    for board, run in enumerate(endings.runs):
        if run is None:
            alone = netlist.board(board)
            waveforms = solve(alone, stimulus.board(board), analysis, engine)
            endings.fill(board, alone, analysis, waveforms, keep=engine == "ngspice")
    return endings


def first_deck(netlist: Netlist, stimulus: Stimulus, analysis: Analysis) -> str:
    """Return the deck that ngspice would be given first."""
    if isinstance(analysis, Transient):
        return ngspice_transient.first_deck(netlist, stimulus, analysis)
    return ngspice_sweep.first_deck(netlist, stimulus, analysis)
