"""Figures laid out on paper, in lines from left to right."""

from collections.abc import Iterator, Sequence
from math import ceil, floor, inf
from typing import NamedTuple

from hopwire.exports.schematic.figure import Figure

GRID = 1.27
"""The millimetres of one step."""

Group = Sequence[Figure]
"""Figures that stay in one line if they can, such as the stages of a neuron."""
Paragraph = Sequence[Group]
"""Groups that begin a new line."""

_MARGIN = 12
_TITLE_BLOCK = 36
"""From the foot of the paper to the top of KiCad's title block."""
_FIGURE_GAP, _GROUP_GAP, _LINE_GAP = 3, 8, 3


class Paper(NamedTuple):
    """A size of paper as KiCad names it, in millimetres."""

    name: str
    width: float
    height: float

    @property
    def room(self) -> tuple[int, int]:
        """The width and the height that figures may take, in steps."""
        width, height = floor(self.width / GRID), floor(self.height / GRID)
        return width - 2 * _MARGIN, height - _MARGIN - _TITLE_BLOCK


_A4 = Paper("A4", 297, 210)
_LARGER = (
    Paper("A3", 420, 297),
    Paper("A2", 594, 420),
    Paper("A1", 841, 594),
    Paper("A0", 1189, 841),
)
OWN_SIZE = "User"


class Page(NamedTuple):
    """A sheet of paper with all that is on it."""

    paper: Paper
    figure: Figure


def paginated(paragraphs: Sequence[Paragraph]) -> list[Page]:
    """Lay figures out on one A4, or else on as many A3 as they need, unless one is too large."""
    figures = [figure for paragraph in paragraphs for group in paragraph for figure in group]
    paper = next((paper for paper in _LARGER if _has_room(paper, figures)), None)
    if paper is None:
        return [on_one_page(paragraphs)]
    small = _pages(paragraphs, _A4) if _has_room(_A4, figures) else []
    if len(small) == 1:
        return small
    *full, last = _pages(paragraphs, paper)
    return [*full, Page(_A4, last.figure) if _has_room(_A4, [last.figure]) else last]


def on_one_page(paragraphs: Sequence[Paragraph]) -> Page:
    """Lay figures out on the smallest paper that holds them all."""
    figures = [figure for paragraph in paragraphs for group in paragraph for figure in group]
    for paper in (_A4, *_LARGER):
        if _has_room(paper, figures) and len(pages := _pages(paragraphs, paper)) == 1:
            return pages[0]
    width = max(_LARGER[-1].room[0], *(figure.width for figure in figures))
    (figure,) = _filled(paragraphs, width, inf)
    size = ceil(GRID * (figure.right + _MARGIN)), ceil(GRID * (figure.bottom + _TITLE_BLOCK))
    return Page(Paper(OWN_SIZE, *size), figure)


def side_by_side(figures: Sequence[Figure], gap: float = _FIGURE_GAP) -> Figure:
    """Return figures in one line, with their tops level and its top left corner at the origin."""
    line, x = Figure(), 0.0
    for figure in figures:
        line.add(figure, (x - figure.left, -figure.top))
        x += figure.width + gap
    return line


def _has_room(paper: Paper, figures: Sequence[Figure]) -> bool:
    width, height = paper.room
    return all(figure.width <= width and figure.height <= height for figure in figures)


def _pages(paragraphs: Sequence[Paragraph], paper: Paper) -> list[Page]:
    return [Page(paper, figure) for figure in _filled(paragraphs, *paper.room)]


def _filled(paragraphs: Sequence[Paragraph], width: float, height: float) -> list[Figure]:
    """Return a figure for each page."""
    pages, y = [Figure()], 0.0
    for paragraph in paragraphs:
        pieces = [piece for group in paragraph for piece in _lines(group, width, _FIGURE_GAP)]
        for line in _lines(pieces, width, _GROUP_GAP):
            if y + line.height > height:
                pages.append(Figure())
                y = 0
            pages[-1].add(line, (_MARGIN, _MARGIN + y))
            y += line.height + _LINE_GAP
    return pages


def _lines(figures: Sequence[Figure], width: float, gap: float) -> Iterator[Figure]:
    line: list[Figure] = []
    for figure in figures:
        if line and sum(other.width + gap for other in line) + figure.width > width:
            yield side_by_side(line, gap)
            line = []
        line.append(figure)
    if line:
        yield side_by_side(line, gap)
