"""The entry point of the design rules."""

from functools import singledispatch

from hopwire.circuits.circuit import Circuit
from hopwire.rules import hopfield, networks
from hopwire.rules.finding import Finding


def check(circuit: Circuit, offset: float | None = None) -> list[Finding]:
    """Apply the design rules to a circuit.

    Args:
        circuit: A circuit, with or without faults.
        offset: The σ of the amplifiers' offsets in volts, in place of the op-amp's own.

    Returns:
        A finding for every rule that applies, whether it is `passed` or not.

    Example:
        >>> [finding.remedy for finding in hw.check(circuit) if not finding.passed]
        []
    """
    return _findings(circuit, offset)


@singledispatch
def _findings(circuit: Circuit, offset: float | None) -> list[Finding]:
    raise NotImplementedError(f"there are no rules for {type(circuit).__name__}")


_findings.register(hopfield.findings)
_findings.register(networks.findings)
