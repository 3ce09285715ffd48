"""The form in which a device gives its equations to the fast engine.

The equations are plain Python functions of numbers. The engine compiles them, so a device file
needs no Numba, and a test can call them as they are. They never branch on a value, and choose with
`arithmetic.where` instead.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from numpy.typing import ArrayLike

from hopwire.arrays import Ints

F = TypeVar("F", bound=Callable[..., Any])

Numbers = tuple[float, ...]
Stamp = tuple[Numbers, Numbers]
"""The residual of each terminal, and the derivative for each of the device's `couplings`."""

KERNELS: list[Callable[..., Any]] = []
"""Every function that compiled code may call."""


def kernel(function: F) -> F:
    """Mark a function of numbers and tuples that the fast engine is to compile."""
    KERNELS.append(function)
    return function


class Accuracy(NamedTuple):
    """The scales, in volts, against which a solver measures its errors."""

    resolution: float
    """The least change that matters on a capacitor."""
    full_scale: float
    """The swing of an output."""


class State(NamedTuple):
    """A quantity whose rate of change the device's equations need.

    It is the value of `terminal`, less that of `reference` if there is one. A device's first state
    begins at the stimulus's initial value for the part, and any other begins at 0.
    """

    terminal: str
    reference: str | None = None
    scale: Callable[[Accuracy], float] | None = None
    """The error allowed in a step is the tolerance times this, in the state's own unit.

    With None, the error is not controlled.
    """
    relative: bool = True
    """Whether the state's own size is added to that scale."""


@dataclass(frozen=True)
class Equations:
    """A device's share of the nodal equations.

    A terminal is a pin, whose unknown is its voltage, or one of the device's `inner` unknowns, such
    as a hidden node or a branch current. The residual of a pin is the current that flows from its
    node into the device. The residual of an inner unknown is any expression that must be 0.
    """

    parameters: Any
    """A `NamedTuple` of floats. Each is filled from the column or model value of its name."""
    pins: tuple[str, ...]
    couplings: tuple[tuple[str, str], ...]
    """The entries of the Jacobian, each as (terminal of a residual, terminal it varies with).

    An entry that is left out or inexact does not change the answer. It slows Newton's method, or
    stops it converging, and the run then goes to ngspice. The solver does not pivot, so each inner
    unknown needs its own diagonal entry.
    """
    stamp: Callable[[Any, Numbers, Numbers, float], Stamp]
    """A `kernel` of the parameters, the terminals' values, the states' slopes, and `rate`.

    The terminals are the pins and then the inner unknowns. A state's slope is `rate` times the
    state, plus its history, so a capacitor's conductance is C × `rate`. That is about 1 over the
    time step, and 0 in a DC solution.
    """
    inner: tuple[str, ...] = ()
    states: tuple[State, ...] = ()
    output: str | None = None
    """A pin that it drives through its parameter `output_resistance`, or as an ideal source."""
    supplies: tuple[str, ...] = ()
    """Pins whose currents the equations leave out, so that they must be on sources."""
    limit: Callable[[Any, Numbers, Numbers], tuple[float, bool]] | None = None
    """A `kernel` that reins in a Newton step of the first inner unknown.

    It takes the parameters and the terminals' values before and after the step, which are the same
    for a first guess. It returns that unknown's new value, and True to force another iteration with
    a fresh Jacobian. Newton's method otherwise stops at steps of some millivolts, which is too
    coarse for an exponential.
    """

    @property
    def terminals(self) -> tuple[str, ...]:
        """The pins, and then the inner unknowns."""
        return self.pins + self.inner


class InstanceGroup(NamedTuple):
    """Some `rows` of a table that share their equations, with their nodes and values by name."""

    equations: Equations | None
    rows: Ints
    values: Mapping[str, ArrayLike]
