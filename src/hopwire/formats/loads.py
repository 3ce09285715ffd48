"""The loads of an allocation: one column or one row of a table."""

import logging
from itertools import pairwise

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.formats.options import TableOptions
from hopwire.formats.table import parse_table

_log = logging.getLogger(__name__)

_LOAD_NAMES = ("load", "loads", "utilisation", "utilization")


def parse(text: str, options: TableOptions) -> tuple[Floats, list[str] | None]:
    """Return the loads in `text`, and the names of the tasks if it has them.

    Of several columns, the one headed ``load`` is taken. Raises `InputError` if there is none.
    """
    table = parse_table(text, options)
    named = [column for column, name in table.column_names().items() if name in _LOAD_NAMES]
    if named != table.columns[:1]:
        table = table.without_index()
    # A number with no heading may be the decimals of a load, and must not be skipped.
    if len(named) == 1 and len(table.body) > 1 and all(table.column_names().values()):
        table = table.with_only(named)
    loads = table.numbers()
    if min(loads.shape) != 1:
        raise InputError(
            f"line {table.body[0].line}: has {loads.shape[1]} columns of numbers; head one of them "
            'load, or set decimal = "," in [problem] if the commas are decimal marks'
        )
    lines = [row.line for row in (table.header, *table.body) if row is not None]
    gaps = [above + 1 for above, below in pairwise(lines) if below > above + 1]
    if gaps and not table.row_labels:
        _log.warning("line %d holds no load, and is skipped", gaps[0])
    return loads.ravel(), table.row_labels if loads.shape[1] == 1 else table.column_labels
