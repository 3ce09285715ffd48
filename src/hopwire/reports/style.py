"""The look that all figures share. Figures are made without pyplot, so they need no display."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopwire.circuits.circuit import Circuit
from hopwire.outputs import Output

ON, OFF, FAULT, HEALTHY = "#1f6fb2", "#b4bcc4", "#d1342f", "#2aa876"

_MAX_TICKS = 30
_MAX_NAMED_FAULTS = 6


def label(text: str, width: int = 14) -> str:
    """A user's label as short plain text: never mathematics, never control characters."""
    plain = "".join(c if c.isprintable() else " " for c in text)
    return (plain if len(plain) <= width else plain[: width - 1] + "…").replace("$", r"\$")


def save(figure: Figure, output: Output) -> None:
    """Write a figure in the format that its file name ends in, marked as Hopwire's."""
    kind = output.path.suffix.lower().removeprefix(".")
    with output.open() as file:
        author = "Software" if kind == "png" else "Creator"
        figure.savefig(file, format=kind, metadata={author: "Hopwire"})


def tidy(axes: Axes) -> None:
    """A faint grid and an open frame."""
    axes.grid(color="#e6e9ec")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def label_grid(
    axes: Axes, names: Sequence[str], rows: Sequence[str], columns: Sequence[str]
) -> None:
    """Put a problem's own labels round its grid of neurons."""
    for axis, name, labels in zip((axes.yaxis, axes.xaxis), names, (rows, columns), strict=True):
        shown = range(0, len(labels), -(-len(labels) // _MAX_TICKS))
        axis.set_ticks(shown, [label(labels[index]) for index in shown], fontsize=8)
        axis.set_label_text(label(name))
    if max(map(len, columns)) > 2:
        axes.tick_params(axis="x", rotation=90)


def fault_names(circuit: Circuit) -> str:
    """The first few, for a title."""
    names = [damage.name for damage in circuit.damage]
    if len(names) > _MAX_NAMED_FAULTS:
        names[_MAX_NAMED_FAULTS:] = [f"and {len(names) - _MAX_NAMED_FAULTS} more"]
    return "   ".join(names)
