"""Route a placed board by negotiated congestion (PathFinder, McMurchie and Ebeling, 1995).

At first, nets may share nodes of the grid. Those that do are routed again, with the shared nodes
dearer each time, until none is shared. Every cost is a whole number, so every machine finds the
same tracks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby, pairwise
from math import ceil, floor

import numpy as np

from hopwire.arrays import Ints
from hopwire.exports.components import GROUND_NET
from hopwire.exports.footprints import Box, Pad, Point
from hopwire.exports.layout import rules
from hopwire.exports.layout.board import Layout, Track, Via
from hopwire.exports.layout.maze import BLOCKED, FREE, Maze, Request, cheapest_path
from hopwire.exports.layout.placement import CORNER
from hopwire.exports.layout.rules import GRID, SIGNAL_LAYERS, TOP

_MOST_ROUNDS = 80
_FIRST_PRESSURE, _MOST_PRESSURE, _PRESSURE_GROWTH = 10, 200, 1.5
_HISTORY_PER_PRESSURE = 0.3
"""A node that stays shared soon costs more than pushing a third net out of the way."""
_RIM = 3
"""No track comes within this many steps of the edge."""
_TRACK_HALO = rules.CLEARANCE + rules.PAD_TRACK / 2
_VIA_HALO = rules.CLEARANCE + rules.VIA / 2
_HOLE_HALO = 2 * rules.PLANE_CLEARANCE + rules.VIA / 2
"""A via stays this far from a header's pad, so that their holes in the plane do not meet."""
_ROUNDING = 1e-6


@dataclass
class _Net:
    """What is to be joined. Each ground pad is a net of its own, which only needs a via."""

    name: str
    number: int
    is_wide: bool
    terminals: list[Ints] = field(default_factory=list)
    """The nodes of each pad, and first those of any tracks that are already there."""
    stubs: list[tuple[Point, int]] = field(default_factory=list)
    """The middle of each pad on the top layer, with its node."""
    paths: list[Ints] = field(default_factory=list)
    nodes: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """All that its paths take up."""


def routed(layout: Layout, rails: Sequence[Track], supplies: set[str]) -> Layout | None:
    """Return a board with the tracks of its `rails` and all the others, or None if they do not fit.

    The nets that are among `supplies` get wide tracks.
    """
    router = _Router(layout, supplies)
    for track in rails:
        router.add_track(track)
    for part in layout.parts:
        for net, pad in part.pads():
            router.add_pad(net, pad)
    for label in (*layout.labels, *(part.label for part in layout.parts if part.label)):
        router.maze.takes_via[_cells(label.box.grown(rules.VIA_DRILL / 2))] = False
    if not router.negotiate():
        return None
    tracks = [track for net in router.nets for track in router.tracks(net)]
    vias = [via for net in router.nets for via in router.vias(net)]
    return replace(layout, tracks=(*rails, *tracks), vias=tuple(vias))


class _Router:
    def __init__(self, layout: Layout, supplies: set[str]) -> None:
        height, width = round(layout.height / GRID) + 1, round(layout.width / GRID) + 1
        self.shape = len(SIGNAL_LAYERS), height, width
        self.area, self._supplies = height * width, supplies
        self.nets: list[_Net] = []
        self._by_name: dict[str, _Net] = {}
        self._searches = count(1)

        is_open = np.zeros((height, width), bool)
        is_open[_RIM:-_RIM, CORNER + _RIM : -CORNER - _RIM] = True
        is_open[CORNER + _RIM : -CORNER - _RIM, _RIM:-_RIM] = True
        takes_via = np.zeros_like(is_open)
        takes_via[::2, ::2] = is_open[::2, ::2]
        size = len(SIGNAL_LAYERS) * self.area
        self.maze = Maze(
            owner=np.tile(np.where(is_open, FREE, BLOCKED), (len(SIGNAL_LAYERS), 1, 1)),
            takes_via=takes_via,
            users=np.zeros(self.shape, np.int64),
            history=np.zeros(self.shape, np.int64),
            is_goal=np.zeros(size, bool),
            cost=np.zeros(size, np.int64),
            parent=np.zeros(size, np.int64),
            search=np.zeros(size, np.int64),
        )

    def add_track(self, track: Track) -> None:
        """Add an upright track on the top layer. All of a net's must be joined, and come first."""
        net = self._net(track.net)
        xs, ys = zip(track.start, track.end, strict=True)
        line = Box(min(xs), min(ys), max(xs), max(ys))
        self._claim(net.number, line.grown(track.width / 2), slice(TOP, TOP + 1), _VIA_HALO)
        rows, columns = np.mgrid[_cells(line.grown(2 * _ROUNDING))]
        earlier = net.terminals[0] if net.terminals else np.empty(0, np.int64)
        net.terminals = [np.union1d(earlier, self._node(TOP, rows, columns))]

    def add_pad(self, name: str | None, pad: Pad) -> None:
        """Add a pad, as an obstacle to the other nets and a terminal of its own."""
        box = Box.around(*pad[:4])
        layers = slice(None) if pad.drill else slice(TOP, TOP + 1)
        via_halo = _HOLE_HALO if pad.drill else _VIA_HALO
        if name is None or (name == GROUND_NET and pad.drill):  # the plane joins such a pin
            self._claim(BLOCKED, box, layers, via_halo)
            return
        net, row, column = self._net(name), round(pad.y / GRID), _column_of(pad.x)
        self._claim(net.number, box, layers, via_halo)
        nodes = self._node(np.arange(len(SIGNAL_LAYERS))[layers], row, column)
        net.terminals.append(nodes)
        if not pad.drill:
            net.stubs.append(((pad.x, pad.y), int(nodes[0])))

    def negotiate(self) -> bool:
        """Route every net, and tell whether they all found room."""
        users, pressure = self.maze.users.reshape(-1), float(_FIRST_PRESSURE)
        due = sorted(self.nets, key=self._span)
        for _ in range(_MOST_ROUNDS):
            for net in due:
                users[net.nodes] -= 1
                if not self._route(net, int(pressure)):
                    return False
                users[net.nodes] += 1
            due = sorted((net for net in self.nets if (users[net.nodes] > 1).any()), key=self._span)
            if not due:
                return True
            self.maze.history[self.maze.users > 1] += int(_HISTORY_PER_PRESSURE * pressure)
            pressure = min(pressure * _PRESSURE_GROWTH, _MOST_PRESSURE)
        return False

    def tracks(self, net: _Net) -> Iterator[Track]:
        """Yield a net's tracks. Below the top layer, where no pad is near, corners are cut."""
        is_power = net.is_wide or net.name == GROUND_NET
        top_width = rules.PAD_TRACK if is_power else rules.TRACK
        joints = {int(node) for path in net.paths for node in path[[0, -1]]}
        for middle, node in net.stubs:
            if node in joints and not np.allclose(middle, self._point(node)):
                yield Track(net.name, SIGNAL_LAYERS[TOP], middle, self._point(node), rules.TRACK)
        for path in net.paths:
            for layer, run in groupby(path.tolist(), key=lambda node: node // self.area):
                buried_width = rules.WIDE_TRACK if net.is_wide else rules.TRACK
                width = top_width if layer == TOP else buried_width
                for start, end in pairwise(self._corners(list(run), joints, layer != TOP)):
                    yield Track(net.name, SIGNAL_LAYERS[layer], start, end, width)

    def vias(self, net: _Net) -> list[Via]:
        """Return a net's vias."""
        return [
            Via(net.name, *self._point(place)) for place in self._layer_changes(net.paths).tolist()
        ]

    def _net(self, name: str) -> _Net:
        if name == GROUND_NET or name not in self._by_name:
            self._by_name[name] = _Net(name, len(self.nets), name in self._supplies)
            self.nets.append(self._by_name[name])
        return self._by_name[name]

    def _claim(self, owner: int, copper: Box, layers: slice, via_halo: float) -> None:
        """Keep other nets' tracks, and all vias, away from some copper."""
        near = self.maze.owner[(layers, *_cells(copper.grown(_TRACK_HALO)))]
        near[:] = np.where((near == FREE) | (near == owner), owner, BLOCKED)
        self.maze.takes_via[_cells(copper.grown(via_halo))] = False

    def _route(self, net: _Net, pressure: int) -> bool:
        """Grow a tree from a net's first terminal, by the nearest terminal each time."""
        to_plane, is_goal = net.name == GROUND_NET, self.maze.is_goal
        tree, *left = [net.terminals[0], *net.terminals] if to_plane else net.terminals
        net.paths = []
        while left:
            rows, columns = np.divmod(tree % self.area, self.shape[2])
            own = np.divmod(np.array([nodes[0] for nodes in left]) % self.area, self.shape[2])
            distance = np.abs(own[0][:, None] - rows) + np.abs(own[1][:, None] - columns)
            terminal, nearest = np.unravel_index(distance.argmin(), distance.shape)
            starts = left.pop(terminal)
            goal = int(rows[nearest]), int(columns[nearest])
            request = Request(
                next(self._searches), net.number, net.is_wide, to_plane, *goal, pressure
            )
            is_goal[tree] = not to_plane
            path = cheapest_path(self.maze, starts, request)
            is_goal[tree] = False
            if not path.size:
                return False
            net.paths.append(path)
            tree = np.union1d(tree, np.append(starts, self._taken_by([path])))
        net.nodes = self._taken_by(net.paths)
        return True

    def _taken_by(self, paths: Sequence[Ints]) -> Ints:
        """Return the nodes of some paths, with those of their vias on every layer."""
        vias = self._layer_changes(paths) + self.area * np.arange(len(SIGNAL_LAYERS))[:, None]
        return np.unique(np.concatenate([*paths, vias.ravel()]))

    def _layer_changes(self, paths: Sequence[Ints]) -> Ints:
        nodes = [path[1:][np.abs(np.diff(path)) >= self.area] for path in paths]
        return np.unique(np.concatenate([np.empty(0, np.int64), *nodes]) % self.area)

    def _corners(self, run: list[int], joints: set[int], may_cut: bool) -> list[Point]:
        """Return the ends of a run of nodes, and where it turns."""
        points = [self._point(run[0])]
        for before, node, after in zip(run, run[1:], run[2:], strict=False):
            if node - before == after - node:
                continue
            if may_cut and node not in joints:
                points += [self._half_way(before, node), self._half_way(node, after)]
            else:
                points.append(self._point(node))
        return [point for point, _ in groupby([*points, self._point(run[-1])])]

    def _span(self, net: _Net) -> tuple[int, int]:
        """Short nets go first, since they have the fewest ways round."""
        rows, columns = np.divmod(np.concatenate(net.terminals) % self.area, self.shape[2])
        return int(np.ptp(rows) + np.ptp(columns)), net.number

    def _node(self, layer: int | Ints, row: int | Ints, column: int | Ints) -> Ints:
        return np.ravel(layer * self.area + row * self.shape[2] + column)

    def _point(self, node: int) -> Point:
        row, column = divmod(node % self.area, self.shape[2])
        return GRID * column, GRID * row

    def _half_way(self, one: int, other: int) -> Point:
        (x, y), (other_x, other_y) = self._point(one), self._point(other)
        return (x + other_x) / 2, (y + other_y) / 2


def _cells(box: Box) -> tuple[slice, slice]:
    """Return the rows and the columns of the grid that are inside a box, and not on its edge."""
    left, top, right, bottom = (length / GRID for length in box.grown(-_ROUNDING))
    return slice(ceil(top), floor(bottom) + 1), slice(ceil(left), floor(right) + 1)


def _column_of(x: float) -> int:
    """Return the column for a pad. One that lies half way between two gets the even one."""
    return round(round(x / GRID, 1))
