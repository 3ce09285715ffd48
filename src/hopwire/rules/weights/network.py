"""The comparison of a network's netlist, part by part, with the circuit that its design gives."""

from collections.abc import Iterator
from math import isclose

import numpy as np

from hopwire.circuits.imported.circuit import ImportedNetworkCircuit
from hopwire.circuits.imported.counterparts import KNOWN_BY, Counterparts, acting_parts
from hopwire.circuits.imported.stages import NONE
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.diode import Diodes
from hopwire.devices.parts import Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.vendor import datasheet
from hopwire.labels import first_few
from hopwire.rules.finding import Finding
from hopwire.rules.weights.mistake import Mistake

_TOLERANCE = 0.005
"""Under half a step of E192, and well over the rounding of a value to four digits."""
_NAMED = 5


class PartComparison:
    """The `mistakes` of a network's netlist, and a sentence on all that is `unanalysed`."""

    def __init__(self, circuit: ImportedNetworkCircuit) -> None:
        self._own, self._compiled = circuit, circuit.compiled
        nodes = np.full(len(circuit.nodes), NONE)  # faults may have added some
        nodes[: len(circuit.compiled_nodes)] = circuit.compiled_nodes
        self._pairs = Counterparts.of(circuit.netlist, circuit.compiled.netlist, nodes)
        self._node_of = {theirs: ours for ours, theirs in enumerate(nodes.tolist())}
        self._acts = acting_parts(circuit.netlist, circuit.outputs)
        self._is_needed = acting_parts(circuit.compiled.netlist, circuit.compiled.outputs)

        self.mistakes: list[Mistake] = []
        self.unanalysed = ["It is drawn otherwise, so its parts were not compared."]
        if circuit.is_alike:
            self.mistakes = [mistake for table in KNOWN_BY for mistake in self._misplaced(table)]
            self.mistakes += [*self._miswired_amplifiers(), *self._wrong_values()]
            self.unanalysed = list(self._unanalysed())

    def finding(self) -> Finding:
        """Return the comparison as the design rule ``weights``."""
        is_unknown = self.unanalysed and not self.mistakes
        remedy = "correct the parts that are named, or check [problem] and [hardware]"
        if is_unknown:
            remedy = "rely on the rule answer, which tries the netlist on the patterns"
        return Finding(
            rule="weights",
            what=f"mistakes in the netlist, against the compiled board to within {_TOLERANCE:.1%}",
            value=None if is_unknown else len(self.mistakes),
            limit=0,
            unit="",
            remedy=remedy,
            parts=tuple(dict.fromkeys(mistake.part for mistake in self.mistakes)),
            details=(*(f"{mistake.text}." for mistake in self.mistakes), *self.unanalysed),
        )

    def _misplaced(self, table: type[Parts]) -> Iterator[Mistake]:
        """Yield the parts that have no counterpart. One that was only moved is one mistake."""
        own, compiled, theirs = (
            self._own.table(table),
            self._compiled.table(table),
            self._pairs.rows,
        )
        lacking = np.setdiff1d(np.flatnonzero(self._is_needed[table]), theirs[table]).tolist()
        for row in np.flatnonzero(theirs[table] == NONE).tolist():
            name, ends = own.designator(row), self._ends(own, row)
            meant = next((other for other in lacking if self._is_moved(table, row, other)), None)
            if meant is not None:
                lacking.remove(meant)
                yield _moved(name, ends, self._wanted_ends(compiled, meant))
            elif self._acts[table][row]:
                text = f"{name} ({' to '.join(ends)}) is not on the compiled board; remove it"
                yield Mistake(kind="extra", part=name, text=text)
        for row in lacking:
            ends = self._wanted_ends(compiled, row)
            text = (
                f"the compiled board's {compiled.designator(row)} ({compiled.describe(row)}) is "
                f"missing; add it {'from' if len(ends) > 1 else 'on'} {' to '.join(ends)}"
            )
            ohms = float(compiled.value[row]) if isinstance(compiled, Resistors) else None
            yield Mistake(kind="missing", part="→".join(ends), text=text, should_be=ohms)

    def _is_moved(self, table: type[Parts], row: int, other: int) -> bool:
        """Tell whether a part is like a lacking one, and has an end in common with it."""
        own, compiled = self._own.table(table), self._compiled.table(table)
        if table not in (Resistors, Diodes):
            return False
        if not isclose(
            own.column("value")[row], compiled.column("value")[other], rel_tol=_TOLERANCE
        ):
            return False
        return bool(set(self._ends(own, row)) & set(self._wanted_ends(compiled, other)))

    def _miswired_amplifiers(self) -> Iterator[Mistake]:
        own, compiled = self._own.amplifiers, self._compiled.amplifiers
        for row, other in self._paired_rows(Amplifiers):
            name = own.designator(row)
            for pin, sign in (("plus", "+"), ("minus", "−")):
                node, wanted = own.column(pin)[row], compiled.column(pin)[other]
                if self._pairs.nodes[node] != wanted:
                    text = (
                        f"the {sign} input of {name} is on {self._own.nodes[node]}; "
                        f"move it to {self._name_of(wanted)}"
                    )
                    yield Mistake(kind="wiring", part=name, text=text)

    def _wrong_values(self) -> Iterator[Mistake]:
        for table in (Resistors, Sources):
            own, compiled = self._own.table(table), self._compiled.table(table)
            rescaled = self._rescaled_blocks() if table is Resistors else set()
            for row, other in self._paired_rows(table):
                value, wanted = float(own.column("value")[row]), compiled.column("value")[other]
                if isclose(value, wanted, rel_tol=_TOLERANCE) or compiled.block[other] in rescaled:
                    continue
                name, ends = own.designator(row), " to ".join(self._ends(own, row))
                text = f"{name} ({ends}) is {own.describe(row)}; make it {compiled.describe(other)}"
                yield Mistake(
                    kind="wrong", part=name, text=text, value=value, should_be=float(wanted)
                )

    def _rescaled_blocks(self) -> set[int]:
        """Return the stages whose resistors are all out by one factor, which changes no gain."""
        own, compiled = self._own.resistors, self._compiled.resistors
        ratios: dict[int, list[float]] = {}
        for row, other in self._paired_rows(Resistors):
            ratio = own.value[row] / compiled.value[other]
            ratios.setdefault(int(compiled.block[other]), []).append(ratio)
        return {
            block
            for block, found in ratios.items()
            if len(found) > 1 and isclose(min(found), max(found), rel_tol=_TOLERANCE)
        }

    def _unanalysed(self) -> Iterator[str]:
        circuit, compiled = self._own, self._compiled.amplifiers
        names = [name for box in circuit.table(BlackBoxes).boxes for name in box.elements]
        names += map(circuit.switches.designator, range(len(circuit.switches)))
        for row, other in self._paired_rows(Amplifiers):
            model, wanted = circuit.amplifiers.model_of(row), compiled.model_of(other)
            if model != wanted and not (datasheet(model) and datasheet(wanted)):
                names.append(circuit.amplifiers.designator(row))
        if names:
            yield f"What {first_few(names, _NAMED):.200} do was not compared."

    def _paired_rows(self, table: type[Parts]) -> list[tuple[int, int]]:
        """Return the rows of each part and of its counterpart, if that one is of any use."""
        is_needed = self._is_needed[table] | (self._compiled.table(table).role == Role.SUPPLY)
        pairs = enumerate(self._pairs.rows[table].tolist())
        return [(row, other) for row, other in pairs if other != NONE and is_needed[other]]

    def _ends(self, parts: Parts, row: int) -> list[str]:
        return [self._own.nodes[parts.column(pin)[row]] for pin in KNOWN_BY[type(parts)]]

    def _wanted_ends(self, parts: Parts, row: int) -> list[str]:
        return [self._name_of(parts.column(pin)[row]) for pin in KNOWN_BY[type(parts)]]

    def _name_of(self, compiled_node: int) -> str:
        """Return what the netlist calls a node of the compiled circuit."""
        if compiled_node in self._node_of:
            return self._own.nodes[self._node_of[compiled_node]]
        return f"a new {self._compiled.nodes[compiled_node]}"


def _moved(name: str, ends: list[str], wanted: list[str]) -> Mistake:
    part = f"{name} ({' to '.join(ends)})"
    if set(ends) == set(wanted):
        return Mistake(kind="polarity", part=name, text=f"{part} is the wrong way; turn it round")
    text = f"{part} is on the wrong node; put it from {' to '.join(wanted)}"
    return Mistake(kind="wiring", part=name, text=text)
