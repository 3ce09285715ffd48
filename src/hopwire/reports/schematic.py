"""The schematic: the stages of one neuron in detail, beside a map of all the weights."""

from math import ceil, isfinite

import numpy as np
from matplotlib.figure import Figure, SubFigure

from hopwire.circuits.circuit import Circuit
from hopwire.devices.parts import SHARED, Parts
from hopwire.devices.roles import Role
from hopwire.reports.stage_drawing import StageDrawing
from hopwire.reports.weight_map import draw_weight_map
from hopwire.settings import engineering

_STAGE_TITLES = {
    Role.SUMMER: "Summer",
    Role.TIMING: "Input node",
    Role.INTEGRATOR: "Integrator",
    Role.LIMITER: "Limiter",
    Role.OUTPUT: "Output stage",
    Role.INVERTER: "Inverter",
    Role.REFERENCE: "Reference",
}
"""The stages that a neuron may have, by the roles of their blocks, in the order of the signal."""
_UNLISTED_SOURCES = (Role.INPUT, Role.CONVERTER, Role.FUSE)
_SHARED_STAGES = (Role.SUMMER, Role.REFERENCE)

_PANEL_HEIGHTS = 13.5, 8.0
"""In schemdraw's units. The first stages have the most branches, and get the taller panels."""
_PANEL_INCHES, _MAP_INCHES, _HEIGHT_INCHES = 6, 6, 9.5
_LEAST_COLUMNS = 2


def plot_schematic(circuit: Circuit) -> Figure:
    """Draw one neuron with its designators and values, beside a map of all the weights as built.

    The neuron is the first that is not switched off. Each of its stages is drawn from the netlist,
    and the stages are joined by the names of their nodes, which are those of the deck.

    Args:
        circuit: What `build` returned.

    Returns:
        A Matplotlib figure, which needs no display.

    Example:
        >>> hw.plot_schematic(circuit).savefig("neuron.pdf")
    """
    neuron = _first_working_neuron(circuit)
    stages = _stages(circuit, neuron)
    columns = max(ceil(len(stages) / len(_PANEL_HEIGHTS)), _LEAST_COLUMNS)
    widths = columns * _PANEL_INCHES, _MAP_INCHES
    figure = Figure(figsize=(sum(widths), _HEIGHT_INCHES), layout="constrained")
    detail, overview = figure.subfigures(1, 2, squeeze=False, width_ratios=widths)[0]
    detail.suptitle("Neuron {},{}".format(*circuit.position(neuron)), fontweight="bold")
    _draw_stages(detail, circuit, stages, columns)
    draw_weight_map(overview.subplots(), circuit.weight_map())
    return figure


def _first_working_neuron(circuit: Circuit) -> int:
    """Return the first neuron whose output no switch holds at ground."""
    switches = circuit.switches
    is_switched_off = np.zeros(circuit.neurons, bool)
    is_switched_off[switches.neuron[switches.rows(Role.DISABLE)]] = True
    return int(is_switched_off.argmin())


def _draw_stages(
    figure: SubFigure, circuit: Circuit, stages: list[tuple[Role, int]], columns: int
) -> None:
    figure.supxlabel(_list_of_sources(circuit), fontsize=9)
    panels = figure.subplots(len(_PANEL_HEIGHTS), columns, height_ratios=_PANEL_HEIGHTS).ravel()
    for axes in panels:
        axes.set_axis_off()

    heights = np.repeat(_PANEL_HEIGHTS, columns)
    for axes, height, (role, main_part) in zip(panels, heights, stages, strict=False):
        drawing = StageDrawing(axes, circuit.netlist)
        if role is Role.TIMING:
            drawing.add_passive_node(int(circuit.capacitors.a[main_part]))
        else:
            drawing.add_amplifier(main_part)
        drawing.finish(title=_STAGE_TITLES[role], height=height)


def _stages(circuit: Circuit, neuron: int) -> list[tuple[Role, int]]:
    """Return the role of each stage that a neuron has, and the row of the stage's main part.

    The main part of a passive input node is its capacitor, and that of any other stage is its
    amplifier. Of the summers and the references that all neurons share, the first stands for all.
    """
    stages = []
    for role in _STAGE_TITLES:
        parts: Parts = circuit.capacitors if role is Role.TIMING else circuit.amplifiers
        is_original = (parts.role == role) & (parts.copy == 0)
        rows = np.flatnonzero(is_original & (parts.neuron == neuron))
        if role in _SHARED_STAGES and not rows.size:
            rows = np.flatnonzero(is_original & (parts.neuron == SHARED))[:1]
        for row in rows.tolist():
            if circuit.netlist.block_of(type(parts), row).role is role:
                stages.append((role, row))
    return stages


def _list_of_sources(circuit: Circuit) -> str:
    """Return a line with the voltage of each supply, reference and control line."""
    sources, texts = circuit.sources, []
    for row in np.flatnonzero(~np.isin(sources.role, _UNLISTED_SOURCES)).tolist():
        text = f"{circuit.nodes[sources.node[row]]} = {engineering(sources.volts[row], 'V')}"
        pulse = circuit.stimulus.pulses.get(row)
        if pulse is not None and isfinite(pulse.off):
            text += f" until {engineering(pulse.off, 's')}"
        texts.append(text)
    return "    ".join(texts)
