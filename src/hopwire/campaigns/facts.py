"""What is stored about a campaign beside its trials."""

from dataclasses import dataclass
from typing import Any

from pydantic import with_config as pydantic_config

import hopwire
from hopwire.campaigns.plan import Point
from hopwire.engines.ngspice import program


@dataclass(frozen=True)
class Versions:
    """The programs that made a campaign's trials."""

    hopwire: str
    ngspice: str
    engine: str

    @classmethod
    def here(cls, engine: str) -> "Versions":
        """Return the versions that this process would run trials with."""
        return cls(hopwire.__version__, program.version(program.find()), engine)

    def __str__(self) -> str:
        return f"Hopwire {self.hopwire} with ngspice {self.ngspice}"


@dataclass(frozen=True)
class GridLabels:
    """What the rows and the columns of the neuron grid stand for, and their labels."""

    axes: tuple[str, str]
    rows: tuple[str, ...]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class DesignText:
    """The name and the text of a design file."""

    name: str
    text: str


@pydantic_config(extra="forbid")
@dataclass(frozen=True)
class Facts:
    """All of it together. Each field is a row of JSON in the table of facts."""

    identity: dict[str, Any]
    versions: Versions
    points: list[Point]
    grid: GridLabels
    complete: bool
    design: DesignText | None = None
    fitted_models: tuple[str, ...] = ()
    """The vendors' op-amps in whose place the fast engine ran a fitted macromodel."""
    finished: int | None = None
    """When the campaign ran to its end, in seconds since 1970. Version 0.1.0 did not store it."""
    fmeda: dict[str, Any] | None = None
    """The fields of the design's `Fmeda`, if one was made."""
    undetected_trials: tuple[int, ...] | None = None
    """The trials that fail without a monitor noticing. They are found with the FMEDA."""
