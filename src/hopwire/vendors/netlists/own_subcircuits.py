"""The subcircuits of Hopwire's own decks, which are known by their contents under any name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from math import isclose, pi
from typing import Any, NamedTuple

from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.analog_switch import SWITCHES
from hopwire.devices.opamp import POLE_FARADS, OpAmp
from hopwire.devices.source import Sources, reference_chip_definition
from hopwire.devices.switch import Switches, ideal_switch_definition
from hopwire.errors import InputError
from hopwire.vendors.blocks import Block
from hopwire.vendors.datasheets import ASSUMED_OFFSET
from hopwire.vendors.netlists.drawn import DrawnPart
from hopwire.vendors.netlists.hierarchy import Element
from hopwire.vendors.netlists.words import NUMBER, split, value_of, with_assignments
from hopwire.vendors.part_file import known_parts

_TOKEN = re.compile(rf"(?P<number>(?<![\w.])-?(?:{NUMBER.pattern}))|[\w.]+|\S", re.ASCII)
_SAME_NUMBER = 1e-6
_MOST_LINES = 20
"""None of them is longer, so a larger subcircuit need not be examined."""


class _Outline(NamedTuple):
    """A subcircuit without its names or the order of its lines, and with its numbers apart."""

    lines: tuple[str, ...]
    numbers: tuple[tuple[float, ...], ...]

    def matches(self, other: "_Outline") -> bool:
        if self.lines != other.lines:
            return False
        pairs = zip(sum(self.numbers, ()), sum(other.numbers, ()), strict=True)
        return all(isclose(one, two, rel_tol=_SAME_NUMBER) for one, two in pairs)


def own_part(call: Element, block: Block, stated: OpAmp | None) -> DrawnPart | None:
    """Return the part that a call is, if its subcircuit is one of Hopwire's.

    An op-amp that has the figures of the `stated` one, or of a known part, has its ratings too.
    """
    _, nodes = call.called
    if len(block.statements) > _MOST_LINES or len(nodes) != len(block.pins):
        return None
    outline = _outline(tuple(statement.text for statement in block.statements))
    defaults = with_assignments(split(block.statements[0].text))[1]

    def part(table: Any, pins: Iterable[str], model: Any = None, **columns: str) -> DrawnPart:
        texts = defaults | call.parameters
        values = {column: call.number(texts.get(key, "0")) for column, key in columns.items()}
        wiring = dict(zip(pins, nodes, strict=True))
        return DrawnPart(table, call.name, call.statement.place, wiring, values, model)

    if outline.matches(_outline_of(reference_chip_definition)):
        return part(Sources, ("supply", "node"), value="volts")
    if outline.matches(_outline_of(ideal_switch_definition)):
        return part(Switches, ("a", "b", "control"), value="ron", level="level")
    for chip in SWITCHES:
        if outline.matches(_outline_of(chip.spice_definition, "switch")):
            leakage = call.number((defaults | call.parameters).get("leakage", "0"))
            if isclose(leakage, chip.leakage, rel_tol=_SAME_NUMBER):
                return part(Switches, Switches.pins, chip, value="ron", level="level")
    opamp = _opamp(outline, stated)
    return part(Amplifiers, ("plus", "minus", "high", "low", "out"), opamp) if opamp else None


@lru_cache(maxsize=16)
def _opamp(outline: _Outline, stated: OpAmp | None) -> OpAmp | None:
    if outline.lines != _outline_of(OpAmp().spice_definition, "opamp").lines:
        return None
    for opamp in _candidates(outline, stated):
        # The deck of a network is a DC sweep, which has these limits lifted.
        for written in (opamp, opamp.without_limits("slew_rate", "current_limit")):
            if outline.matches(_outline_of(written.spice_definition, "opamp")):
                return opamp
    return None


def _candidates(outline: _Outline, stated: OpAmp | None) -> Iterator[OpAmp]:
    """Yield the op-amps that a macromodel may be of, and last the one that its numbers give."""
    yield from filter(None, [stated])
    yield from (part.opamp for part in known_parts().values())
    yield OpAmp()

    def numbers_of(pattern: str) -> tuple[float, ...]:
        lines = zip(outline.lines, outline.numbers, strict=True)
        return next(numbers for line, numbers in lines if re.search(pattern, line))

    _, slewing, per_volt = numbers_of(r"^b # inner .*tanh")
    _, _, headroom_high, headroom_low = numbers_of(r"^b inner # .*uramp")
    limit, knee = numbers_of(r"^b pin3 pin4")
    with suppress(InputError, ZeroDivisionError):
        yield OpAmp(
            gain=numbers_of("^r ")[-1] * slewing * per_volt,
            gain_bandwidth=slewing * per_volt / (2 * pi * POLE_FARADS),
            slew_rate=slewing / POLE_FARADS,
            bias_current=numbers_of("^i pin0")[-1],
            output_resistance=knee / limit,
            current_limit=limit,
            headroom_high=headroom_high,
            headroom_low=headroom_low,
            supply_current=numbers_of("^b pin2 pin3")[0],
            offset=ASSUMED_OFFSET,
            offset_is_assumed=True,
        )


@lru_cache(maxsize=64)
def _outline_of(define: Any, *arguments: str) -> _Outline:
    lines = str(define(*arguments)).splitlines()
    return _outline(tuple(line for line in lines if line.strip() and not line.startswith("*")))


@lru_cache(maxsize=64)
def _outline(texts: Sequence[str]) -> _Outline:
    """Outline a subcircuit from its lines. None of Hopwire's has more than one inner node."""
    pins = with_assignments(split(texts[0].lower()))[0][2:]
    bodies = [text.lower().split()[1:] for text in texts[1:-1]]
    names = {word: "inner" for body in bodies for word in body[:2] if word != "0"}
    names |= {pin: f"pin{place}" for place, pin in enumerate(pins)}
    if list(names.values()).count("inner") > 1:
        return _Outline((), ())

    lines = []
    for text, body in zip(texts[1:-1], bodies, strict=True):
        words, numbers = [text[0].lower()], []
        for token in _TOKEN.finditer(" ".join(body)):
            number = NUMBER.search(token[0]) if token["number"] and token[0] not in names else None
            if number:
                numbers.append(-value_of(number) if token[0][0] == "-" else value_of(number))
            words.append("#" if number else names.get(token[0], token[0]))
        lines.append((" ".join(words), tuple(numbers)))
    lines.sort()
    return _Outline(tuple(line for line, _ in lines), tuple(numbers for _, numbers in lines))
