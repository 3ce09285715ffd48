"""Which parts' tolerances explain the spread of a score.

A part's share is how much of the score's variance goes away when that part is made exact. It is
measured by running the same boards both ways, so no model is fitted, the score need not be linear,
and there may be any number of parts.

Trying every part would take too long. Groups of parts are halved instead, and only the groups that
move the score most are followed. The shares of the parts that remain are then measured on other
boards than those that picked them, so that a lucky pick does not look like a cause.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil, inf, log2

import numpy as np
from scipy.stats import t as student

from hopwire.arrays import Floats, Ints
from hopwire.campaigns.distributions import SCORE_UNITS, chosen_point
from hopwire.campaigns.exact_parts import ExactParts
from hopwire.campaigns.plan import Task, tasks, trial_number
from hopwire.campaigns.replay import quickest_engine, require_same_circuit
from hopwire.campaigns.results import Results
from hopwire.campaigns.statistics import CONFIDENCE, Interval
from hopwire.campaigns.store import Store
from hopwire.campaigns.study import Study
from hopwire.campaigns.trial import TrialRunner
from hopwire.circuits.circuit import Circuit
from hopwire.draws import Draws, Purpose
from hopwire.engines.solve import Engine
from hopwire.errors import InputError, SimulatorError, suggest
from hopwire.simulation.durations import announce_long_run, expected_seconds, rough_time

BOARDS = 400
MIN_BOARDS, MAX_BOARDS = 30, 100_000

_GROUPS_FOLLOWED = 16
"""Where effects add up, a part with more than one share in this many is never lost."""
_PARTS_LISTED = 10
_SEARCH_SHARE = 0.08
"""The search runs on this share of as many boards as the shares are measured on."""
_MIN_SEARCH_BOARDS = 16
_NEGLIGIBLE_SPREAD = 1e-5
"""A σ below this share of the mean is less than the solvers resolve."""
_LEAST_SHARE = 1e-3
"""A smaller share of the variance explains nothing, however surely it is known."""
_USUAL_CLASSES = 8
_SECONDS_PER_PROBLEM = 0.08
"""Each problem's circuit is built several times, and its boards are run in small batches."""
_NO_PARTS: Ints = np.empty(0, int)


@dataclass(frozen=True, kw_only=True)
class VarianceShare:
    """How much of a score's variance goes away when some parts are made exact."""

    name: str
    """A designator, or a class of parts as a design file names it."""
    label: str
    """What the part does, or how many parts the class has."""
    share: float
    """From 0 to 1. It is below 0 if the score spreads more without these tolerances."""
    share_ci: Interval
    """Its confidence interval. All those of a ranking hold at once, with 95% confidence."""

    @property
    def explains(self) -> bool:
        """Whether the whole interval is above 0.1%, so that the share is more than chance."""
        return self.share_ci[0] > _LEAST_SHARE


@dataclass(frozen=True, kw_only=True)
class ToleranceRanking:
    """The parts and the classes of parts that explain a score's spread on boards without faults.

    There are no shares if no part varies, or if the score does not.
    """

    score: str
    """The name of the score."""
    engine: str
    """The engine that ran the boards."""
    boards: int
    """How many boards the shares are measured on."""
    left_out: int
    """How many more were tried, and had no such score in one of their runs."""
    varied_parts: int
    """How many parts differ from board to board."""
    instances: int
    """How many problems the boards took. Their differences add to the spread."""
    sigma: float
    """The standard deviation of the score over those boards."""
    predicted: float | None = None
    """The share of the variance of their stored trials that these runs reproduce.

    It is near 1 if the point has no faults. It is None if the stored scores are too few or alike.
    """
    total: VarianceShare | None = None
    """The share of all the parts together. The rest is due to the problems and the start noise."""
    classes: tuple[VarianceShare, ...] = ()
    """The share of each class of parts, the largest first."""
    parts: tuple[VarianceShare, ...] = ()
    """The shares of up to ten parts that the search found, the largest first."""
    listed: VarianceShare | None = None
    """The share of those parts together."""


def rank_tolerances(
    results: Results,
    study: Study,
    point: int | None = None,
    *,
    score: str | None = None,
    boards: int = BOARDS,
    engine: Engine | None = None,
    within: float = inf,
) -> ToleranceRanking:
    """Rank the parts by how much of a score's variance goes away when each is made exact.

    The point's boards are run again without their faults, about 30 times each. If the campaign has
    fewer boards than `boards`, the next ones are drawn as it would draw them.

    Args:
        results: The campaign's results.
        study: The study that the campaign ran.
        point: The index of the point. By default, the first that has no faults.
        score: ``margin``, ``settling_time``, ``power`` or ``error``. By default it is the margin,
            or a network's error.
        boards: How many boards to measure on. Four times as many halve the intervals.
        engine: By default, the fast engine if it can run the circuit.
        within: The longest that the runs may be expected to take, in seconds.

    Raises:
        InputError: An argument is out of range, or the study does not give the stored boards.
        SimulatorError: The runs are expected to take longer than `within`.

    Example:
        >>> tolerance = {"resistors": "0.1%", "bias": "2%"}
        >>> loose = hw.Study(problem, campaign=hw.Campaign(trials=20, tolerance=tolerance))
        >>> ran = hw.run_campaign(loose, engine="fast", audit=0, workers=1)
        >>> hw.rank_tolerances(ran, loose, boards=30).classes[0].name
        'bias'
    """
    store = results.store
    number = chosen_point(store, point)
    if not MIN_BOARDS <= boards <= MAX_BOARDS:
        raise InputError(f"cannot rank on {boards} boards; give {MIN_BOARDS} to {MAX_BOARDS:,}")
    name = _chosen_score(store, number, score)
    (first,) = store.find("point = :point", "trial", 1, point=number)
    require_same_circuit(store, study, first)

    runner = TrialRunner(tasks(study))
    task = runner.tasks[number]
    nominal = runner.nominal(task.study, 0)
    engine = engine or quickest_engine(nominal)
    seconds = _forecast(task.study, nominal, boards, engine)
    if seconds > within:
        raise SimulatorError(f"the ranking would take roughly {rough_time(seconds)}")
    announce_long_run("the ranking", seconds, ["fewer --boards"])

    trials = _one_trial_of_each(task, 2 * boards)
    measured, searched = trials[:boards], trials[boards:]
    bench = ExactParts(runner, number, trials, name, engine)
    (drawn,) = bench.scores(measured, [_NO_PARTS])
    has_score = ~np.isnan(drawn)
    _require_enough(int(has_score.sum()), boards, name)

    entries: list[_Entry] = []
    if bench.parts and _varies(drawn[has_score]):
        entries = _entries(bench, searched)
    exact = bench.scores(measured, [entry.parts for entry in entries])
    has_score &= ~np.isnan(exact).any(axis=0)
    _require_enough(int(has_score.sum()), boards, name)
    stored = _stored_scores(store, number, measured[has_score], name)
    shares = _shares(entries, drawn[has_score], exact[:, has_score])
    return ToleranceRanking(
        score=name,
        engine=engine,
        boards=int(has_score.sum()),
        left_out=int((~has_score).sum()),
        varied_parts=len(bench.parts),
        instances=len(np.unique(measured[has_score] % task.point.instances)),
        sigma=float(drawn[has_score].std()),
        predicted=_predicted(stored, drawn[has_score]),
        total=next(iter(shares["total"]), None),
        classes=tuple(shares["class"]),
        parts=tuple(shares["part"]),
        listed=next(iter(shares["listed"]), None),
    )


@dataclass(frozen=True, eq=False)
class _Entry:
    """Some parts whose share is to be measured, and the list of the ranking that it goes in."""

    kind: str
    name: str
    label: str
    parts: Ints


def _chosen_score(store: Store, number: int, score: str | None) -> str:
    """Return the name of a score that the point's trials have."""
    present = [
        name
        for name in SCORE_UNITS
        if store.query(
            f"SELECT 1 FROM trials WHERE point = :point AND {name} IS NOT NULL LIMIT 1",
            point=number,
        )
    ]
    if not present:
        raise InputError(f"no trial of point {number} has a score; choose another point")
    if score is None:
        return "error" if "error" in present else present[0]
    if score not in present:
        raise InputError(f"these trials have no score {score!r:.40}; {suggest(score, present)}")
    return score


def _forecast(study: Study, nominal: Circuit, boards: int, engine: Engine) -> float:
    """Return roughly how many seconds a ranking takes."""
    halvings = ceil(log2(max(len(nominal.resistors) / _GROUPS_FOLLOWED, 2)))
    search = 2 * boards + halvings * 2 * _GROUPS_FOLLOWED * _search_boards(boards)
    runs = search + boards * (_PARTS_LISTED + _USUAL_CLASSES)
    problems = min(study.instances, 2 * boards)
    return runs * expected_seconds(nominal, engine) + problems * _SECONDS_PER_PROBLEM


def _search_boards(boards: int) -> int:
    return max(round(_SEARCH_SHARE * boards), _MIN_SEARCH_BOARDS)


def _one_trial_of_each(task: Task, boards: int) -> Ints:
    """Return the index of one trial of each of the first boards, so that all are independent."""
    board, per_board = np.arange(boards), task.point.problems_per_board
    pick = Draws(task.study.campaign.seed).uniform(Purpose.SPLIT, board)
    return np.asarray(board * per_board + np.floor(pick * per_board), int)


def _require_enough(found: int, tried: int, score: str) -> None:
    if found < MIN_BOARDS:
        raise InputError(
            f"only {found} of {tried} boards have a {score.replace('_', ' ')}; "
            "try more boards, or another score"
        )


def _varies(scores: Floats) -> bool:
    return bool(scores.std() > _NEGLIGIBLE_SPREAD * abs(scores.mean()))


def _entries(bench: ExactParts, trials: Ints) -> list[_Entry]:
    """Return all the parts, each class, the parts that a search finds, and those together."""
    classes = bench.classes()
    found = _search(bench, trials, list(classes.values()))
    every = np.arange(len(bench.parts))
    return [
        _Entry("total", "all", _count(every), every),
        *(_Entry("class", name, _count(parts), parts) for name, parts in classes.items()),
        *(_Entry("part", *bench.names(part), np.array([part])) for part in found.tolist()),
        _Entry("listed", "listed", _count(found), found),
    ]


def _count(parts: Ints) -> str:
    return "1 part" if len(parts) == 1 else f"{len(parts):,} parts"


def _search(bench: ExactParts, trials: Ints, groups: list[Ints]) -> Ints:
    """Return the parts that move the score most, by halving the groups that do."""
    every = np.arange(len(bench.parts))
    if len(every) <= _PARTS_LISTED:
        return every
    # A few boards may hold all the variance, so the search takes those that tolerances move most.
    drawn, exact = bench.scores(trials, [_NO_PARTS, every])
    moved = np.ma.masked_invalid(drawn - exact).anom().filled(0)
    telling = np.argsort(-np.abs(moved), kind="stable")[: _search_boards(len(trials))]

    while any(len(group) > 1 for group in groups) or len(groups) > _PARTS_LISTED:
        groups = _halves(groups)
        changes = bench.scores(trials[telling], groups) - drawn[telling]
        order = np.argsort(-np.nansum(changes**2, axis=1), kind="stable")
        is_last = all(len(group) == 1 for group in groups)
        groups = [groups[k] for k in order[: _PARTS_LISTED if is_last else _GROUPS_FOLLOWED]]
    return np.concatenate(groups)


def _halves(groups: list[Ints]) -> list[Ints]:
    return [half for group in groups for half in np.array_split(group, 2) if half.size]


def _shares(entries: list[_Entry], drawn: Floats, exact: Floats) -> dict[str, list[VarianceShare]]:
    """Return the entries' shares by kind, the largest first. `exact` has a row for each entry."""
    shares = defaultdict(list)
    for entry, scores in zip(entries, exact, strict=True):
        share, interval = variance_removed(drawn, scores, 1 - (1 - CONFIDENCE) / len(entries))
        shares[entry.kind].append(
            VarianceShare(name=entry.name, label=entry.label, share=share, share_ci=interval)
        )
    for ranked in shares.values():
        ranked.sort(key=lambda own: -own.share)
    return shares


def variance_removed(before: Floats, after: Floats, confidence: float) -> tuple[float, Interval]:
    """Return 1 − Var(after) / Var(before) over paired boards, with a jackknife interval.

    The jackknife leaves out each board in turn, so a share that rests on one board is not shown.
    """
    if not _varies(before):
        return 0.0, (-1.0, 1.0)
    count, share = len(before), float(1 - after.var() / before.var())
    others_before, others_after = _variance_of_others(before), _variance_of_others(after)
    # If only one board differs from the rest, there is nothing to remove without it.
    has_spread = others_before > _NEGLIGIBLE_SPREAD**2 * before.var()
    ratios = np.divide(others_after, others_before, out=np.ones(count), where=has_spread)
    error = float(np.sqrt((count - 1) * ratios.var()))
    half_width = error * float(student.ppf((1 + confidence) / 2, count - 1))
    return share, (share - half_width, min(share + half_width, 1.0))


def _variance_of_others(scores: Floats) -> Floats:
    """Return, for each board, the variance of all the other boards' scores."""
    squares, count = (scores - scores.mean()) ** 2, len(scores)
    return np.asarray((squares.sum() - squares * count / (count - 1)) / (count - 1))


def _stored_scores(store: Store, number: int, trials: Ints, score: str) -> Floats:
    """Return the stored score of each trial, or NaN if it has none or has not been run."""
    numbers = trial_number(number, trials, len(store.points)).tolist()
    rows = store.query(
        f"SELECT trial, {score} FROM trials "
        "WHERE point = :point AND trial IN (SELECT value FROM json_each(:numbers))",
        point=number,
        numbers=str(numbers),
    )
    stored = dict(rows)
    return np.array([stored.get(trial) for trial in numbers], float)


def _predicted(stored: Floats, rerun: Floats) -> float | None:
    known = ~np.isnan(stored)
    if known.sum() < _MIN_SEARCH_BOARDS or not _varies(stored[known]):
        return None
    return max(float(1 - (stored - rerun)[known].var() / stored[known].var()), 0.0)
