"""From a problem to its circuit."""

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.hopfield import compile_energy
from hopwire.draws import Draws
from hopwire.problems.problem import Problem, Tuning
from hopwire.vendors.library import library


def build(
    problem: Problem, hardware: Hardware | None = None, tuning: Tuning | None = None, seed: int = 0
) -> Circuit:
    """The healthy circuit, with nominal values. `seed` picks its start noise."""
    hardware = hardware or Hardware()
    circuit = compile_energy(problem, problem.energy(tuning), hardware, library(hardware))
    return circuit.restarted(Draws(seed))
