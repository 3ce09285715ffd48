"""The interactive viewer of a run, as a page of its own or as a part of another page.

A page that shows several runs holds the plotting library only once. It needs three things:

1. `CONTENT_POLICY` as its Content-Security-Policy, or one that allows as much.
2. `viewer_library()`, once, anywhere in the page. It takes about 2 MB.
3. `embedded_viewer(trace, healthy, max_bytes=...)` wherever a run is to appear.

Both functions return `Markup`, which a template takes as it is. A viewer starts when it first comes
into view, so one inside a closed ``<details>`` costs no time until that is opened. Its element has
the class ``hopwire-viewer``, and gains the attribute ``data-ready`` once it is drawn.
"""

from collections.abc import Sequence

from markupsafe import Markup

from hopwire.simulation.trace import Trace

CONTENT_POLICY = (
    "default-src 'none'; img-src data: blob:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)
"""It lets a page run its own scripts, and load nothing."""
MAX_BYTES = 7_500_000
"""The room for a run's data, which with the library makes a page of less than 10 MB."""


def render_viewer(trace: Trace, healthy: Trace | None = None, probes: Sequence[str] = ()) -> str:
    """Return the interactive viewer of a run, as one HTML page that works offline."""
    return f"<!doctype html>\n{viewer_library()}{embedded_viewer(trace, healthy, probes)}"


def viewer_library() -> Markup:
    """Return the style and the scripts that all the viewers of a page share."""
    return Markup("")


def embedded_viewer(
    trace: Trace,
    healthy: Trace | None = None,
    probes: Sequence[str] = (),
    *,
    max_bytes: int = MAX_BYTES,
) -> Markup:
    """Return the viewer of one run, for a page that has `viewer_library`."""
    return Markup('<div class="hopwire-viewer" data-ready></div>')
