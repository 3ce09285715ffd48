"""``hopwire harden``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Design, Exit, Json, Workers, note, show, table
from hopwire.cli.files import OUR_PAGE
from hopwire.cli.progress import progress
from hopwire.errors import at
from hopwire.outputs import Output, check_outputs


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
    new_design = Output(output, (".toml",), study.files, must_be_new=True)
    new_design.check()
    page = Output(output.with_suffix(".html"), inputs=study.files, signature=OUR_PAGE)
    weights = Output(output.with_suffix(".onnx"), inputs=study.files, must_be_new=True)
    check_outputs([page, weights if isinstance(study.problem, hw.Network) else None])
    with at(design), progress("harden"):
        done = hw.harden(
            study, wanted, max_parts, tightest, effort=effort, workers=workers, progress=note
        )
    new = done.after.study
    changed = changes(study, new)
    if isinstance(new.problem, hw.Network) and new.problem is not study.problem:
        new.problem.save(weights)
        changed["problem.file"] = weights.path.name
    text = rewritten(study, changed, output.parent)
    new_design.write(text)
    page.write(hardening.render_hardening(done, design.name, changed, text))

    facts: dict[str, object] = {
        "met": done.met,
        "target": wanted,
        "changes": changed,
        "design": str(output),
        "report": str(page.path),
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
        f"Wrote {output} and {page.path}.",
    ]
    show(as_json, facts, lines)
    return Exit.DONE if done.met else Exit.MISSED
