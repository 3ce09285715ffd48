"""What parts are called in the bill of materials and on the schematic."""

from typing import assert_never

from hopwire.circuits.circuit import Circuit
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
from hopwire.circuits.parts import Amplifiers, Capacitors, Parts, Resistors, Sources, Switches
from hopwire.settings import engineering

UNITS: dict[type[Parts], str] = {Resistors: "Ω", Capacitors: "F", Switches: "Ω", Sources: "V"}


def value_of(circuit: Circuit, parts: Parts, row: int, digits: int = 4) -> str:
    """Such as ``4.7 kΩ``, or an amplifier's type."""
    if isinstance(parts, Amplifiers):
        return model_name(circuit.models[parts.model[row]])
    assert isinstance(parts, Resistors | Capacitors | Switches | Sources)
    return engineering(parts.value[row], UNITS[type(parts)], digits)


def model_name(model: Model) -> str:
    """What cannot be bought is called ideal."""
    match model:
        case Sigmoid():
            return f"ideal sigmoid, gain {model.gain:.4g}"
        case Transfer():
            return f"ideal {model.function}, behavioural"
        case Inverter():
            return "ideal inverter"
        case IdealOpAmp():
            return "ideal op-amp"
        case OpAmp():
            return f"op-amp, {engineering(model.gain_bandwidth, 'Hz')}"
        case VendorOpAmp() | VendorNeuron():
            return model.subcircuit.label
        case _:
            assert_never(model)
