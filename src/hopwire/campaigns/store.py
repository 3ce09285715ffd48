"""The results file: one SQLite database that holds a campaign's design, inputs and trials."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

import hopwire
from hopwire.campaigns.plan import Plan, Point
from hopwire.campaigns.study import Origin
from hopwire.campaigns.trial import Result
from hopwire.engines.ngspice import program
from hopwire.errors import InputError

FORMAT = 1
FILE_NAME = "results.sqlite"
_APPLICATION = int.from_bytes(b"HopW", "big")

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (key TEXT PRIMARY KEY, json TEXT);
CREATE TABLE inputs (reference TEXT, path TEXT, content BLOB, PRIMARY KEY (reference, path));
CREATE TABLE trials ({", ".join(Result._fields)}, PRIMARY KEY (point, trial)) WITHOUT ROWID;
CREATE TABLE audit (trial INTEGER PRIMARY KEY, finding TEXT, fast TEXT, ngspice TEXT);
COMMIT;
"""


class Finding(StrEnum):
    """What ngspice made of a fast trial."""

    AGREES = "agrees"
    KNIFE_EDGE = "knife-edge"
    """It differs, but so does the fast engine after a tiny nudge."""
    MISMATCH = "mismatch"
    UNSOLVED = "unsolved"


class Check(NamedTuple):
    """An audited trial, with what each engine gave."""

    trial: int
    finding: str
    fast: str
    ngspice: str


@dataclass(frozen=True)
class Versions:
    """What made the trials."""

    hopwire: str
    ngspice: str
    engine: str

    @classmethod
    def here(cls, engine: str) -> "Versions":
        """Those of this process."""
        return cls(hopwire.__version__, program.version(program.find()), engine)

    def __str__(self) -> str:
        return f"Hopwire {self.hopwire} with ngspice {self.ngspice}"


class Store:
    """Every write is one transaction, so whatever stops a run, the file holds only whole trials."""

    def __init__(self, path: Path | None, *, create: bool = False) -> None:
        """With no path, the file is temporary."""
        self.path = path
        if path and not create and not path.is_file():
            raise InputError(f"{path}: there are no results here; give the folder of a campaign")
        with self._guarded():
            self._db = sqlite3.connect(path or "", timeout=600)
            if create and not self.query("SELECT 1 FROM sqlite_master LIMIT 1").fetchone():
                self._db.executescript(_SCHEMA)
        (application, version) = (
            self.query(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
        )
        if application != _APPLICATION or (not create and self.fact("points") is None):
            raise InputError(f"{path}: holds no results of Hopwire's; choose another folder")
        if version > FORMAT:
            raise InputError(f"{path}: is in format {version}, from a later Hopwire; upgrade")

    def close(self) -> None:
        """Let go of the file."""
        self._db.close()

    def query(self, sql: str, **values: object) -> sqlite3.Cursor:
        """Read."""
        with self._guarded():
            return self._db.execute(sql, values)

    def fact(self, key: str) -> Any:
        """What `record` kept under a key, or None."""
        row = self.query("SELECT json FROM facts WHERE key = :key", key=key).fetchone()
        return json.loads(row[0]) if row else None

    @property
    def points(self) -> list[Point]:
        """As they were planned."""
        return [Point(**{**point, "plan": Plan(point["plan"])}) for point in self.fact("points")]

    @property
    def origin(self) -> Origin | None:
        """The design file and its inputs, unless the campaign was made in Python."""
        design = self.fact("design")
        inputs = {(name, path): data for name, path, data in self.query("SELECT * FROM inputs")}
        return Origin(design["name"], design["text"], inputs) if design else None

    def record(self, origin: Origin | None = None, **facts: object) -> None:
        """Keep some facts, and a design."""
        if origin:
            facts["design"] = {"name": origin.name, "text": origin.text}
        inputs = [(*key, data) for key, data in origin.inputs.items()] if origin else []
        with self._guarded(), self._db:
            self._db.executemany("REPLACE INTO inputs VALUES (?, ?, ?)", inputs)
            rows = [(key, json.dumps(value, default=asdict)) for key, value in facts.items()]
            self._db.executemany("REPLACE INTO facts VALUES (?, ?)", rows)

    def add(self, results: Sequence[Result]) -> None:
        """Keep some trials."""
        with self._guarded(), self._db:
            self._db.executemany(
                f"INSERT INTO trials VALUES ({', '.join('?' * len(Result._fields))})", results
            )

    def add_check(self, check: Check) -> None:
        """Keep an audited trial."""
        with self._guarded(), self._db:
            self._db.execute("REPLACE INTO audit VALUES (?, ?, ?, ?)", check)

    @property
    def checks(self) -> list[Check]:
        """Every audited trial."""
        return list(map(Check._make, self.query("SELECT * FROM audit")))

    def trials(self, where: str = "1", order: str = "trial", **values: object) -> Iterator[Result]:
        """Read the trials `t`, one at a time."""
        rows = self.query(f"SELECT * FROM trials t WHERE {where} ORDER BY {order}", **values)
        valid = Result._fields.index("valid")
        return (Result._make((*row[:valid], bool(row[valid]), *row[valid + 1 :])) for row in rows)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(
                f"{self.path or 'results'}: {error}; check the free space and the rights, then run "
                "the same command again: finished trials are kept"
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: {error}; choose another folder") from None


@contextmanager
def only_writer(folder: Path | None) -> Iterator[None]:
    """Refuse a second campaign in a folder. The system drops the lock however its holder ends."""
    if folder is None:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder}: another campaign is writing here; wait for it, or choose another folder"
        ) from None
    with lock:
        yield
