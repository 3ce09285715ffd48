"""``hopwire campaign``"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from hopwire.cli.common import Design, Json, show, shown, table
from hopwire.errors import SimulatorError, at


def campaign(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the results.")],
    engine: Annotated[Literal["ngspice"], typer.Option(help="The solver.")] = "ngspice",
    workers: Annotated[int | None, typer.Option(min=1, help="Default: all cores.")] = None,
    as_json: Json = False,
) -> None:
    """Run the design's fault campaign."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    import hopwire as hw

    study = hw.load(design)
    output.mkdir(parents=True, exist_ok=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with at(design), Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("trials", total=study.total_trials)
        results = hw.run_campaign(
            study, workers=workers, progress=lambda done: bar.update(task, completed=done)
        )
    facts = {"points": [asdict(point) for point in results.points], "engine": engine}
    (output / "summary.json").write_text(json.dumps(facts, indent=2))
    hw.write_trials(results, output / "trials.csv")
    hw.plot_degradation(results).savefig(output / "degradation.png")
    rows = [
        (
            *(p.label, p.count, p.trials, p.valid, p.solver_failed),
            *(shown(p.mean_quality, ".3f"), shown(p.survival, ".1%")),
            "{:.1%} to {:.1%}".format(*p.survival_ci),
        )
        for p in results.points
    ]
    header = "fault", "count", "trials", "valid", "unsolved", "mean q", "survival", "95% interval"
    show(as_json, facts, table([header, *rows]))
    if all(point.survival is None for point in results.points):
        raise SimulatorError(f"{design}: ngspice failed on every trial: {results.trials[0].reason}")
