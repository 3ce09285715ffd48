"""One run of one deck, and the checks that its results must pass.

ngspice exits with 0 after a singular matrix, a run cut short and a vector it did not save, so the
exit code is only the first check.
"""

import re
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.ngspice import program
from hopwire.errors import SimulatorError

_COMPLAINT = re.compile(r"(?im)^.*(singular matrix|\berror\b|timestep too small|aborted).*$")
_POLL_SECONDS = 0.2


class Rejected(Exception):
    """A run whose numbers must not be used. The message says why."""


class OutOfSteps(Rejected):
    """A run that took all the steps it was allowed, and had then `reached` this time."""

    def __init__(self, steps: int, reached: float) -> None:
        super().__init__(f"{steps:,} time steps reached only {reached:.3g} s")
        self.reached = reached


@dataclass(frozen=True)
class Job:
    """A transient deck, what it must deliver, and what it may spend."""

    deck: str
    vectors: Sequence[str]
    stop: float
    time_limit: float
    flags: Sequence[str] = ()
    max_steps: int = 1_000_000


@dataclass(frozen=True, eq=False)
class Run:
    """An accepted run: its time points, the wanted vectors as columns, and the raw file."""

    time: Floats
    values: Floats
    raw: bytes


def run(job: Job) -> Run:
    """Run a deck in a fresh folder, so that no old file can pass for its result."""
    with TemporaryDirectory(prefix="hopwire-") as folder:
        Path(folder, "deck.cir").write_text(job.deck, encoding="utf-8")
        results = Path(folder, "out.raw")
        code, messages = _call(job, results)
        raw = results.read_bytes() if results.exists() else b""
    if complaint := _COMPLAINT.search(messages):
        raise Rejected(" ".join(complaint[0].split())[:200])
    # By the count of steps, so that it makes no difference when the process was stopped.
    _, table = _read(raw)
    if len(table) > job.max_steps:
        raise OutOfSteps(job.max_steps, float(table[job.max_steps, 0]))
    if code:
        raise Rejected(f"ngspice exited with {code}")
    return accept(raw, job.vectors, job.stop)


def accept(raw: bytes, vectors: Sequence[str], stop: float) -> Run:
    """Read a binary raw file, if it is whole, reaches `stop` and has every vector, all finite."""
    names, table = _read(raw)
    if not len(table):
        raise Rejected("ngspice wrote no results")
    claimed = re.search(rb"No\. Points: *(\d+)", raw)
    if not claimed or int(claimed[1]) != len(table):
        raise Rejected("the results hold another number of points than their header says")
    column = {name: index for index, name in enumerate(names)}
    for name in ("time", *vectors):
        if name not in column:
            raise Rejected(f"the results lack {name}")
    times, values = table[:, column["time"]], table[:, [column[name] for name in vectors]]
    if not times[-1] >= stop * (1 - 1e-8):
        raise Rejected(f"the run ended at {times[-1]:.4g} s of {stop:.4g} s")
    if not np.isfinite(values).all():
        raise Rejected("the results are not finite")
    return Run(times, values, raw)


def _read(raw: bytes) -> tuple[list[str], Floats]:
    """The names of the vectors, and as many whole points as there are."""
    end = raw.find(b"Binary:\n")
    names = re.findall(r"(?m)^\t\d+\t(\S+)\t", raw[: max(end, 0)].decode(errors="replace"))
    if not names:
        return [], np.empty((0, 0))
    start = end + len(b"Binary:\n")
    points = (len(raw) - start) // (8 * len(names))
    return names, np.frombuffer(raw, count=points * len(names), offset=start).reshape(
        points, len(names)
    )


def _call(job: Job, results: Path) -> tuple[int, str]:
    """ngspice's exit code and stderr. It is stopped once it has surely passed `max_steps`."""
    command = [str(program.find()), *job.flags, "-n", "-b", "-r", results.name, "deck.cir"]
    enough_bytes = (len(job.vectors) + 1) * (8 * job.max_steps + 100) + 10_000
    deadline = time.monotonic() + job.time_limit
    try:
        process = subprocess.Popen(
            command,
            cwd=results.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise SimulatorError(f"ngspice does not start ({error}); run `hopwire doctor`") from None
    with process:
        try:
            while (left := deadline - time.monotonic()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    messages = process.communicate(timeout=min(left, _POLL_SECONDS))[1]
                    return process.returncode, messages.decode(errors="replace")
                if results.exists() and results.stat().st_size > enough_bytes:
                    process.kill()
            raise Rejected(f"not done within the time_limit of {job.time_limit:.3g} s")
        finally:
            process.kill()
