"""A spreadsheet as the CSV that it would be saved as."""

import csv
import logging
import warnings
from io import BytesIO, StringIO
from zipfile import ZipFile

import openpyxl

from hopwire.errors import InputError

_MAX_CELLS = 2_000_000

_log = logging.getLogger(__name__)


def as_csv(data: bytes, most_bytes: int) -> str:
    """The one sheet that holds numbers. A formula with no stored value stays text, not a blank."""
    try:
        if sum(member.file_size for member in ZipFile(BytesIO(data)).infolist()) > most_bytes:
            raise InputError(
                f"unpacks to over the limit of {most_bytes:,} bytes; use a smaller file"
            )
        values, formulas = (_sheets(data, stored) for stored in (True, False))
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its parsers raise
        raise InputError("is not a readable .xlsx workbook; save it again, or as CSV") from None
    used = [
        name
        for name, rows in values.items()
        if any(isinstance(c, int | float) for r in rows for c in r)
    ]
    if len(used) > 1:
        raise InputError(
            f"has numbers in the sheets {', '.join(used):.100}; keep one, or save it as CSV"
        )
    name, text = (used or list(values))[0], StringIO()
    for other in (other for other, rows in values.items() if other != name and any(map(any, rows))):
        _log.warning("the sheet %.40r holds no numbers, and is skipped", other)
    width = max(map(len, values[name]), default=0)
    csv.writer(text, lineterminator="\n").writerows(
        [
            *(written if value is None else value for value, written in zip(*rows, strict=True)),
            *[None] * (width - len(rows[0])),
        ]
        for rows in zip(values[name], formulas[name], strict=True)
    )
    return text.getvalue()


def _sheets(data: bytes, stored: bool) -> dict[str, list[tuple[object, ...]]]:
    sheets: dict[str, list[tuple[object, ...]]] = {}
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(
            BytesIO(data), read_only=True, data_only=stored
        ).worksheets:
            sheet.reset_dimensions()
            sheets[sheet.title], width = [], 1
            for count, row in enumerate(sheet.iter_rows(values_only=True), 1):
                sheets[sheet.title].append(row)
                if count * (width := max(width, len(row))) > _MAX_CELLS:
                    raise InputError(
                        f"spans over the limit of {_MAX_CELLS:,} cells; delete the unused ones"
                    )
    return sheets
