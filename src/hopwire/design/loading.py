"""From a design file to a `Study`."""

import tomllib
from os import PathLike
from pathlib import Path

from hopwire.campaigns.study import Study
from hopwire.design.schema import DesignFile
from hopwire.errors import InputError, at
from hopwire.problems.formats.text import read_text


def load(path: str | PathLike[str]) -> Study:
    """Read a design file and the files that it names, which are relative to it."""
    with at(path):
        try:
            sections = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{error}; a design file is TOML, with text and units in straight quotes, as in "
                'tolerance = "1%" (`hopwire init` writes one for a problem file)'
            ) from None
        study = DesignFile(**sections).study(Path(path))
        study.circuit()  # so that whatever is wrong with it is reported against the file
        return study
