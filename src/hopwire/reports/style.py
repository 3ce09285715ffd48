"""The look that all figures share. Figures are made without pyplot, so they need no display."""

from collections.abc import Sequence
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopwire.circuits.circuit import Circuit
from hopwire.outputs import Output

ON = "#1f6fb2"
"""Blue, for a neuron that is on, and for a good outcome."""
OFF = "#b4bcc4"
"""Grey, for a neuron that is off, and for what is unknown."""
FAULT = "#d1342f"
"""Red, for a neuron with a fault, and for a wrong answer."""
HEALTHY = "#2aa876"
"""Green, for the same board without its faults."""
_GRID_LINES = "#e6e9ec"

# These limits were chosen by eye, so that texts do not overlap.
_MAX_TICKS = 30
_MAX_UPRIGHT_CHARACTERS = 2
_MAX_NAMED_FAULTS = 6


def plain_label(text: str, width: int = 14) -> str:
    """Shorten a user's label to `width` characters, and keep Matplotlib from interpreting it."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    if len(printable) > width:
        printable = printable[: width - 1] + "…"
    return printable.replace("$", r"\$")


def save(figure: Figure, output: Output) -> None:
    """Write a figure in the format that its file name ends in, marked as Hopwire's."""
    file_format = output.path.suffix.lower().removeprefix(".")
    author_key = "Software" if file_format == "png" else "Creator"
    with output.open() as file:
        figure.savefig(file, format=file_format, metadata={author_key: "Hopwire"})


def tidy(axes: Axes) -> None:
    """Give a plot a faint grid and an open frame."""
    axes.grid(color=_GRID_LINES)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def label_grid(
    axes: Axes, names: Sequence[str], rows: Sequence[str], columns: Sequence[str]
) -> None:
    """Label a grid of neurons. `names` say what its rows and its columns stand for."""
    for axis, name, labels in zip((axes.yaxis, axes.xaxis), names, (rows, columns), strict=True):
        ticks = range(0, len(labels), ceil(len(labels) / _MAX_TICKS))
        axis.set_ticks(ticks, [plain_label(labels[index]) for index in ticks], fontsize=8)
        axis.set_label_text(plain_label(name))
    if max(map(len, columns)) > _MAX_UPRIGHT_CHARACTERS:
        axes.tick_params(axis="x", rotation=90)


def title_with_faults(headline: str, circuit: Circuit) -> str:
    """Return a figure's title, with a second line that names the circuit's first few faults."""
    if not circuit.faults:
        return headline
    names = [fault.name for fault in circuit.faults[:_MAX_NAMED_FAULTS]]
    if len(circuit.faults) > len(names):
        names.append(f"and {len(circuit.faults) - len(names)} more")
    return headline + "\n" + "   ".join(names)
