"""The entry point of the design rules."""

from functools import singledispatch

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.imported.circuit import DrawnCircuit, ImportedCircuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.rules import hopfield, imported, networks, ratings
from hopwire.rules.finding import Finding, Findings
from hopwire.rules.nominal import expected_nominal_seconds, nominal_run
from hopwire.rules.stability import expected_search_seconds
from hopwire.simulation.trace import Trace


def check(
    circuit: Circuit, offset: float | None = None, settings: Simulation | None = None
) -> list[Finding]:
    """Apply the design rules to a circuit. That includes one run of it, if a run is quick.

    Args:
        circuit: A circuit, with or without faults.
        offset: The σ of the amplifiers' offsets in volts, in place of the op-amp's own.
        settings: How the circuit is run and read.

    Returns:
        A finding for every rule that applies, whatever its `status`.

    Raises:
        SimulatorError: ngspice is missing.

    Example:
        >>> [finding.remedy for finding in hw.check(circuit) if not finding.passed]
        []
    """
    opamp = circuit.opamp
    if offset is None and opamp and opamp.has_known_spread:
        offset = opamp.offset
    run = nominal_run(circuit, settings or Simulation())
    found = [*ratings.findings(circuit, run), *_findings(circuit, offset, run)]
    if isinstance(circuit, DrawnCircuit):
        return Findings(map(imported.with_remedy_for_a_netlist, found))
    return Findings(found)


def expected_check_seconds(circuit: Circuit) -> float:
    """Return roughly how long `check` takes on one core."""
    seconds = expected_nominal_seconds(circuit)
    if isinstance(circuit, ImportedCircuit) and not imported.has_poles(circuit):
        return seconds
    if isinstance(circuit, HopfieldCircuit):
        seconds += expected_search_seconds(circuit)
    return seconds


@singledispatch
def _findings(circuit: Circuit, sigma: float | None, run: Trace | None) -> list[Finding]:
    raise NotImplementedError(f"there are no rules for {type(circuit).__name__}")


_findings.register(hopfield.findings)
_findings.register(imported.findings)
_findings.register(networks.findings)
_findings.register(networks.findings_of_a_netlist)
