"""One neuron in detail, and all the weights as a map.

Every stage is drawn from the netlist itself, and stages are joined by the names of their nodes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import schemdraw
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from schemdraw import elements
from scipy import sparse

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import GROUND, SHARED, Role
from hopwire.circuits.synapses import synapses
from hopwire.reports.parts import value_of
from hopwire.reports.style import label
from hopwire.settings import engineering

_PITCH, _LENGTH = 1.15, 4.0
_MAX_CONNECTIONS = 3
_MAX_CELLS = 500
_TITLES = {
    Role.SUMMER: "Summer",
    Role.INTEGRATOR: "Integrator",
    Role.OUTPUT: "Output stage",
    Role.INVERTER: "Inverter",
}


@dataclass(frozen=True)
class _Branch:
    """A two-terminal part on a node, or with no `symbol`, a note on those left out."""

    symbol: Any
    text: str
    far_end: int


def plot_schematic(circuit: Circuit) -> Figure:
    """The first working neuron with its designators and values, beside the weights as built."""
    neuron, parts = (
        0 if circuit.feeds_forward else int(circuit.energy.off.argmin()),
        circuit.amplifiers,
    )
    stages: list[int | None] = []
    for role in _TITLES:
        rows = parts.rows(role)
        stages += rows[
            np.isin(parts.neuron[rows], (neuron, SHARED if role is Role.SUMMER else neuron))
        ][:1].tolist()
        if role is Role.INTEGRATOR and not (rows.size or circuit.feeds_forward):
            stages.append(None)

    figure = Figure(figsize=(17, 9.5), layout="constrained")
    detail, overview = figure.subfigures(1, 2, squeeze=False, width_ratios=(11, 6))[0]
    detail.suptitle("Neuron {},{}".format(*circuit.position(neuron)), fontweight="bold")
    detail.supxlabel(_sources(circuit), fontsize=9)
    cells = detail.subplots(2, 2, height_ratios=(13.5, 7.5))
    for axes in cells.flat:
        axes.set_axis_off()
    for axes, row in zip(cells.flat, stages, strict=False):
        drawing = schemdraw.Drawing(canvas=axes, show=False, fontsize=9, lw=1.2)
        if row is None:
            node = int(circuit.states[neuron])
            _fan_in(drawing, circuit, _branches(circuit, node))
            drawing.add(
                elements.Line()
                .at((0, 0))
                .to((1, 0))
                .dot(open=True)
                .label(circuit.nodes[node], "right")
            )
        else:
            _amplifier(drawing, circuit, row)
        drawing.draw(show=False)
        top = drawing.get_bbox().ymax + 0.4
        axes.set(xlim=(-6, 6), ylim=(top - (13.5 if axes in cells[0] else 7.5), top))
        axes.set_title("Input node" if row is None else _TITLES[Role(parts.role[row])], fontsize=11)
    _weight_map(overview.subplots(), circuit)
    return figure


def _sources(circuit: Circuit) -> str:
    sources = circuit.sources
    return "    ".join(
        f"{circuit.nodes[node]} = {engineering(volts, 'V')}"
        + (f" until {engineering(off, 's')}" if np.isfinite(off) else "")
        for node, volts, off, role in zip(
            sources.node, sources.value, sources.off, sources.role, strict=True
        )
        if role != Role.INPUT
    )


def _branches(circuit: Circuit, node: int) -> list[_Branch]:
    branches = []
    for parts, symbol in (
        (circuit.resistors, elements.Resistor),
        (circuit.capacitors, elements.Capacitor),
        (circuit.switches, elements.Switch),
    ):
        rows = np.flatnonzero((parts.a == node) | (parts.b == node))
        hidden = rows[parts.role[rows] == Role.CONNECTION][_MAX_CONNECTIONS:]
        for row in np.setdiff1d(rows, hidden[1:]):
            if row in hidden[:1]:
                branches.append(_Branch(None, f"and {len(hidden):,} more connections", GROUND))
                continue
            value = "on reset" if parts.role[row] == Role.RESET else value_of(circuit, parts, row)
            far_end = int(parts.a[row] + parts.b[row] - node)
            branches.append(_Branch(symbol, f"{parts.designator(row)}  {value}", far_end))
    return branches


def _fan_in(drawing: Any, circuit: Circuit, branches: list[_Branch]) -> None:
    """Parts from their named nodes on the left, down a wire that starts at the origin."""
    for k, branch in enumerate(branches):
        y = -k * _PITCH
        if branch.symbol is None:
            drawing.add(elements.Label().at((-_LENGTH / 2, y + 0.2)).label(branch.text))
            continue
        drawing.add(branch.symbol().endpoints((-_LENGTH, y), (0, y)).label(branch.text, ofst=0.05))
        drawing.add(elements.Dot().at((0, y)))
        _terminal(drawing, circuit, branch.far_end, (-_LENGTH, y), "left")
    if len(branches) > 1:
        drawing.add(elements.Line().endpoints((0, 0), (0, -(len(branches) - 1) * _PITCH)))


def _amplifier(drawing: Any, circuit: Circuit, row: int) -> None:
    parts = circuit.amplifiers
    minus, out = int(parts.minus[row]), int(parts.out[row])
    symbol = drawing.add(elements.Opamp(sign=minus != GROUND).right().anchor("in1").at((1.6, 0)))
    name = f"{parts.designator(row)}\n{label(value_of(circuit, parts, row), 30)}"
    drawing.add(elements.Label().at((3, -2.7)).label(name))
    end = (_LENGTH + 0.5, symbol.out.y)
    drawing.add(elements.Line().endpoints(symbol.out, end))
    _terminal(drawing, circuit, out, end, "right")
    plus = symbol.in2 if minus != GROUND else (1.6, symbol.out.y)
    drawing.add(elements.Line().endpoints(plus, (plus[0] - 0.5, plus[1])))
    _terminal(
        drawing,
        circuit,
        int(parts.plus[row]),
        (plus[0] - 0.5, plus[1]),
        "bottom" if minus != GROUND else "left",
    )
    for pin, anchor, dy in (
        (parts.high, symbol.vd, 0.3),
        (parts.low, symbol.vs, -0.3),
        (parts.inverse, symbol.n2a, 0),
    ):
        if pin[row] != GROUND:
            tip = (anchor.x, anchor.y + dy) if dy else (end[0], anchor.y)
            drawing.add(elements.Line().endpoints(anchor, tip))
            _terminal(drawing, circuit, int(pin[row]), tip, "right")
    if minus == GROUND:
        return
    branches = _branches(circuit, minus)
    _fan_in(drawing, circuit, [branch for branch in branches if branch.far_end != out])
    drawing.add(elements.Line().endpoints((0, 0), symbol.in1))
    for k, branch in enumerate((b for b in branches if b.far_end == out), 1):
        y = k * _PITCH + 0.1
        drawing.add(
            branch.symbol().endpoints((0, y), (_LENGTH + 0.1, y)).label(branch.text, ofst=0.05)
        )
        for x, base in ((0, 0), (_LENGTH + 0.1, symbol.out.y)):
            drawing.add(
                elements.Line().endpoints((x, y), (x, base if k == 1 else y - _PITCH)).dot()
            )


def _terminal(drawing: Any, circuit: Circuit, node: int, where: Any, side: str) -> None:
    if node == GROUND:
        drawing.add(elements.Ground().right().at(where).scale(0.7))
    else:
        drawing.add(elements.Dot(open=True).right().at(where).label(circuit.nodes[node], side))


def _loops(circuit: Circuit) -> tuple[sparse.coo_array, dict[str, str]]:
    built = circuit.sizing.built
    sources = f"from neuron, then {'summers, ' * bool(built.summers.nnz)}reference"
    return built.neurons.tocoo() / circuit.sizing.unit, {
        "ylabel": "into neuron, row by row",
        "xlabel": sources,
    }


def _layers(circuit: Circuit) -> tuple[sparse.coo_array, dict[str, str]]:
    rows, layers, neurons, sources = synapses(circuit)
    before = np.cumsum([0, *(len(layer.bias) for layer in circuit.network.layers)])
    inverted = np.array([name[0] == "n" or name == "ref_neg" for name in circuit.nodes])
    siemens = (1 - 2 * inverted[circuit.resistors.b[rows]]) / circuit.resistors.value[rows]
    weights = sparse.coo_array((siemens, (before[layers - 1] + neurons - 1, sources)))
    return weights, {
        "ylabel": "into neuron, layer by layer",
        "xlabel": "from reference, then the layer's inputs",
    }


def _weight_map(axes: Axes, circuit: Circuit) -> None:
    """Conductances. In a large circuit, a cell shows the strongest of several."""
    weights, labels = (_layers if circuit.feeds_forward else _loops)(circuit)
    step = -(-weights.shape[1] // _MAX_CELLS)
    grid = np.zeros([-(-length // step) for length in weights.shape])
    order = np.argsort(np.abs(weights.data))
    grid[weights.row[order] // step, weights.col[order] // step] = 1e6 * weights.data[order]
    most = np.abs(grid).max()
    image = axes.imshow(
        grid,
        cmap="RdBu",
        norm=SymLogNorm(most / 30, vmin=-most, vmax=most),
        extent=(0.5, grid.shape[1] * step + 0.5, grid.shape[0] * step + 0.5, 0.5),
        interpolation="nearest",
    )
    axes.set(title="Weights", **labels)
    axes.figure.colorbar(
        image,
        ax=axes,
        location="bottom",
        shrink=0.8,
        format="%g",
        label="µS; negative from the inverted output",
    )
