"""``hopwire cycle`` runs problem after problem on one board, and times it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import CornerName, Design, Engine, Exit, Faults, Json, Seed, load_circuit
from hopwire.cli.files import PICTURE_SUFFIXES, named_output
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.campaigns.study import Study
    from hopwire.circuits.circuit import Circuit
    from hopwire.cycles.timing import CycleTime
    from hopwire.problems.problem import Problem

_FEWEST_CYCLES, _MOST_CYCLES = 2, 20
"""By default there is a cycle for each of the design's instances, within these bounds."""
_MOST_TIMED = 1000
"""With this many problems, the bound on the cycle time already sets the four slowest aside."""


def cycle(
    design: Design,
    problems: Annotated[
        int | None, typer.Option(min=1, help="How many cycles to run. Default: up to 20.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(help="The length of a cycle, such as 500us. Default: measured.")
    ] = None,
    fail: Annotated[
        list[str] | None,
        typer.Option(help="3@2 fails processor 3 before cycle 2. Repeat it for more."),
    ] = None,
    faults: Faults = None,
    seed: Seed = 0,
    corner: CornerName = "nominal",
    engine: Engine = "ngspice",
    plot: Annotated[Path | None, typer.Option(help="Draw the run: .png, .svg or .pdf.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write the deck of the sequence.")
    ] = None,
    as_json: Json = False,
) -> Exit:
    """Time a board with run-time inputs, and run problem after problem on it."""
    import hopwire as hw
    from hopwire.cli.cycle_summary import show_cycles
    from hopwire.cycles.schedule import Schedule, as_resettable, require_cycles
    from hopwire.engines.solve import first_deck, require_engine
    from hopwire.settings import quantity
    from hopwire.simulation.durations import announce_simulation

    study, board = load_circuit(design, faults=faults, corner=corner, seed=seed)
    picture = named_output(plot, PICTURE_SUFFIXES, study.files)
    deck = named_output(output, (), study.files)
    check_outputs([picture, deck])
    with at(design):
        as_resettable(board)
        require_engine(engine, board.netlist)
    with at("--fail"):
        failures = [_parse_failure(text) for text in fail or ()]
        usual = min(max(study.instances, _FEWEST_CYCLES), _MOST_CYCLES)
        count = problems or require_cycles(max([usual, *(cycle for _, cycle in failures)]))
    with at("--problems"):
        require_cycles(count)
    with at(design):
        instances = _instances(study, max(count, _MOST_TIMED))
    with at("--fail"):
        sequence = _with_failures([instances[k % len(instances)] for k in range(count)], failures)
    with at("--time"):
        period = None if time is None else quantity(time, "s")
        if period is not None:
            Schedule.of(board, sequence, period, study.simulation)

    timing = _timed(study, board, sequence if failures else instances)
    period = period or timing.period_for(count)
    if period is None:
        show_cycles(timing, None, [], as_json=as_json)
        return Exit.MISSED

    schedule = Schedule.of(board, sequence, period, study.simulation)
    if deck:
        deck.write(first_deck(schedule.netlist, schedule.stimulus, schedule.analysis))
    announce_simulation(board, engine, runs=2 * count)
    with progress("sequence"):
        run = hw.run_cycles(board, sequence, period, study.simulation, engine)
        comparisons = hw.compare_cycles(run, engine)
    show_cycles(timing, run, comparisons, as_json=as_json)
    if picture:
        from hopwire.reports.style import save

        save(hw.plot_cycles(run), picture)
    return Exit.DONE if all(comparison.agrees for comparison in comparisons) else Exit.MISSED


def _parse_failure(text: str) -> tuple[int, int]:
    """Return the processor and the cycle of a text such as ``3@2``."""
    match = re.fullmatch(r"([1-9][0-9]{0,8})@([1-9][0-9]{0,8})", text.strip())
    if not match:
        raise InputError(f"cannot read {text!r:.40}; write 3@2 to fail processor 3 before cycle 2")
    return int(match[1]), int(match[2])


def _instances(study: "Study", most: int) -> list["Problem"]:
    """Return the first of a design's problems, once it is known that the board takes them all."""
    from hopwire.circuits.host import as_programmable

    indices = range(min(study.instances, most))
    return [as_programmable(study.circuit(index)).problem for index in indices]


def _with_failures(problems: list["Problem"], failures: list[tuple[int, int]]) -> list["Problem"]:
    """Return the problem of each cycle, when each processor stays failed from its cycle on."""
    from hopwire.problems.allocation import Allocation

    changed = list(problems)
    for processor, first in failures:
        if first > len(changed):
            raise InputError(f"there is no cycle {first}; use 1 to {len(changed)}")
        for index, problem in enumerate(changed[first - 1 :], first - 1):
            if not isinstance(problem, Allocation):
                raise InputError("only an allocation has processors; remove this option")
            with at(f"{processor}@{first}"):
                changed[index] = problem.after_failure(processor)
    return changed


def _timed(study: "Study", board: "Circuit", problems: list["Problem"]) -> "CycleTime":
    """Run each problem alone, on the fast engine unless that cannot take the board."""
    from hopwire.cycles.timing import cycle_time
    from hopwire.simulation.durations import announce_simulation

    needs_ngspice = board.amplifiers.imported or board.netlist.opaque_nodes.size
    engine: Engine = "ngspice" if needs_ngspice else "fast"
    announce_simulation(board, engine, runs=len(problems))
    with progress("problems timed") as update:

        def counted() -> Iterator["Problem"]:
            for done, problem in enumerate(problems):
                update(done, len(problems))
                yield problem

        return cycle_time(board, counted(), study.simulation, engine)
