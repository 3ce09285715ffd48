"""Signs of life during a long run: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic
from typing import NamedTuple

from hopwire.cli.common import note

Update = Callable[[int, int], None]
"""A function that is told how many items are done, and how many there are in all."""

FIRST_LINE_SECONDS = 10.0
"""The wait before a log's first line. Each wait is twice the last, up to the longest."""
_LONGEST_WAIT_SECONDS = 60.0


class _Reading(NamedTuple):
    """How far the work had come at one time."""

    time: float
    done: int
    total: int


@contextmanager
def progress(what: str) -> Iterator[Update]:
    """Show on stderr that `what` is running. Yield a function to report its progress to."""
    display = _bar if sys.stderr.isatty() else _log_lines
    with display(what) as update:
        yield update


@contextmanager
def _bar(what: str) -> Iterator[Update]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=None)

        def update(done: int, total: int) -> None:
            description = f"{done:,} of {total:,} {what}"
            bar.update(task, description=description, completed=done, total=total)

        yield update


@contextmanager
def _log_lines(what: str) -> Iterator[Update]:
    from hopwire.simulation.durations import rough_time

    start, finished = monotonic(), Event()
    first: _Reading | None = None
    latest: _Reading | None = None

    def update(done: int, total: int) -> None:
        nonlocal first, latest
        latest = _Reading(time=monotonic(), done=done, total=total)
        if first is None:
            first = latest

    def line() -> str:
        elapsed = rough_time(monotonic() - start)
        now = latest  # the working thread may replace `latest` at any time
        if first is None or now is None:
            return f"{what}: still running after {elapsed}"
        text = f"{now.done:,} of {now.total:,} {what} after {elapsed}"
        if first.done < now.done < now.total:
            seconds_each = (now.time - first.time) / (now.done - first.done)
            text += f"; roughly {rough_time((now.total - now.done) * seconds_each)} left"
        return text

    def report() -> None:
        wait = FIRST_LINE_SECONDS
        while not finished.wait(wait):
            note(line())
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)

    reporter = Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield update
    finally:
        finished.set()
        reporter.join()
