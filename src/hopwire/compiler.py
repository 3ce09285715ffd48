"""From a problem or a network to its circuit."""

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.hopfield import compile_energy
from hopwire.circuits.layered import compile_network
from hopwire.circuits.models import Library
from hopwire.draws import Draws
from hopwire.faults.redundancy import with_redundancy
from hopwire.networks.network import Network
from hopwire.problems.problem import Problem, Tuning
from hopwire.settings import SettingError
from hopwire.vendors.library import library


def build(
    problem: Problem | Network,
    hardware: Hardware | None = None,
    tuning: Tuning | None = None,
    seed: int = 0,
    *,
    measured: Library | None = None,
) -> Circuit:
    """The healthy circuit, with nominal values. `seed` picks its start noise.

    `measured` is what the bench found of the hardware's models, if that is at hand.
    """
    hardware, tuning = hardware or Hardware(), tuning or Tuning()
    parts = measured or library(hardware)
    if isinstance(problem, Problem):
        circuit = compile_energy(problem, problem.energy(tuning), hardware, parts)
    elif tuning == Tuning():
        circuit = compile_network(problem, hardware, parts)
    else:
        raise SettingError(("energy",), "a network has none; remove this section")
    return with_redundancy(circuit).restarted(Draws(seed))
