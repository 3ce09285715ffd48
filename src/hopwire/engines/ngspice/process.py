"""One run of one deck, and the checks that its results must pass.

ngspice exits with 0 after a singular matrix, a run cut short and a vector it did not save, so the
exit code is only the first check.
"""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.ngspice import program
from hopwire.errors import SimulatorError

_COMPLAINT = re.compile(r"(?im)^.*(singular matrix|\berror\b|timestep too small|aborted).*$")


class Rejected(Exception):
    """A run whose numbers must not be used. The message says why."""


@dataclass(frozen=True, eq=False)
class Run:
    """An accepted run: its time points, the wanted vectors as columns, and the raw file."""

    time: Floats
    values: Floats
    raw: bytes


def run(deck: str, vectors: Sequence[str], stop: float, time_limit: float) -> Run:
    """Run a transient deck in a fresh folder, so that no old file can pass for its result."""
    command = [str(program.find()), "-n", "-b", "-r", "out.raw", "deck.cir"]
    with TemporaryDirectory(prefix="hopwire-") as folder:
        Path(folder, "deck.cir").write_text(deck, encoding="utf-8")
        try:
            done = subprocess.run(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=time_limit,
            )
        except subprocess.TimeoutExpired:
            raise Rejected(f"not done within the time_limit of {time_limit:.3g} s") from None
        except OSError as error:
            raise SimulatorError(
                f"ngspice does not start ({error}); run `hopwire doctor`"
            ) from None
        if complaint := _COMPLAINT.search(done.stderr.decode(errors="replace")):
            raise Rejected(" ".join(complaint[0].split())[:200])
        if done.returncode:
            raise Rejected(f"ngspice exited with {done.returncode}")
        if not (path := Path(folder, "out.raw")).exists():
            raise Rejected("ngspice wrote no results")
        return accept(path.read_bytes(), vectors, stop)


def accept(raw: bytes, vectors: Sequence[str], stop: float) -> Run:
    """Read a binary raw file, if it is whole, reaches `stop` and has every vector, all finite."""
    head, _, data = raw.partition(b"Binary:\n")
    header = head.decode(errors="replace")
    names = re.findall(r"(?m)^\t\d+\t(\S+)\t", header)
    claimed = re.search(r"No\. Points: *(\d+)", header)
    if not claimed or not data or len(data) != 8 * len(names) * int(claimed[1]):
        raise Rejected("the results hold another number of points than their header says")
    column = {name: index for index, name in enumerate(names)}
    for name in ("time", *vectors):
        if name not in column:
            raise Rejected(f"the results lack {name}")
    table = np.frombuffer(data).reshape(-1, len(names))
    time, values = table[:, column["time"]], table[:, [column[name] for name in vectors]]
    if not time[-1] >= stop * (1 - 1e-8):
        raise Rejected(f"the run ended at {time[-1]:.4g} s of {stop:.4g} s")
    if not np.isfinite(values).all():
        raise Rejected("the results are not finite")
    values.flags.writeable = False
    return Run(time, values, raw)
