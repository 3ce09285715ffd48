"""What a board has beside its stages: supply pins, spare units, headers and holes."""

from hopwire.exports.components import GROUND_NET, Component, Kind, Package, Unit
from hopwire.exports.schematic.branches import Branch, draw_across, longest, upright
from hopwire.exports.schematic.figure import Figure, Placed, label_length
from hopwire.exports.schematic.stages import draw_opamp, power_flag
from hopwire.exports.schematic.symbols import LEFT, RIGHT, symbol_of

_RAIL_Y = 8
"""A package's supply lines run this far above and below its middle."""
_FLAG_X = 12
"""From the supply pins to the power flags behind any fuses."""


def draw_supplies(package: Package) -> Figure:
    """Draw a package's supply pins, with their capacitors at x = 0 and any fuses before those."""
    figure, chip = Figure(), package.component
    capacitors = [part for part in package.supply_parts if part.kind is Kind.CAPACITOR]
    fuses = [Branch.of(Placed.of(part)) for part in package.supply_parts if part.kind is Kind.FUSE]
    unit = Placed.of(chip, unit=len(symbol_of(chip).units) - 1).with_texts_from(4, -3.4)
    high, low, *_ = unit.nets
    unit = unit._replace(at=(max(12, label_length(high) + 2 if fuses else 0), 0))
    high_pin, low_pin, *grounds = figure.place(unit)
    for x, y in grounds:
        figure.wire((x, y), (x + 1, y), (x + 1, y + 1))
        figure.ground((x + 1, y + 1))
    figure.wire((0, 0), (-4, 0), (-4, 1))
    figure.ground((-4, 1))

    for net, pin, capacitor in zip((high, low), (high_pin, low_pin), capacitors, strict=True):
        is_positive = net == high
        y, outwards = (-_RAIL_Y, -2) if is_positive else (_RAIL_Y, 2)
        placed = upright(Placed.of(capacitor, (0, y / 2)), net if is_positive else GROUND_NET)
        live, grounded = figure.place(placed)
        figure.wire(pin, (pin[0], y), (0, y), live)
        figure.wire(grounded, (0, 0))
        feed, x = net, 0
        for fuse in (fuse.ending_at(net) for fuse in fuses if net in fuse.ends):
            feed, x = fuse.nets[0], -longest(fuses) - 2
            draw_across(figure, fuse, x, 0, y)
            figure.wire((0, y), (0, y + outwards))
            figure.label(net, (0, y + outwards), RIGHT)
            flag = pin[0] + _FLAG_X, y
            figure.wire((pin[0], y), flag)
            figure.add(power_flag(), flag)
        figure.wire((x, y), (x, y + outwards / 2))
        figure.rail(feed, (x, y + outwards / 2), is_positive)
    return figure.captioned(f"{chip.designator} supplies")


def draw_spare(unit: Unit) -> Figure:
    """Draw an unused unit: an op-amp as a follower of ground, and a switch with all on ground."""
    figure = Figure()
    if unit.package.kind is Kind.OPAMP:
        minus, plus, out = draw_opamp(figure, unit, (0, 0))
        figure.wire(minus, (-8, minus[1]), (-8, -6), (8, -6), (8, 0), out)
        figure.wire((8, 0), (10, 0))
        figure.label(unit.net("out"), (10, 0), RIGHT)
        figure.wire(plus, (-8, plus[1]), (-8, 4))
        figure.ground((-8, 4))
    else:
        placed = Placed.of(unit.package, unit=unit.index).with_texts_from(-3, -4.4)
        a, b, control = figure.place(placed)
        figure.wire(a, (-6, 0), (-6, 5), (0, 5), (6, 5), (6, 0), b)
        figure.wire(control, (0, 5), (0, 6))
        figure.ground((0, 6))
    return figure.captioned("spare")


def draw_header(header: Component) -> Figure:
    """Draw a header, with a label on each pin."""
    figure, placed = Figure(), Placed.of(header).with_texts_from(-2, -4)
    for (x, y), net in zip(figure.place(placed), placed.nets, strict=True):
        end = x + (2 if x > 0 else -2), y
        figure.wire((x, y), end)
        figure.label(net, end, RIGHT if x > 0 else LEFT)
    return figure


def draw_hole(hole: Component) -> Figure:
    """Draw a mounting hole."""
    figure = Figure()
    figure.place(Placed.of(hole).with_texts_from(3, -1))
    return figure
