"""From an assembly to its schematic: a top sheet, and one or more sheets for each section."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from hopwire.exports.components import GROUND_NET, Assembly, Kind, Section, SymbolPlace
from hopwire.exports.project_files import SYMBOL_FILE
from hopwire.exports.schematic.figure import LINE_PITCH, Figure, text_width
from hopwire.exports.schematic.library_file import library_text
from hopwire.exports.schematic.models import MODEL_FILE, models_text
from hopwire.exports.schematic.order import in_signal_order, neurons_of_blocks
from hopwire.exports.schematic.packages import draw_header, draw_hole, draw_spare, draw_supplies
from hopwire.exports.schematic.pages import Page, on_one_page, paginated, side_by_side
from hopwire.exports.schematic.sheet_file import Sheet, file_name, sheet_text, symbols_on
from hopwire.exports.schematic.stages import draw_stage
from hopwire.settings import engineering

_TOP_NAME = "Connectors and power"
_HEADING_SIZE = 2
_SHEET_BOX_HEIGHT = 6
_FILE_PREFIX = "File: "
"""KiCad shows this before the file of a sheet."""


@dataclass(frozen=True)
class Schematic:
    """A board's schematic, ready to be written to the project's folder."""

    files: dict[str, str]
    """The text of each sheet, of the symbols and of the SPICE models, by its file's name."""
    symbols: dict[str, SymbolPlace]
    """Where each component is, by its designator."""


def draw_schematic(assembly: Assembly) -> Schematic:
    """Draw a board. Each net has a global label or a power symbol, and so keeps its own name."""
    joints, neuron_of = _joints(assembly), neurons_of_blocks(assembly.circuit)
    pages: dict[str, Page] = {}
    for section in assembly.sections:
        own = _section_pages(section, assembly.rails, joints, neuron_of)
        for number, page in enumerate(own, start=1):
            pages[section.title + (f" ({number} of {len(own)})" if len(own) > 1 else "")] = page
    pages = {_TOP_NAME: _top_page(assembly, list(pages)), **pages}
    sheets = [Sheet(name, k, page) for k, (name, page) in enumerate(pages.items(), start=1)]

    numbers = {sheet.name: sheet.number for sheet in sheets}
    files = {sheet.file: sheet_text(sheet, assembly.title, numbers) for sheet in sheets}
    files[SYMBOL_FILE] = library_text(symbols_on(*sheets))
    files[MODEL_FILE] = models_text(assembly)
    places = {
        placed.component.designator: sheet.place_of(placed.component)
        for sheet in sheets
        for placed in sheet.placed
        if placed.component and placed.unit == 0
    }
    return Schematic(files, places)


def _joints(assembly: Assembly) -> set[str]:
    """Return the nets that have two resistors on them, and nothing else."""
    kinds: dict[str | None, list[Kind]] = defaultdict(list)
    for component in assembly.components.values():
        for net in component.nets:
            kinds[net].append(component.kind)
    return {net for net, own in kinds.items() if net and own == [Kind.RESISTOR] * 2}


def _section_pages(
    section: Section, rails: tuple[str, str], joints: Collection[str], neuron_of: Mapping[str, int]
) -> list[Page]:
    neurons = [
        [
            figure.captioned(f"{stage.name}, continued" if index else stage.name)
            for stage in stages
            for index, figure in enumerate(draw_stage(stage, joints, rails))
        ]
        for stages in in_signal_order(section.stages, neuron_of)
    ]
    packages = [
        [draw_supplies(package), *map(draw_spare, package.spares)] for package in section.packages
    ]
    return paginated([neurons, packages])


def _top_page(assembly: Assembly, sheet_names: Sequence[str]) -> Page:
    headers = [[draw_header(connector.component)] for connector in assembly.connectors]
    power = draw_stage(assembly.power, (), assembly.rails, flagged=(GROUND_NET, *assembly.rails))
    holes = side_by_side([draw_hole(hole) for hole in assembly.holes])
    width = ceil(max(text_width(_FILE_PREFIX + file_name(name)) for name in sheet_names))
    boxes = [Figure() for _ in sheet_names]
    for box, name in zip(boxes, sheet_names, strict=True):
        box.sheet(name, (width, _SHEET_BOX_HEIGHT))
    return on_one_page(
        [
            [[_heading("Connectors")]],
            [*headers, [_notes(assembly)]],
            [[_heading("Power and mounting")]],
            [*([figure] for figure in power), [holes]],
            [[_heading("Sheets")]],
            [boxes],
        ]
    )


def _heading(text: str) -> Figure:
    figure = Figure()
    figure.text(text, (0, 0), _HEADING_SIZE)
    return figure


def _notes(assembly: Assembly) -> Figure:
    lines = [
        f"Supply {net} with {engineering(volts, 'V')}."
        for net, volts in assembly.circuit.rails.items()
    ]
    lines += [
        "Labels of one name are one net, on every sheet.",
        "Nets and designators are those of the deck.",
        "Tolerances and ratings are in the bill of materials.",
    ]
    figure = Figure()
    for index, line in enumerate(lines):
        figure.text(line, (0, index * LINE_PITCH))
    return figure.captioned("Notes")
