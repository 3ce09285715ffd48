"""The designer's choices about the converters and comparators of a board with run-time inputs."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from hopwire.arrays import Floats
from hopwire.settings import Ohms, Positive, SettingError, Settings, Share, Volts

MAX_BITS = 24

_Level = Annotated[Volts, Field(ge=-100, le=100)]
_Spread = Annotated[Volts, Field(ge=0, le=1)]


class Inputs(Settings):
    """The key `inputs` of ``[hardware]``. With it, a problem reaches the board as voltages.

    Each neuron gets one channel of a digital-to-analog converter, and a comparator on its output.
    Errors are standard deviations, so a nominal run has none.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> hardware = hw.Hardware(inputs=hw.Inputs(bits=8, size=6))
    """

    bits: Annotated[int, Field(strict=True, ge=1, le=MAX_BITS)] = 8
    """The resolution of the converters."""
    range: tuple[_Level, _Level] = (-5.0, 0.0)
    """Their volts at the lowest code and at the highest."""
    offset: _Spread = 2e-3
    """The σ of a channel's offset, in volts."""
    gain_error: Annotated[Share, Field(le=0.2)] = 1e-3
    """The σ of a channel's gain, as a share of it."""
    output_resistance: Annotated[Ohms, Field(ge=0.01, le=1e5)] = 1.0
    """That of a channel and its line, in ohms."""
    threshold: Annotated[Share, Field(ge=0.1, le=0.9)] = 0.5
    """Where the comparators switch, as a share of V_ref."""
    comparator_offset: _Spread = 5e-3
    """The σ of a comparator's threshold, in volts."""
    size: Positive | None = None
    """The rows and columns of an assignment's board, without spares. By default it just fits."""

    @property
    def top_code(self) -> int:
        """The highest code."""
        return int(2**self.bits - 1)

    def volts(self, share: Floats) -> Floats:
        """Return what a perfect converter gives for codes that are these shares of the highest."""
        low, high = self.range
        return low + (high - low) * share

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise SettingError(
                ("range",), 'must rise; give the lower end first, as in ["0V", "5V"]'
            )
        return self
