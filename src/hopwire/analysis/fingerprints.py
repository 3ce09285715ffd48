"""A digest that tells one circuit from another."""

from dataclasses import fields

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import TABLES
from hopwire.problems.fingerprint import fingerprint


def circuit_fingerprint(circuit: Circuit) -> str:
    """Return a digest of a circuit's parts, their wiring, and their values in single precision."""
    columns = (
        getattr(circuit.table(table), column.name) for table in TABLES for column in fields(table)
    )
    return fingerprint(circuit.nodes, *(column.astype(np.float32) for column in columns))
