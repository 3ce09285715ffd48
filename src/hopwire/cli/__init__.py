"""The command line. Each verb imports what it needs when it runs, so that ``--help`` is instant."""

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
    doctor,
    faults,
    harden,
    init,
    repair,
    replay,
    report,
    simulate,
    train,
)
from hopwire.cli.common import Exit, note
from hopwire.errors import InputError, SimulatorError

app = typer.Typer(
    help="Compile an energy function into a circuit, and test it under faults in ngspice.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for verb in (
    *(init.init, check.check, build.build, simulate.simulate, faults.faults),
    *(campaign.campaign, replay.replay, report.report),
    *(harden.harden, train.train, repair.repair, doctor.doctor),
):
    app.command()(verb)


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
    """Take the options that come before the verb."""


def run(arguments: Sequence[str]) -> int:
    """Run one command, and give its exit code."""
    try:
        outcome = app(list(arguments) or ["--help"], "hopwire", standalone_mode=False)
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
    """Describe a failure of the system, which need not know of a file or have a text for it."""
    cause = error.strerror or str(error) or type(error).__name__
    if error.filename is None:
        return f"{cause}; check the free space, and wherever the output goes"
    return f"{error.filename}: {cause}; check the path, its rights and the free space"


def main() -> None:
    """The ``hopwire`` program."""
    logging.basicConfig(format="note: %(message)s")
    # SciPy's integer solver can print from C. Only Hopwire's own output may reach stdout.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(2, 1)
    code = run(sys.argv[1:])
    with suppress(OSError):  # `run` has reported it, and Python would again as it ends
        sys.stdout.close()
    sys.exit(code)
