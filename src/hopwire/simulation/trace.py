"""The waveforms of a run, together with the circuit that gave them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from hopwire.arrays import Floats, frozen
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.source import Sources
from hopwire.engines.solve import solve
from hopwire.errors import InputError
from hopwire.netlist.analysis import Transient
from hopwire.netlist.settling import NEAR_FINAL
from hopwire.netlist.waveforms import Status, Waveforms
from hopwire.notebook import html_facts, with_unit
from hopwire.simulation.branches import BranchCurrents
from hopwire.simulation.currents import carrying_part, is_designator, links_fed_by, part_current
from hopwire.simulation.source_currents import imported_supply_amps, supply_rows

_SHOWN_OUTPUTS = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Trace(Waveforms):
    """What `simulate` returns: the voltage of every node, with a row for each time.

    ``trace["v2_6"]`` is the voltage of a node, by its name in the deck. A network has a row for
    each pattern, and its `time` counts them from 1. There are no rows if the solver failed.
    """

    circuit: Circuit
    """The circuit that was run."""
    settings: Simulation
    """The settings that it was run with."""
    _run_finely: Callable[[], Waveforms] = field(repr=False)

    @classmethod
    def of(
        cls,
        waveforms: Waveforms,
        circuit: Circuit,
        settings: Simulation,
        run_finely: Callable[[], Waveforms] | None = None,
    ) -> "Trace":
        """Return an engine's waveforms as the trace of a circuit.

        `run_finely` repeats them with fine steps. It is needed unless the circuit was run alone.
        """
        run_finely = run_finely or partial(_fine_run, circuit, settings)
        return cls(**vars(waveforms), circuit=circuit, settings=settings, _run_finely=run_finely)

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """The vendors' op-amps in whose place the fast engine ran a fitted macromodel."""
        return self.circuit.amplifiers.fitted_models if self.engine == "fast" else ()

    @cached_property
    def outputs(self) -> Floats:
        """A column for each output, as a share of V_ref."""
        return frozen(self.volts[:, self.circuit.outputs] / self.circuit.v_ref)

    @property
    def states(self) -> Floats:
        """A column for each neuron's state, in volts."""
        return self.volts[:, self.circuit.states]

    def current(self, designator: str) -> Floats:
        """Return the current of a part in amperes, with a value for each row.

        For a resistor, a capacitor, a diode or a switch, it is positive from the part's first node
        in the deck to its second, as in SPICE. For an amplifier, a source or a converter, it is
        positive out of the part, into the node that it drives.

        The fast engine's usual steps follow only the outputs closely. Unless `simulate` was given
        ``fine=True``, the first call therefore makes a fine run, and reads it at these times.

        Args:
            designator: Such as ``"R12"`` or ``"U3A"``, in any case.

        Raises:
            InputError: The circuit has no such part, or the fine run takes another course.
            SimulatorError: ngspice failed on the second run that an imported model's supply needs.
        """
        site, netlist = carrying_part(self.circuit, designator), self.circuit.netlist
        if self.is_coarse:
            return np.interp(self.time, self._fine.time, self._fine.current(designator))
        is_supply = site.table is Sources and site.row in supply_rows(netlist)
        if is_supply and netlist.amplifiers.imported and self.deck:
            return self._imported_supply_amps[site.row]
        amps = part_current(self.circuit, self._branches, site)
        for link, share in links_fed_by(self.circuit, site).items():
            amps = amps + share * self.current(link)
        return amps

    @cached_property
    def _fine(self) -> "Trace":
        """The same run with fine steps, which must end as this one does."""
        fine = Trace.of(self._run_finely(), self.circuit, self.settings)
        # Two runs of an oscillation drift out of phase.
        is_comparable = fine.status is self.status and fine.status is not Status.OSCILLATING
        if not is_comparable or np.abs(fine.outputs[-1] - self.outputs[-1]).max() > NEAR_FINAL:
            raise InputError(
                "the steps of this run are too long for its currents, and a finer run takes "
                "another course; use ngspice, or give `simulate` fine=True"
            )
        return fine

    @cached_property
    def _imported_supply_amps(self) -> dict[int, Floats]:
        return imported_supply_amps(self.circuit.netlist, self, self.settings.time_limit)

    def table(self, *names: str) -> dict[str, Floats]:
        """Return the waveforms as columns that ``pandas.DataFrame`` takes.

        Args:
            *names: Nodes for their volts and designators for their amperes, to add to the columns
                of `write_waveforms`. ``trace.table(*trace.nodes)`` has every node.

        Raises:
            InputError: The circuit has no such node or part.
        """
        columns = self.circuit.waveform_columns(self)
        for name in names:
            if is_designator(self.circuit, name):
                columns[carrying_part(self.circuit, name).designator(self.circuit)] = self.current(
                    name
                )
            else:
                columns[name.lower()] = self[name]
        return columns

    def _repr_html_(self) -> str:
        is_transient = isinstance(self.circuit.analysis(self.settings), Transient)
        outputs = self.circuit.outputs[:_SHOWN_OUTPUTS] if self.time.size else ()
        ends = (f"{self.nodes[node]} {self.volts[-1, node]:z.3f} V" for node in outputs)
        more = ", …" if len(self.circuit.outputs) > len(outputs) > 0 else ""
        return html_facts(
            f"Trace: {self.status}",
            {
                "engine": self.engine,
                "samples" if is_transient else "patterns": f"{len(self.time):,}",
                "length": with_unit(self.time[-1], "s") if is_transient and self.time.size else "",
                "nodes": f"{len(self.nodes) - 1:,}",
                "last outputs": ", ".join(ends) + more,
                "faults": " ".join(fault.name for fault in self.circuit.faults),
                "failure": self.attempts[-1].failure if self.attempts else None,
            },
        )

    @cached_property
    def _branches(self) -> BranchCurrents:
        circuit = self.circuit
        time = self.time if isinstance(circuit.analysis(self.settings), Transient) else None
        jumps = circuit.stimulus.events if self.engine == "fast" else []  # a deck's edges are ramps
        return BranchCurrents(circuit.netlist, self.volts, time, jumps)


def _fine_run(circuit: Circuit, settings: Simulation) -> Waveforms:
    return solve(circuit.netlist, circuit.stimulus, circuit.analysis(settings), "fast", fine=True)
