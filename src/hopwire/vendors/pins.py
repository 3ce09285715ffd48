"""Which subcircuits of a model file may be the part, and in which orders its pins may be."""

import re
from collections.abc import Iterable, Sequence
from itertools import permutations

from hopwire.errors import InputError, suggest
from hopwire.vendors.blocks import Block, Name
from hopwire.vendors.model_file import ModelFile

PinOrder = tuple[str, ...]
"""What each pin of a subcircuit is for, in the subcircuit's own order."""

UNUSED = "unused"

_NAMES_OF_PIN = {
    "plus": ("in+", "+", "+in", "in"),
    "minus": ("in-", "-", "-in"),
    "high": ("v+", "vcc", "vdd"),
    "low": ("v-", "vee", "vss"),
    "out": ("out", "output"),
    "inverse": ("inverse",),
    UNUSED: ("nc",),
}
"""What users may call each pin. Error messages give the first name."""
_PIN_OF_NAME = {name: pin for pin, names in _NAMES_OF_PIN.items() for name in names}

_VENDORS_NAMES = {
    "plus": r"(v?in?)?_?[+p]|[+p]_?v?in?|v?in|plus|ni|non_?inv",
    "minus": r"(v?in?)?_?[-nm]|[-nm]_?v?in?|minus|inv",
    "high": r"(vcc|vdd)\+?|vs?[+p]|\+vs?|vpos",
    "low": r"(vee|vss)-?|vcc-|vs?[-nm]|-vs?|vneg|gnd",
    "out": r"v?o(ut(put)?)?",
    "inverse": r"inv(erse)?|out_?[bn]|nout",
}
"""Patterns for what a subcircuit may call each pin. They only decide what the bench tries first."""

_MAX_CANDIDATES = 8
"""Each may take the bench seconds or minutes, so the user must choose among more than this."""


def candidate_subcircuits(
    blocks: Sequence[Block], file: ModelFile, pins: Sequence[str]
) -> list[Block]:
    """Return the subcircuits that may be a part with these `pins`.

    The one that the user chose comes into question, or else the one that is named like the file, or
    else all that no other subcircuit calls. Raises `InputError` if none has the right pin count, or
    if too many have.
    """
    by_label: dict[str, Block] = {}
    for block in blocks:
        if block.is_subcircuit:
            by_label.setdefault(block.label.lower(), block)  # ngspice, too, takes the first.
    definitions = list(by_label.values())
    if file.subckt and file.subckt.lower() not in by_label:
        remedy = suggest(file.subckt, (definition.label for definition in definitions))
        raise InputError(f"there is no subcircuit {file.subckt!r:.60}; {remedy:.200}")
    if chosen := by_label.get((file.subckt or file.model.stem).lower()):
        mains = [chosen]
    else:
        used = {name for block in blocks for name in block.uses}
        mains = [each for label, each in by_label.items() if Name("subcircuit", label) not in used]

    count = len(file.pins or pins)
    fitting = [definition for definition in mains if len(definition.pins) == count]
    if not fitting:
        has = ", ".join(f"{each.label} has {len(each.pins)}" for each in mains or definitions)
        raise InputError(
            f'its main subcircuit lacks {count} pins ({has:.200}); choose one with subckt = "…", '
            'or list the pins, with "nc" for one left open and another "v+" for an enable, as in '
            'pins = ["in+", "in-", "v+", "v-", "out", "nc"]'
        )
    if len(fitting) > _MAX_CANDIDATES:
        labels = ", ".join(each.label for each in fitting[:_MAX_CANDIDATES])
        raise InputError(
            f"{len(fitting)} subcircuits have {count} pins ({labels:.200}, …); "
            'choose one with subckt = "…"'
        )
    return fitting


def pin_orders(names: Sequence[str], file: ModelFile, pins: Sequence[str]) -> Iterable[PinOrder]:
    """Return the orders of `pins` to try, which are all of them unless the user has stated one.

    Those that agree best with the subcircuit's own `names` for its pins come first.

    A stated list can say what each pin is for, or give the subcircuit's own names for the pins in
    their usual order. Raises `InputError` if it can be read in neither way.
    """
    own_names = [name.lower() for name in names]
    if not file.pins:
        return sorted(permutations(pins), key=lambda order: disagreements(order, own_names))
    stated = [str(word).lower() for word in file.pins]

    readings = []
    purposes = tuple(_PIN_OF_NAME.get(word, "") for word in stated)
    if set(purposes) - {UNUSED} == set(pins):
        readings.append(purposes)
    if sorted(stated) == sorted(own_names) and len(stated) == len(pins):
        readings.append(tuple(pins[stated.index(name)] for name in own_names))
    if not readings:
        needed = ", ".join(map(usual_name, pins))
        raise InputError(f"pins cannot be read; list {needed} in the subcircuit's order")
    return readings


def usual_name(pin: str) -> str:
    """Return what a design calls a pin, such as ``in+``."""
    return _NAMES_OF_PIN[pin][0]


def disagreements(order: PinOrder, names: Sequence[str]) -> int:
    """Count the pins whose name does not suggest the purpose that `order` gives them."""
    pairs = zip(order, names, strict=True)
    return sum(re.fullmatch(_VENDORS_NAMES[pin], name) is None for pin, name in pairs)
