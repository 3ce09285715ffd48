"""The waveforms of a run, together with the circuit that gave them."""

from dataclasses import dataclass
from functools import cached_property

from hopwire.arrays import Floats, frozen
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.netlist.waveforms import Waveforms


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

    @classmethod
    def of(cls, waveforms: Waveforms, circuit: Circuit, settings: Simulation) -> "Trace":
        """Return an engine's waveforms as the trace of a circuit."""
        return cls(**vars(waveforms), circuit=circuit, settings=settings)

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
