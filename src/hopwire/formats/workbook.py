"""A spreadsheet as the CSV that it would be saved as."""

import csv
import logging
import re
import warnings
from bisect import bisect_left, bisect_right
from io import BytesIO, StringIO
from zipfile import ZipFile

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from hopwire.errors import InputError
from hopwire.formats.cells import is_numeric

_MAX_CELLS = 2_000_000
_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([^"']+)""")

Sheet = list[tuple[object, ...]]

_log = logging.getLogger(__name__)


def as_csv(data: bytes, most_bytes: int) -> str:
    """Return the one sheet of a workbook that holds numbers, as CSV.

    A formula with no stored value stays text, and does not become a blank. Raises `InputError` if
    `data` is no workbook, unpacks to over `most_bytes`, or has merged cells among its numbers.
    """
    try:
        if sum(member.file_size for member in ZipFile(BytesIO(data)).infolist()) > most_bytes:
            raise InputError(
                f"unpacks to over the limit of {most_bytes:,} bytes; use a smaller file"
            )
        values = _sheets(data, stored=True)
        formulas = _sheets(data, stored=False)
        merged = _merged_ranges(data)
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its parsers raise
        raise InputError("is not a readable .xlsx workbook; save it again, or as CSV") from None
    name = _chosen_sheet(values)
    if name is None:
        return ""
    _require_unmerged(values[name], merged[name])
    width = max(map(len, values[name]), default=0)
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for stored_row, written_row in zip(values[name], formulas[name], strict=True):
        pairs = zip(stored_row, written_row, strict=True)
        cells = [written if stored is None else stored for stored, written in pairs]
        writer.writerow(cells + [None] * (width - len(cells)))
    return text.getvalue()


def _chosen_sheet(values: dict[str, Sheet]) -> str | None:
    """Return the name of the sheet with numbers, or else of the first that holds anything."""
    used = [
        name
        for name, rows in values.items()
        if any(isinstance(cell, int | float) for row in rows for cell in row)
    ]
    if len(used) > 1:
        raise InputError(
            f"has numbers in the sheets {', '.join(used):.100}; keep one, or save it as CSV"
        )
    filled = [name for name, rows in values.items() if any(map(any, rows))]
    if not used + filled:
        return None
    name = (used + filled)[0]
    for other in filled:
        if other != name:
            _log.warning("the sheet %.40r holds no numbers, and is skipped", other)
    return name


def _sheets(data: bytes, stored: bool) -> dict[str, Sheet]:
    """Read every sheet, with each formula's `stored` value or else with its text."""
    sheets: dict[str, Sheet] = {}
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(
            BytesIO(data), read_only=True, data_only=stored
        ).worksheets:
            sheet.reset_dimensions()
            sheets[sheet.title] = []
            width = 1
            for count, row in enumerate(sheet.iter_rows(values_only=True), 1):
                sheets[sheet.title].append(row)
                width = max(width, len(row))
                if count * width > _MAX_CELLS:
                    raise InputError(
                        f"spans over the limit of {_MAX_CELLS:,} cells; delete the unused ones"
                    )
    return sheets


def _merged_ranges(data: bytes) -> dict[str, list[CellRange]]:
    """Find the merged ranges of each sheet.

    openpyxl reports them only outside its read-only mode, where it makes every cell of a range.
    """
    with warnings.catch_warnings(action="ignore"):
        sheets = openpyxl.load_workbook(BytesIO(data), read_only=True).worksheets
    archive = ZipFile(BytesIO(data))
    return {
        sheet.title: [
            CellRange(match[1].decode())
            for match in _MERGED_RANGE.finditer(archive.read(sheet._worksheet_path))
        ]
        for sheet in sheets
    }


def _require_unmerged(sheet: Sheet, merged: list[CellRange]) -> None:
    """Refuse a merged range that hides a cell among the numbers. A merged title does no harm."""
    if not merged:
        return
    numbers = {
        (row, column)
        for row, cells in enumerate(sheet, 1)
        for column, cell in enumerate(cells, 1)
        if cell is not None and is_numeric(str(cell).strip())
    }
    rows = sorted({row for row, _ in numbers})
    columns = sorted({column for _, column in numbers})
    for cells in merged:
        height = bisect_right(rows, cells.max_row) - bisect_left(rows, cells.min_row)
        width = bisect_right(columns, cells.max_col) - bisect_left(columns, cells.min_col)
        if (cells.min_row, cells.min_col) in numbers:
            hides_a_cell = width > 1 or cells.max_row > cells.min_row
        else:
            hides_a_cell = height > 0 and width > 0
        if hides_a_cell:
            raise InputError(
                f"the cells {cells.coord} are merged; unmerge them, and give each its own value"
            )
