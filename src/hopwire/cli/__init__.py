"""The command line, with a module for each command.

Each command imports what it needs only when it runs, so that ``--help`` is instant.
"""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

import hopwire
from hopwire.cli import (
    build,
    campaign,
    check,
    cycle,
    diagnose,
    doctor,
    export,
    faults,
    harden,
    init,
    loop,
    part,
    repair,
    replay,
    report,
    selftest,
    simulate,
    spread,
    testgen,
    train,
)
from hopwire.cli.common import Exit, note
from hopwire.errors import InputError, SimulatorError

_STDOUT_DESCRIPTOR, _STDERR_DESCRIPTOR = 1, 2

app = typer.Typer(
    help="Compile an energy function into a circuit, and test it under faults in ngspice.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(init.init)
app.command()(check.check)
app.command()(build.build)
app.command()(simulate.simulate)
app.command()(loop.loop)
app.command()(cycle.cycle)
app.command()(faults.faults)
app.command()(campaign.campaign)
app.command()(replay.replay)
app.command()(report.report)
app.command()(spread.spread)
app.command()(harden.harden)
app.command()(export.export)
app.command("testgen")(testgen.generate)
app.command()(selftest.selftest)
app.command()(diagnose.diagnose)
app.command()(train.train)
app.command()(repair.repair)
app.command()(part.part)
app.command()(doctor.doctor)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hopwire {hopwire.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version and exit.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Take the options that come before the command."""


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        outcome = app(
            args=list(arguments) or ["--help"], prog_name="hopwire", standalone_mode=False
        )
        sys.stdout.flush()  # a full disk must show now, while it can still be reported
        return outcome or Exit.DONE
    except typer.TyperException as error:
        message, code = f"{error.format_message()} See `hopwire --help`.", Exit.BAD_INPUT
    except InputError as error:
        message, code = str(error), Exit.BAD_INPUT
    except OSError as error:
        message, code = _explain(error), Exit.BAD_INPUT
    except SimulatorError as error:
        message, code = str(error), Exit.SIMULATOR_FAILED
    note(f"error: {message}")
    return code


def _explain(error: OSError) -> str:
    """Describe an error of the operating system, which may lack a file name or a message."""
    cause = error.strerror or str(error) or type(error).__name__
    if error.filename is None:
        return f"{cause}; check the free space, and wherever the output goes"
    return f"{error.filename}: {cause}; check the path, its rights and the free space"


def main() -> None:
    """Run the ``hopwire`` program on its command line, and exit."""
    logging.basicConfig(format="note: %(message)s")
    _reserve_stdout()
    code = run(sys.argv[1:])
    with suppress(OSError):  # `run` has reported it, and Python would again as it ends
        sys.stdout.close()
    sys.exit(code)


def _reserve_stdout() -> None:
    """Keep stdout for Python's `print`, and send whatever else is written there to stderr.

    SciPy's integer solver can print from C, which would spoil the JSON.
    """
    own_stdout = os.dup(_STDOUT_DESCRIPTOR)
    sys.stdout = os.fdopen(own_stdout, "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
