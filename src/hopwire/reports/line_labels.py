"""Names that are written on the lines of a plot, each where its line stands clear of the others."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from hopwire.arrays import Floats

# These figures were chosen by eye.
_LABEL_SIZE = np.array([0.075, 0.085])
"""The room for one label, as shares of the width and the height of the axes."""
_PLACES_ON_A_LINE = 200
_CLEAR = 1.5
"""A place that is this many labels away from every other line is as good as any."""
_MAX_LABELS = 24


def label_lines(axes: Axes, lines: Mapping[str, Line2D]) -> None:
    """Write each name on its line, in the order given, and leave out those that find no room.

    The limits and the scales of the axes must be final.
    """
    names = list(lines)[:_MAX_LABELS]
    paths = {name: _places(axes, lines[name]) for name in names}
    taken: list[Floats] = []
    for name, places in paths.items():
        is_free = ((places > 0.5) & (places < 1 / _LABEL_SIZE - 0.4)).all(axis=1)
        for label in taken:
            is_free &= np.abs(places - label).max(axis=1) > 1
        if not is_free.any():
            continue
        others = [path for other, path in paths.items() if other != name]
        free = places[is_free][::-1]  # of equally good places, the latest is taken
        distances = KDTree(np.vstack(others)).query(free)[0] if others else np.zeros(len(free))
        taken.append(free[np.argmax(np.minimum(distances, _CLEAR))])
        x, y = taken[-1] * _LABEL_SIZE
        axes.text(
            x,
            y,
            name,
            transform=axes.transAxes,
            color=lines[name].get_color(),
            fontsize=7.5,
            ha="center",
            va="center",
            bbox={"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.9},
            in_layout=False,
        )


def _places(axes: Axes, line: Line2D) -> Floats:
    """Return evenly spaced points along a line, in units of a label's size."""
    points = (axes.transScale + axes.transLimits).transform(line.get_xydata()) / _LABEL_SIZE
    travelled = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
    even = np.linspace(0, travelled[-1], _PLACES_ON_A_LINE)
    return np.column_stack([np.interp(even, travelled, column) for column in points.T])
