"""The table that a host needs: which channel and pin is which cell, and the code for each."""

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.host import as_programmable
from hopwire.outputs import Target, write_csv


def write_codes(circuit: Circuit, path: Target) -> None:
    """Write the converters' codes for a board's problem as CSV, with a line for each neuron.

    The columns are the ``channel`` and its input ``pin``; the cell's ``row`` and ``column``, with
    their labels; the ``code`` and its ``volts``; and the ``comparator`` and its ``output_pin``. For
    a problem with a start state, ``cue_code`` is what the channel must hold first.

    Args:
        circuit: What `build` or `with_problem` returned, for hardware that has `inputs`.
        path: The file to write.

    Raises:
        InputError: The board has no inputs, or `path` is a file that must be kept.

    Example:
        >>> hw.write_codes(hw.build(problem, hw.Hardware(inputs={"bits": 8})), "codes.csv")
    """
    board = as_programmable(circuit)
    problem, converters, channels = board.problem, board.converters, range(board.neurons)
    rows, columns = np.divmod(converters.neuron, problem.shape[1])
    table = {
        "channel": [converters.designator(channel) for channel in channels],
        "pin": [board.nodes[node] for node in converters.node],
        "row": (rows + 1).tolist(),
        "column": (columns + 1).tolist(),
        "row_label": [problem.rows[row] for row in rows],
        "column_label": [problem.columns[column] for column in columns],
        "code": board.codes.tolist(),
        "volts": board.inputs.volts(board.codes / board.inputs.top_code).round(9).tolist(),
        "comparator": [board.comparators.designator(channel) for channel in channels],
        "output_pin": [board.nodes[node] for node in board.outputs],
    }
    if board.program.cue is not None:
        table["cue_code"] = board.earlier[-1].codes.tolist()
    write_csv(path, list(table), zip(*table.values(), strict=True))
