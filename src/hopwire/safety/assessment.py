"""Put every single fault, and some pairs, on boards of their own, and sum them up as an FMEDA."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.campaigns.replay import require_same_study
from hopwire.campaigns.results import Results
from hopwire.campaigns.safety_settings import Safety
from hopwire.campaigns.study import Study
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.safety import metrics
from hopwire.safety.campaign_trials import undetected_trials
from hopwire.safety.fmeda import AnswerCounts, FailureMode, Fmeda, store_fmeda, stored_fmeda
from hopwire.safety.generation import choose_tests, sampled_by_rate
from hopwire.safety.metrics import Figure, share_of
from hopwire.safety.monitors import MonitoredBoard, Outcomes, Reading, Readings, read_answers
from hopwire.safety.remapping import Host
from hopwire.safety.repair_loop import run_repair_loop
from hopwire.safety.tester import Lot, Tester
from hopwire.safety.vectors import VectorSet

DEFAULT_AUDIT = 8

_DEFAULT_LIFETIME_HOURS = 100_000
_LEAST_BOARDS = 1000
"""A fault gets several boards if its rate is over the total divided by this."""
_FIRST_BOARD = 10**7
"""Boards are numbered from here, so that none is one that the tests were chosen on."""
_PARTNERS = 20
"""A fault that may be latent is tried with this many second faults."""
_STEPS = 7


def run_fmeda(
    study: Study,
    results: Results | None = None,
    *,
    tests: VectorSet | None = None,
    audit: int = DEFAULT_AUDIT,
    progress: Callable[[int, int], None] | None = None,
) -> Fmeda:
    """Find how often a board's faults give a wrong answer that its monitors do not notice.

    Each fault is put on boards that have the campaign's tolerances and take its corners in turn,
    and each board solves `problems_per_board` problems on the fast engine. A board with `spares`
    and a self-test also goes through the loop of test, remap and solve.

    Args:
        study: The design of one board, with its `safety` section.
        results: A campaign of that study. Its trials are classed, and the FMEDA is stored in it
            for the report. One that it already holds for the same settings is returned at once.
        tests: The vectors of the self-test. By default they are chosen as `generate_tests` does.
        audit: How many answers ngspice gives again, as a check.
        progress: Is called with the number of steps that are done, and the number in all.

    Raises:
        InputError: The design has no `safety`, cannot have its monitors, or is of several boards.

    Example:
        >>> safety = hw.Safety(monitors=["validity"], sample=20, pairs=20)
        >>> fmeda = hw.run_fmeda(hw.Study(problem, safety=safety), audit=0)
        >>> coverage, at_least, at_most = fmeda.diagnostic_coverage
    """
    _, safety = assessable(study)
    if results:
        require_same_study(results.store, study)
    earlier = stored_fmeda(results) if results and not tests else None
    if earlier and earlier.settings == safety and (earlier.audited or not audit):
        return earlier

    board = monitored_board(study, tests)
    report = progress or (lambda done, total: None)
    fmeda = _assessed(board, audit, report)
    report(5, _STEPS)
    if study.can_remap:
        host = Host(board.tester, board.vectors)
        remapping = run_repair_loop(host, safety.repairs, fmeda.lifetime, audit)
        fmeda = replace(fmeda, remapping=remapping)
    report(6, _STEPS)
    if results:
        store_fmeda(results, fmeda, undetected_trials(board, results.store))
    return fmeda


def monitored_board(study: Study, tests: VectorSet | None = None) -> MonitoredBoard:
    """Return a design's board under its monitors. A self-test without `tests` gets its own."""
    tester, safety = assessable(study)
    if "self-test" not in safety.monitors:
        return MonitoredBoard(tester, safety, ())
    tests = tests or choose_tests(tester, safety.max_vectors, safety.sample)
    return MonitoredBoard(tester.for_tests(tests), safety, tests.vectors)


def assessable(study: Study) -> tuple[Tester, Safety]:
    """Return a design's tester and settings, or raise `InputError` if it can have no FMEDA."""
    safety = study.safety
    if safety is None:
        raise InputError('there is no [safety] section; add one with monitors = ["validity"]')
    tester = Tester(study)
    is_network = isinstance(tester.circuit, NetworkCircuit)
    if is_network and "validity" in safety.monitors:
        raise InputError(
            "safety.monitors: a network's answers have no constraints for a host to check; "
            "remove validity"
        )
    if "self-test" in safety.monitors and not (is_network or study.hardware.inputs):
        raise InputError(
            "safety.monitors: a board tests itself through its inputs; "
            "add inputs = { bits = 8 } to [hardware], or remove self-test"
        )
    if not len(tester.universe):
        raise InputError("campaign.rates: every rate is 0, so nothing can fail; give some")
    return tester, safety


def _assessed(board: MonitoredBoard, audit: int, report: Callable[[int, int], None]) -> Fmeda:
    tester, safety, campaign = board.tester, board.safety, board.tester.study.campaign
    report(1, _STEPS)
    lot, fit = faulty_boards(
        tester, safety.sample, min(safety.sample or _LEAST_BOARDS, _LEAST_BOARDS)
    )
    outcomes = board.outcomes(lot)
    report(2, _STEPS)
    latent_share, pairs = _latent_share(board, lot, fit, outcomes)
    report(3, _STEPS)
    healthy = tester.lot(_FIRST_BOARD + len(lot) + np.arange(campaign.trials))
    alarms = tester.detects(healthy, board.vectors).found
    healthy_answers = _counts(board.readings(healthy), alarms, safety)
    report(4, _STEPS)
    audited, disagreements = audit_answers(tester, lot, outcomes, audit)

    total, is_harmful = float(fit.sum()), outcomes.is_detected | outcomes.is_undetected
    detected, undetected, no_effect, silent = (
        Figure(*(total * share for share in share_of(flags, fit)))
        for flags in (outcomes.is_detected, outcomes.is_undetected, ~is_harmful, outcomes.is_silent)
    )
    latent = Figure(latent_share.value * silent.value, latent_share.low * silent.low, silent.high)
    _, *bounds = share_of(outcomes.is_detected[is_harmful], fit[is_harmful])
    lifetime = safety.lifetime or campaign.mission or _DEFAULT_LIFETIME_HOURS
    return Fmeda(
        settings=safety,
        modes=tuple(sorted(_modes(board, lot, fit, outcomes), key=_worst_first)),
        total_fit=total,
        no_effect_fit=no_effect,
        detected_fit=detected,
        undetected_fit=undetected,
        unsolved_fit=float(fit[outcomes.is_unsolved].sum()),
        latent_fit=latent,
        diagnostic_coverage=Figure(
            metrics.diagnostic_coverage(detected.value, undetected.value), *bounds
        ),
        sff=Figure(metrics.safe_failure_fraction(0, detected.value, undetected.value), *bounds),
        spfm=_through(partial(metrics.single_point_fault_metric, total), undetected),
        lfm=_through(partial(metrics.latent_fault_metric, total), undetected, latent),
        pmhf=_through(partial(metrics.pmhf, hours=lifetime), undetected, detected, latent),
        lifetime=lifetime,
        problems=len(tester.workload),
        vectors=len(board.vectors),
        pairs=pairs,
        faulty_answers=_counts(outcomes.readings, outcomes.fails_tests, safety),
        healthy_answers=healthy_answers,
        healthy_boards=len(healthy),
        failed_self_tests=int(alarms.sum()),
        audited=audited,
        disagreements=disagreements,
    )


def faulty_boards(tester: Tester, sample: int | None, least_boards: int) -> tuple[Lot, Floats]:
    """Return boards with one fault each, and the rate that each stands for.

    A likely fault gets several, so that no figure rests on the luck of one board.
    """
    rates = tester.universe.fit
    entries, fit = sampled_by_rate(rates, sample, Draws(tester.study.campaign.seed, 2))
    most = rates.sum() / least_boards
    boards = np.maximum(np.ceil(np.round(fit / most, 6)), 1).astype(int)
    entries = np.repeat(entries, boards)
    lot = tester.lot(_FIRST_BOARD + np.arange(len(entries)), entries)
    return lot, np.repeat(fit / boards, boards)


def _latent_share(
    board: MonitoredBoard, lot: Lot, fit: Floats, outcomes: Outcomes
) -> tuple[Figure, int]:
    """Return the share of the silent rate that lets a second fault do undetected harm.

    With it comes the number of pairs that were tried.
    """
    tester, draws = board.tester, Draws(board.tester.study.campaign.seed, 3)
    silent, others = np.flatnonzero(outcomes.is_silent), np.flatnonzero(~outcomes.is_undetected)
    if not silent.size:
        return Figure(0.0, 0.0, 0.0), 0
    places, stands_for = sampled_by_rate(
        fit[silent], max(board.safety.pairs // _PARTNERS, 1), draws
    )
    suspect = np.repeat(np.arange(len(places)), _PARTNERS)
    marks = draws.uniform(Purpose.POISSON_FAULT, np.arange(len(suspect))) * fit[others].sum()
    partners = others[np.searchsorted(fit[others].cumsum(), marks).clip(max=len(others) - 1)]

    firsts, second = lot[silent[places][suspect]], lot.faults[partners]
    is_pair = tester.universe.part[firsts.faults[:, 0]] != tester.universe.part[second[:, 0]]
    pairs = replace(firsts, faults=np.hstack([firsts.faults, second]))[is_pair]
    harmful = np.flatnonzero(board.outcomes(pairs).is_undetected)
    # The second fault may need no help on this board, although it did on its own.
    alone = board.outcomes(replace(pairs, faults=pairs.faults[:, 1:])[harmful]).is_undetected
    is_latent = np.isin(np.arange(len(places)), suspect[is_pair][harmful[~alone]])
    return share_of(is_latent, stands_for), len(pairs)


def audit_answers(tester: Tester, lot: Lot, outcomes: Outcomes, count: int) -> tuple[int, int]:
    """Give some answers again in ngspice, of each kind in turn. It is slow on an oscillation."""
    kind, settled = outcomes.readings
    picks: list[tuple[int, int]] = []
    for reading in (Reading.WRONG, Reading.INVALID, Reading.CORRECT):
        cells = np.flatnonzero((kind == reading) & settled)
        picks += enumerate(Draws(tester.study.campaign.seed).shuffled(Purpose.AUDIT, cells)[:count])
    ngspice, results = Tester(tester.study, "ngspice"), []
    for _, cell in sorted(picks, key=lambda pick: pick[0])[:count]:
        row, problem = divmod(int(cell), kind.shape[1])
        (found,), _ = read_answers(ngspice, lot[np.array([row])], tester.workload[problem])
        if found != Reading.UNSOLVED:
            results.append(found != kind[row, problem])
    return len(results), int(sum(results))


def _modes(
    board: MonitoredBoard, lot: Lot, fit: Floats, outcomes: Outcomes
) -> Iterator[FailureMode]:
    tester = board.tester
    entries, firsts = np.unique(lot.faults[:, 0], return_index=True)
    for entry, own in zip(entries.tolist(), np.split(np.arange(len(lot)), firsts[1:]), strict=True):
        facts, monitors = tester.describe(entry), []
        if "validity" in board.safety.monitors and outcomes.invalid[own].any():
            monitors.append("validity")
        if outcomes.fails_tests[own].any():
            monitors.append("self-test")
        detected, undetected = (
            float(fit[own] @ flags[own]) for flags in (outcomes.is_detected, outcomes.is_undetected)
        )
        category: Literal["no effect", "detected", "undetected"] = "no effect"
        if undetected:
            category = "undetected"
        elif detected:
            category = "detected"
        yield FailureMode(
            part=facts.part,
            function=facts.block,
            fault=facts.fault,
            fit=float(fit[own].sum()),
            source=tester.universe.source(entry),
            effect=_effect(outcomes, own),
            detection=", ".join(monitors),
            category=category,
            detected_fit=detected,
            undetected_fit=undetected,
        )


def _effect(outcomes: Outcomes, boards: Ints) -> str:
    kinds = outcomes.readings.kind[boards]
    counts = {
        "invalid": outcomes.invalid[boards].sum(),
        "valid but wrong or not at rest": outcomes.wrong[boards].sum(),
        "unsolved": np.count_nonzero(kinds == Reading.UNSOLVED),
    }
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{found} of {kinds.size:,} answers" if found else "none"


def _worst_first(mode: FailureMode) -> tuple[float, float]:
    return -mode.undetected_fit, -mode.detected_fit


def _counts(readings: Readings, fails_tests: Bools, safety: Safety) -> AnswerCounts:
    kind = readings.kind
    is_bad = np.isin(kind, (Reading.INVALID, Reading.WRONG))
    is_noticed = (kind == Reading.INVALID) & ("validity" in safety.monitors)
    is_noticed |= fails_tests[:, None] & safety.tests_in_time
    return AnswerCounts(
        correct=int(np.sum(kind == Reading.CORRECT)),
        detected=int(np.sum(is_bad & is_noticed)),
        undetected=int(np.sum(is_bad & ~is_noticed)),
        unsolved=int(np.sum(kind == Reading.UNSOLVED)),
    )


def _through(formula: Callable[..., float], *rates: Figure) -> Figure:
    """Return a metric that moves one way with all its rates, so that their bounds give its own."""
    value, *bounds = (formula(*alike) for alike in zip(*rates, strict=True))
    return Figure(value, min(bounds), max(bounds))
