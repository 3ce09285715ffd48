"""The SPICE models of a schematic, and the fields that tie its symbols to them.

KiCad writes one instance for a whole package, so each package's subcircuit has an instance for
each unit. Those are named XA, XB and so on, which Hopwire reads back as U3A, U3B and so on.
"""

from collections.abc import Sequence
from string import ascii_uppercase

from hopwire.devices.diode import SIGNAL_DIODE
from hopwire.devices.source import REFERENCE_CHIP_VOLTS, reference_chip_definition
from hopwire.devices.spice import comment_line, number
from hopwire.devices.units import GROUND_PIN, HIGH, LOW, NOT_CONNECTED, Pin
from hopwire.devices.vendor import datasheet
from hopwire.exports.components import Assembly, Component, Kind
from hopwire.exports.footprints import LIBRARY

MODEL_FILE = f"{LIBRARY}.lib"

_PACKAGE_MODELS = {Kind.OPAMP: "opamp_package", Kind.SWITCH: "switch_package"}
_DIODE_MODEL = "signal_diode"
_FUSE_OHMS = "1m"
"""Hopwire's own simulations take a sound fuse for a wire."""


def simulation_fields(component: Component) -> dict[str, str] | None:
    """Return a symbol's fields for KiCad's SPICE netlist, or None if it is to be left out.

    The diodes of backup supplies are left out, so a simulation supplies the rails behind them.
    """
    kind, pinout = component.kind, component.pinout
    if kind in (Kind.RESISTOR, Kind.CAPACITOR):
        return {}  # KiCad goes by their values
    if kind is Kind.FUSE:
        return {"Sim.Device": "R", "Sim.Pins": "1=+ 2=-", "Sim.Params": f"r={_FUSE_OHMS}"}
    if kind is Kind.DIODE:
        return _from_library(_DIODE_MODEL, "D", {1: "K", 2: "A"})
    if kind is Kind.REFERENCE:
        pins = {pinout.index(HIGH) + 1: "supply", pinout.index(Pin("out")) + 1: "out"}
        volts = {"Sim.Params": f"volts={number(REFERENCE_CHIP_VOLTS)}"}
        return _from_library("reference", "SUBCKT", pins) | volts
    if kind in _PACKAGE_MODELS:
        return _from_library(_PACKAGE_MODELS[kind], "SUBCKT", _ports(pinout))
    return None


def models_text(assembly: Assembly) -> str:
    """Return the library of the models that a board's symbols name. They are those of its deck."""
    circuit = assembly.circuit
    of_kind = {component.kind: component for component in assembly.components.values()}
    texts = [comment_line("The models of Hopwire's deck, with a subcircuit for each package")]
    if Kind.OPAMP in of_kind:
        model = next(model for model in circuit.amplifiers.models if datasheet(model))
        opamp = model.spice_definition(model.spice_name())
        texts += [str(opamp), _package(of_kind[Kind.OPAMP], opamp.external_nodes, opamp.name)]
    if chip := circuit.switches.part:
        switch = chip.spice_definition("analog_switch")
        ohms = circuit.switches.value[circuit.switches.chip_rows()[0]]
        call = f"{switch.name} ron={number(ohms)} leakage={number(chip.leakage)}"
        texts += [str(switch), _package(of_kind[Kind.SWITCH], switch.external_nodes, call)]
    if Kind.REFERENCE in of_kind:
        texts.append(str(reference_chip_definition()))
    if Kind.DIODE in of_kind:
        card = " ".join(f"{key}={number(value)}" for key, value in SIGNAL_DIODE.card)
        texts.append(f".model {_DIODE_MODEL} D ({card})")
    return "\n\n".join(text.replace("\r", "").strip() for text in texts) + "\n"


def _from_library(name: str, device: str, pins: dict[int, str]) -> dict[str, str]:
    return {
        "Sim.Library": MODEL_FILE,
        "Sim.Name": name,
        "Sim.Device": device,
        "Sim.Pins": " ".join(f"{pin}={port}" for pin, port in pins.items()),
    }


def _ports(pinout: Sequence[Pin]) -> dict[int, str]:
    """Return the ports of a package's subcircuit, by the numbers of their pins."""
    return {
        pin_number: _port(pin.column, pin.unit)
        for pin_number, pin in enumerate(pinout, start=1)
        if pin not in (NOT_CONNECTED, GROUND_PIN)
    }


def _port(column: str, unit: int) -> str:
    is_shared = column in (HIGH.column, LOW.column)
    return column if is_shared else f"{column}_{ascii_uppercase[unit].lower()}"


def _package(chip: Component, columns: Sequence[str], call: str) -> str:
    """Return a package's subcircuit. Each unit has the pins `columns`, and ends in `call`."""
    name, units = _PACKAGE_MODELS[chip.kind], sorted({pin.unit for pin in chip.pinout})
    lines = [f".subckt {name} {' '.join(_ports(chip.pinout).values())}"]
    for unit in units:
        nodes = " ".join(_port(column, unit) for column in columns)
        lines.append(f"X{ascii_uppercase[unit]} {nodes} {call}")
    return "\n".join([*lines, f".ends {name}"])
