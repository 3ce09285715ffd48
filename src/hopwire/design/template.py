"""A first design file for a problem file."""

import re
from math import ceil
from pathlib import Path
from typing import NamedTuple

import tomli_w

from hopwire.circuits.hardware import Hardware
from hopwire.compiler import build
from hopwire.design.schema import KINDS
from hopwire.design.writing import relative
from hopwire.engines.durations import expected_seconds
from hopwire.errors import InputError, at, suggest
from hopwire.networks.network import Network
from hopwire.problems.allocation import Allocation, Processors
from hopwire.problems.assignment import Assignment
from hopwire.problems.coloring import Coloring
from hopwire.problems.formats import cities, coefficients, graphs, matrix_market, orlib, tsplib
from hopwire.problems.formats.options import TableOptions
from hopwire.problems.formats.table import parse_table
from hopwire.problems.formats.text import read_grid, read_problem
from hopwire.problems.problem import LARGEST_NUMBER, Grid, Problem
from hopwire.problems.qubo import Ising, MaxCut, Qubo
from hopwire.problems.search import independent_sets
from hopwire.problems.tsp import TSP

_TEMPLATE = """\
# A Hopwire design. Lines that start with # show a choice; remove the # to make it.

[problem]
kind = "{kind}"
{file}
{keys}

[energy]
{tuning}

[hardware]
neuron = "passive"         # or "integrator"
{wiring}
amplifier = "ideal"        # or "opamp", or {{ model = "LMC6482A.lib" }}
series = "exact"           # or "E24", "E96", "E192"
# supply = "7.5V"          # plus and minus this

[corners]
# hot = {{ temperature = 85, supply = "-5%" }}

[simulation]
# deadline = "1ms"         # read the outputs at this time, and not when they have settled

[campaign]
trials = 50                # for each count of faults
seed = 1
tolerance = "0.1%"         # uniform, on every resistor
min_quality = 0.8          # a trial survives if it is valid and reaches this q
faults = [
    {{ kind = "open", counts = [0, 1, 5] }},
    {{ kind = "stuck-high", counts = [1, 2] }},
]
"""

_NETWORK = """\
# A Hopwire design. `data` is a CSV of patterns, with an optional label column.

[problem]
kind = "network"
{files}
[hardware]
amplifier = "ideal"        # or "opamp", or {{ model = "LMC6482A.lib" }}
series = "exact"           # or "E24", "E96", "E192"

[campaign]
trials = 50                # for each count of faults
tolerance = "0.1%"         # uniform, on every resistor
min_quality = 0.99         # a trial survives if it loses at most 1 point of accuracy
faults = [{{ kind = "open", counts = [0, 1] }}, {{ kind = "dead", counts = [1] }}]
"""

_WIRINGS = {
    "crossbar": 'wiring = "crossbar"        # or "bus", with far fewer resistors',
    "bus": 'wiring = "bus"             # or "crossbar", which is slow to simulate at this size',
}
_QUICK_RUN_SECONDS = 2
"""At this time for one run, the template's 250 trials take a few minutes."""

_PRESET = """\
# Without a preset, Hopwire chooses the weights and scales the costs.
# preset = "{}"     # a row of the paper's tables; A, B, C, D and gain override it"""

_GAIN = "# Hopwire chooses the gain from the instance, unless it is set here."

_ALLOCATION_KEYS = """\
processors = {system.processors}
replicas = {system.replicas}               # each task runs on this many processors
capacity = {system.capacity:g}               # of one processor, in the units of the loads
# failed = [2]             # processors that take no tasks, counted from 1"""


class FirstDesign(NamedTuple):
    """The text of a design, its problem, and roughly how long ngspice takes for one run of it."""

    text: str
    problem: Grid
    seconds: float


def design_for(
    file: Path, folder: Path, kind: str | None = None, data: Path | None = None
) -> FirstDesign:
    """Return a design for the problem in `file`, to be saved in `folder`."""
    kind = kind or _guess_kind(file)
    if kind not in KINDS:
        raise InputError(f"--kind: unknown kind {kind!r}; {suggest(kind, KINDS)}")
    if kind == Network.kind:
        names = {"file": relative(file, folder)} | (
            {"data": relative(data, folder)} if data else {}
        )
        network = Network.read(file, data)
        text = _NETWORK.format(files=tomli_w.dumps(names))
        return FirstDesign(text, network, expected_seconds(build(network)))
    problem: Problem
    if kind == Allocation.kind:
        problem = _allocation_that_fits(file)
        keys = _ALLOCATION_KEYS.format(system=problem.system)
    elif kind == Coloring.kind:
        graph = Coloring.read(file, 2).graph
        problem = Coloring(graph, len(independent_sets(graph.links)))
        keys = f"colors = {problem.shape[1]}                 # a greedy colouring needs this many"
    else:
        problem = KINDS[kind][0].read(file)
        keys = f'sense = "{problem.sense}"              # "min" or "max"'
    tuning = _PRESET.format(list(problem.presets)[-1]) if problem.presets else _GAIN
    with at(file):
        wiring, seconds = _suitable_wiring(problem)
    text = _TEMPLATE.format(
        kind=kind,
        file=tomli_w.dumps({"file": relative(file, folder)}).strip(),
        keys=keys,
        tuning=tuning,
        wiring=_WIRINGS[wiring],
    )
    return FirstDesign(text, problem, seconds)


def _suitable_wiring(problem: Problem) -> tuple[str, float]:
    """Return the crossbar unless it is slow and the bus is quicker, with the time of one run."""
    bus = expected_seconds(build(problem, Hardware(wiring="bus")))
    try:
        crossbar = expected_seconds(build(problem))
    except InputError:  # it needs more resistors than the limit
        return "bus", bus
    if crossbar > max(_QUICK_RUN_SECONDS, bus):
        return "bus", bus
    return "crossbar", crossbar


def _guess_kind(file: Path) -> str:
    """Return the kind that a file shows, or raise `InputError` if it could be of several."""
    if file.suffix.lower() == ".onnx":
        return Network.kind
    with at(file):
        text = read_problem(file)
        vartype = coefficients.stated_vartype(text)
        if vartype:
            return Ising.kind if vartype == "SPIN" else Qubo.kind
        if matrix_market.recognises(text):
            raise InputError("could be a graph, coefficients or costs; say which with --kind")
        if re.search(r"(?mi)^p[ \t]+(edge|col)\b", text):
            return Coloring.kind
        if tsplib.recognises(text):
            return TSP.kind
        if graphs.recognises(text):
            if graphs.has_loops(text):
                raise InputError("could be edges or coefficients; say which with --kind")
            return MaxCut.kind
        if orlib.recognises(text):
            return Assignment.kind
        if graphs.could_be_edges(text):
            raise InputError("could be edges, or another kind of list; say which with --kind")
        table = parse_table(read_grid(file), TableOptions())
        is_square = table.shape[0] == table.shape[1]
        rows, columns = table.shape if is_square else table.without_index().shape
        if 1 in (rows, columns):
            return Allocation.kind
        if columns == 2 < rows or (rows > columns and cities.named_axes(table)):
            return TSP.kind
        if columns == 3 < rows and not table.row_labels:
            raise InputError("could be costs, edges or coefficients; say which with --kind")
    return Assignment.kind


def _allocation_that_fits(file: Path) -> Allocation:
    """The loads on the paper's eight processors, with a capacity above 1 only if they need it."""
    roomy = Allocation.read(file, Processors(capacity=LARGEST_NUMBER))
    mean = roomy.loads.sum() * roomy.system.replicas / roomy.system.processors
    return Allocation(
        roomy.loads, Processors(capacity=ceil(mean + roomy.loads.max())), roomy.columns
    )
