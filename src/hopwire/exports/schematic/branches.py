"""Parts in series between two nets, and how they are drawn along a wire."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from hopwire.exports.components import Kind, Stage
from hopwire.exports.schematic.figure import LINE_PITCH, Figure, Placed, label_length, text_width
from hopwire.exports.schematic.symbols import DOWN, LEFT, RIGHT, UP

_TWO_PIN_KINDS = (Kind.RESISTOR, Kind.CAPACITOR, Kind.DIODE, Kind.SCHOTTKY, Kind.FUSE)
_LEAST_SLOT = 10
_TEXT_ROOM = 2
_WORD_GAP = 1.2
_HANGING_PITCH = 10
_CONTROL_DROP = 4
"""From a switch's contacts to the label of its logic input."""


class Branch(NamedTuple):
    """Parts in series. `nets` has the net before each, and then that after the last."""

    parts: tuple[Placed, ...]
    nets: tuple[str, ...]

    @classmethod
    def of(cls, part: Placed) -> "Branch":
        """Return the branch of one part, from its first pin to its second."""
        return cls((part,), tuple(part.nets[:2]))

    @property
    def ends(self) -> set[str]:
        """The two nets that it joins."""
        return {self.nets[0], self.nets[-1]}

    @property
    def kind(self) -> Kind:
        """What its parts are."""
        assert self.parts[0].component
        return self.parts[0].component.kind

    def starting_at(self, net: str) -> "Branch":
        """Return it with one of its ends first."""
        return self if self.nets[0] == net else Branch(self.parts[::-1], self.nets[::-1])

    def ending_at(self, net: str) -> "Branch":
        """Return it with one of its ends last."""
        return self if self.nets[-1] == net else Branch(self.parts[::-1], self.nets[::-1])

    @property
    def length(self) -> int:
        """The room that it needs along a horizontal wire."""
        texts = [_line_width(part) + 2 for part in self.parts]
        controls = [2 * label_length(net) + 2 for part in self.parts for net in part.nets[2:]]
        joint = max((label_length(net) + 1 for net in self.nets[1:-1]), default=0)
        return len(self.parts) * 2 * ceil((max(_LEAST_SLOT, *texts, *controls) + joint) / 2)

    @property
    def above(self) -> float:
        """The room that it needs above a horizontal wire, with its texts."""
        return _body_height(self.parts[0]) + _TEXT_ROOM

    @property
    def below(self) -> float:
        """The room that it needs below a horizontal wire."""
        return _CONTROL_DROP + 1 if self.kind is Kind.SWITCH else _body_height(self.parts[0])


def branches_of(stage: Stage, joints: Collection[str]) -> list[Branch]:
    """Return a stage's two-pin parts and switches. Resistors that meet in `joints` are joined."""
    parts = [Placed.of(part) for part in stage.parts if part.kind in _TWO_PIN_KINDS]
    parts += [Placed.of(unit.package, unit=unit.index) for unit in stage.switches]
    branches = dict(enumerate(map(Branch.of, parts)))
    meeting: dict[str, set[int]] = defaultdict(set)
    for index, branch in branches.items():
        for net in branch.nets:
            meeting[net].add(index)
    for net, indices in meeting.items():
        if net in joints and len(indices) == 2:
            first, second = sorted(indices)
            one, other = branches[first].ending_at(net), branches.pop(second).starting_at(net)
            branches[first] = Branch(one.parts + other.parts, one.nets + other.nets[1:])
            meeting[other.nets[-1]].discard(second)
            meeting[other.nets[-1]].add(first)
    return list(branches.values())


def longest(branches: Iterable[Branch]) -> int:
    """Return the room that the longest of some branches needs along a wire."""
    return max((branch.length for branch in branches), default=0)


def stacked(branches: Sequence[Branch]) -> list[int]:
    """Return the y of each of some horizontal branches, one below the other from 0 on."""
    ys = [0]
    for upper, lower in pairwise(branches):
        ys.append(ys[-1] + 2 * ceil((upper.below + lower.above) / 2))
    return ys[: len(branches)]


def draw_across(figure: Figure, branch: Branch, left: float, right: float, y: float) -> None:
    """Draw a branch from left to right, with each part's designator and value above it."""
    slot, reached = (right - left) / len(branch.parts), (left, y)
    for index, (part, net) in enumerate(zip(branch.parts, branch.nets, strict=False)):
        start, half, height = left + index * slot, _line_width(part) / 2, _body_height(part) + 1
        is_turned = part.nets[0] != net
        part = part._replace(
            at=(round(start + slot / 2), y),
            is_mirrored=is_turned,
            reference_at=(text_width(part.reference) / 2 - half, -height),
            value_at=(half - text_width(part.value) / 2, -height),
        )
        pins = figure.place(part)
        near, far = sorted(pins[:2])
        if index:
            joint = round(start - label_length(net) / 2), y
            figure.wire(reached, joint, (joint[0], y - 2))
            figure.label(net, (joint[0], y - 2), RIGHT)
            reached = joint
        figure.wire(reached, near)
        reached = far
        for pin, control in zip(pins[2:], part.nets[2:], strict=True):
            figure.wire(pin, (pin[0], y + _CONTROL_DROP))
            figure.end(control, (pin[0], y + _CONTROL_DROP), LEFT, "input")
    figure.wire(reached, (right, y))


def hanging(branch: Branch) -> Figure:
    """Return a branch that hangs from the origin, and ends in the symbol of its last net."""
    figure, reached = Figure(), (0.0, 0.0)
    for index, (part, net) in enumerate(zip(branch.parts, branch.nets, strict=False)):
        y = index * _HANGING_PITCH
        part = upright(part, net)._replace(at=(0, y + _HANGING_PITCH // 2))
        pins = figure.place(part)
        near, far = sorted(pins[:2])
        if index:
            figure.wire(reached, (0, y), (2, y))
            figure.label(net, (2, y), RIGHT)
        figure.wire((0, y), near)
        reached = far
        for pin, control in zip(pins[2:], part.nets[2:], strict=True):
            figure.end(control, pin, LEFT if pin[0] < 0 else RIGHT, "input")
    end = 0, len(branch.parts) * _HANGING_PITCH
    figure.wire(reached, end)
    figure.end(branch.nets[-1], end, RIGHT)
    return figure


def upright(part: Placed, upper_net: str) -> Placed:
    """Return a part turned so that one of its nets is at the top, with its texts at its right."""
    turned = part._replace(angle=DOWN if part.nets[0] == upper_net else UP)
    return turned.with_texts_from(_body_height(part) + 0.7, -LINE_PITCH / 2)


def _line_width(part: Placed) -> float:
    return text_width(part.reference) + _WORD_GAP + text_width(part.value)


def _body_height(part: Placed) -> float:
    """Return how far a part that lies along x reaches above its wire."""
    return -min(y for _, y in part.symbol.units[part.unit].extremes)
