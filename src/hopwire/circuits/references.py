"""The references of a board with real op-amps, which come from one chip on the positive supply.

Inverting op-amps turn the chip's voltage into −V_ref, and others turn that into V_ref. There are as
many of each as it takes to keep every one within `max_load`.
"""

from math import ceil

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.builder import REFERENCE_NAMES, BoardBuilder
from hopwire.circuits.stages import add_inverting_stages
from hopwire.circuits.values import resistor_pair
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import REFERENCE_CHIP_VOLTS

LOAD_SHARE = 0.6
"""The share of its load limit that an amplifier is planned for. The rest is for its own feedback,
for an uneven split, and for loads that end beyond 0 V."""


def add_references(board: BoardBuilder) -> None:
    """Drive the references that the board's resistors hang on, unless they are ideal sources."""
    if 1 in board.reference_nodes:  # these come first, since they are loads of the others
        _add_amplifiers(board, 1, board.reference(-1), ohms=None)
    if -1 in board.reference_nodes:
        supply = board.supplies()["high"]
        chip = board.source("ref", Role.REFERENCE, REFERENCE_CHIP_VOLTS, supply)
        ohms = resistor_pair(board.v_ref / REFERENCE_CHIP_VOLTS, board.hardware)
        _add_amplifiers(board, -1, chip, ohms)


def _add_amplifiers(
    board: BoardBuilder, sign: int, source: int, ohms: tuple[float, float] | None
) -> None:
    """Share the resistors on one reference among amplifiers, each of which inverts `source`."""
    resistors, first = board.remove(Resistors), board.reference(sign)
    loads = np.flatnonzero(resistors.b == first)
    loads = loads[np.argsort(resistors.block[loads], kind="stable")]
    driver = _drivers(board, resistors.take(loads))

    name = REFERENCE_NAMES[sign]
    names = [name, *(f"{name}{number}" for number in range(2, driver.max(initial=0) + 2))]
    outs = np.append(first, board.nodes(names[1:]))
    board.add(resistors.changed(loads, b=outs[driver]))
    stage = {"block": board.blocks((f"{name} amplifier" for name in names), Role.REFERENCE)}
    sums = board.nodes(f"s{name}" for name in names)
    add_inverting_stages(
        board, Role.REFERENCE, stage, inputs=source, sums=sums, outs=outs, ohms=ohms
    )


def _drivers(board: BoardBuilder, loads: Resistors) -> Ints:
    """Return the index of the amplifier for each load, so that all carry about the same current.

    If the references are to be copied, each copy carries only its share of a load.
    """
    amps = board.v_ref / loads.value / board.hardware.copies.get("references", 1)
    count = ceil(amps.sum() / (LOAD_SHARE * board.hardware.max_load))
    share_before = (np.cumsum(amps) - amps / 2) / amps.sum()
    _, drivers = np.unique(np.floor(count * share_before), return_inverse=True)
    return drivers
