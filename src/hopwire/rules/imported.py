"""The rules for a user's own netlist."""

from hopwire.circuits.imported.circuit import ImportedCircuit
from hopwire.circuits.stand_ins import with_stand_ins
from hopwire.engines.solve import unknown_to_the_fast_engine
from hopwire.rules import board, hopfield, nominal, stability
from hopwire.rules.finding import Finding
from hopwire.rules.weights.comparison import compare_weights
from hopwire.simulation.trace import Trace


def findings(circuit: ImportedCircuit, sigma: float | None, run: Trace | None) -> list[Finding]:
    """Return `weights`, and the finding of every rule that needs no compiler's plan."""
    found = [compare_weights(circuit).finding()]
    if len(circuit.amplifiers):
        found.append(board.load(circuit))
    if circuit.is_understood:
        found += hopfield.findings_of_any_netlist(circuit, sigma)
    found += stability.findings(circuit, run) if has_poles(circuit) else stability.unknown(circuit)
    return [*found, board.run_time(circuit), nominal.answer(circuit, run)]


def has_poles(circuit: ImportedCircuit) -> bool:
    """Tell whether Hopwire has equations for all of a netlist, and knows its neurons."""
    return circuit.is_understood and not unknown_to_the_fast_engine(with_stand_ins(circuit).netlist)
