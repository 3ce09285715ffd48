"""Finding, and if need be installing, the ngspice program."""

import asyncio
import os
import platform
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from hopwire.errors import SimulatorError

_CONDA_PACKAGE = "ngspice-exe >=41"
_NAME = "ngspice_con" if platform.system() == "Windows" else "ngspice"
_VERSION_SECONDS = 60
"""ngspice starts in 30 ms, but a cluster's shared disk can take far longer to deliver it."""


def find() -> Path:
    """The ngspice on PATH, or else the one that `install` put in the user's cache."""
    found = shutil.which(_NAME) or _installed()
    if found is None:
        raise SimulatorError(
            f"ngspice is not on PATH; run `hopwire doctor --install`, or {_by_hand()}"
        )
    return Path(found).absolute()


def version(program: Path) -> str:
    """Return the version of an ngspice program, such as ``41``.

    Raises `SimulatorError` if the program does not run, or is not ngspice.
    """
    if not (match := re.search(r"ngspice-(\S+)", _banner(program))):
        raise SimulatorError(f"{program} does not give an ngspice version; {_by_hand()}")
    return match[1]


def has_klu(program: Path) -> bool:
    """Return whether an ngspice program has the KLU sparse solver, as most have from version 42.

    Raises `SimulatorError` if the program does not run.
    """
    return "with KLU" in _banner(program)


def environment() -> dict[str, str]:
    """Return the environment variables to run ngspice with."""
    variables = dict(os.environ)
    # From version 43, the installed spinit asks for 8 threads and overrides the deck's option.
    variables["OMP_THREAD_LIMIT"] = "1"
    # Version 39 crashes without HOME. It reads nothing from there, since it is run with -n.
    if not variables.get("HOME"):
        variables["HOME"] = os.curdir
    return variables


def _banner(program: Path) -> str:
    """Return what ``--version`` prints. A program is asked again only if its file has changed."""
    try:
        return _ask_version(program, program.stat().st_mtime_ns)
    except (OSError, subprocess.SubprocessError) as error:
        raise SimulatorError(f"{program} does not run ({error}); {_by_hand()}") from None


@cache
def _ask_version(program: Path, modified: int) -> str:
    run = subprocess.run(
        [str(program), "--version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment(),
        text=True,
        errors="replace",
        timeout=_VERSION_SECONDS,
        check=True,  # A failure must not be remembered as a program without KLU.
    )
    return run.stdout


def install() -> None:
    """Put conda-forge's ngspice in the user's cache, unless there is one already."""
    if shutil.which(_NAME) or _installed():
        return
    prefix = _prefix()
    if prefix is None:
        raise SimulatorError(
            f"there is no home folder to install ngspice in; set HOME, or {_by_hand()}"
        )
    try:
        import rattler
    except ImportError:
        raise SimulatorError(
            f"installing ngspice needs py-rattler; run `pip install py-rattler`, or {_by_hand()}"
        ) from None

    async def fetch() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [_CONDA_PACKAGE], virtual_packages=system)
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(fetch())
    except Exception as error:  # py-rattler's errors share no narrower base
        shutil.rmtree(prefix, ignore_errors=True)
        cause = " ".join(str(error).split())[:200]
        raise SimulatorError(
            f"conda-forge gave no ngspice for this machine ({cause}); {_by_hand()}"
        ) from None


def _prefix() -> Path | None:
    """Return the folder that `install` uses, or None for a user who has no home."""
    try:
        folder = user_cache_path("hopwire", appauthor=False)
    except RuntimeError:
        return None
    if not folder.is_absolute():  # Some versions of platformdirs leave the "~" in place.
        return None
    return folder / "ngspice"


def _installed() -> str | None:
    prefix = _prefix()
    if prefix is None:
        return None
    folder = "Library/bin" if platform.system() == "Windows" else "bin"
    return shutil.which(_NAME, path=prefix / folder)


def _by_hand() -> str:
    command = {"Darwin": "brew install ngspice", "Windows": "choco install ngspice"}.get(
        platform.system(), "sudo apt-get install ngspice"
    )
    return f"install it with `{command}`"
