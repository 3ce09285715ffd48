"""What every model of an amplifier provides. Each model is a device, in a file of its own."""

from math import isnan
from typing import Any, ClassVar, Self

from hopwire.devices.arithmetic import where
from hopwire.devices.equations import Equations, Stamp, kernel

FIRM_SIEMENS = 1e6
"""The conductance behind an ideal or a stuck output: a thousand times that of the hardest short."""

ONE_INPUT_PINS = ("plus", "out")
ONE_INPUT_COUPLINGS = (("out", "plus"), ("out", "out"))


class AmplifierModel:
    """The behaviour that some rows of `Amplifiers` share. A model is an immutable value."""

    equations: ClassVar[Equations | None] = None
    """Their parameters are the model's own, and the columns `offset` and `held`."""
    is_ideal: ClassVar[bool] = True
    """Whether it is an abstraction that cannot be bought."""
    can_be_loaded: ClassVar[bool] = True
    """False if it overcomes any load, so that no fault can pull on its output."""

    def spice_name(self) -> str:
        """Return the name of its subcircuit."""
        raise NotImplementedError

    def spice_definition(self, name: str) -> Any:
        """Return its subcircuit, whose `external_nodes` are names of the pins of `Amplifiers`."""
        raise NotImplementedError

    def describe(self) -> str:
        """Return what the bill of materials calls it."""
        raise NotImplementedError

    def parameters(self) -> dict[str, float]:
        """Return the numbers that its equations take, by name."""
        return {}

    def idle_current(self) -> float:
        """Return what it takes from its supplies with no load, in amperes."""
        return 0.0

    def output_range(self, supply: float) -> tuple[float, float]:
        """Return the lowest and the highest that its output can go on ± `supply` volts."""
        return -supply, supply

    def with_supply_scaled(self, factor: float) -> Self:
        """Return the model for other supplies. One that has supply pins needs no change."""
        return self

    def without_limits(self, *limits: str) -> Self:
        """Return the model with the named limits out of reach, to help find a DC solution."""
        return self


@kernel
def firm_output(out: float, wanted: float, gain: float, held: float) -> tuple[float, float]:
    """Return the current into an ideal output, and its derivative by the amplifier's input.

    The output is at `out` and should be at `wanted`, unless a fault has `held` it elsewhere.
    """
    wanted, gain = where(isnan(held), wanted, held), where(isnan(held), gain, 0.0)
    return FIRM_SIEMENS * (out - wanted), -FIRM_SIEMENS * gain


@kernel
def one_input_stamp(out: float, wanted: float, gain: float, held: float) -> Stamp:
    """Return the stamp of an ideal amplifier that has `ONE_INPUT_PINS`."""
    amps, by_input = firm_output(out, wanted, gain, held)
    return (0.0, amps), (by_input, FIRM_SIEMENS)
