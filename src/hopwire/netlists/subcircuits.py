"""The subcircuits that amplifiers and switches are instances of."""

from math import pi
from typing import Any, assert_never

from hopwire.circuits.models import (
    IdealOpAmp,
    Inverter,
    Model,
    OpAmp,
    Sigmoid,
    Transfer,
    VendorNeuron,
    VendorOpAmp,
)
from hopwire.netlists.spice import SubCircuit, Verbatim, comment, number

_FUNCTIONS = {
    "relu": "uramp({})",
    "step": "({} > 0)",
    "tanh": "tanh({})",
    "sigmoid": "(1 + tanh({}/2))/2",
}
_POLE_FARADS = 1e-9
OUTPUT_FARADS = 10e-12
"""With none, Newton's method jumps between the two current limits however short the step."""
CLAMP_VOLTS = 2e-3
"""How far past its limit full drive pushes an op-amp's inner node."""


def amplifier(model: Model) -> Any:
    """The subcircuit of a model. Its `external_nodes` are names of columns of `Amplifiers`."""
    match model:
        case Sigmoid():
            sub = SubCircuit("sigmoid", "plus", "out")
            comment(sub, "Ideal amplifier with the transfer function of Eq. 1", gap=False)
            half, slope = number(model.swing / 2), number(2 * model.gain / model.swing)
            drive = f"(V(plus) - ({number(model.threshold)}))" if model.threshold else "V(plus)"
            sub.B(1, "out", 0, v=f"{half}*(1 + tanh({slope}*{drive}))")
        case Transfer():
            sub = SubCircuit(f"{model.function}{model.layer}", "plus", "out")
            comment(sub, f"Ideal, behavioural activation of layer {model.layer}", gap=False)
            function = _FUNCTIONS[model.function].format(f"{number(model.per_volt)}*V(plus)")
            sub.B(1, "out", 0, v=f"{number(model.volts)}*{function}")
        case Inverter():
            sub = SubCircuit("inverter", "plus", "out")
            comment(sub, "Ideal gain of -1, which drives the negative weights", gap=False)
            sub.VCVS(1, "out", 0, "plus", 0, -1)
        case IdealOpAmp():
            sub = SubCircuit("ideal_opamp", "plus", "minus", "out")
            sub.VCVS(1, "out", 0, "plus", "minus", number(model.gain))
        case OpAmp():
            sub = _macromodel(model)
        case VendorOpAmp(subcircuit=vendor) | VendorNeuron(subcircuit=vendor):
            sub = Verbatim(vendor.name, vendor.pins, vendor.text)
        case _:
            assert_never(model)
    return sub


def neuron() -> Any:
    """The triangle of Figure 1: an ideal amplifier with a true and an inverted output."""
    sub = SubCircuit("neuron", "u", "v", "n")
    sub.X("amplifier", "sigmoid", "u", "v")
    sub.X("inverter", "inverter", "v", "n")
    return sub


def switch() -> Any:
    """A resistance of `ron` while its control is at 1 V, and of 100 GΩ at 0 V."""
    sub = SubCircuit("switch", "a", "b", "control", ron=1, level=0)
    sub.B(1, "a", "b", i="(V(a,b) - {level})*V(control)/{ron} + 1e-11*V(a,b)")
    return sub


def _macromodel(opamp: OpAmp) -> Any:
    sub = SubCircuit("opamp", "plus", "minus", "high", "low", "out")
    gm, slewing = 2 * pi * opamp.gain_bandwidth * _POLE_FARADS, opamp.slew_rate * _POLE_FARADS

    comment(
        sub,
        "Input stage: bias currents, and a transconductance that limits the slew rate",
        gap=False,
    )
    for pin in ("plus", "minus"):
        sub.I(pin, pin, 0, number(opamp.bias_current))
    sub.B("input", 0, "x", i=f"{number(slewing)}*tanh({number(gm / slewing)}*V(plus,minus))")

    comment(sub, "The open-loop gain and its pole, clamped inside the rails", gap=False)
    sub.R("pole", "x", 0, number(opamp.gain / gm))
    sub.C("pole", "x", 0, number(_POLE_FARADS))
    over = f"uramp(V(x,high) + {number(opamp.headroom_high)})"
    under = f"uramp(V(low,x) + {number(opamp.headroom_low)})"
    sub.B("clamp", "x", 0, i=f"{number(slewing / CLAMP_VOLTS)}*({over} - {under})")

    comment(sub, "Output stage: its resistance and current limit, fed from the supplies", gap=False)
    limit, knee = number(opamp.current_limit), number(opamp.output_resistance * opamp.current_limit)
    current = f"{limit}*tanh(V(x,out)/{knee})"
    sub.B("output", "low", "out", i=current)
    sub.C("output", "out", 0, number(OUTPUT_FARADS))
    sub.B("supply", "high", "low", i=f"{number(opamp.supply_current)} + uramp({current})")
    return sub
