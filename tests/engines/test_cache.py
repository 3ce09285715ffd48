"""The cache of compiled code, tried on a tiny package so that no test compiles the engine."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, WITHOUT_A_HOME

from hopwire import jit
from hopwire.engines.fast import dc, explicit, feed_forward, implicit

SOURCES = {
    "__init__.py": "",
    "constants.py": "GAIN = 2\n",
    "devices/__init__.py": "",
    "devices/amplifier.py": (
        "from hopwire.jit import leaf\n"
        "from ..constants import GAIN\n"
        "@leaf\n"
        "def output(x): return GAIN * x\n"
    ),
    "solver.py": (
        "from hopwire.jit import compiled\n"
        "from tiny.devices import amplifier\n"
        "@compiled\n"
        "def solve(x): return amplifier.output(x) + 1\n"
    ),
    "reports.py": "from tiny.solver import solve\nTITLE = 1\n",
}
COMPILING = "compiling a solver, once: this takes up to 30 s"
SOLVE = """
import json
from tiny.reports import solve
print(json.dumps([solve(10), "cached" if solve.stats.cache_hits else "compiled"]))
"""


@pytest.fixture
def package(tmp_path):
    for name, text in SOURCES.items():
        path = tmp_path / "tiny" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    return tmp_path / "tiny"


def run(package, before=""):
    """The answer in a new process, whether it was compiled or cached, and the lines of stderr."""
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    outcome = subprocess.run(
        [sys.executable, "-B", "-c", before + SOLVE],
        cwd=package.parent,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome.stderr
    return *json.loads(outcome.stdout), outcome.stderr.splitlines()


def edit(path, old, new):
    """Change a file but neither its size nor its time, as unpacking an archive can."""
    times = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_only_an_edit_that_compiled_code_can_depend_on_renews_it(package):
    assert run(package) == (21, "compiled", [COMPILING])
    edit(package / "reports.py", "1", "2")
    assert run(package) == (21, "cached", [])
    edit(package / "devices" / "amplifier.py", "GAIN * x", "GAIN + x")
    assert run(package) == (13, "compiled", [COMPILING])
    edit(package / "constants.py", "2", "5")
    assert run(package) == (16, "compiled", [COMPILING])
    assert len(list(package.rglob("*.nbc"))) == 1  # The older code has been deleted.


def test_of_two_processes_that_need_the_same_code_only_one_compiles(package):
    with ThreadPoolExecutor() as pool:
        outcomes = sorted(pool.map(run, [package] * 2))
    assert outcomes == [(21, "cached", []), (21, "compiled", [COMPILING])]


def test_a_process_that_outlives_an_edit_leaves_no_stale_code(package):
    edit_after_import = "import tiny.constants as c; open(c.__file__, 'w').write('GAIN = 3')"
    assert run(package, edit_after_import)[0] == 21
    assert run(package)[0] == 31


@pytest.mark.parametrize(
    "before",
    ["import os; os.environ['HOME'] = os.environ['XDG_CACHE_HOME'] = os.devnull", WITHOUT_A_HOME],
    ids=["unwritable home", "no home"],
)
def test_with_nowhere_to_keep_code_it_is_compiled_in_memory(package, before):
    for folder in (package, package / "devices"):
        (folder / "__pycache__").touch()  # Unlike a folder's rights, this stops root too.
    answer, how, (note,) = run(package, before)
    assert (answer, how, "set NUMBA_CACHE_DIR" in note) == (21, "compiled", True)
    assert list(package.parent.iterdir()) == [package]


def test_a_full_disk_costs_only_the_cache(package):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    answer, how, notes = run(package, no_room)
    assert (answer, how, "set NUMBA_CACHE_DIR" in notes[-1]) == (21, "compiled", True)


@pytest.mark.parametrize("solver", [explicit, implicit, feed_forward, dc])
def test_the_solvers_follow_their_constants_and_not_the_upper_layers(solver):
    sources = jit._sources(solver.__name__)
    assert {"hopwire.jit", "hopwire.devices.opamp", "hopwire.devices.sigmoid"} <= sources.keys()
    assert not {name.split(".")[1] for name in sources} & {"cli", "design", "reports", "campaigns"}


def test_nothing_is_compiled_in_another_way():
    files = (ROOT / "src").rglob("*.py")
    users = [file.name for file in files if "numba" in file.read_text(encoding="utf-8")]
    assert sorted(users) == ["jit.py", "lane_arrays.py", "lanes.py"]
