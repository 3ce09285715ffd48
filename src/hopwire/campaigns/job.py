"""What is sent to a worker in another process, and what that worker does with it."""

import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle

from hopwire.campaigns.facts import Versions
from hopwire.campaigns.plan import Task
from hopwire.campaigns.trial import TrialRunner
from hopwire.errors import SimulatorError

T = TypeVar("T")

Batch = tuple[Any, ...]
"""The arguments of one call of the work, after the `TrialRunner`."""


def pack_job(tasks: Sequence[Task], versions: Versions) -> bytes:
    """Serialise what every batch of a campaign needs, so that it is done only once."""
    job: bytes = cloudpickle.dumps((tasks, versions))
    return job


def run_job(job: bytes, work: Callable[..., T], batch: Batch) -> T:
    """Run one batch on a worker.

    Raises `SimulatorError` if the worker has another Hopwire or ngspice than the campaign.
    """
    return work(_unpack_job(job), *batch)


@lru_cache(maxsize=2)
def _unpack_job(job: bytes) -> TrialRunner:
    tasks, versions = pickle.loads(job)
    here = Versions.here(versions.engine)
    if here != versions:
        raise SimulatorError(
            f"a worker has {here}, and the campaign {versions}; install the same everywhere"
        )
    return TrialRunner(tasks)
