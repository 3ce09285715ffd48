"""The rules for a user's own netlist."""

from dataclasses import replace

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.imported.circuit import ImportedCircuit, ImportedNetworkCircuit
from hopwire.circuits.stand_ins import with_stand_ins
from hopwire.engines.solve import unknown_to_the_fast_engine
from hopwire.rules import board, hopfield, nominal, stability
from hopwire.rules.finding import Finding
from hopwire.rules.weights.comparison import compare_weights
from hopwire.rules.weights.mistake import Mistake
from hopwire.rules.weights.network import PartComparison
from hopwire.simulation.trace import Trace

_REMEDIES = {
    "supply": "change the supplies, or use a part that is rated for them",
    "load": "use larger resistors on that output, or raise max_load if the part can drive more",
    "reset": "give each neuron's capacitor a reset switch of that resistance or less",
}
_OF_THE_TIME_CONSTANT = ("slew", "stability", "start")
_FROM_A_DATASHEET = ("supply", "common-mode", "differential", "temperature", "offset", "noise")


def findings(circuit: ImportedCircuit, sigma: float | None, run: Trace | None) -> list[Finding]:
    """Return `weights`, and the finding of every rule that needs no compiler's plan."""
    found = [compare_weights(circuit).finding()]
    if len(circuit.amplifiers):
        found.append(board.load(circuit))
    if circuit.is_understood:
        found += hopfield.findings_of_any_netlist(circuit, sigma)
    found += stability.findings(circuit, run) if has_poles(circuit) else stability.unknown(circuit)
    return [*found, board.run_time(circuit), nominal.answer(circuit, run)]


def mistakes(circuit: Circuit) -> list[Mistake]:
    """Return what the rule `weights` finds in a netlist of either kind."""
    if isinstance(circuit, ImportedNetworkCircuit):
        return PartComparison(circuit).mistakes
    return list(compare_weights(circuit).mistakes)


def with_remedy_for_a_netlist(finding: Finding) -> Finding:
    """Replace a remedy that names a key of the compiler, since those do nothing to a netlist."""
    remedy = finding.remedy
    if finding.rule in _OF_THE_TIME_CONSTANT and finding.unit == "s":
        remedy = "enlarge the neurons' capacitors, or use a faster op-amp"
        if not finding.missed:
            remedy = "run hopwire simulate and a campaign to see that it settles"
    elif finding.rule in _FROM_A_DATASHEET and remedy.startswith("give the amplifier's part"):
        remedy = "call the op-amp by a part number that Hopwire knows, or look in its datasheet"
    elif finding.missed:
        remedy = _REMEDIES.get(finding.rule, remedy)
    return replace(finding, remedy=remedy)


def has_poles(circuit: ImportedCircuit) -> bool:
    """Tell whether Hopwire has equations for all of a netlist, and knows its neurons."""
    return circuit.is_understood and not unknown_to_the_fast_engine(with_stand_ins(circuit).netlist)
