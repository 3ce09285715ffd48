"""From the statements of a netlist to its parts and its black boxes, through every subcircuit."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from hopwire.devices.opamp import OpAmp
from hopwire.devices.source import Sources
from hopwire.devices.switch import CLOSED_VOLTS, Switches
from hopwire.errors import InputError, at
from hopwire.vendors.blocks import Block, before_parameters
from hopwire.vendors.measure import OPAMP_PINS
from hopwire.vendors.netlists import controlled, primitives
from hopwire.vendors.netlists.boxes import boxed
from hopwire.vendors.netlists.chips import ChipBench, undefined_part
from hopwire.vendors.netlists.drawn import DrawnBox, DrawnPart
from hopwire.vendors.netlists.hierarchy import GROUND_NAME, MAX_DEPTH, Element, Instance
from hopwire.vendors.netlists.own_subcircuits import own_part
from hopwire.vendors.netlists.rails import steady_volts
from hopwire.vendors.netlists.sources import corners
from hopwire.vendors.statements import Statement

MAX_ELEMENTS = 200_000
"""With every subcircuit unfolded. So many take about half a minute to read."""

_READERS: dict[str, Callable[[Element], list[DrawnPart] | None]] = {
    "r": primitives.resistor,
    "c": primitives.capacitor,
    "v": primitives.source,
    "d": primitives.diode,
    "b": controlled.amplifier,
    "e": controlled.amplifier,
}
_INSIDE_A_MODEL = "befghijmqz"
"""A subcircuit that has one of these elements, and five pins, may be the model of a chip."""
_READS_A_CURRENT = re.compile(r"(?i)^[fhw]|\bi ?\(")


class Flattener:
    """Takes the elements of a netlist apart, and collects what they are."""

    def __init__(self, bench: ChipBench, stated: OpAmp | None) -> None:
        self.parts: list[DrawnPart] = []
        self.analyses: list[Statement] = []
        self.closed_volts = CLOSED_VOLTS
        """What closes the ideal switches."""
        self.last_change = 0.0
        """The time from which on the sources in the boxes are steady, as far as that is known."""
        self._bench, self._stated, self._count = bench, stated, 0
        self._chips: list[tuple[Element, Block]] = []
        self._calls: dict[Block, int] = {}
        self._switches: list[Element] = []
        self._unknown: dict[Instance, list[Element]] = defaultdict(list)

    def add(self, elements: Sequence[Element], analyses: Iterable[Statement]) -> None:
        """Add the elements of one instance."""
        self.analyses += analyses
        self._count += len(elements)
        if self._count > MAX_ELEMENTS:
            raise _too_large(elements[0])
        sensed = _sensed_sources(elements)
        for element in elements:
            if element.letter == "x":
                self._add_call(element)
            elif element.letter == "s":
                self._switches.append(element)
            elif element.letter in _READERS and element.statement.keyword not in sensed:
                with at(element.statement.place):
                    self._keep(element, _READERS[element.letter](element))
            else:
                self._keep(element, None)

    def finish(self, outside: Sequence[DrawnPart]) -> list[DrawnBox]:
        """Decide what depends on the sources, with those from `outside`, and return the boxes."""
        self.parts += outside
        while self._chips:
            chips, self._chips, rails = self._chips, [], steady_volts(self.parts)
            for call, block in chips:
                if part := self._bench.part(call, block, {GROUND_NAME: 0.0, **rails}):
                    self.parts.append(part)
                else:
                    self.add(*call.expanded(block))
        self._add_switches()
        return [boxed(elements) for elements in self._unknown.values()]

    def _add_call(self, call: Element) -> None:
        with at(call.statement.place):
            label, nodes = call.called
            block = call.within.subcircuits.get(label.lower())
            part = own_part(call, block, self._stated) if block else undefined_part(call)
        if part:
            self.parts.append(part)
            return
        assert block is not None
        has_chips_pins = len(nodes) == len(block.pins) == len(OPAMP_PINS) and not call.parameters
        if has_chips_pins and any(line.keyword[0] in _INSIDE_A_MODEL for line in block.statements):
            self._chips.append((call, block))
        elif self._calls_within(block, call.within.subcircuits) > MAX_ELEMENTS:
            raise _too_large(call)
        else:
            self.add(*call.expanded(block))

    def _calls_within(self, block: Block, subcircuits: Mapping[str, Block], depth: int = 0) -> int:
        """Count the instances that one of a subcircuit would make, without making them."""
        if depth > MAX_DEPTH:
            return 0
        if block not in self._calls:
            self._calls[block] = 0  # one that calls itself is refused when it is unfolded
            calls = (line for line in block.statements if line.keyword.startswith("x"))
            called = (subcircuits.get(before_parameters(line.text)[-1].lower()) for line in calls)
            self._calls[block] = sum(
                1 + self._calls_within(inner, subcircuits, depth + 1) for inner in called if inner
            )
        return self._calls[block]

    def _add_switches(self) -> None:
        """Add SPICE's own switches. Those that are parts must all be closed by one voltage."""
        sources = (part for part in self.parts if part.table is Sources)
        levels = {part.pins["node"]: part.values["value"] for part in sources}
        is_settled = any(part.table is Switches and not part.model for part in self.parts)
        for element in self._switches:
            with at(element.statement.place):
                parts = primitives.switch(element, levels)
            if parts and not is_settled:
                self.closed_volts, is_settled = levels[parts[0].pins["control"]], True
            fits = parts and levels[parts[0].pins["control"]] == self.closed_volts
            self._keep(element, parts if fits else None)

    def _keep(self, element: Element, parts: list[DrawnPart] | None) -> None:
        if parts:
            self.parts += parts
            return
        self._unknown[element.within].append(element)
        if element.letter == "v":
            with at(element.statement.place):
                waveform = corners(element) or []
            self.last_change = max([self.last_change, *(corner.time for corner in waveform)])


def _too_large(element: Element) -> InputError:
    return InputError(
        f"{element.statement.place}: the netlist has over {MAX_ELEMENTS:,} elements; "
        "use a smaller one"
    )


def _sensed_sources(elements: Sequence[Element]) -> set[str]:
    """Return the names that some elements may read a current by. Such sources join their box."""
    texts = (element.statement.text.lower() for element in elements)
    readers = (text for text in texts if _READS_A_CURRENT.search(text))
    return {word for text in readers for word in re.findall(r"\bv[^\s(),]+", text)}
