"""A netlist while it is being put together."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from hopwire.arrays import Ints, frozen
from hopwire.circuits.models import Model
from hopwire.circuits.parts import Parts

P = TypeVar("P", bound=Parts)


class Draft:
    """Collects nodes, models and tables of parts, in any order."""

    def __init__(self) -> None:
        self.node_names = ["0"]
        self.models: list[Model] = []
        self._tables: dict[type[Parts], list[Parts]] = defaultdict(list)

    def nodes(self, names: Iterable[str]) -> Ints:
        """New nodes."""
        first = len(self.node_names)
        self.node_names += names
        return frozen(range(first, len(self.node_names)), np.int32)

    def node(self, name: str) -> int:
        """The node of this name, new if need be."""
        if name not in self.node_names:
            self.node_names.append(name)
        return self.node_names.index(name)

    def model(self, model: Model) -> int:
        """The index of a model, new if need be."""
        if model not in self.models:
            self.models.append(model)
        return self.models.index(model)

    def add(self, parts: Parts) -> None:
        """Add some parts."""
        self._tables[type(parts)].append(parts)

    def table(self, kind: type[P]) -> P:
        """All parts of one kind so far, by role and then in the order they were added."""
        parts = kind.joined(*(table for table in self._tables[kind] if isinstance(table, kind)))
        return parts.take(np.argsort(parts.role, kind="stable"))
