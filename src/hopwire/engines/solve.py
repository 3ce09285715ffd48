"""The two entry points of the engines: one board with its waveforms, or a batch to its endings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args

from hopwire.devices.black_box import BlackBoxes
from hopwire.engines.ngspice import sweep as ngspice_sweep
from hopwire.engines.ngspice import transient as ngspice_transient
from hopwire.errors import InputError, suggest
from hopwire.netlist.analysis import Analysis, Transient
from hopwire.netlist.endings import Endings, Run
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Attempt, Status, Waveforms

Engine = Literal["ngspice", "fast"]

PUT_OFF = Run(Status.SOLVER_FAILED, "fast", (Attempt("put-off", 0, "a slow run is still to come"),))
"""Stands for a board that is left for a patient call. The fast engine fails in no other way."""

_FINE_SHARE = 1e-4
"""A fine run resolves this share of full scale, which keeps its currents within 1%."""


def require_engine(engine: str, netlist: Netlist) -> None:
    """Raise `InputError` if an engine does not exist, or would be no use for this netlist."""
    if engine not in get_args(Engine):
        raise InputError(f"unknown engine {engine!r:.40}; {suggest(engine, get_args(Engine))}")
    if engine == "fast" and (unknown := unknown_to_the_fast_engine(netlist)):
        raise InputError(f"the fast engine cannot run {unknown}; use the ngspice engine")


def unknown_to_the_fast_engine(netlist: Netlist) -> str | None:
    """Name a model or a part that the fast engine has no equations for, if the netlist has one."""
    for subcircuit in _fitted(netlist).amplifiers.imported:
        return f"the model {subcircuit.label}"
    for box in netlist.table(BlackBoxes).boxes:
        return f"the black box {box.elements[0]}"
    for model in netlist.diodes.models:
        if not model.follows_shockley:
            return f"the model {model.name}"
    return None


def _fitted(netlist: Netlist) -> Netlist:
    """Return the netlist as the fast engine sees it, with a macromodel for a vendor's op-amp."""
    return netlist.with_parts(netlist.amplifiers.with_fitted_models())


def solve(
    netlist: Netlist,
    stimulus: Stimulus,
    analysis: Analysis,
    engine: Engine = "ngspice",
    *,
    fine: bool = False,
) -> Waveforms:
    """Solve one board. A failure of the solver is a status of the result, and not an exception.

    What the fast engine declines or fails on goes to ngspice. The result names the engine that gave
    it, and lists every attempt. The fast engine runs a macromodel of a vendor's op-amp,
    and ngspice always runs the vendor's own. With `fine`, the fast engine takes shorter steps
    through a transient, and gives every op-amp its full equations.

    Raises:
        InputError: The engine is unknown, or is the fast one and the netlist has a user's neuron.
        SimulatorError: ngspice is needed, and is missing.
    """
    require_engine(engine, netlist)
    failed: list[Attempt] = []
    if engine == "fast":
        from hopwire.engines.fast import sweep, transient  # Numba is slow to import

        if isinstance(analysis, Transient) and fine:
            share = min(analysis.deciding_share or _FINE_SHARE, _FINE_SHARE)
            finer = replace(analysis, deciding_share=share)
            waveforms = transient.solve(_fitted(netlist), stimulus, finer, failed, fine=True)
        elif isinstance(analysis, Transient):
            waveforms = transient.solve(_fitted(netlist), stimulus, analysis, failed)
        else:
            waveforms = sweep.solve(_fitted(netlist), stimulus, analysis, failed)
        if waveforms is not None:
            return waveforms
    return _in_ngspice(netlist, stimulus, analysis, failed)


def solve_batch(
    netlist: Netlist,
    stimulus: Stimulus,
    analysis: Analysis,
    engine: Engine,
    boards: int,
    *,
    patient: bool = True,
    hands_over: bool = True,
) -> Endings:
    """Solve a batch of boards that share their wiring, and return how each run ended.

    The fast engine takes them all at once. Unless it is `patient`, it gives `PUT_OFF` for the few
    that would hold back the rest: those that take many steps, and those that it must solve alone.
    Unless it `hands_over`, it does the same for those that would go on to ngspice.
    """
    require_engine(engine, netlist)
    endings = Endings.unsolved(netlist, stimulus, analysis, boards)
    failed: Sequence[Sequence[Attempt]] = [()] * boards
    if engine == "fast":
        from hopwire.engines.fast import sweep, transient

        if isinstance(analysis, Transient):
            failed = transient.solve_together(
                _fitted(netlist), stimulus, analysis, endings, patient=patient
            )
        else:
            sweep.solve_together(_fitted(netlist), stimulus, analysis, endings)
        if not (patient and hands_over):
            endings.runs[:] = [run or PUT_OFF for run in endings.runs]
    for board in [board for board, run in enumerate(endings.runs) if run is None]:
        alone = netlist.board(board), stimulus.board(board), analysis
        if isinstance(analysis, Transient):
            waveforms = _in_ngspice(*alone, failed[board])
        else:
            waveforms = solve(*alone, engine)
        endings.fill(board, alone[0], analysis, waveforms)
    return endings


def _in_ngspice(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, failed: Sequence[Attempt]
) -> Waveforms:
    """Solve one board in ngspice, after the `failed` attempts of the fast engine."""
    if isinstance(analysis, Transient):
        waveforms = ngspice_transient.solve(netlist, stimulus, analysis)
    else:
        waveforms = ngspice_sweep.solve(netlist, stimulus, analysis)
    return replace(waveforms, attempts=(*failed, *waveforms.attempts))


def first_deck(netlist: Netlist, stimulus: Stimulus, analysis: Analysis) -> str:
    """Return the deck that ngspice would be given first."""
    if isinstance(analysis, Transient):
        return ngspice_transient.first_deck(netlist, stimulus, analysis)
    return ngspice_sweep.first_deck(netlist, stimulus, analysis)
