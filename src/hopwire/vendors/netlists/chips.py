"""Calls of op-amps and whole neurons: by a name that Hopwire knows, or by what the bench finds."""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations
from pathlib import Path
from typing import Any

from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.model import AmplifierModel
from hopwire.devices.opamp import OpAmp
from hopwire.devices.vendor import VendorNeuron, VendorOpAmp
from hopwire.errors import InputError, suggest
from hopwire.vendors.blocks import Block
from hopwire.vendors.characterise import characterise_neuron, characterise_opamp
from hopwire.vendors.datasheets import ASSUMED_OFFSET, model_figures
from hopwire.vendors.measure import NEURON_PINS, OPAMP_PINS
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.netlists.drawn import DrawnPart
from hopwire.vendors.netlists.hierarchy import Element
from hopwire.vendors.notes import note
from hopwire.vendors.part_file import known_parts, recognised_part
from hopwire.vendors.pins import disagreements, usual_name
from hopwire.vendors.vetting import Vetted, definition_of

_UNIVERSAL = re.compile(r"(?i)level\.?2|universalopamp2")
_UNIVERSAL_KEYS = {
    "avol": ("gain", 1e6),
    "gbw": ("gain_bandwidth", 1e7),
    "slew": ("slew_rate", 1e7),
    "ilimit": ("current_limit", 25e-3),
    "rail": ("headroom_high", 0.0),
}
"""Each parameter of LTspice's UniversalOpAmp2, with its key in `OpAmp` and its default."""
_SINGLE_POLE_PINS = ("minus", "plus", "out")
"""Those of LTspice's `opamp`, which has no supplies."""


def undefined_part(call: Element) -> DrawnPart:
    """Return the op-amp that a call names although the netlist has no subcircuit for it.

    Raises `InputError` unless it is a part that Hopwire knows, or one of LTspice's own.
    """
    (label, nodes), known = call.called, recognised_part(call.called[0])
    model: AmplifierModel
    pins: tuple[str, ...]
    if len(nodes) == len(OPAMP_PINS) and known:
        model, pins = known.opamp, OPAMP_PINS
    elif len(nodes) == len(OPAMP_PINS) and _UNIVERSAL.fullmatch(label):
        model, pins = _universal(call), OPAMP_PINS
        note(f"{label} is run as Hopwire's macromodel, with its gain, speed and limits")
    elif len(nodes) == len(_SINGLE_POLE_PINS) and label.lower() == "opamp":
        model = IdealOpAmp(max(call.number(call.parameters.get("aol", "100k")), 1))
        pins = _SINGLE_POLE_PINS
        note("LTspice's opamp is run with its gain Aol, and without its GBW")
    else:
        defined = [block.label for block in call.within.subcircuits.values()]
        if known:
            remedy = f"give the {label} five nodes: in+, in-, v+, v- and out"
        else:
            otherwise = "copy its model into the netlist's folder, and .include it"
            remedy = suggest(label, [*defined, *known_parts()], otherwise)
        raise InputError(f"the subcircuit {label!r:.40} of {call.name} is unknown; {remedy}")
    offset = call.number(call.parameters.get("vos", "0"))
    wiring = dict(zip(pins, nodes, strict=True))
    return DrawnPart(Amplifiers, call.name, call.statement.place, wiring, {"offset": offset}, model)


def _universal(call: Element) -> OpAmp:
    figures: dict[str, Any] = {
        key: call.number(call.parameters[name]) if name in call.parameters else default
        for name, (key, default) in _UNIVERSAL_KEYS.items()
    }
    low = figures["headroom_high"]
    return OpAmp(**figures, headroom_low=low, offset=ASSUMED_OFFSET, offset_is_assumed=True)


class ChipBench:
    """Measures each subcircuit that may be an op-amp or a whole neuron, once."""

    def __init__(self, file: Path, max_load: float) -> None:
        self._file, self._max_load = file, max_load
        self._found: dict[Block, VendorOpAmp | VendorNeuron | None] = {}

    def part(self, call: Element, block: Block, rails: Mapping[str, float]) -> DrawnPart | None:
        """Return a call as an amplifier, if two of its five pins are on `rails` and it is one."""
        _, nodes = call.called
        if block not in self._found:
            self._found[block] = self._measured(call, block, [rails.get(node) for node in nodes])
        model = self._found[block]
        if model is None:
            return None
        wiring = dict(zip(model.subcircuit.pins, nodes, strict=True))
        return DrawnPart(Amplifiers, call.name, call.statement.place, wiring, model=model)

    def _measured(
        self, call: Element, block: Block, volts: list[float | None]
    ) -> VendorOpAmp | VendorNeuron | None:
        levels = sorted({level for level in volts if level is not None})
        if len(levels) < 2:
            return None
        prefix = f"chip{len(self._found) + 1}_"
        vetted = Vetted((definition_of(block, call.within.blocks, prefix, notice=[]),), ())
        supply, first_failure = (levels[-1] - levels[0]) / 2, None
        for pins in (OPAMP_PINS, NEURON_PINS):
            for order in _orders(block, pins, volts, levels[-1], levels[0]):
                file = ModelFile(model=self._file, pins=tuple(map(usual_name, order)))
                try:
                    if pins is NEURON_PINS:
                        return characterise_neuron(vetted, file, supply, self._max_load)
                    return self._opamp(vetted, file, supply)
                except InputError as failure:
                    first_failure = first_failure or failure
        reason = str(first_failure).removeprefix(f"{self._file}: ").partition(";")[0]
        note(f"{call.statement.place}: {block.label!r:.40} is no op-amp or neuron, as it {reason}")
        return None

    def _opamp(self, vetted: Vetted, file: ModelFile, supply: float) -> VendorOpAmp:
        subcircuit, (measured, offset) = characterise_opamp(vetted, file, supply, self._max_load)
        figures = model_figures(measured, subcircuit.label, file, recognised_part(subcircuit.label))
        return VendorOpAmp(subcircuit, measured, figures, offset)


def _orders(
    block: Block, pins: tuple[str, ...], volts: list[float | None], high: float, low: float
) -> Iterator[tuple[str, ...]]:
    """Yield the orders of `pins` that have the supplies on the outer rails, the likeliest first."""
    names = [name.lower() for name in block.pins]
    for order in sorted(permutations(pins), key=lambda order: disagreements(order, names)):
        level = dict(zip(order, volts, strict=True))
        if (level["high"], level["low"], level["out"]) == (high, low, None):
            yield order
