"""The files that the commands write: their endings, and how to tell that Hopwire wrote one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, overload

from hopwire.cli.common import note
from hopwire.errors import InputError
from hopwire.outputs import Output

if TYPE_CHECKING:
    from hopwire.campaigns.results import Results

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
TABLE_SUFFIXES = (".csv",)
PAGE_SUFFIXES = (".html", ".htm")

# Each of these patterns matches the start of a file that Hopwire wrote, and may therefore replace.
OUR_DECK = rb"\.title Hopwire circuit\s"
OUR_PNG = rb"\x89PNG.*Software\0Hopwire"
OUR_PAGE = rb"<!doctype html>.*<title>Hopwire "
OUR_SUMMARY = rb'\{\s*"points": \[\s*\{\s*"variant":'
OUR_TRIALS = rb"trial,point,board,instance,faults,"
OUR_FMEA = rb"label,rank,part,fault,fit,"
OUR_WORKBOOK = rb"PK.*<dc:creator[^>]*>Hopwire<"


@overload
def named_output(path: Path, suffixes: Sequence[str], inputs: Sequence[Path]) -> Output: ...
@overload
def named_output(
    path: Path | None, suffixes: Sequence[str], inputs: Sequence[Path]
) -> Output | None: ...
def named_output(
    path: Path | None, suffixes: Sequence[str], inputs: Sequence[Path]
) -> Output | None:
    """Return the output that an option names, or None if the option was not given."""
    return None if path is None else Output(path, suffixes, inputs)


def by_product(path: Path, signature: bytes, inputs: Sequence[Path] = ()) -> Output | None:
    """Return an output that the user did not name, or None with a note if its place is taken."""
    output = Output(path, inputs=inputs, signature=signature)
    try:
        output.check()
    except InputError as error:
        note(f"note: not written: {error}")
        return None
    return output


def stored_inputs_among(results: "Results", *paths: Path | None) -> list[Path]:
    """Return those of `paths` that have the name of one of the campaign's input files."""
    origin = results.store.origin
    if origin is None:
        return []
    names = {Path(relative).name for _, relative in origin.inputs}
    return [path for path in paths if path and path.name in names and path.exists()]
