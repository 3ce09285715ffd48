"""``hopwire harden``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Design, Exit, Json, Workers, note, show, table, writable
from hopwire.errors import InputError, at


def harden(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The new design file.")],
    target: Annotated[str, typer.Option(help="The survival to reach.")] = "0.99",
    max_parts: Annotated[float, typer.Option(min=1, help="Times today's count.")] = 2.0,
    min_tolerance: Annotated[str | None, typer.Option(help="Allow resistors this tight.")] = None,
    effort: Annotated[float, typer.Option(min=0.05, max=100, help="Scales the search.")] = 1.0,
    workers: Workers = None,
    as_json: Json = False,
) -> Exit:
    """Find a design that survives its campaign better, and write it with a report."""
    import hopwire as hw
    from hopwire.design.writing import changes, rewritten
    from hopwire.reports import hardening
    from hopwire.settings import Share, checked

    with at("--target"):
        wanted = checked(Share, target)
    with at("--min-tolerance"):
        tightest = None if min_tolerance is None else checked(Share, min_tolerance)
    study = hw.load(design)
    page, weights = output.with_suffix(".html"), output.with_suffix(".onnx")
    if output.exists() or (weights.exists() and isinstance(study.problem, hw.Network)):
        raise InputError(f"{output}: exists already, or its .onnx does; choose another name")
    writable((output, (".toml",)), (page, ()), inputs=study.files)
    with at(design):
        done = hw.harden(
            study, wanted, max_parts, tightest, effort=effort, workers=workers, progress=note
        )
    new = done.after.study
    changed = changes(study, new)
    if isinstance(new.problem, hw.Network) and new.problem is not study.problem:
        new.problem.save(weights)
        changed["problem.file"] = weights.name
    text = rewritten(study, changed, output.parent)
    output.write_text(text, encoding="utf-8")
    page.write_text(hardening.render_hardening(done, design.name, changed, text), encoding="utf-8")

    facts: dict[str, object] = {
        "met": done.met,
        "target": wanted,
        "changes": changed,
        "design": str(output),
        "report": str(page),
    }
    for name, m, step in done.ends:
        facts[name] = {
            "survival": 1 - m.failure,
            "survival_ci": m.survival_ci,
            "critical_fit": m.critical_fit,
            "parts": step.parts,
            "power": step.power,
        }
    facts["audit"] = {"checked": done.audit.checked, "disagreed": done.audit.disagreed}
    lines = [
        *table([hardening.HEADER, *hardening.rows(done)]),
        *hardening.remarks(done),
        f"Wrote {output} and {page}.",
    ]
    show(as_json, facts, lines)
    return Exit.DONE if done.met else Exit.MISSED
