"""The schematic: the stages of one neuron in detail, beside a map of all the weights."""

from math import isfinite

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
    Role.OUTPUT: "Output stage",
    Role.INVERTER: "Inverter",
}
"""The stages that a neuron may have, by the roles of their blocks, in the order of the signal."""

_PANEL_HEIGHTS = 13.5, 7.5
"""In schemdraw's units. The first two stages have the most branches, and get the taller panels."""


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
    figure = Figure(figsize=(17, 9.5), layout="constrained")
    detail, overview = figure.subfigures(1, 2, squeeze=False, width_ratios=(11, 6))[0]
    _draw_neuron(detail, circuit, _first_working_neuron(circuit))
    draw_weight_map(overview.subplots(), circuit.weight_map())
    return figure


def _first_working_neuron(circuit: Circuit) -> int:
    """Return the first neuron whose output no switch holds at ground."""
    switches = circuit.switches
    is_switched_off = np.zeros(circuit.neurons, bool)
    is_switched_off[switches.neuron[switches.rows(Role.DISABLE)]] = True
    return int(is_switched_off.argmin())


def _draw_neuron(figure: SubFigure, circuit: Circuit, neuron: int) -> None:
    row, column = circuit.position(neuron)
    figure.suptitle(f"Neuron {row},{column}", fontweight="bold")
    figure.supxlabel(_list_of_sources(circuit), fontsize=9)
    panels = figure.subplots(2, 2, height_ratios=_PANEL_HEIGHTS).ravel()
    for axes in panels:
        axes.set_axis_off()

    stages = _stages(circuit, neuron)
    heights = np.repeat(_PANEL_HEIGHTS, 2)
    for axes, height, (role, main_part) in zip(panels, heights, stages.items(), strict=False):
        drawing = StageDrawing(axes, circuit.netlist)
        if role is Role.TIMING:
            drawing.add_passive_node(int(circuit.states[neuron]))
        else:
            drawing.add_amplifier(main_part)
        drawing.finish(title=_STAGE_TITLES[role], height=height)


def _stages(circuit: Circuit, neuron: int) -> dict[Role, int]:
    """Return the row of the main part of each stage that a neuron has, by the stage's role.

    The main part of a passive input node is its capacitor, and that of any other stage is its
    amplifier. A summer that all neurons share counts as a stage of each.
    """
    stages = {}
    for role in _STAGE_TITLES:
        parts: Parts = circuit.capacitors if role is Role.TIMING else circuit.amplifiers
        owners = (neuron, SHARED) if role is Role.SUMMER else (neuron,)
        candidates = (parts.role == role) & np.isin(parts.neuron, owners) & (parts.copy == 0)
        for row in np.flatnonzero(candidates).tolist():
            if circuit.netlist.block_of(type(parts), row).role is role:
                stages[role] = row
                break
    return stages


def _list_of_sources(circuit: Circuit) -> str:
    """Return a line with the voltage of each supply, reference and control line."""
    sources, texts = circuit.sources, []
    for row in np.flatnonzero(sources.role != Role.INPUT).tolist():
        text = f"{circuit.nodes[sources.node[row]]} = {engineering(sources.value[row], 'V')}"
        pulse = circuit.stimulus.pulses.get(row)
        if pulse is not None and isfinite(pulse.off):
            text += f" until {engineering(pulse.off, 's')}"
        texts.append(text)
    return "    ".join(texts)
