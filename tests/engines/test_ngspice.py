"""Each way in which ngspice can mislead, provoked in the real program."""

import subprocess
import sys

import numpy as np
import pytest
from support import WITHOUT_A_HOME, figure6, solve

import hopwire as hw
from hopwire.engines.ngspice import process, program
from hopwire.netlist.settling import motion, settling_time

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


@pytest.fixture
def ngspice_that_says(wrapped_ngspice, tmp_path):
    """Wrap ngspice to name a solver in its version, and to note in `calls` how it is run."""

    def install(solver, script=""):
        calls = tmp_path / "calls"
        wrapped_ngspice("")
        wrapper = program.find()
        lines = [
            *wrapper.read_text().splitlines()[:2],
            f'if [ "$1" = --version ]; then echo version >> "{calls}"',
            f"echo '** ngspice-46\n** Compiled with {solver} Direct Linear Solver'; exit; fi",
            f'(grep -qx ".options klu" deck.cir && echo klu || echo default) >> "{calls}"',
            script,
            'exec "$REAL" "$@"',
        ]
        wrapper.write_text("\n".join(lines))
        return calls

    return install


@pytest.mark.parametrize(("solver", "used"), [("KLU", "klu"), ("Sparse", "default")])
def test_klu_is_used_where_ngspice_has_it_and_never_shows_in_a_deck(
    ngspice_that_says, solver, used
):
    circuit = hw.build(figure6())
    deck = hw.deck(circuit)
    calls = ngspice_that_says(solver)
    for _ in range(2):
        trace = hw.simulate(circuit)
        assert hw.evaluate(figure6(), trace).cost == 165
    assert calls.read_text().split() == ["version", used, used]
    assert hw.deck(circuit) == trace.deck == deck
    assert "klu" not in deck


@pytest.mark.parametrize(
    ("keys", "used"),
    [
        ({"wiring": "bus"}, "default"),
        ({"neuron": "integrator"}, "default"),
        ({"neuron": "integrator", "amplifier": "opamp"}, "default"),
        ({"amplifier": "opamp"}, "klu"),
    ],
)
def test_ideal_op_amps_and_integrators_are_not_given_to_klu(ngspice_that_says, keys, used):
    calls = ngspice_that_says("KLU")
    assert solve(SMALL, hardware=hw.Hardware(**keys)).quality == 1
    assert [call for call in calls.read_text().split() if call != "version"] == [used]


def test_what_klu_fails_on_goes_to_the_default_solver(ngspice_that_says):
    calls = ngspice_that_says("KLU", "grep -q klu deck.cir && exit 1")
    assert run(".tran 1u 1m").values[-1].tolist() == [1]
    assert calls.read_text().split() == ["version", "klu", "default"]


@pytest.mark.parametrize("body", ["I1 b 0 1m\nC1 b c 1n", "V2 a 0 2"], ids=["floating", "loop"])
def test_a_singular_matrix_is_rejected_by_both_solvers(ngspice_that_says, body):
    calls = ngspice_that_says("KLU")
    with pytest.raises(process.Rejected, match="singular matrix"):
        run(f"{body}\n.tran 1u 1m")
    assert calls.read_text().split() == ["version", "klu", "default"]


def test_ngspice_is_held_to_one_thread(wrapped_ngspice, monkeypatch):
    monkeypatch.setenv("OMP_THREAD_LIMIT", "8")
    wrapped_ngspice('[ "$OMP_THREAD_LIMIT" = 1 ] && exec "$REAL" "$@"')
    assert solve(SMALL).valid


def test_an_ngspice_that_crashes_without_home_is_given_one(wrapped_ngspice, monkeypatch):
    wrapped_ngspice('[ -n "$HOME" ] || kill -SEGV $$; exec "$REAL" "$@"')
    monkeypatch.delenv("HOME", raising=False)
    assert solve(SMALL).valid


def test_a_user_without_a_home_is_told_how_to_get_ngspice(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    code = WITHOUT_A_HOME + "from hopwire.cli import main; main()"
    for flags, remedy in (([], "is not on PATH"), (["--install"], "set HOME")):
        command = [sys.executable, "-c", code, "doctor", *flags]
        outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (outcome.returncode, outcome.stderr.count("\n")) == (3, 1), outcome.stderr
        assert remedy in outcome.stderr
    assert not list(tmp_path.iterdir())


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
