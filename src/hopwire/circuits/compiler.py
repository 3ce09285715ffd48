"""From a problem or a network to its circuit."""

from hopwire.circuits.circuit import C, Circuit
from hopwire.circuits.feedforward.compiler import compile_network
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.hopfield.compiler import compile_energy, compile_programmable
from hopwire.circuits.imported.compiler import compile_netlist, has_own_start
from hopwire.circuits.imported.network import compile_network_netlist
from hopwire.circuits.library import Library, library
from hopwire.circuits.packaging import with_packages
from hopwire.circuits.redundancy import with_redundancy
from hopwire.circuits.strays import with_strays
from hopwire.circuits.supplies import with_protected_supplies
from hopwire.draws import Draws
from hopwire.networks.network import Network
from hopwire.problems.problem import Problem, Tuning
from hopwire.problems.written import WrittenProblem
from hopwire.settings import SettingError
from hopwire.vendors.netlists.reader import Drawing


def build(
    problem: Problem | Network,
    hardware: Hardware | None = None,
    tuning: Tuning | None = None,
    seed: int = 0,
    *,
    measured: Library | None = None,
) -> Circuit:
    """Compile a problem or a network into its healthy circuit, with nominal values.

    Args:
        problem: What the circuit is to solve, or to compute.
        hardware: The choice of neuron, wiring and parts, or a netlist of your own. By default the
            parts are ideal.
        tuning: The weights of the problem's energy. By default Hopwire chooses them.
        seed: Picks the start noise, which breaks ties between equal answers.
        measured: The hardware's amplifiers, if its model files have been measured already.

    Returns:
        The circuit, ready for `simulate`, `inject`, `check` or `deck`.

    Raises:
        InputError: The settings do not suit the problem, it is too large, or a model file is unfit.

    Example:
        >>> board = hw.build(problem, hw.Hardware(amplifier="opamp", series="E96"))
        >>> len(board.amplifiers)
        20
    """
    hardware, tuning = hardware or Hardware(), tuning or Tuning()
    amplifiers = measured or library(hardware)
    if isinstance(problem, Network):
        if tuning != Tuning():
            raise SettingError(("energy",), "a network has none; remove this section")
        network = _finished(compile_network(problem, hardware, amplifiers.stated or amplifiers))
        if amplifiers.drawing:
            return with_strays(compile_network_netlist(network, amplifiers.drawing))
        return with_strays(network)
    if amplifiers.drawing:
        return _imported(problem, tuning, hardware, amplifiers.drawing, seed)
    circuit: Circuit
    if hardware.read_out == "median":
        reason = "is for networks; the threshold on a mean of copies already votes, so remove it"
        raise SettingError(("hardware", "read_out"), reason)
    if hardware.inputs:
        circuit = compile_programmable(problem, tuning, hardware, amplifiers)
    elif isinstance(problem, WrittenProblem) and problem.start_state is not None:
        reason = "a start state reaches a board through its inputs; add inputs = { bits = 8 }"
        raise SettingError(("hardware",), reason)
    else:
        circuit = compile_energy(problem, problem.energy(tuning), hardware, amplifiers)
    return with_strays(_finished(circuit)).restarted(Draws(seed))


def _finished(circuit: C) -> C:
    return with_protected_supplies(with_packages(with_redundancy(circuit)))


def _imported(
    problem: Problem, tuning: Tuning, hardware: Hardware, drawing: Drawing, seed: int
) -> Circuit:
    """With the seed 0, a netlist that breaks ties by its own start gets no noise."""
    circuit = with_strays(compile_netlist(problem, tuning, hardware, drawing))
    return circuit if seed == 0 and has_own_start(circuit) else circuit.restarted(Draws(seed))
