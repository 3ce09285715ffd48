"""A netlist as a PySpice `Circuit`, and as a deck that plain ngspice runs.

Every name in a deck is generated, or cut down to letters, digits and underscores, so no text of the
user's can become a statement.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from textwrap import wrap
from typing import Any

import numpy as np

from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.parts import ROOM_TEMPERATURE, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.source import PATTERN_SOURCE, Sources
from hopwire.devices.spice import NUMBER, DeckWriter, comment_line, new_circuit, new_netlist, number
from hopwire.devices.switch import Switches
from hopwire.devices.vendor import Subcircuit
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

Options = Mapping[str, float | str]

_FIRST_TABLES = (Sources, Amplifiers, Switches)
"""These open a deck. The other tables follow, and the long list of resistors comes last."""
_LINE_WIDTH = 90


@dataclass(frozen=True)
class TranCommand:
    """SPICE's ``.tran``, from the initial state to `stop` seconds."""

    stop: float
    first_step: float
    max_step: float
    options: Options


@dataclass(frozen=True)
class DcCommand:
    """SPICE's ``.dc`` over the patterns, with the op-amps' slew and current limits lifted."""

    options: Options


def to_pyspice(netlist: Netlist, stimulus: Stimulus, notes: Sequence[str] = ()) -> Any:
    """Return the parts as a PySpice `Circuit`, with `notes` as comments at its head."""
    spice = _without_resistors(netlist, stimulus, notes, stop=None)
    netlist.resistors.write_spice(DeckWriter(spice, netlist.deck_nodes))
    return spice


def saved_vectors(netlist: Netlist) -> list[str]:
    """Return what a deck saves, which is the voltage of every node but ground."""
    return [f"v({node})" for node in netlist.deck_nodes[1:]]


def flags(subcircuits: Sequence[Subcircuit]) -> list[str]:
    """Return what ngspice needs on its command line to read these. A deck cannot ask for it."""
    mode = max((subcircuit.mode for subcircuit in subcircuits), key=len, default="")
    return ["-D", f"ngbehavior={mode}"] if mode else []


def render(
    netlist: Netlist,
    stimulus: Stimulus,
    command: TranCommand | DcCommand,
    notes: Sequence[str] = (),
) -> str:
    """Return the whole deck, with `notes` as comments at its head."""
    options = {"num_threads": 1, "filetype": "binary", **command.options}
    if netlist.temperature != ROOM_TEMPERATURE:
        options["temp"] = number(netlist.temperature)
    if isinstance(command, DcCommand):
        about = "The DC solution for each pattern, with no limit on slew rate or current"
        netlist, stop = netlist.without_limits("slew_rate", "current_limit"), None
        statement = f".dc {PATTERN_SOURCE} 1 {len(stimulus.patterns)} 1"
    else:
        about = "With uic the run begins at the start state, and not at a DC solution"
        stop = command.stop
        times = command.first_step, stop, 0, command.max_step
        statement = f".tran {' '.join(map(number, times))} uic"

    resistors = _resistor_template(_ResistorWiring.of(netlist))
    lines = [
        str(_without_resistors(netlist, stimulus, notes, stop))
        + resistors % tuple(netlist.resistors.value.tolist()),
        f"* Analysis. {about}",
        ".options " + " ".join(f"{name}={value}" for name, value in options.items()),
        *(f".save {line}" for line in wrap(" ".join(saved_vectors(netlist)), _LINE_WIDTH)),
        statement,
        ".end",
    ]
    return "\n".join(lines).replace("\r", "") + "\n"


def _without_resistors(
    netlist: Netlist, stimulus: Stimulus, notes: Sequence[str], stop: float | None
) -> Any:
    spice = new_circuit("Hopwire circuit")
    command = " ".join(["ngspice", *flags(netlist.subcircuits), "-b -r out.raw deck.cir"])
    head = [*notes[:1], f"run: {command}", *notes[1:]]
    spice.raw_spice = "".join(f"{comment_line(line)}\n" for line in head) + "\n"

    patterns = dict(zip(stimulus.inputs.tolist(), stimulus.patterns.T, strict=True))
    preludes = {}
    if stimulus.prelude:
        rows, ends, volts = stimulus.prelude
        preludes = {row: (ends, levels) for row, levels in zip(rows.tolist(), volts.T, strict=True)}
    kinds: list[type[Parts]] = [*_FIRST_TABLES]
    kinds += [kind for kind in netlist.tables if kind not in (*_FIRST_TABLES, Resistors)]
    for kind in kinds:
        parts = netlist.table(kind)
        initial = stimulus.initial_state(parts)
        parts.write_spice(
            DeckWriter(
                spice, netlist.deck_nodes, initial, stimulus.pulses, patterns, stop, preludes
            )
        )
    return spice


@dataclass(frozen=True)
class _ResistorWiring:
    """All about the resistors but their values, in a form that can key a cache."""

    nodes: tuple[str, ...]
    columns: bytes
    names: tuple[str, ...]
    resistors: Resistors = field(compare=False)

    @classmethod
    def of(cls, netlist: Netlist) -> "_ResistorWiring":
        resistors = netlist.resistors
        columns = np.stack([resistors.role, resistors.a, resistors.b]).tobytes()
        return cls(netlist.deck_nodes, columns, resistors.labels.names, resistors)


@lru_cache(maxsize=2)
def _resistor_template(wiring: _ResistorWiring) -> str:
    """Return the resistors' lines with blanks for their values.

    PySpice takes 25 µs for each element, which is too slow to repeat in every trial.
    """
    deck, resistors = DeckWriter(new_netlist(), wiring.nodes), wiring.resistors
    a, b = resistors.a.tolist(), resistors.b.tolist()
    for row in deck.under_headings(resistors.role):
        deck.spice.R(resistors.deck_name(row)[1:], *deck.names(a[row], b[row]), NUMBER)
    return str(deck.spice)
