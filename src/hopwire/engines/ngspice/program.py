"""Finding, and if need be installing, the ngspice program."""

import asyncio
import platform
import re
import shutil
import subprocess
from pathlib import Path

from platformdirs import user_cache_path

from hopwire.errors import SimulatorError

_CONDA_PACKAGE = "ngspice-exe >=41"
_NAME = "ngspice_con" if platform.system() == "Windows" else "ngspice"


def find() -> Path:
    """The ngspice on PATH, or else the one that `install` put in the user's cache."""
    found = shutil.which(_NAME) or _installed()
    if found is None:
        raise SimulatorError(
            f"ngspice is not on PATH; run `hopwire doctor --install`, or {_by_hand()}"
        )
    return Path(found).absolute()


def version(program: Path) -> str:
    """Such as ``41``."""
    try:
        run = subprocess.run(
            [program, "--version"], capture_output=True, text=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SimulatorError(f"{program} does not run ({error}); {_by_hand()}") from None
    if not (match := re.search(r"ngspice-(\S+)", run.stdout)):
        raise SimulatorError(f"{program} does not give an ngspice version; {_by_hand()}")
    return match[1]


def install() -> None:
    """Put conda-forge's ngspice in the user's cache, unless there is one already."""
    if shutil.which(_NAME) or _installed():
        return
    try:
        import rattler
    except ImportError:
        raise SimulatorError(
            f"installing ngspice needs py-rattler; run `pip install py-rattler`, or {_by_hand()}"
        ) from None

    async def fetch() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [_CONDA_PACKAGE], virtual_packages=system)
        await rattler.install(records, _prefix(), show_progress=False)

    try:
        asyncio.run(fetch())
    except Exception as error:  # py-rattler's errors share no narrower base
        shutil.rmtree(_prefix(), ignore_errors=True)
        cause = " ".join(str(error).split())[:200]
        raise SimulatorError(
            f"conda-forge gave no ngspice for this machine ({cause}); {_by_hand()}"
        ) from None


def _prefix() -> Path:
    return user_cache_path("hopwire", appauthor=False) / "ngspice"


def _installed() -> str | None:
    folder = "Library/bin" if platform.system() == "Windows" else "bin"
    return shutil.which(_NAME, path=_prefix() / folder)


def _by_hand() -> str:
    command = {"Darwin": "brew install ngspice", "Windows": "choco install ngspice"}.get(
        platform.system(), "sudo apt-get install ngspice"
    )
    return f"install it with `{command}`"
