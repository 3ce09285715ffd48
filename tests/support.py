"""What many tests share."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit

import hopwire as hw
from hopwire.faults.lifetimes import Lifetimes
from hopwire.netlist.fingerprint import fingerprints

ROOT = Path(__file__).parents[1]
FIGURE6_STUCK = [(2, 6), (3, 3), (4, 7), (6, 5), (7, 1)]
FIGURE6_COSTS = [165, 185, 243, 310, 361, 381]

WITHOUT_A_HOME = """
import os, pwd
for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
    os.environ.pop(name, None)
pwd.getpwuid = lambda uid: {}[uid]
"""
"""The start of a script that runs as a container's user does: no HOME, and no entry in passwd."""


def figure6():
    return hw.Assignment.read(ROOT / "circuits" / "figure6.csv")


def public(name):
    """A public file with a known answer. They are not ours to ship, so only CI must have them."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        if os.environ.get("CI"):
            pytest.fail(f"{path} is missing, and CI must not skip the tests that need it")
        pytest.skip(f"{name} is not beside the checkout")
    return path


def preset(row):
    return hw.Tuning(preset=row and f"protzel-{row}")


def solver_of(trace):
    """What made a trace: "ngspice", or the compiled solver, "explicit" or "implicit"."""
    return trace.attempts[-1].options if trace.engine == "fast" else trace.engine


def random_faults(circuit, count, draws):
    """The first faults to come, at the default rates."""
    universe = hw.Universe.of_rates(circuit, {})
    return [universe.fault(entry) for entry in Lifetimes(universe).first(3, draws)[0, :count]]


def simulate(circuit, settings=None, engine="ngspice", solver=None):
    """Simulate, and fail if the fast engine left the run to ngspice or to another `solver`."""
    trace = hw.simulate(circuit, settings, engine)
    assert trace.engine == engine, trace.attempts
    if engine == "fast" and solver:
        assert solver_of(trace) == solver, trace.attempts
    return trace


def solve(
    problem,
    *faults,
    hardware=None,
    tuning=None,
    simulation=None,
    seed=0,
    engine="ngspice",
    solver=None,
):
    circuit = hw.inject(hw.build(problem, hardware, tuning, seed), *faults)
    return hw.evaluate(problem, simulate(circuit, simulation, engine, solver))


def equation_2(circuit, times, T=None, leak=1.0):
    """Outputs from SciPy's integration of Eq. 2, from the circuit's own start noise."""
    energy, activation = circuit.energy, circuit.energy.activation
    T = energy.T.toarray() if T is None else T
    slope = 4 * activation.gain

    def outputs(u):
        return expit(slope * (u - activation.threshold)) * ~energy.off

    def jacobian(_, u):
        return T * (slope * outputs(u) * (1 - outputs(u))) - np.eye(len(u)) * leak

    start = (
        activation.start
        + circuit.stimulus.initial_state(circuit.capacitors) / circuit.sizing.volts_per_unit
    )
    times = times / circuit.time_constant
    solution = solve_ivp(
        lambda _, u: T @ outputs(u) + energy.I - leak * u,
        (0, times[-1]),
        start,
        method="LSODA",
        jac=jacobian,
        t_eval=times,
        rtol=1e-10,
        atol=1e-13,
    )
    return outputs(solution.y.T)


def network(widths=(3, 6, 5, 3), activations=("tanh", "relu", "linear"), patterns=12, seed=0):
    rng = np.random.default_rng(seed)
    shapes = zip(widths[1:], widths[:-1], activations, strict=True)
    layers = [
        hw.Layer(rng.normal(size=(n, fed)), rng.normal(size=n) / 2, name) for n, fed, name in shapes
    ]
    return hw.Network(layers, rng.uniform(-1, 1, (patterns, widths[0])))


def assert_scored_as_alone(result, circuit, rel=1e-6):
    """Check a trial of a fast campaign against a run of its circuit by itself."""
    trace = hw.simulate(circuit, engine="fast")
    verdict = hw.evaluate(circuit.problem, trace)
    assert result.faults == " ".join(fault.name for fault in circuit.faults)
    assert [result.fingerprint] == fingerprints(circuit.netlist, circuit.stimulus)
    assert (result.engine, result.overcurrent) == (trace.engine, " ".join(verdict.overcurrent))
    for name in ("status", "valid", "reason"):
        assert getattr(result, name) == getattr(verdict, name)
    for name in ("cost", "quality", "gap", "error", "margin", "settling_time", "power"):
        alone = getattr(verdict, name)
        expected = None if alone is None else pytest.approx(alone, rel=rel, abs=1e-12)
        assert getattr(result, name) == expected, name
