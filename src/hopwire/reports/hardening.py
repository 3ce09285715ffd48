"""What hardening did, as lines and as a page."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from hopwire.hardening.harden import Hardened
from hopwire.reports import claims
from hopwire.reports.page import image, render_page
from hopwire.reports.style import ON, tidy
from hopwire.settings import engineering

HEADER = "design", "survival", "95% interval", "parts", "power"


def rows(done: Hardened) -> list[tuple[str, ...]]:
    """Before and after, under `HEADER`."""
    survivals = claims.estimates([(1 - m.failure, m.survival_ci) for _, m, _ in done.ends])
    return [
        (
            name,
            *survival,
            f"{step.parts:,}",
            engineering(step.power, "W") if step.power else "-",
        )
        for (name, _, step), survival in zip(done.ends, survivals, strict=True)
    ]


def remarks(done: Hardened) -> list[str]:
    """Whether the target is met, and what that rests on."""
    target = claims.percent(done.target)
    which = "The new design" if done.steps[1:] else "The design already"
    verdict = f"{which} meets the target of {target}."
    if not done.met:
        how = "not shown" if 1 - done.after.failure >= done.target else "out of reach"
        verdict = f"The target of {target} is {how}; this is the best design found."
    lines = [verdict, f"Both are measured at their weakest point, on {done.trials:,} fresh boards."]
    if done.before.critical_fit is not None:
        fits = done.before.critical_fit, done.after.critical_fit
        lines.append(
            "Single faults break it at {:,.0f} FIT before, and {:,.0f} after.".format(*fits)
        )
    return [*lines, *claims.audited(done.audit)]


def plot_frontier(done: Hardened) -> Figure:
    """Survival against parts and against power, step by step."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    steps = done.steps
    survival = [1 - step.measure.failure for step in steps]
    errors = [
        [abs(step.measure.survival_ci[end] - s) for step, s in zip(steps, survival, strict=True)]
        for end in (0, 1)
    ]
    parts, watts = figure.subplots(1, 2, sharey=True)
    for axes, xs in (
        (parts, [s.parts for s in steps]),
        (watts, [s.power or float("nan") for s in steps]),
    ):
        axes.errorbar(xs, survival, errors, fmt="o-", color=ON)
        axes.axhline(done.target, color="black", ls=":", lw=1, label="target")
        for number, place in enumerate(zip(xs, survival, strict=True), 1):
            axes.annotate(str(number), place, (6, -12), textcoords="offset points")
        axes.set_xlim(0, 1.15 * max(x for x in [*xs, 1e-9] if x > 0))
        tidy(axes)
    parts.set(xlabel="parts", ylabel="survival, as the search measured it")
    parts.yaxis.set_major_formatter(PercentFormatter(1))
    parts.legend(frameon=False, loc="lower left")
    watts.set_xlabel("power")
    watts.locator_params(axis="x", nbins=5)
    watts.xaxis.set_major_formatter(EngFormatter("W"))
    return figure


def render_hardening(done: Hardened, name: str, changed: Mapping[str, object], design: str) -> str:
    """The page."""
    shown = {
        "header": HEADER,
        "rows": rows(done),
        "remarks": remarks(done),
        "frontier": image(plot_frontier(done)),
    }
    return render_page(
        "hardening.html",
        done=done,
        title=f"Hopwire hardening: {name}",
        changed=changed,
        design=design,
        **shown,
    )
