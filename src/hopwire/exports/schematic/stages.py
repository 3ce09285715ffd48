"""A stage in its textbook shape.

Each branch is classed by the nodes that it joins: the summing node, the op-amp's output, and the
stage's output behind any diode. What is left is drawn as a star round the net that most of it is
on. A star of one branch is a part with a label at each end, so any stage can be drawn.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from math import ceil

from hopwire.exports.components import GROUND_NET, Component, Kind, Stage, Unit
from hopwire.exports.schematic import symbols
from hopwire.exports.schematic.branches import (
    Branch,
    branches_of,
    draw_across,
    hanging,
    longest,
    stacked,
)
from hopwire.exports.schematic.figure import Figure, Placed, label_length, text_width
from hopwire.exports.schematic.symbols import LEFT, RIGHT, Point

MOST_INPUTS = 32
"""So many fit above each other on A3. Any more go on a star of their own."""

_LEAD = 4
_TAP_GAP = 2


def draw_stage(
    stage: Stage, joints: Collection[str], rails: tuple[str, str], flagged: Collection[str] = ()
) -> list[Figure]:
    """Return the figures of a stage, of which most stages have one.

    Args:
        stage: What is to be drawn.
        joints: The nets that only join two resistors in series.
        rails: The positive and the negative rail.
        flagged: Those nets of its test points that get a power flag.
    """
    drawing = _StageDrawing(stage, joints, rails, flagged)
    figures = [drawing.amplifier(stage.opamp)] if stage.opamp else []
    figures += [drawing.reference(part) for part in stage.parts if part.kind is Kind.REFERENCE]
    while drawing.branches:
        figures.append(drawing.star())
    while drawing.test_points:
        figures.append(drawing.lone_test_point())
    return figures


def draw_opamp(figure: Figure, unit: Unit, at: Point) -> list[Point]:
    """Draw an op-amp, and return where its − input, its + input and its output are."""
    return figure.place(Placed.of(unit.package, at, unit.index).with_texts_from(0, 3.4))


def power_flag() -> Figure:
    """Return a power flag that stands on the origin."""
    figure = Figure()
    figure.place(Placed((0, 0), symbols.FLAG, symbols.FLAG.name, value_at=(0, -3)))
    return figure


class _StageDrawing:
    """What is still to be drawn of a stage. Each figure takes its own parts out of that."""

    def __init__(
        self, stage: Stage, joints: Collection[str], rails: Sequence[str], flagged: Collection[str]
    ) -> None:
        self.branches = branches_of(stage, joints)
        self.test_points = [part for part in stage.parts if part.kind is Kind.TEST_POINT]
        self._rails, self._flagged = rails, flagged

    def amplifier(self, unit: Unit) -> Figure:
        """Draw an op-amp, with its summing node at x = 0 and its − input at y = 0."""
        node, plus, drive = (unit.net(pin) for pin in ("minus", "plus", "out"))
        series = self._take(
            lambda b: b.kind is Kind.DIODE and drive in b.ends and not b.ends & {node, GROUND_NET},
            most=1,
        )
        out = series[0].starting_at(drive).nets[-1] if series else drive
        inner = self._take(lambda branch: branch.ends == {node, drive})
        outer = self._take(lambda branch: branch.ends == {node, out})

        figure = Figure()
        x = _LEAD if plus == GROUND_NET else label_length(plus) + _LEAD
        minus_pin, plus_pin, out_pin = draw_opamp(figure, unit, (x + 6, 2))
        figure.wire((0, 0), minus_pin)
        figure.wire(plus_pin, (x - 1, plus_pin[1]))
        figure.end(plus, (x - 1, plus_pin[1]), LEFT, "input")

        drive_x = max(x + 8 + ceil(max(6, text_width(unit.package.value))), longest(inner))
        out_x = max(drive_x + longest(series), longest(outer))
        level, loops = out_pin[1], [*inner, *outer][::-1]
        ys = stacked(loops)
        ys = [y - ys[-1] - 2 * ceil((loops[-1].below + 3) / 2) for y in ys]
        returns = {drive_x: [level], out_x: [level]}
        for branch, y in zip(loops, ys, strict=True):
            end = drive_x if drive in branch.ends else out_x
            draw_across(figure, branch.starting_at(node), 0, end, y)
            returns[end].append(y)
        for end, levels in returns.items():
            figure.wire(*((end, y) for y in sorted(levels)))
        figure.wire(out_pin, (drive_x, level))
        for branch in series:
            draw_across(figure, branch.starting_at(drive), drive_x, out_x, level)
            figure.wire((drive_x, level), (drive_x, level + _LEAD))
            figure.label(drive, (drive_x, level + _LEAD), RIGHT)
        self._tail(figure, out, (out_x, level))

        inputs = self._inputs(node)
        rows = stacked(inputs)
        first = max(min(ys, default=0), -max(rows, default=0))
        rows = [first + y for y in rows]
        _draw_inputs(figure, inputs, rows)
        foot = max([0, *rows]) + _LEAD
        figure.wire(*((0, y) for y in sorted({0, foot, *ys, *rows})))
        figure.label(node, (0, foot), LEFT)
        return figure

    def reference(self, chip: Component) -> Figure:
        """Draw a reference chip, with a capacitor on its input and what hangs on its output."""
        figure, placed = Figure(), Placed.of(chip).with_texts_from(-5, -5)
        (supply, out, *_), (supply_pin, out_pin, *grounds) = placed.nets, figure.place(placed)
        for x, y in grounds:
            figure.wire((x, y), (x, y + 2), (0, y + 2))
        figure.ground((0, grounds[0][1] + 2))
        self._tail(figure, out, out_pin)

        x = supply_pin[0] - _TAP_GAP
        for tap in self._shunts(supply, most=1):
            x -= tap.right
            figure.add(tap, (x, 0))
        figure.wire(supply_pin, (x, 0), (x, -2))
        figure.rail(supply, (x, -2), is_positive=True)
        return figure

    def star(self) -> Figure:
        """Draw the net that most branches are on: inputs at its left, and shunts below it."""
        # Parts have the node that they feed on their first pin, so that wins a tie.
        ends = [branch.nets[place] for place in (0, -1) for branch in self.branches]
        counts = Counter(net for net in ends if net != GROUND_NET) or Counter(ends)
        hub, figure = counts.most_common(1)[0][0], Figure()
        shunts = self._shunts(hub)
        inputs = self._inputs(hub)
        rows = stacked(inputs)
        _draw_inputs(figure, inputs, rows)
        figure.wire(*((0, y) for y in rows))
        self._tail(figure, hub, (0, 0), shunts, is_open=not inputs)
        return figure

    def lone_test_point(self) -> Figure:
        """Draw a test point whose net has nothing else in the stage."""
        figure = Figure()
        self._tail(figure, str(self.test_points[0].nets[0]), (0, 0), is_open=True)
        return figure

    def _tail(
        self,
        figure: Figure,
        net: str,
        start: Point,
        shunts: Sequence[Figure] = (),
        is_open: bool = False,
    ) -> None:
        """Run a net to the right, past its shunts and test points, to its name.

        A wire that `is_open` has nothing at its start, and so begins at the first of those.
        """
        taps = [*shunts, *self._shunts(net)]
        for part in [part for part in self.test_points if part.nets[0] == net]:
            self.test_points.remove(part)
            taps.append(Figure())
            taps[-1].place(Placed.of(part)._replace(reference_at=(0, -4.4)))
            if net in self._flagged:
                taps.append(power_flag())
        (x, y), points = start, [] if is_open else [start]
        for tap in taps:
            points.append((x + _TAP_GAP - tap.left, y))
            figure.add(tap, points[-1])
            x = points[-1][0] + tap.right
        end = x + (_LEAD if net in self._rails else _TAP_GAP), y
        figure.wire(*points, end)
        if net in self._rails:
            figure.rail(net, end, is_positive=net == self._rails[0])
        else:
            figure.end(net, end, RIGHT, "output")

    def _shunts(self, net: str, most: int | None = None) -> list[Figure]:
        branches = self._take(lambda branch: branch.ends == {net, GROUND_NET}, most)
        return [hanging(branch.starting_at(net)) for branch in branches]

    def _inputs(self, net: str) -> list[Branch]:
        """Take the branches into a net. Those from ground come last."""
        branches = self._take(lambda branch: net in branch.ends, MOST_INPUTS)
        branches.sort(key=lambda branch: GROUND_NET in branch.ends)
        return [branch.ending_at(net) for branch in branches]

    def _take(self, is_wanted: Callable[[Branch], bool], most: int | None = None) -> list[Branch]:
        indices = [index for index, branch in enumerate(self.branches) if is_wanted(branch)][:most]
        return [self.branches.pop(index) for index in reversed(indices)][::-1]


def _draw_inputs(figure: Figure, inputs: Sequence[Branch], rows: Sequence[int]) -> None:
    """Draw branches from their labels to x = 0."""
    left = -longest(inputs)
    for branch, y in zip(inputs, rows, strict=True):
        draw_across(figure, branch, left, 0, y)
        figure.end(branch.nets[0], (left, y), LEFT, "input")
