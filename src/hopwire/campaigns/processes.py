"""Run batches of trials in worker processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import TypeVar

import loky

from hopwire.campaigns.job import Batch, run_job
from hopwire.errors import SimulatorError

T = TypeVar("T")

_MAX_CRASHES = 3
"""After this many crashes with no result between them, the campaign stops."""
_BATCHES_PER_WORKER = 2
"""One to run, and one ready for when that is done."""
_POLL_SECONDS = 0.2
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class ProcessPool:
    """`count` worker processes for one packed job. They are replaced if one of them dies."""

    def __init__(self, job: bytes, count: int) -> None:
        self._job = job
        self._count = count
        self._executor: loky.ProcessPoolExecutor | None = None

    def run(self, work: Callable[..., T], batches: Iterable[Batch]) -> Iterator[T]:
        """Yield the result of each batch. Raises `SimulatorError` if workers keep dying."""
        waiting = iter(batches)
        unfinished: list[Batch] = []
        futures: dict[Batch, Future[T]] = {}
        crashes = 0
        while True:
            unfinished += islice(waiting, _BATCHES_PER_WORKER * self._count - len(unfinished))
            if not unfinished:
                return
            try:
                for batch in unfinished:
                    if batch not in futures:
                        futures[batch] = self._submit(work, batch)
                done = wait(futures.values(), _POLL_SECONDS, FIRST_COMPLETED).done
                for batch in [batch for batch in unfinished if futures[batch] in done]:
                    yield futures.pop(batch).result()
                    unfinished.remove(batch)
                    crashes = 0
            except loky.BrokenProcessPool:
                crashes += 1
                if crashes == _MAX_CRASHES:
                    raise SimulatorError(
                        "workers keep dying, perhaps for lack of memory; try fewer with --workers"
                    ) from None
                self.close()
                futures.clear()

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None

    def _submit(self, work: Callable[..., T], batch: Batch) -> Future[T]:
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                self._count, initializer=_follow_parent, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        future: Future[T] = self._executor.submit(run_job, self._job, work, batch)
        return future


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
