import json
import os
import sys
from dataclasses import dataclass

import pytest
from browser import chromium, open_page  # noqa: F401 (pytest finds the fixtures here)
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already use every core

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def hopwire(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder."""
    from hopwire.cli import run

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    """Save text or bytes in the test's folder."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def wrapped_ngspice(tmp_path, monkeypatch):
    """Put a shell script on PATH in place of ngspice. In it, $REAL is the real program."""
    from hopwire.engines.ngspice import program

    if sys.platform == "win32":
        pytest.skip("needs a POSIX shell")
    real = program.find()

    def install(script):
        path = tmp_path / "bin" / "ngspice"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            f'#!/bin/sh\nREAL="{real}"\n[ "$1" = --version ] && exec "$REAL" --version\n{script}\n'
        )
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")

    return install
