"""``hopwire doctor`` finds ngspice and checks that it works."""

from typing import Annotated

import typer

from hopwire.cli.common import Json, show
from hopwire.errors import SimulatorError

_COSTS = [[7, 2, 9], [3, 8, 6], [5, 9, 1]]
_OPTIMUM = 6
"""The best assignment of the test problem costs 2 + 3 + 1."""


def doctor(
    install: Annotated[
        bool, typer.Option("--install", help="Fetch ngspice if there is none.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Find ngspice, and check it on a circuit with a known answer."""
    import hopwire as hw
    from hopwire.engines.ngspice import program

    if install:
        program.install()
    path = program.find()
    version = program.version(path)
    problem = hw.Assignment(_COSTS)
    verdict = hw.evaluate(problem, hw.simulate(hw.build(problem)))
    if verdict.cost != _OPTIMUM:
        outcome = verdict.reason or f"a cost of {verdict.cost}, not {_OPTIMUM}"
        raise SimulatorError(
            f"{path} fails the test circuit ({outcome}); install ngspice 39 or later"
        )
    show(
        as_json,
        {"ok": True, "hopwire": hw.__version__, "ngspice": version, "path": str(path)},
        [f"Hopwire {hw.__version__} with ngspice {version} at {path}: the test circuit is right."],
    )
