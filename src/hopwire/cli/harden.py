"""The command ``hopwire harden``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Exit, Json, Workers, note, show, table
from hopwire.cli.files import OUR_PAGE
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import Output, check_outputs

if TYPE_CHECKING:
    from hopwire.hardening.evaluator import Measurement
    from hopwire.hardening.harden import Hardened

_DEFAULT_TARGET = "0.99"


def harden(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The new design file.")],
    target: Annotated[str | None, typer.Option(help="The survival to reach. Default: 99%.")] = None,
    max_undetected: Annotated[
        float | None, typer.Option(metavar="FIT", help="Aim at this undetected rate instead.")
    ] = None,
    max_parts: Annotated[float, typer.Option(min=1, help="Times today's count.")] = 2.0,
    min_tolerance: Annotated[str | None, typer.Option(help="Allow resistors this tight.")] = None,
    effort: Annotated[float, typer.Option(min=0.05, max=100, help="Scales the search.")] = 1.0,
    workers: Workers = None,
    as_json: Json = False,
) -> Exit:
    """Find a design that survives its campaign better, and write it with a report."""
    import hopwire as hw
    from hopwire.circuits.feedforward.circuit import as_network
    from hopwire.design.writing import changes, rewritten
    from hopwire.hardening.harden import weight_strategy
    from hopwire.reports import hardening
    from hopwire.settings import Share, checked

    if target is not None and max_undetected is not None:
        raise InputError("--target and --max-undetected are two aims; give one of them")
    with at("--target"):
        wanted = checked(Share, _DEFAULT_TARGET if target is None else target)
    with at("--min-tolerance"):
        tightest = None if min_tolerance is None else checked(Share, min_tolerance)
    study = hw.load(design)
    new_design = Output(output, (".toml",), study.files, must_be_new=True)
    new_design.check()
    page = Output(output.with_suffix(".html"), inputs=study.files, signature=OUR_PAGE)
    weights = Output(output.with_suffix(".onnx"), inputs=study.files, must_be_new=True)
    with at(design):
        may_write_weights = weight_strategy(study.circuit()).makes_a_network
    check_outputs([page, weights] if may_write_weights else [page])

    with at(design), progress("harden"):
        hardened = hw.harden(
            study,
            target=wanted,
            max_parts=max_parts,
            min_tolerance=tightest,
            max_undetected=max_undetected,
            effort=effort,
            workers=workers,
            progress=note,
        )

    new_study = hardened.after.study
    changed = changes(study, new_study)
    was_retrained = new_study.problem is not study.problem
    if was_retrained:
        as_network(new_study.circuit()).problem.save(weights)
        changed["problem.file"] = weights.path.name
    text = rewritten(study, changed, output.parent)
    new_design.write(text)
    page.write(hardening.render_hardening(hardened, design.name, changed, text))

    facts = {
        "met": hardened.met,
        **({"target": wanted} if max_undetected is None else {"max_undetected": max_undetected}),
        "changes": changed,
        "design": str(output),
        "report": str(page.path),
        **_before_and_after(hardened),
        "audit": {"checked": hardened.audit.checked, "disagreed": hardened.audit.disagreed},
        "fitted_models": hardened.audit.fitted_models,
    }
    lines = [
        *table([hardening.header(hardened), *hardening.rows(hardened)]),
        *hardening.remarks(hardened),
        f"Wrote {output} and {page.path}.",
    ]
    show(as_json, facts, lines)
    return Exit.DONE if hardened.met else Exit.MISSED


def _before_and_after(hardened: "Hardened") -> dict[str, object]:
    """Return the JSON figures of the original design and of the new one."""
    return {
        name: {
            **_figures(measurement),
            "parts": step.parts,
            "power": step.power,
        }
        for name, measurement, step in hardened.ends
    }


def _figures(measurement: "Measurement") -> dict[str, object]:
    if measurement.undetected_fit:
        value, *interval = measurement.undetected_fit
        return {"undetected_fit": value, "undetected_ci": interval}
    return {
        "survival": measurement.survival,
        "survival_ci": measurement.survival_ci,
        "critical_fit": measurement.critical_fit,
    }
