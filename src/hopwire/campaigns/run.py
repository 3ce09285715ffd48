"""Run a campaign on all cores."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from itertools import islice

import loky

from hopwire.campaigns.study import Study
from hopwire.campaigns.summary import PointSummary, summarise
from hopwire.campaigns.trial import Bench, Result
from hopwire.engines.ngspice import program
from hopwire.errors import at

_bench: Bench


@dataclass(frozen=True)
class Results:
    """Every trial of a campaign, and a summary of each point."""

    study: Study
    trials: tuple[Result, ...]
    points: tuple[PointSummary, ...]


def run_campaign(
    study: Study, *, workers: int | None = None, progress: Callable[[int], object] | None = None
) -> Results:
    """Run every trial. `progress` is told how many are done."""
    bench = Bench(study)
    program.find()
    with at("campaign.faults"):
        for number in range(1, len(study.points) + 1):
            bench.circuit(study.trial(number))
    trials = []
    for result in _results(bench, min(workers or loky.cpu_count(), study.total_trials)):
        trials.append(result)
        if progress:
            progress(len(trials))
    trials.sort(key=lambda result: result.trial)
    return Results(study, tuple(trials), summarise(study, trials))


def _results(bench: Bench, workers: int) -> Iterator[Result]:
    numbers = iter(range(1, bench.study.total_trials + 1))
    if workers == 1:
        yield from map(bench.run, numbers)
        return
    with loky.ProcessPoolExecutor(workers, initializer=_start, initargs=(bench.study,)) as pool:
        pending = {pool.submit(_run, number) for number in islice(numbers, 2 * workers)}
        while pending:
            done, pending = wait(pending, return_when=FIRST_COMPLETED)
            pending |= {pool.submit(_run, number) for number in islice(numbers, len(done))}
            yield from (future.result() for future in done)


def _start(study: Study) -> None:
    global _bench
    _bench = Bench(study)


def _run(number: int) -> Result:
    return _bench.run(number)
