"""The results file: one SQLite database that holds a campaign's design, inputs and trials."""

import heapq
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import TypeAdapter
from pydantic import with_config as pydantic_config

import hopwire
from hopwire.campaigns.plan import Point
from hopwire.campaigns.study import Origin
from hopwire.campaigns.trial import Result
from hopwire.engines.ngspice import program
from hopwire.errors import InputError
from hopwire.outputs import LOCK_FILE, RESULTS_FILE, require_usable_path

FORMAT = 1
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

_LOCK_WAIT_SECONDS = 600
_ROWS_IN_MEMORY = 20_000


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
    """The programs that made a campaign's trials."""

    hopwire: str
    ngspice: str
    engine: str

    @classmethod
    def here(cls, engine: str) -> "Versions":
        """Return the versions that this process would run trials with."""
        return cls(hopwire.__version__, program.version(program.find()), engine)

    def __str__(self) -> str:
        return f"Hopwire {self.hopwire} with ngspice {self.ngspice}"


@dataclass(frozen=True)
class GridLabels:
    """What the rows and the columns of the neuron grid stand for, and their labels."""

    axes: tuple[str, str]
    rows: tuple[str, ...]
    columns: tuple[str, ...]


@dataclass(frozen=True)
class DesignText:
    """The name and the text of a design file."""

    name: str
    text: str


@pydantic_config(extra="forbid")
@dataclass(frozen=True)
class Facts:
    """What is stored about a campaign beside its trials. Each field is a row of JSON."""

    identity: dict[str, Any]
    versions: Versions
    points: list[Point]
    grid: GridLabels
    complete: bool
    design: DesignText | None = None


_FACTS = TypeAdapter(Facts)
_CHECKSUM = "checksum"
"""The key of the digest of all other facts and the inputs. Version 0.1.0 stored none."""


class Store:
    """An open results file.

    Every write is one transaction, so whatever stops a run, the file holds only whole trials.
    Every read is finished before it returns, so no reader keeps a running campaign waiting.
    """

    def __init__(self, path: Path | None, *, create: bool = False) -> None:
        """Open the file at `path`, or a temporary one, and check that it is whole."""
        self.path = path
        if path and not create and not path.is_file():
            raise InputError(f"{path}: there are no results here; give the folder of a campaign")
        with self._explained_errors():
            self._db = sqlite3.connect(path or "", timeout=_LOCK_WAIT_SECONDS)
            if create and not self.query("SELECT 1 FROM sqlite_master LIMIT 1"):
                self._db.executescript(_SCHEMA)
        if self._pragma("application_id") != _APPLICATION:
            raise InputError(f"{path}: holds no results of Hopwire's; choose another folder")
        version = self._pragma("user_version")
        if version > FORMAT:
            raise InputError(f"{path}: is in format {version}, from a later Hopwire; upgrade")
        self._require_whole_file()
        self._facts = self._read_facts()
        if self.is_new and not create:
            raise InputError(f"{path}: holds no results yet; run the campaign")

    def close(self) -> None:
        """Let go of the file."""
        self._db.close()

    def query(self, sql: str, **parameters: object) -> list[tuple[Any, ...]]:
        """Return all the rows of a query."""
        with self._explained_errors():
            return self._db.execute(sql, parameters).fetchall()

    @property
    def is_new(self) -> bool:
        """Whether no campaign has been started in the file."""
        return self._facts is None

    @property
    def facts(self) -> Facts:
        """The facts of the campaign that was started in the file."""
        assert self._facts is not None
        return self._facts

    @property
    def points(self) -> list[Point]:
        """The points, as they were planned."""
        return self.facts.points

    @property
    def origin(self) -> Origin | None:
        """The design file and its inputs, unless the campaign was made in Python."""
        design = self.facts.design
        if design is None:
            return None
        inputs = {(name, path): data for name, path, data in self.query("SELECT * FROM inputs")}
        return Origin(design.name, design.text, inputs)

    def record(self, facts: Facts, origin: Origin | None = None) -> None:
        """Store the facts of the campaign, and the input files of its `origin`."""
        rows = [(key, json.dumps(value)) for key, value in asdict(facts).items()]
        inputs = [(*key, data) for key, data in origin.inputs.items()] if origin else []
        with self._explained_errors(), self._db:
            self._db.executemany("REPLACE INTO inputs VALUES (?, ?, ?)", inputs)
            self._db.executemany("REPLACE INTO facts VALUES (?, ?)", rows)
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", (_CHECKSUM, self._checksum()))
        self._facts = facts

    def add(self, results: Sequence[Result]) -> None:
        """Store some trials, in place of any earlier attempts at them."""
        places = ", ".join("?" * len(Result._fields))
        with self._explained_errors(), self._db:
            self._db.executemany(f"REPLACE INTO trials VALUES ({places})", results)

    def add_check(self, check: Check) -> None:
        """Store the audit of a trial."""
        with self._explained_errors(), self._db:
            self._db.execute("REPLACE INTO audit VALUES (?, ?, ?, ?)", check)

    @property
    def checks(self) -> list[Check]:
        """Every audited trial."""
        return [Check(*row) for row in self.query("SELECT * FROM audit")]

    def count(self, where: str) -> int:
        """Return how many trials meet an SQL condition."""
        ((count,),) = self.query(f"SELECT COUNT(*) FROM trials WHERE {where}")
        return int(count)

    def find(self, where: str, order: str, limit: int, **parameters: object) -> list[Result]:
        """Return the first `limit` trials that meet an SQL condition, in some order."""
        sql = f"SELECT * FROM trials WHERE {where} ORDER BY {order} LIMIT :limit"
        valid = Result._fields.index("valid")
        return [
            Result._make((*row[:valid], bool(row[valid]), *row[valid + 1 :]))
            for row in self.query(sql, limit=limit, **parameters)
        ]

    def trials(self) -> Iterator[Result]:
        """Yield every trial in order. They are read a page at a time, with no lock in between."""
        points = range(len(self.points))
        page_size = max(_ROWS_IN_MEMORY // len(points), 1)
        return heapq.merge(*(self._trials_of(point, page_size) for point in points))

    def _trials_of(self, point: int, page_size: int) -> Iterator[Result]:
        where, last = "point = :point AND trial > :last", 0
        while page := self.find(where, "trial", page_size, point=point, last=last):
            yield from page
            last = page[-1].trial

    def _pragma(self, name: str) -> Any:
        return self.query(f"PRAGMA {name}")[0][0]

    def _require_whole_file(self) -> None:
        # SQLite reads the missing end of a page as zeros, and says nothing.
        if self.path and self.path.stat().st_size % self._pragma("page_size"):
            raise self._damaged("its end is cut off")
        if self._pragma("integrity_check(1)") != "ok":
            raise self._damaged("SQLite's integrity check fails")

    def _read_facts(self) -> Facts | None:
        with self._explained_errors(), self._db:
            self._db.execute("BEGIN")  # a running campaign must not write between the two reads
            texts = dict(self.query("SELECT key, CAST(json AS BLOB) FROM facts"))
            checksum = self._checksum().encode()
        if not texts:
            return None
        if texts.pop(_CHECKSUM, checksum) != checksum:
            raise self._damaged("its design, inputs or settings do not match their checksum")
        try:
            return _FACTS.validate_python({key: json.loads(text) for key, text in texts.items()})
        except (ValueError, TypeError):
            raise self._damaged("its settings cannot be read") from None

    def _checksum(self) -> str:
        facts = self.query(
            "SELECT key, CAST(json AS BLOB) FROM facts WHERE key != :own ORDER BY key",
            own=_CHECKSUM,
        )
        digest = sha256()
        for row in (*facts, *self.query("SELECT * FROM inputs ORDER BY reference, path")):
            for cell in row:
                digest.update(cell if isinstance(cell, bytes) else str(cell).encode())
        return json.dumps(digest.hexdigest())

    def _damaged(self, evidence: object) -> InputError:
        return InputError(
            f"{self.path}: is damaged ({evidence}); "
            "restore it from a copy, or run the campaign again in another folder"
        )

    @contextmanager
    def _explained_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
            if code == sqlite3.SQLITE_NOTADB:
                raise InputError(f"{self.path}: {error}; choose another folder") from None
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
                raise self._damaged(f"{error!s:.80}") from None
            raise InputError(
                f"{self.path or 'results'}: {error}; check the free space and the rights, then run "
                "the same command again: finished trials are kept"
            ) from None
        except UnicodeDecodeError:
            raise self._damaged("some of its text cannot be read") from None


@contextmanager
def only_writer(folder: Path) -> Iterator[Store]:
    """Open the store of a campaign's folder for writing, unless another campaign has it.

    The system drops the lock however its holder ends.
    """
    require_usable_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path in (folder / RESULTS_FILE, folder / LOCK_FILE):
        if path.is_symlink():
            raise InputError(f"{path}: is a link; put the file itself here, or remove the link")
    try:
        lock = FileLock(folder / LOCK_FILE).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder}: another campaign is writing here; wait for it, or choose another folder"
        ) from None
    with lock:
        yield Store(folder / RESULTS_FILE, create=True)
