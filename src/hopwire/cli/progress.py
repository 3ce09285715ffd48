"""Signs of life during a long run: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

from hopwire.cli.common import note

Update = Callable[[int, int], None]

FIRST_LINE_SECONDS = 10.0
"""The wait before a log's first line. Each wait is twice the last, up to the longest."""
_LONGEST_WAIT_SECONDS = 60.0


@contextmanager
def progress(what: str) -> Iterator[Update]:
    """Show on stderr that `what` is running. Give a function that takes the counts done and due."""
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
    from hopwire.engines.durations import rough_time

    start, finished = monotonic(), Event()
    counts: dict[str, tuple[float, int, int]] = {}

    def update(done: int, total: int) -> None:
        counts["latest"] = monotonic(), done, total
        counts.setdefault("first", counts["latest"])

    def line() -> str:
        elapsed = rough_time(monotonic() - start)
        if "first" not in counts:
            return f"{what}: still running after {elapsed}"
        (then, done_then, _), (now, done, total) = counts["first"], counts["latest"]
        text = f"{done:,} of {total:,} {what} after {elapsed}"
        if done_then < done < total:
            text += (
                f"; roughly {rough_time((total - done) * (now - then) / (done - done_then))} left"
            )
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
