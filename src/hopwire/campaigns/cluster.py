"""Run batches of trials on a Dask cluster, and turn each way in which that fails into one line."""

import logging
import pickle
import pkgutil
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

import cloudpickle
from distributed import Client, KilledWorker
from distributed.versions import VersionMismatchWarning

from hopwire.campaigns.job import Batch, run_job
from hopwire.errors import InputError, SimulatorError

T = TypeVar("T")

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 60
"""A scheduler that is silent for this long counts as lost. A busy one takes a few seconds."""
_CLOSE_SECONDS = 2
_POLL_SECONDS = 0.5

_BACKLOG_SECONDS = 15
"""The work that is kept waiting. An adaptive cluster grows when it has more than 5 s of it."""
_MAX_BACKLOG = 2_000
"""This bounds the memory that finished batches can take while they wait to be stored."""
_BATCHES_PER_THREAD = 4
"""Dask keeps batches in its own queue, for any new worker, only if there are over 2 per thread."""

_DASK_LOGGERS = ("distributed", "distributed.client", "tornado.application", "asyncio")

log = logging.getLogger(__name__)


class Cluster:
    """A connection to the Dask scheduler at `address`, for one packed job.

    Raises `InputError` if no scheduler answers there, and `SimulatorError` if it lacks Hopwire.
    """

    def __init__(self, job: bytes, address: str) -> None:
        self._address = address
        self._threads: int | None = None
        self._next_poll = 0.0
        with ExitStack() as cleanup:
            cleanup.enter_context(_without_dask_messages())
            self._client = _connect(address)
            cleanup.callback(self._disconnect)
            self._require_hopwire_on_scheduler()
            self._executor = self._client.get_executor(pure=False)
            # As a task of its own, the job is sent once, and is not lost with a worker.
            self._job = self._send(self._client.submit, bytes, job)
            self._cleanup = cleanup.pop_all()

    def run(self, work: Callable[..., T], batches: Iterable[Batch]) -> Iterator[T]:
        """Yield the result of each batch, and wait for workers while there are none.

        Raises `SimulatorError` if the scheduler is lost, if workers keep dying, or if a worker
        cannot load Hopwire.
        """
        task = _task_function()
        waiting = iter(batches)
        pending: set[Future[T]] = set()
        finish_times: deque[float] = deque(maxlen=_MAX_BACKLOG)
        while True:
            room = max(self._backlog(finish_times) - len(pending), 0)
            for batch in islice(waiting, room):
                call = cloudpickle.dumps((run_job, work, batch))
                pending.add(self._send(self._executor.submit, task, self._job, call))
            if not pending:
                return
            self._poll_scheduler()
            done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
            for future in done:
                yield self._result(future)
                finish_times.append(time.monotonic())

    def close(self) -> None:
        """Disconnect, which makes the scheduler drop the batches that have not run."""
        self._cleanup.close()

    def _require_hopwire_on_scheduler(self) -> None:
        question = self._client.run_on_scheduler, pkgutil.resolve_name, "hopwire:__version__"
        try:
            self._send(self._client.sync, *question, callback_timeout=_REPLY_SECONDS)
        except (ImportError, AttributeError):
            raise SimulatorError(
                f"the scheduler at {self._address} cannot load Hopwire; install the same everywhere"
            ) from None

    def _backlog(self, finish_times: deque[float]) -> int:
        """Return how many batches to keep submitted: as many as have finished lately."""
        oldest = time.monotonic() - _BACKLOG_SECONDS
        while finish_times and finish_times[0] < oldest:
            finish_times.popleft()
        return max(len(finish_times), _BATCHES_PER_THREAD * (self._threads or 1))

    def _poll_scheduler(self) -> None:
        """Now and then, check that the scheduler answers, and count its workers' threads."""
        if time.monotonic() < self._next_poll:
            return
        workers = self._send(self._client.nthreads, callback_timeout=_REPLY_SECONDS)
        threads = sum(workers.values())
        if threads == 0 and self._threads != 0:
            log.warning("the cluster at %s has no workers; waiting for one", self._address)
        self._threads = threads
        self._next_poll = time.monotonic() + _POLL_SECONDS

    def _send(self, request: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
        """Make a request of the scheduler. Raises `SimulatorError` if that is lost."""
        if self._client.status != "running":
            raise self._lost()
        try:
            return request(*arguments, **keywords)
        except (OSError, CancelledError):
            raise self._lost() from None
        except Exception:  # A client that closes in mid-request raises errors of many kinds.
            if self._client.status != "running":
                raise self._lost() from None
            raise

    def _result(self, future: Future[T]) -> T:
        try:
            return future.result()
        except CancelledError:
            raise self._lost() from None
        except ImportError as error:
            cause = " ".join(str(error).split())
            raise SimulatorError(
                f"a worker cannot load Hopwire ({cause}); install the same everywhere"
            ) from None
        except KilledWorker:
            raise SimulatorError(
                f"workers of the cluster at {self._address} keep dying; see their logs, and check "
                "that each has enough memory and the same Hopwire, Python and Dask as here"
            ) from None

    def _lost(self) -> SimulatorError:
        return SimulatorError(
            f"lost the scheduler at {self._address}; finished trials are kept, "
            "so start the cluster and run the same command again"
        )

    def _disconnect(self) -> None:
        with suppress(OSError, CancelledError):
            self._client.close(timeout=_CLOSE_SECONDS)


def _task_function() -> Callable[[bytes, bytes], Any]:
    """Make the function that Dask calls for each batch.

    A worker that cannot unpickle a task ends without a word to the client. A nested function is
    pickled whole, so any worker can start this one, and a missing Hopwire is an ordinary error.
    """

    def hopwire_batch(job: bytes, call: bytes) -> Any:
        run, work, batch = pickle.loads(call)
        return run(job, work, batch)

    return hopwire_batch


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: {error}; give the address that the scheduler printed"
        ) from None


@contextmanager
def _without_dask_messages() -> Iterator[None]:
    """Silence Dask's client, which logs a traceback for each failure that is reported here."""
    with ExitStack() as restore:
        restore.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", category=VersionMismatchWarning)
        warnings.filterwarnings("ignore", message="Sending large graph")
        for name in _DASK_LOGGERS:
            logger = logging.getLogger(name)
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield
