"""A network's FMEDA, against single runs of each fault."""

from dataclasses import replace

import numpy as np
import pytest
from support import network

import hopwire as hw
from hopwire.safety.fmeda import trial_counts

SMALL = network((2, 3, 2), ("relu", "linear"))


def design(*monitors, **campaign):
    return hw.Study(
        SMALL,
        campaign=hw.Campaign(trials=6, min_quality=0.95, **campaign),
        safety=hw.Safety(monitors=monitors, max_vectors=1, sample=40, pairs=20),
    )


def test_validity_is_refused():
    with pytest.raises(hw.InputError, match="no constraints for a host to check"):
        hw.run_fmeda(design("validity"))


@pytest.mark.slow
@pytest.mark.parametrize("monitors", [(), ("self-test",)])
def test_each_fault_is_classed_as_its_own_run_in_ngspice_says(monitors):
    study = design(*monitors)
    tests = hw.generate_tests(study, max_vectors=1, sample=20).tests if monitors else None
    fmeda, circuit = hw.run_fmeda(study, tests=tests, audit=2), study.circuit()
    assert (fmeda.audited, fmeda.disagreements) == (2, 0)
    for mode in fmeda.modes:
        faulty = hw.inject(circuit, hw.parse_fault(mode.fault))
        expected = "no effect"
        if hw.evaluate(SMALL, hw.simulate(faulty)).quality < 0.95:
            expected = "undetected"
            for vector in tests.vectors if tests else ():
                stimulus = faulty.stimulus.with_patterns(vector.applied[None])
                volts = hw.simulate(replace(faulty, stimulus=stimulus)).volts[:, faulty.outputs]
                if np.any((volts < vector.low) | (volts > vector.high)):
                    expected = "detected"
        assert mode.category == expected, mode
    found = {mode.category for mode in fmeda.modes}
    assert found == {"no effect", "detected" if monitors else "undetected"}


@pytest.mark.slow
def test_a_campaigns_failures_are_noticed_only_with_a_self_test(tmp_path):
    counts = []
    for monitors in ((), ("self-test",)):
        study = design(*monitors, faults=[hw.RandomFaults(kind="dead", counts=[1])])
        results = hw.run_campaign(study, tmp_path / str(len(monitors)), engine="fast", workers=1)
        hw.run_fmeda(study, results, audit=0)
        counts += trial_counts(results)
    unwatched, watched = counts
    assert unwatched.detected == 0 < watched.detected
    assert unwatched.undetected == watched.detected + watched.undetected
