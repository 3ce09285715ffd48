"""The map of how a netlist's weights differ from those of its energy."""

from textwrap import fill

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.rules.weights.comparison import compare_weights

_LINEAR_SHARE = 0.05
"""The colour scale is linear up to this share of the largest weight, and then logarithmic."""
_UNANALYSED_COLOUR = "0.7"
_LISTED, _LINE_WIDTH = 6, 150
_MOST_RINGS, _RINGED_SHARE = 12, 0.5
"""So many of the largest differences get a ring, since one cell of a large map is easily missed."""
_MOST_TICKS = 12


def plot_weights(circuit: Circuit) -> Figure:
    """Draw the weights that an energy asks for, beside a netlist's differences from them.

    Each map has a row for each neuron, a column for each output, and a last one for the bias.

    Args:
        circuit: What `build` returned for hardware that has a `netlist`.

    Returns:
        A Matplotlib figure, which needs no display.

    Raises:
        InputError: The circuit is a compiled one.
    """
    comparison = compare_weights(circuit)
    difference, largest = comparison.built - comparison.wanted, np.abs(comparison.wanted).max()
    figure = Figure(figsize=(12, 7), layout="constrained")
    left, right = figure.subplots(1, 2)
    norm = SymLogNorm(_LINEAR_SHARE * largest, vmin=-largest, vmax=largest)
    _draw(left, circuit, comparison.wanted, norm, "The energy")
    _draw(right, circuit, difference, norm, "The netlist, less the energy")
    if comparison.mistakes:
        _ring_the_largest(right, difference, comparison.tolerance * np.abs(comparison.wanted))
    ticks = [sign * share * largest for sign in (-1, 1) for share in (0, _LINEAR_SHARE, 0.25, 1)]
    label = "weight, in the energy's units; grey was not analysed"
    figure.colorbar(right.images[0], ax=[left, right], ticks=ticks, format="%.2g", label=label)

    lines = [f"{mistake.text}." for mistake in comparison.mistakes] + list(comparison.unanalysed)
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"hopwire check lists {len(lines) - _LISTED:,} more."]
    text = "\n".join(fill(line, _LINE_WIDTH) for line in lines) or "The netlist has its energy."
    figure.supxlabel(text, fontsize=10, x=0.01, ha="left", parse_math=False)
    return figure


def _draw(axes: Axes, circuit: Circuit, cells: Floats, norm: SymLogNorm, title: str) -> None:
    colours = colormaps["RdBu"].with_extremes(bad=_UNANALYSED_COLOUR)
    axes.imshow(cells, cmap=colours, norm=norm, interpolation="nearest")
    axes.axvline(circuit.neurons - 0.5, color="black", linewidth=0.8)
    axes.set(title=title, xlabel="from neuron", ylabel="into neuron")

    def name(place: float, _: object) -> str:
        return "bias" if place == circuit.neurons else "{},{}".format(*circuit.position(int(place)))

    ticks = MaxNLocator(_MOST_TICKS, integer=True).tick_values(0, circuit.neurons - 1)
    places = [tick for tick in ticks if 0 <= tick < circuit.neurons]
    room = circuit.neurons / _MOST_TICKS
    axes.set_yticks(places)
    axes.set_xticks([*(tick for tick in places if circuit.neurons - tick >= room), circuit.neurons])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(name))


def _ring_the_largest(axes: Axes, difference: Floats, allowed: Floats) -> None:
    excess = np.nan_to_num(np.abs(difference) - allowed)
    rows, columns = np.nonzero(excess > max(_RINGED_SHARE * excess.max(), 0))
    if len(rows) <= _MOST_RINGS:
        axes.scatter(columns, rows, s=220, facecolors="none", edgecolors="black", clip_on=False)
