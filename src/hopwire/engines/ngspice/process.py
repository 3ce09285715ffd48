"""One run of one deck, and the checks that its results must pass.

ngspice exits with 0 after a singular matrix, a run cut short and a vector it did not save, so the
exit code is only the first check.
"""

import ctypes
import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.ngspice import program
from hopwire.errors import SimulatorError

_COMPLAINT = re.compile(
    r"(?im)^.*(singular matrix|\berror\b|timestep too small|aborted).*?(:\s*\n.*\n.*|$)"
)
_FATAL = "fatal error in ngspice"
"""This line gives no cause. That is on the lines before it, which need not say "error"."""
_NO_CAUSE = re.compile(r"(?i)\s*(note|warning|netlist line no)\b")
_MAX_COMPLAINT_LENGTH = 200
_POLL_SECONDS = 0.2
_FULL_DISK = 2**20
_FROM_OUTSIDE = (1, 2, 9, 15)
"""SIGHUP, SIGINT, SIGKILL and SIGTERM say nothing about the deck, so it gets a second try."""

_PR_SET_PDEATHSIG = 1
_DIE_WITH_PARENT = (
    partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, 9) if sys.platform == "linux" else None
)


class Rejected(Exception):
    """A run whose numbers must not be used. The message says why."""


class OutOfSteps(Rejected):
    """A run that took all the steps it was allowed, and had then `reached` this time."""

    def __init__(self, steps: int, reached: float) -> None:
        super().__init__(f"{steps:,} time steps reached only {reached:.3g} s")
        self.reached = reached


@dataclass(frozen=True)
class Job:
    """A deck, what it must deliver, and what it may spend."""

    deck: str
    vectors: Sequence[str]
    stop: float
    time_limit: float
    flags: Sequence[str] = ()
    max_steps: int = 1_000_000
    suits_klu: bool = True
    """Whether to try the KLU solver first, where ngspice has it."""


@dataclass(frozen=True, eq=False)
class RawRun:
    """An accepted run: its times or steps, the wanted vectors as columns, and the raw file."""

    time: Floats
    values: Floats
    raw: bytes


def run(job: Job) -> RawRun:
    """Run a deck, with the KLU solver if ngspice has it, and return the checked results.

    KLU is the faster solver but the less robust, so a run that it fails is repeated with ngspice's
    default solver, which has the last word.

    Raises `Rejected` if the results cannot be trusted, and `SimulatorError` if there is no ngspice.
    """
    if job.suits_klu and program.has_klu(program.find()):
        try:
            return _run(replace(job, deck=_with_klu(job.deck)))
        except OutOfSteps:
            raise  # This is how the caller finds an oscillation, and is no fault of the solver.
        except Rejected:
            pass
    return _run(job)


def execute(job: Job) -> tuple[int, bytes]:
    """Return ngspice's exit code and its unchecked raw file, or raise `Rejected` if it complains.

    The deck runs in a fresh folder, so that no old file can pass for its result.
    """
    with TemporaryDirectory(prefix="hopwire-") as folder:
        Path(folder, "deck.cir").write_text(job.deck, encoding="utf-8")
        results = Path(folder, "out.raw")
        code, messages = _call(job, results)
        if -code in _FROM_OUTSIDE and not _has_enough(job, results):
            code, messages = _call(job, results)
        if -code == getattr(signal, "SIGXFSZ", None) or shutil.disk_usage(folder).free < _FULL_DISK:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), gettempdir())
        raw = results.read_bytes() if results.exists() else b""
    if complaint := _complaint(messages):
        raise Rejected(complaint)
    return code, raw


def _run(job: Job) -> RawRun:
    code, raw = execute(job)
    # By the count of steps, so that it makes no difference when the process was stopped.
    _, table = _read(raw)
    if len(table) > job.max_steps:
        raise OutOfSteps(job.max_steps, float(table[job.max_steps, 0]))
    if code:
        raise Rejected(f"ngspice exited with {code}")
    return accept(raw, job.vectors, job.stop)


def _complaint(messages: str) -> str:
    """Return the cause of ngspice's first complaint as one line, or nothing if it has none."""
    found = _COMPLAINT.search(messages)
    if not found:
        return ""
    cause = found[0]
    if _FATAL in cause:
        earlier = dict.fromkeys(messages[: found.start()].splitlines())  # It repeats itself.
        cause = " ".join(line for line in earlier if not _NO_CAUSE.match(line)).strip() or cause
    return " ".join(cause.split())[:_MAX_COMPLAINT_LENGTH]


def accept(raw: bytes, vectors: Sequence[str], stop: float) -> RawRun:
    """Read a binary raw file, if it is whole, reaches `stop` and has every vector, all finite."""
    names, table = _read(raw)
    if not len(table):
        raise Rejected("ngspice wrote no results")
    claimed = re.search(rb"No\. Points: *(\d+)", raw)
    if not claimed or int(claimed[1]) != len(table):
        raise Rejected("the results hold another number of points than their header says")
    column = {name: index for index, name in enumerate(names)}
    for name in vectors:
        if name not in column:
            raise Rejected(f"the results lack {name}")
    times, values = table[:, 0], table[:, [column[name] for name in vectors]]
    if not times[-1] >= stop * (1 - 1e-8):
        raise Rejected(f"the run ended at {times[-1]:.4g} s of {stop:.4g} s")
    if not np.isfinite(values).all():
        raise Rejected("the results are not finite")
    return RawRun(times, values, raw)


def _with_klu(deck: str) -> str:
    """Ask for the KLU solver just before ``.end``, so that errors keep their line numbers."""
    return re.sub(r"(?im)^\.end\s*\Z", ".options klu\n.end\n", deck)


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


def _has_enough(job: Job, results: Path) -> bool:
    most = (len(job.vectors) + 1) * (8 * job.max_steps + 100) + 10_000
    return results.exists() and results.stat().st_size > most


def _call(job: Job, results: Path) -> tuple[int, str]:
    """ngspice's exit code and stderr. It is stopped once it has surely passed `max_steps`."""
    command = [str(program.find()), *job.flags, "-n", "-b", "-r", results.name, "deck.cir"]
    deadline = time.monotonic() + job.time_limit
    try:
        process = subprocess.Popen(
            command,
            cwd=results.parent,
            env=program.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C would make it stop early, like a run that failed
            preexec_fn=_DIE_WITH_PARENT,
        )
    except OSError as error:
        raise SimulatorError(f"ngspice does not start ({error}); run `hopwire doctor`") from None
    with process:
        try:
            while (left := deadline - time.monotonic()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    messages = process.communicate(timeout=min(left, _POLL_SECONDS))[1]
                    return process.returncode, messages.decode(errors="replace")
                if _has_enough(job, results):
                    process.kill()
            raise Rejected(f"not done within the time_limit of {job.time_limit:.3g} s")
        finally:
            process.kill()
