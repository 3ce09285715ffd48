"""Each way in which ngspice can mislead, provoked in the real program."""

import numpy as np
import pytest
from support import figure6, solve

import hopwire as hw
from hopwire.engines.motion import motion, settling_time
from hopwire.engines.ngspice import process, program

SMALL = hw.Assignment.random(3)


def run(body, vectors=("v(a)",), stop=1e-3):
    return process.run(process.Job(f"test\nV1 a 0 1\nR1 a 0 1k\n{body}\n.end\n", vectors, stop, 30))


def test_a_sound_run_is_accepted():
    assert run(".tran 1u 1m").values[-1].tolist() == [1]


@pytest.mark.parametrize(
    ("body", "keys", "reason"),
    [
        ("I1 b 0 1m\nC1 b c 1n\n.tran 1u 1m", {}, "singular matrix"),
        (".save v(a) v(typo)\n.tran 1u 1m", {"vectors": ["v(typo)"]}, r"lack v\(typo\)"),
        (".tran 1u 0.5m", {}, "ended at 0.0005 s"),
        ("X1 a missing\n.tran 1u 1m", {}, "unknown subckt"),
        ("B1 b 0 v=time>0.5m ? (v(b)>0.5 ? 0 : 1) : 0\n.tran 1u 1m", {}, "Timestep too small"),
    ],
    ids=["floating node", "unsaved", "short", "bad deck", "no convergence"],
)
def test_an_unsound_run_is_rejected(body, keys, reason):
    with pytest.raises(process.Rejected, match=reason):
        run(body, **keys)


def test_a_damaged_raw_file_is_rejected():
    raw = run(".tran 1u 1m").raw
    with pytest.raises(process.Rejected, match="number of points"):
        process.accept(raw[:-24], ["v(a)"], 1e-3)
    with pytest.raises(process.Rejected, match="not finite"):
        process.accept(raw[:-16] + np.full(2, np.nan).tobytes(), ["v(a)"], 1e-3)


def test_a_spiceinit_is_ignored(tmp_path, monkeypatch):
    (tmp_path / ".spiceinit").write_text("quit\n")
    monkeypatch.setenv("SPICE_USERINIT_DIR", str(tmp_path))
    assert solve(SMALL).valid


def test_retries_are_recorded(wrapped_ngspice):
    wrapped_ngspice('grep -q method=gear deck.cir && exec "$REAL" "$@"; exit 1')
    trace = hw.simulate(hw.build(figure6()))
    assert [(a.options, a.failure) for a in trace.attempts] == [
        ("trapezoidal", "ngspice exited with 1"),
        ("gear", None),
    ]
    assert hw.evaluate(figure6(), trace).cost == 165


def test_a_hang_is_a_solver_failure_and_not_an_answer(wrapped_ngspice):
    wrapped_ngspice("exec sleep 60")
    verdict = solve(SMALL, simulation=hw.Simulation(time_limit="100ms"))
    assert (verdict.status, verdict.valid, verdict.outputs) == ("solver-failed", False, None)
    assert "time_limit" in verdict.reason


def test_a_missing_ngspice_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(program, "_prefix", lambda: tmp_path)
    with pytest.raises(hw.SimulatorError, match="hopwire doctor --install"):
        hw.simulate(hw.build(SMALL))


T = np.linspace(0, 1, 2001)


@pytest.mark.parametrize(
    ("output", "state", "status"),
    [
        (1 - np.exp(-30 * T), 1 + 0 * T, "settled"),
        (1 - np.exp(-3 * T), 1 + 0 * T, "moving"),
        (0.5 + 0.1 * np.sin(200 * T), 1 + 0 * T, "oscillating"),
        (0.5 + 0.5 * np.sin(200 * T) * np.exp(-3 * T), 1 + 0 * T, "moving"),
        (1 + 0 * T, 2 - T, "moving"),
        (1 + 0 * T, 2 + T, "settled"),
    ],
    ids=["still", "slow", "sustained", "ringing", "nearing the threshold", "leaving it"],
)
def test_motion(output, state, status):
    assert motion(T, output[:, None], state[:, None]) == status


def test_settling_time():
    assert settling_time(T, np.exp(-30 * T)[:, None]) == pytest.approx(np.log(100) / 30, rel=1e-3)
