"""What a report shows of each of a campaign's worst trials."""

from typing import NamedTuple

from hopwire.campaigns.replay import Replay, is_stored_board, stored_board
from hopwire.campaigns.result import Result
from hopwire.campaigns.results import Results
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.errors import InputError
from hopwire.reports import claims
from hopwire.reports.rebuilt import fault_label

_MAX_FAULTS = 12


class TrialSection(NamedTuple):
    """One of the worst trials, with its replay or the reason that it has none."""

    trial: Result
    outcome: str
    faults: list[tuple[str, str | None]]
    """The name of each of its first faults, with what the faulty part does if that is known."""
    replay: Replay | None
    reason: str | None


def trial_section(
    results: Results, study: Study | str, trial: Result, replay: Replay | str
) -> TrialSection:
    """Describe a stored trial. Only its own circuit may give its names and its waveforms."""
    if isinstance(replay, Replay) and not is_stored_board(replay.trace.circuit, trial):
        replay = "No waveforms: the replay is of another circuit than this trial's."
    if isinstance(replay, Replay):
        board: Circuit | None = replay.healthy.circuit
    else:
        board = _healthy_board(results, study, trial)
    return TrialSection(
        trial=trial,
        outcome=claims.outcome(trial, results.points[trial.point]),
        faults=[
            (fault.name, fault_label(board, fault.name) if board else None)
            for fault in trial.injected[:_MAX_FAULTS]
        ],
        replay=replay if isinstance(replay, Replay) else None,
        reason=replay if isinstance(replay, str) else None,
    )


def _healthy_board(results: Results, study: Study | str, trial: Result) -> Circuit | None:
    if isinstance(study, str):
        return None
    try:
        return stored_board(results.store, study, trial)
    except InputError:
        return None
