"""The unused units of packages, which a schematic ties off, and a circuit does not have."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.switch import Switches
from hopwire.vendors.netlists.drawn import DrawnBox, DrawnPart
from hopwire.vendors.netlists.hierarchy import GROUND_NAME

_UNIT = re.compile(r"([US]\d+)([A-D])")


def without_spares(parts: Sequence[DrawnPart], boxes: Sequence[DrawnBox]) -> list[DrawnPart]:
    """Leave out the tied-off units that come after the last one that their package uses.

    Those are an op-amp that follows ground and drives nothing, and a switch with all on ground.
    One that comes earlier stays, since a package's units are lettered from A on without a gap.
    """
    uses = Counter(node for part in parts for node in part.pins.values())
    uses.update(node for box in boxes for node in box.nodes)
    units = [_UNIT.fullmatch(part.name.upper()) for part in parts]
    last_used: dict[str, str] = {}
    for part, unit in zip(parts, units, strict=True):
        if unit and not _is_tied_off(part, uses):
            last_used[unit[1]] = max(unit[2], last_used.get(unit[1], ""))
    return [
        part
        for part, unit in zip(parts, units, strict=True)
        if unit is None or unit[2] <= last_used.get(unit[1], unit[2])
    ]


def _is_tied_off(part: DrawnPart, uses: Mapping[str, int]) -> bool:
    pins = part.pins
    if part.table is Switches:
        return pins["a"] == pins["b"] == pins["control"] == GROUND_NAME
    if part.table is not Amplifiers or pins.get("plus") != GROUND_NAME:
        return False
    return pins.get("minus") == pins["out"] and uses[pins["out"]] == 2
