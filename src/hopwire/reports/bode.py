"""The Bode plot of a loop gain."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from hopwire.arrays import Floats
from hopwire.reports.style import FAULT, HEALTHY, ON, tidy, title_with_faults
from hopwire.settings import engineering
from hopwire.simulation.loop_gain import LoopGain
from hopwire.simulation.margins import HALF_TURN, TURN

_GOOD_DEGREES, _GOOD_DECIBELS = 45.0, 6.0
"""The customary least margins. A smaller one is drawn in red."""
_GUIDE = {"color": "#555555", "linewidth": 0.8}
_PHASE_TICK_STEPS = 1, 1.5, 3, 4.5, 9, 10
"""These put ticks on multiples of 15°, 30°, 45° or 90°."""
_NOTE_CHARACTERS = 100


def plot_loop_gain(loop: LoopGain) -> Figure:
    """Draw a Bode plot of a loop gain, with every phase margin and gain margin marked.

    Args:
        loop: What `loop_gain` returned.

    Example:
        >>> board = hw.build(problem, hw.Hardware(amplifier="opamp"))
        >>> hw.plot_loop_gain(hw.loop_gain(board, (1, 1))).savefig("bode.png")
    """
    figure = Figure(figsize=(8, 6), dpi=120, layout="constrained")
    gain, phase = figure.subplots(2, sharex=True)
    degrees = _phase_near_the_margin(loop)
    gain.semilogx(loop.frequency, loop.decibels, color=ON)
    gain.axhline(0, **_GUIDE)
    gain.set_ylabel("loop gain (dB)")
    phase.semilogx(loop.frequency, degrees, color=ON)
    phase.axhline(-HALF_TURN, **_GUIDE)
    phase.set(ylabel="phase (degrees)", xlabel="frequency", xlim=loop.frequency[[0, -1]])
    phase.xaxis.set_major_formatter(EngFormatter("Hz"))
    phase.yaxis.set_major_locator(MaxNLocator(steps=_PHASE_TICK_STEPS))

    for count, (hertz, margin) in enumerate(reversed(loop.crossovers)):
        there = _value_at(hertz, loop.frequency, degrees)
        gain.axvline(hertz, linestyle=":", **_GUIDE)
        colour = _colour(loop, margin, _GOOD_DEGREES)
        _mark(phase, (hertz, there - margin), there, f"{margin:.1f}°", colour, count)
    for count, (hertz, margin) in enumerate(reversed(loop.phase_crossovers)):
        phase.axvline(hertz, linestyle=":", **_GUIDE)
        colour = _colour(loop, margin, _GOOD_DECIBELS)
        _mark(gain, (hertz, 0), -margin, f"{margin:.1f} dB", colour, count)
    for axes in (gain, phase):
        tidy(axes)
        axes.margins(y=0.12)

    where = "at the settled answer" if loop.pattern is None else f"at pattern {loop.pattern}"
    figure.suptitle(title_with_faults(f"Loop gain of {loop.label}, {where}", loop.circuit))
    lines = [_margins_text(loop), *loop.notes] if loop.crossovers else loop.notes
    gain.set_title("\n".join(fill(line, _NOTE_CHARACTERS) for line in lines), fontsize=10)
    return figure


def _phase_near_the_margin(loop: LoopGain) -> Floats:
    """Return the phase, moved by whole turns so that the margin is measured from −180°."""
    if loop.crossover is None or loop.phase_margin is None:
        return loop.degrees
    there = _value_at(loop.crossover, loop.frequency, loop.degrees)
    return loop.degrees + TURN * round((loop.phase_margin - HALF_TURN - there) / TURN)


def _value_at(hertz: float, frequency: Floats, values: Floats) -> float:
    return float(np.interp(np.log(hertz), np.log(frequency), values))


def _colour(loop: LoopGain, margin: float, least: float) -> str:
    """Return red for a margin that is small, or is negative in a loop that has no phase margin."""
    is_unstable = margin < 0 and (loop.phase_margin or 0) <= 0
    return FAULT if is_unstable or abs(margin) < least else HEALTHY


def _mark(
    axes: Axes, foot: tuple[float, float], value: float, text: str, colour: str, count: int
) -> None:
    """Draw a margin as a bar from its limit to the curve, with its text across the limit.

    `count` runs from the highest frequency. The last two texts go to the right of their bars, and
    the rest take turns, so that those of neighbours stay apart.
    """
    hertz, limit = foot
    is_above, is_left = value < limit, count > 0 and count % 2 == 0
    axes.plot([hertz, hertz], [limit, value], color=colour, linewidth=2, marker="_")
    axes.annotate(
        text,
        foot,
        xytext=(0, 4 if is_above else -4),
        textcoords="offset points",
        color=colour,
        ha="right" if is_left else "left",
        va="bottom" if is_above else "top",
    )


def _margins_text(loop: LoopGain) -> str:
    assert loop.crossover is not None
    text = f"Phase margin {loop.phase_margin:.1f}° at {engineering(loop.crossover, 'Hz')}. "
    if loop.phase_crossover is None:
        return text + "The phase does not reach −180°."
    at = engineering(loop.phase_crossover, "Hz")
    return text + f"Gain margin {loop.gain_margin:.1f} dB at {at}."
