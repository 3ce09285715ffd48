"""The engines, by name."""

from typing import Literal, get_args

from hopwire.circuits.circuit import Circuit
from hopwire.engines.ngspice import engine as ngspice
from hopwire.engines.trace import Simulation, Trace
from hopwire.errors import InputError, suggest

Engine = Literal["ngspice", "fast"]


def require_engine(engine: str, circuit: Circuit) -> None:
    """Refuse an engine that does not exist, or cannot run this circuit."""
    if engine not in get_args(Engine):
        raise InputError(f"unknown engine {engine!r:.40}; {suggest(engine, get_args(Engine))}")
    if engine == "fast" and circuit.imported:
        label = circuit.imported[0].label
        raise InputError(f"the fast engine cannot run the model {label}; use the ngspice engine")


def simulate(
    circuit: Circuit, settings: Simulation | None = None, engine: Engine = "ngspice"
) -> Trace:
    """Solve the transient. A failure of the solver is a status, not an exception."""
    require_engine(engine, circuit)
    if engine == "ngspice":
        return ngspice.simulate(circuit, settings)
    from hopwire.engines.fast import engine as fast  # Numba is slow to import
    from hopwire.engines.fast import networks

    return (networks if circuit.feeds_forward else fast).simulate(circuit, settings or Simulation())  # type: ignore[no-any-return]
