"""The command line. Each verb imports what it needs when it runs, so that ``--help`` is instant."""

import logging
import os
import sys
from collections.abc import Sequence

import typer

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


def run(arguments: Sequence[str]) -> int:
    """Run one command, and give its exit code."""
    try:
        return app(list(arguments) or ["--help"], "hopwire", standalone_mode=False) or Exit.DONE
    except typer.TyperException as error:
        message, code = f"{error.format_message()} See `hopwire --help`.", Exit.BAD_INPUT
    except InputError as error:
        message, code = str(error), Exit.BAD_INPUT
    except OSError as error:
        message = (
            f"{error.filename}: {error.strerror}; check the path, its rights and the free space"
        )
        code = Exit.BAD_INPUT
    except SimulatorError as error:
        message, code = str(error), Exit.SIMULATOR_FAILED
    note(f"error: {message}")
    return code


def main() -> None:
    """The ``hopwire`` program."""
    logging.basicConfig(format="note: %(message)s")
    # SciPy's integer solver can print from C. Only Hopwire's own output may reach stdout.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(2, 1)
    sys.exit(run(sys.argv[1:]))
