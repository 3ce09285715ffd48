"""The subcircuits that amplifiers and switches are instances of."""

from typing import Any

from hopwire.circuits.models import Inverter, Model, Sigmoid
from hopwire.netlists.spice import SubCircuit, comment, number


def amplifier(model: Model) -> Any:
    """The subcircuit of a model. Its pins are named after the columns of `Amplifiers`."""
    match model:
        case Sigmoid():
            sub = SubCircuit("sigmoid", "plus", "out")
            comment(sub, "Ideal amplifier with the transfer function of Eq. 1", gap=False)
            half, slope = number(model.swing / 2), number(2 * model.gain / model.swing)
            drive = f"(V(plus) - {number(model.threshold)})" if model.threshold else "V(plus)"
            sub.B(1, "out", 0, v=f"{half}*(1 + tanh({slope}*{drive}))")
        case Inverter():
            sub = SubCircuit("inverter", "plus", "out")
            comment(sub, "Ideal gain of -1, which drives the negative weights", gap=False)
            sub.VCVS(1, "out", 0, "plus", 0, -1)
    return sub


def neuron() -> Any:
    """The triangle of Figure 1: an ideal amplifier with a true and an inverted output."""
    sub = SubCircuit("neuron", "u", "v", "n")
    sub.X("amplifier", "sigmoid", "u", "v")
    sub.X("inverter", "inverter", "v", "n")
    return sub


def switch() -> Any:
    """A resistance of `ron` while its control is at 1 V, and of 100 GΩ at 0 V."""
    sub = SubCircuit("switch", "a", "b", "control", ron=1)
    sub.B(1, "a", "b", i="V(a,b)*(V(control)/{ron} + 1e-11)")
    return sub
