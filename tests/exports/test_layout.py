"""The layout, checked by geometry that knows nothing of its grid, and by a field solver."""

from itertools import combinations
from math import dist

import networkx as nx
import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy import sparse
from scipy.constants import epsilon_0
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

import hopwire as hw
from hopwire.exports.assembly import assembled
from hopwire.exports.footprints import Box
from hopwire.exports.layout import rules
from hopwire.exports.layout.board import turned_box
from hopwire.exports.layout.capacitance import FARADS_PER_MM
from hopwire.exports.layout.placement import placed
from hopwire.exports.layout.plane import plane_fill
from hopwire.exports.layout.router import routed

REAL = {"amplifier": "TL074", "supply": "12V", "series": "E96", "neuron": "integrator"}
VARIANTS = [
    {"wiring": "bus", "inputs": {"bits": 8}},
    {"amplifier": "TL072", "in_series": {"bias": 2}},
    {"wiring": "bus", "fuses": True, "backup_supplies": True},
    {"amplifier": "TL071", "wiring": "bus", "copies": {"neurons": 2}},
]
SAMPLE_STEP = 0.05


def assembly_of(seed):
    hardware = hw.Hardware(**REAL | VARIANTS[seed % len(VARIANTS)])
    return assembled(
        hw.build(hw.Assignment.random(3 if seed == 0 else 2, seed), hardware), hw.Campaign(), ""
    )


def overlap(one, other):
    across = min(one.right, other.right) - max(one.left, other.left)
    return across > 1e-6 and min(one.bottom, other.bottom) - max(one.top, other.top) > 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_every_component_is_placed_once_on_the_board_and_clear_of_the_others(seed):
    assembly = assembly_of(seed)
    layout, _ = placed(assembly)
    assert sorted(part.component.designator for part in layout.parts) == sorted(assembly.components)
    boxes = []
    for part in layout.parts:
        left, top, right, bottom = turned_box(part.component.footprint.extent, part.angle)
        boxes.append(Box(part.x + left, part.y + top, part.x + right, part.y + bottom).grown(0.2))
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    assert min(*lefts, *tops, layout.width - max(rights), layout.height - max(bottoms)) > 0.5

    where = {part.component.designator: part for part in layout.parts}
    for package in (package for section in assembly.sections for package in section.packages):
        pads = list(where[package.component.designator].pads())
        for capacitor in package.supply_parts[:2]:
            net, pad = next(where[capacitor.designator].pads())
            assert min(dist(pad[:2], own[:2]) for name, own in pads if name == net) < 15


def copper_of(layout):
    """Return each piece of copper as its net, its layers, points on its spine, and its radius."""
    pieces = []
    for track in layout.tracks:
        points = np.linspace(track.start, track.end, 2 + int(dist(*track[2:4]) / SAMPLE_STEP))
        pieces.append((track.net, [track.layer], points, track.width / 2))
    for via in layout.vias:
        pieces.append((via.net, rules.SIGNAL_LAYERS, np.array([via[1:]]), rules.VIA / 2))
    for part in layout.parts:
        for number, (net, pad) in enumerate(part.pads()):
            layers = rules.SIGNAL_LAYERS if pad.drill else rules.SIGNAL_LAYERS[:1]
            name = net or f"{part.component.designator}.{number}"
            if pad.shape == "circle":
                pieces.append((name, layers, np.array([pad[:2]]), pad.width / 2))
            else:
                left, top, right, bottom = Box.around(*pad[:4])
                grid = np.mgrid[left:right:12j, top:bottom:12j].reshape(2, -1).T
                pieces.append((name, layers, grid, 0))
    return pieces


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_each_net_is_one_piece_of_copper_and_keeps_clear_of_the_others(seed):
    assembly = assembly_of(seed)
    layout = routed(*placed(assembly), set(assembly.rails))
    pieces = copper_of(layout)
    joined = nx.Graph()
    joined.add_nodes_from(range(len(pieces)))
    for layer in rules.SIGNAL_LAYERS:
        own = [k for k, piece in enumerate(pieces) if layer in piece[1]]
        points = np.vstack([pieces[k][2] for k in own])
        piece = np.repeat(own, [len(pieces[k][2]) for k in own])
        radius = np.array([each[3] for each in pieces])[piece]
        pairs = KDTree(points).query_pairs(rules.SPINE, output_type="ndarray")
        one, other = pairs[piece[pairs[:, 0]] != piece[pairs[:, 1]]].T
        gap = np.hypot(*(points[one] - points[other]).T) - radius[one] - radius[other]
        nets = np.unique([each[0] for each in pieces], return_inverse=True)[1][piece]
        assert gap[nets[one] != nets[other]].min() >= rules.CLEARANCE
        joined.add_edges_from(np.unique(np.c_[piece[one], piece[other]][gap <= 0], axis=0).tolist())

    groups = list(nx.connected_components(joined))
    names = [pieces[min(group)][0] for group in groups]
    signals = [name for name in names if name != "GND"]
    assert len(signals) == len(set(signals))
    for group, name in zip(groups, names, strict=True):
        assert name != "GND" or any(len(pieces[k][1]) > 1 for k in group)  # it reaches the plane

    plane, circle = Polygon(plane_fill(layout)), np.exp(1j * np.linspace(0.1, 6.2, 16))
    ring = (rules.VIA / 2 + rules.PLANE_CLEARANCE) * np.c_[circle.real, circle.imag]
    for via in layout.vias:
        assert (plane.contains_points(ring + via[1:]) == (via.net == "GND")).all()
    widths = [(t.width, dist(t.start, t.end)) for t in layout.tracks if t.net in assembly.rails]
    assert np.average(np.transpose(widths)[0], weights=np.transpose(widths)[1]) > 2 * rules.TRACK


def solved_farads_per_mm(below, above):
    """Solve Laplace's equation round a track with grounded neighbours, by finite differences.

    A solid ground lies `below` it, through the laminate, and another `above` it. None is air.
    """
    step, air = 0.0125, 2.0
    columns, thickness = round(rules.GRID / step) + 1, round(rules.COPPER / step)
    under, over = round(below / step), round((above or air) / step)
    rows = under + thickness + over + 1
    permittivity = np.full((rows, columns), rules.PERMITTIVITY)
    if above is None:
        permittivity[under + thickness + 2 :] = 1  # beyond a thin solder mask

    volts, half = np.full((rows, columns), np.nan), round(rules.TRACK / 2 / step)
    volts[[0, -1]] = 0
    volts[under : under + thickness + 1, : half + 1] = 1
    volts[under : under + thickness + 1, -half - 1 :] = 0
    index = np.arange(volts.size).reshape(volts.shape)
    one = np.r_[index[:, :-1].ravel(), index[:-1].ravel()]
    other = np.r_[index[:, 1:].ravel(), index[1:].ravel()]
    weight = (permittivity.flat[one] + permittivity.flat[other]) / 2
    coupling = sparse.coo_array((weight, (one, other)), (volts.size,) * 2)
    laplacian = sparse.csgraph.laplacian((coupling + coupling.T).tocsr()).tocsr()
    volts, free = volts.ravel(), np.isnan(volts).ravel()
    volts[free] = spsolve(laplacian[free][:, free], -laplacian[free][:, ~free] @ volts[~free])
    return 2 * epsilon_0 * 1e-3 * weight @ (volts[one] - volts[other]) ** 2  # both halves


@pytest.mark.parametrize(
    ("layer", "below", "above"),
    [
        ("F.Cu", rules.PREPREG, None),
        ("In2.Cu", rules.CORE, rules.PREPREG),
        ("B.Cu", rules.PREPREG, None),
    ],
)
def test_a_tracks_capacitance_is_that_of_the_field_with_neighbours_all_round(layer, below, above):
    assert FARADS_PER_MM[layer] == pytest.approx(
        solved_farads_per_mm(below, above), rel=0.05, abs=0
    )
