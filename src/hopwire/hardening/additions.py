"""The kinds of remedy that add parts, each as a change of some keys of ``[hardware]``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import MAX_COPIES, CopiedStage, Hardware

CountTable = Literal["parallel", "in_series", "copies"]

_TO_OUTVOTE = 2
"""It takes this many more copies to outvote a bad one."""


class Change(NamedTuple):
    """New values for some keys of the hardware, and what the report calls them."""

    text: str
    keys: dict[str, object]


class Remedy(ABC):
    """A way to add parts."""

    @abstractmethod
    def change(self, hardware: Hardware, original: Circuit, stride: int) -> Change | None:
        """Return the change that is `stride` steps on from `hardware`, if there is one."""


@dataclass(frozen=True)
class MoreParts(Remedy):
    """A higher count for one class of parts, or one kind of stage, in a table of the hardware."""

    table: CountTable
    parts: str

    def change(self, hardware: Hardware, original: Circuit, stride: int) -> Change | None:
        counts = getattr(hardware, self.table)
        copies_vote = self.parts != "summers" and not original.has_graded_cost
        step = _TO_OUTVOTE if self.table == "copies" and copies_vote else 1
        count = counts.get(self.parts, 1) + stride * step
        if count > MAX_COPIES:
            return None
        keys: dict[str, object] = {self.table: {**counts, self.parts: count}}
        return Change(f"{self.table}.{self.parts} = {count}", keys)


@dataclass(frozen=True)
class Vote(Remedy):
    """Copies of a network's last layer, or of all of it, whose median the host reads."""

    stage: Literal["outputs", "networks"]

    def change(self, hardware: Hardware, original: Circuit, stride: int) -> Change | None:
        copies: dict[CopiedStage, int] = hardware.copies
        if self.stage == "networks":  # which take the place of all other copies
            copies = {"networks": copies.get("networks", 1)}
        voters = copies.get(self.stage, 1) if hardware.read_out == "median" else 1
        count = voters + stride * _TO_OUTVOTE
        if count > MAX_COPIES:
            return None
        keys: dict[str, object] = {"copies": {**copies, self.stage: count}, "read_out": "median"}
        return Change(f'copies.{self.stage} = {count}, read_out = "median"', keys)


@dataclass(frozen=True)
class Protection(Remedy):
    """A key that is either on or off."""

    key: Literal["backup_supplies", "fuses"]

    def change(self, hardware: Hardware, original: Circuit, stride: int) -> Change | None:
        if getattr(hardware, self.key) or stride > 1:
            return None
        return Change(f"{self.key} = true", {self.key: True})
