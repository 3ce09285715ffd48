"""The ``[safety]`` section of a design."""

from typing import Annotated, Literal

from pydantic import Field

from hopwire.settings import Hours, Positive, Seconds, Settings

Monitor = Literal["validity", "self-test"]
Target = Literal["ASIL B", "ASIL C", "ASIL D", "SIL 1", "SIL 2", "SIL 3", "SIL 4"]


class Safety(Settings):
    """The ``[safety]`` section of a design: what watches the board, and what its FMEDA is held to.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> safety = hw.Safety(monitors=["validity", "self-test"], target="ASIL B")
    """

    monitors: tuple[Monitor, ...] = ()
    """``validity`` is the host's check of each answer, and ``self-test`` runs test vectors."""
    max_vectors: Positive = 24
    """The most vectors that the self-test has."""
    test_interval: Seconds = 1.0
    """The time from one self-test to the next."""
    fault_tolerant_time: Seconds | None = None
    """How long wrong answers do no harm. A rarer self-test than this only reveals latent faults."""
    lifetime: Hours | None = None
    """For the PMHF. It is the campaign's `mission` by default, or else 100,000 hours."""
    target: Target | None = None
    """The level whose hardware figures the board is held to."""
    sample: Positive | None = None
    """Simulate about this many faults, drawn by their rates, and not every one."""
    pairs: Annotated[Positive, Field(le=10**6)] = 400
    """About how many pairs of faults are tried, to find the latent ones."""
    repairs: Annotated[Positive, Field(le=10**6)] = 400
    """How many boards with one fault go through the loop of test, remap and solve."""

    @property
    def tests_in_time(self) -> bool:
        """Whether a self-test finds a fault before its wrong answers can do harm."""
        is_frequent = self.test_interval <= (self.fault_tolerant_time or self.test_interval)
        return "self-test" in self.monitors and is_frequent
