"""Where trials run: in this process, on this machine's cores, or on a Dask cluster."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

import cloudpickle
import loky

from hopwire.campaigns.plan import Task
from hopwire.campaigns.store import Versions
from hopwire.campaigns.trial import Bench
from hopwire.errors import InputError, SimulatorError

T = TypeVar("T")

_CRASHES = 3
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers(ExitStack):
    """Runs batches in any order, with only a few of them handed out ahead."""

    def __init__(
        self, tasks: Sequence[Task], versions: Versions, count: int | None, scheduler: str | None
    ) -> None:
        super().__init__()
        self._tasks, self._versions = tasks, versions
        self._count, self._scheduler = count or loky.cpu_count(), scheduler
        self._pool: Executor | None = None

    def run(self, work: Callable[..., T], batches: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """`work(bench, *batch)` for each. If a worker dies, what was in flight is run again."""
        if self._count == 1 and not self._scheduler:
            bench = Bench(self._tasks)
            yield from (work(bench, *batch) for batch in batches)
            return
        job, waiting = cloudpickle.dumps((self._tasks, self._versions)), iter(batches)
        flying: dict[tuple[Any, ...], Future[T] | None] = {}
        crashes = 0
        while True:
            try:
                for batch in islice(waiting, max(self._ahead() - len(flying), 0)):
                    flying[batch] = None
                for batch, future in flying.items():
                    flying[batch] = future or self._executor().submit(_run, job, work, batch)
                if not flying:
                    return
                done = wait(filter(None, flying.values()), 5, FIRST_COMPLETED).done
                for batch, future in list(flying.items()):
                    if future and future in done:
                        yield future.result()
                        del flying[batch]
                        crashes = 0
            except loky.BrokenProcessPool:
                if (crashes := crashes + 1) == _CRASHES:
                    raise SimulatorError(
                        "workers keep dying, perhaps for lack of memory; try fewer with --workers"
                    ) from None
                self.close()
                self._pool, flying = None, dict.fromkeys(flying)

    def _ahead(self) -> int:
        if self._scheduler:
            self._executor()
            return 2 * max(1, sum(self._client.nthreads().values()))
        return 2 * self._count

    def _executor(self) -> Executor:
        if self._pool is None and self._scheduler:
            self._client = self.enter_context(_connect(self._scheduler))
            self._pool = self._client.get_executor(pure=False)
        elif self._pool is None:
            pool = loky.ProcessPoolExecutor(
                self._count, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
            )
            self.callback(pool.shutdown, kill_workers=True)
            self._pool = pool
        return self._pool


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler: needs Dask; install the extra with pip install ".[cluster]"'
        ) from None
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: {error}; give the address that the scheduler printed"
        ) from None


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _run(job: bytes, work: Callable[..., T], batch: tuple[Any, ...]) -> T:
    return work(_bench(job), *batch)


@lru_cache(maxsize=2)
def _bench(job: bytes) -> Bench:
    tasks, versions = pickle.loads(job)
    if (here := Versions.here(versions.engine)) != versions:
        raise SimulatorError(
            f"a worker has {here}, and the campaign {versions}; install the same everywhere"
        )
    return Bench(tasks)
