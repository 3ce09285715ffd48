"""What ``simulate`` and ``replay`` share to look inside a run: probes, the plot and the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hopwire.cli.common import quantity
from hopwire.cli.files import PAGE_SUFFIXES, PICTURE_SUFFIXES
from hopwire.errors import InputError, at
from hopwire.outputs import Output

if TYPE_CHECKING:
    from hopwire.circuits.circuit import Circuit
    from hopwire.simulation.trace import Trace

PLOT_SUFFIXES = (*PICTURE_SUFFIXES, *PAGE_SUFFIXES)
_DECIMALS = 12
"""Less than a picoampere or a picovolt is the noise of the arithmetic."""

Probes = Annotated[
    list[str] | None,
    typer.Option(
        "--probe", help="A node, a designator for its current, or a pattern like 'vbus*'."
    ),
]
Start = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Where the plot starts, like 250us.")
]
Stop = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Where the plot ends.")]
Axis = Annotated[Literal["linear", "log"] | None, typer.Option(help="The plot's time axis.")]


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """What the user has asked to see of a run."""

    probes: Sequence[str]
    plot: Output | None
    table: Output | None
    start: str | None
    stop: str | None
    axis: Literal["linear", "log"] | None

    @property
    def has_viewer(self) -> bool:
        """Whether the plot is the interactive viewer, and not a picture."""
        return self.plot is not None and self.plot.path.suffix.lower() in PAGE_SUFFIXES

    @property
    def shows_inner_nodes(self) -> bool:
        """Whether more is shown than the outputs and the states, so that a run must be fine."""
        return bool(self.probes) or self.has_viewer or self.table is not None

    def check(self, circuit: "Circuit") -> None:
        """Raise `InputError` for whatever mistake can be found before the circuit is run."""
        from hopwire.reports.view import View
        from hopwire.simulation.probes import probed_names

        with at("--probe"):
            probed_names(circuit, self.probes)
        if View.of(circuit, self.start, self.stop, self.axis) == View():
            return
        if self.has_viewer:
            raise InputError(
                "--from, --to and --axis are for pictures; drop them, and zoom instead"
            )
        if self.plot is None:
            raise InputError("--from, --to and --axis are for pictures; add --plot waves.png")

    def readings(self, trace: "Trace") -> tuple[dict[str, object], list[tuple[str, str]]]:
        """Return each probe's last value and its range since the reset, for JSON and as text."""
        from hopwire.simulation.probes import probe

        if not self.probes or not trace.time.size:
            return {}, []
        facts, rows = [], []
        solving = trace.time >= min(trace.circuit.release, trace.time[-1])
        for name, unit, values in probe(trace, self.probes):
            figures = {
                "final": values[-1],
                "min": values[solving].min(),
                "max": values[solving].max(),
            }
            facts.append({"name": name, "unit": unit, **figures})
            final, least, most = (
                quantity(round(figure, _DECIMALS), unit) for figure in figures.values()
            )
            rows.append((name, f"ends at {final}, and spans {least} to {most}"))
        return {"probes": facts}, rows

    def write(self, trace: "Trace", healthy: "Trace | None") -> None:
        """Write the table, and the picture or the viewer with the `healthy` run under it."""
        import hopwire as hw

        if self.table:
            hw.write_waveforms(trace, self.table, self.probes)
        if self.plot and self.has_viewer:
            self.plot.write(hw.render_viewer(trace, healthy, self.probes))
        elif self.plot:
            from hopwire.reports.style import save

            figure = hw.plot(
                trace, healthy, self.probes, start=self.start, stop=self.stop, axis=self.axis
            )
            save(figure, self.plot)
