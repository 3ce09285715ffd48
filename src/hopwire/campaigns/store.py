"""The results file: one SQLite database that holds a campaign's design, inputs and trials."""

import heapq
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from hashlib import sha256
from operator import attrgetter
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from hopwire.campaigns import format1, schema
from hopwire.campaigns.facts import Facts
from hopwire.campaigns.plan import Point
from hopwire.campaigns.result import AuditedTrial, Result, TrialFault
from hopwire.campaigns.study import Origin
from hopwire.errors import InputError
from hopwire.outputs import LOCK_FILE, RESULTS_FILE, require_usable_path

FAULT_ROWS = "faults f WHERE f.point = t.point AND f.trial = t.trial"
"""The SQL source of the faults of the trial `t`."""

_LOCK_WAIT_SECONDS = 600
_ROWS_IN_MEMORY = 20_000

_COLUMNS = [name for name in Result._fields if name != "injected"]
_ADD_TRIAL = (
    f"REPLACE INTO trials ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
)
_FAULTS_AS_JSON = f"(SELECT json_group_array(json_array(place, name, part)) FROM {FAULT_ROWS})"

_FACTS = TypeAdapter(Facts)
_CHECKSUM = "checksum"
"""The key of the digest of all other facts and the inputs. Version 0.1.0 stored none."""


class Store:
    """An open results file.

    Every write is one transaction, so whatever stops a run, the file holds only whole trials.
    Every read is finished before it returns, so no reader keeps a running campaign waiting.
    A file in an older format is read through a migrated copy, and is left alone until a write.
    """

    def __init__(self, path: Path | None, *, create: bool = False) -> None:
        """Open the file at `path`, or a temporary one, and check that it is whole."""
        self.path = path
        if path and not create and not path.is_file():
            raise InputError(f"{path}: there are no results here; give the folder of a campaign")
        with self._explained_errors():
            self._db = sqlite3.connect(path or "", timeout=_LOCK_WAIT_SECONDS)
            if create and not self.query("SELECT 1 FROM sqlite_master LIMIT 1"):
                self._db.executescript(schema.NEW_FILE)
        if self._pragma("application_id") != schema.APPLICATION_ID:
            raise InputError(f"{path}: holds no results of Hopwire's; choose another folder")
        version = self._pragma("user_version")
        if version > schema.FORMAT:
            raise InputError(f"{path}: is in format {version}, from a later Hopwire; upgrade")
        self._require_whole_file()
        self._is_copy = version < schema.FORMAT
        if self._is_copy:
            with self._explained_errors():
                self._move_to(None)
                format1.migrate(self._db)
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
        with self._writing():
            self._db.executemany("REPLACE INTO inputs VALUES (?, ?, ?)", inputs)
            self._db.executemany("REPLACE INTO facts VALUES (?, ?)", rows)
            self._db.execute("REPLACE INTO facts VALUES (?, ?)", (_CHECKSUM, self._checksum()))
        self._facts = facts

    def add(self, results: Sequence[Result]) -> None:
        """Store some trials, in place of any earlier attempts at them."""
        keys = [(result.point, result.trial) for result in results]
        faults = [
            (result.point, result.trial, place, *fault)
            for result in results
            for place, fault in enumerate(result.injected)
        ]
        with self._writing():
            self._db.executemany("DELETE FROM faults WHERE point = ? AND trial = ?", keys)
            self._db.executemany("INSERT INTO faults VALUES (?, ?, ?, ?, ?)", faults)
            self._db.executemany(_ADD_TRIAL, map(attrgetter(*_COLUMNS), results))

    def add_audited(self, audited: AuditedTrial) -> None:
        """Store the audit of a trial."""
        with self._writing():
            self._db.execute("REPLACE INTO audit VALUES (?, ?, ?, ?)", audited)

    @property
    def audited(self) -> list[AuditedTrial]:
        """Every trial that has been audited."""
        return [AuditedTrial(*row) for row in self.query("SELECT * FROM audit")]

    def count(self, where: str) -> int:
        """Return how many trials meet an SQL condition."""
        ((count,),) = self.query(f"SELECT COUNT(*) FROM trials WHERE {where}")
        return int(count)

    def find(self, where: str, order: str, limit: int, **parameters: object) -> list[Result]:
        """Return the first `limit` trials that meet an SQL condition on the table `t`."""
        chosen = f"SELECT * FROM trials t WHERE {where} ORDER BY {order} LIMIT :limit"
        sql = f"SELECT {_FAULTS_AS_JSON}, {', '.join(_COLUMNS)} FROM ({chosen}) t ORDER BY {order}"
        found = []
        for faults, *values in self.query(sql, limit=limit, **parameters):
            row = dict(zip(_COLUMNS, values, strict=True))
            row["valid"] = bool(row["valid"])
            injected = tuple(TrialFault(name, part) for _, name, part in sorted(json.loads(faults)))
            found.append(Result(injected=injected, **row))
        return found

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

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Make one transaction in the file itself, which first takes on today's format."""
        with self._explained_errors():
            if self._is_copy:
                self._move_to(self.path)
                self._is_copy = False
            with self._db:
                yield

    def _move_to(self, path: Path | None) -> None:
        """Copy the database into another file, or a temporary one, and go on with that."""
        target = sqlite3.connect(path or "", timeout=_LOCK_WAIT_SECONDS)
        with closing(self._db) as source:
            source.backup(target)
        self._db = target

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
            is_unfit = isinstance(error, sqlite3.IntegrityError)  # an old row has a gap in it
            if is_unfit or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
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
