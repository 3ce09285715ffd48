"""Compare designs whose host watches them: by what it can mend, or by what it fails to notice."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.results import Audit, Results
from hopwire.campaigns.study import Study
from hopwire.campaigns.summary import PointSummary
from hopwire.devices.roles import Role
from hopwire.hardening.blame import Cause
from hopwire.hardening.evaluator import DesignEvaluator, Measurement
from hopwire.safety.assessment import audit_answers, faulty_boards, monitored_board
from hopwire.safety.campaign_trials import survive_with_remapping
from hopwire.safety.metrics import Figure, share_of
from hopwire.safety.monitors import MonitoredBoard
from hopwire.safety.remapping import Host
from hopwire.safety.tester import Lot, Tester

_WEIGHT_OF_DETECTED = 0.01
"""In the loss, a detected failure counts this much, so that no design wins by failing openly."""
_DEFAULT_AUDIT = 20


@dataclass(frozen=True, kw_only=True)
class _MonitoringEvaluator(DesignEvaluator):
    def _monitored(self, study: Study) -> MonitoredBoard:
        """Return a design on this evaluator's workload and draws, with vectors of its own."""
        study = self.workload.applied_to(study)
        assert study.safety
        return monitored_board(
            replace(
                study,
                campaign=study.campaign.model_copy(update={"seed": self.seed_for(study)}),
                safety=study.safety.model_copy(
                    update={"sample": study.safety.sample or self.trials}
                ),
            )
        )


@dataclass(frozen=True, kw_only=True)
class RemappingEvaluator(_MonitoringEvaluator):
    """A board with spares tests itself and remaps before it solves, or else goes out of service."""

    def failures(
        self, study: Study, tried: Study, results: Results, points: Mapping[int, PointSummary]
    ) -> Floats:
        if not study.hardware.spares:
            return super().failures(study, tried, results, points)
        board = self._monitored(study)
        host = Host(board.tester, board.vectors)
        survivors = survive_with_remapping(host, tried, results.store, list(points))
        return np.transpose([share_of(~survives) for survives in survivors])


@dataclass(frozen=True, kw_only=True)
class UndetectedEvaluator(_MonitoringEvaluator):
    """A failure is a single fault that an FMEDA classes as undetected.

    It is given as a share of the original design's whole failure rate, so added parts count.
    """

    def measure_and_audit(
        self, studies: Sequence[Study], audit: int | None
    ) -> tuple[list[Measurement], Audit]:
        measurements, checked, differing = [], 0, 0
        original_fit = float(self.original.universe().fit.sum())
        for study in studies:
            board = self._monitored(study)
            lot, fit = faulty_boards(board.tester, self.trials, least_boards=self.trials)
            outcomes = board.outcomes(lot)
            shares = share_of(outcomes.is_undetected, fit)
            undetected = Figure(*(float(fit.sum()) * share for share in shares))
            failure, low, high = (min(rate / original_fit, 1.0) for rate in undetected)
            detected = float(fit @ outcomes.is_detected) / original_fit
            measurement = Measurement(
                study=study,
                failure=failure,
                failure_ci=(low, high),
                loss=failure + _WEIGHT_OF_DETECTED * detected,
                critical_fit=None,
                blame=_causes(board.tester, lot[outcomes.is_undetected]),
                undetected_fit=undetected,
            )
            measurements.append(measurement)
            count = _DEFAULT_AUDIT if audit is None else audit
            more, more_differing = audit_answers(board.tester, lot, outcomes, count)
            checked, differing = checked + more, differing + more_differing
        audited = Audit(
            checked=checked, disagreed=differing, mismatched=differing, disagreements=(), unsolved=0
        )
        return measurements, audited


def _causes(tester: Tester, lot: Lot) -> Counter[Cause]:
    causes: Counter[Cause] = Counter()
    for entry in lot.faults[:, 0].tolist():
        site = tester.universe.site(entry)
        role = Role(tester.circuit.table(site.table).role[site.row])
        causes[Cause(site.table, role, tester.universe.fault(entry).kind)] += 1
    return causes
