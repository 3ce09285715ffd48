"""Where trials run: in this process, on this machine's cores, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, TypeVar

import loky

from hopwire.campaigns.facts import Versions
from hopwire.campaigns.job import Batch, pack_job
from hopwire.campaigns.plan import Task
from hopwire.campaigns.processes import ProcessPool
from hopwire.campaigns.trial import TrialRunner
from hopwire.errors import InputError

if TYPE_CHECKING:
    from hopwire.campaigns.cluster import Cluster

T = TypeVar("T")


class Workers(ExitStack):
    """A context manager that runs batches of a campaign's trials.

    `count` is the number of local processes, or None for one on each core. `scheduler` is the
    address of a Dask cluster to use instead. Nothing is started until `run` is called.
    """

    def __init__(
        self, tasks: Sequence[Task], versions: Versions, count: int | None, scheduler: str | None
    ) -> None:
        super().__init__()
        self._tasks = tasks
        self._versions = versions
        self._count = count or loky.cpu_count()
        self._scheduler = scheduler
        self._pool: ProcessPool | Cluster | None = None

    def run(self, work: Callable[..., T], batches: Iterable[Batch]) -> Iterator[T]:
        """Yield ``work(runner, *batch)`` for each batch, in the order in which they finish.

        A batch whose worker dies is run again. Raises `SimulatorError` if workers keep dying or
        the cluster fails, and `InputError` if there is no scheduler at the address.
        """
        if self._count == 1 and not self._scheduler:
            runner = TrialRunner(self._tasks)
            for batch in batches:
                yield work(runner, *batch)
            return
        if self._pool is None:
            self._pool = self.enter_context(closing(self._start()))
        yield from self._pool.run(work, batches)

    def _start(self) -> "ProcessPool | Cluster":
        job = pack_job(self._tasks, self._versions)
        if not self._scheduler:
            return ProcessPool(job, self._count)
        try:
            from hopwire.campaigns.cluster import Cluster
        except ImportError:
            raise InputError(
                '--scheduler: needs Dask; install the extra with pip install ".[cluster]"'
            ) from None
        return Cluster(job, self._scheduler)
