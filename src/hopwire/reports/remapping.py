"""What a board's spares achieve: in words, as JSON and as a plot."""

from matplotlib.figure import Figure

from hopwire.campaigns.reliability import Reliability
from hopwire.reports.curves import draw_reliability, reliability_axes
from hopwire.safety.repair_loop import Remapping
from hopwire.settings import duration


def remapping_facts(remapping: Remapping) -> dict[str, object]:
    """Return the figures for ``--json``."""
    figures = {
        "mended": remapping.mended,
        "mended_outside_supplies": remapping.mended_outside_supplies,
        "reliability_with": _at_the_end(remapping.with_remapping),
        "reliability_without": _at_the_end(remapping.without_remapping),
    }
    return {
        "hours": remapping.with_remapping.mission,
        **{key: value for key, (value, _, _) in figures.items()},
        "intervals": {key: [low, high] for key, (_, low, high) in figures.items()},
        **{
            key: getattr(remapping, key)
            for key in ("boards", "harmed", "mean_tries", "audited", "disagreements")
        },
        "unmended": [fault._asdict() for fault in remapping.unmended],
    }


def remapping_lines(remapping: Remapping) -> list[str]:
    """Say how much remapping mends, and what that does for R(t)."""
    if remapping.harmed:
        mended = (
            f"Remapping mends {_text(remapping.mended, '.0%')} of the harmful failure rate, and "
            f"{_text(remapping.mended_outside_supplies, '.0%')} outside the supplies, going by "
            f"{remapping.harmed:,} broken boards."
        )
    else:
        mended = f"None of {remapping.boards:,} faults broke its board, so none was left to mend."
    curves = remapping.with_remapping, remapping.without_remapping
    with_it, without = (_text(_at_the_end(curve), ".1%") for curve in curves)
    lines = [
        mended,
        f"R({duration(curves[0].mission)}) is {with_it} with it, and {without} without.",
    ]
    if remapping.mean_tries is not None:
        lines.append(f"A mended board took {remapping.mean_tries:.1f} tries on average.")
    if remapping.audited:
        lines.append(
            f"ngspice checked {remapping.audited} of the mended boards' answers, "
            f"and disagreed on {remapping.disagreements}."
        )
    return lines


def plot_remapping(remapping: Remapping) -> Figure:
    """Plot R(t) with its bounds, with remapping and without."""
    figure, axes = reliability_axes()
    draw_reliability(axes, remapping.with_remapping, "with remapping")
    draw_reliability(axes, remapping.without_remapping, "without")
    axes.legend(frameon=False)
    return figure


def _at_the_end(curve: Reliability) -> tuple[float, float, float]:
    estimate, low, high = map(float, curve(curve.mission))
    return estimate, low, high


def _text(figure: tuple[float, float, float], style: str) -> str:
    value, low, high = (format(number, style) for number in figure)
    return f"{value} ({low} to {high})"
