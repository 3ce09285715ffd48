"""The small files that make a folder a KiCad project: its settings and its tables of libraries."""

import json
from collections.abc import Iterable

from hopwire.exports.footprints import LIBRARY
from hopwire.exports.layout import rules
from hopwire.exports.sexpr import Quoted, file_text

NAME = "board"
FOOTPRINT_FOLDER, SYMBOL_FILE = f"{LIBRARY}.pretty", f"{LIBRARY}.kicad_sym"

_LAST_PRIORITY = 2**31 - 1
_WIRE_MILS = 6
"""KiCad's usual width for the wires of a schematic."""
_HOLE_TO_HOLE = 0.5
_COPPER_TO_HOLE = 0.25
_SILK_CLEARANCE = 0.1


def settings_text(supplies: Iterable[str]) -> str:
    """Return the project's own file, with the design rules that KiCad is to check."""
    signals = {
        "name": "Default",
        "priority": _LAST_PRIORITY,
        "clearance": rules.CLEARANCE,
        "track_width": rules.TRACK,
        "via_diameter": rules.VIA,
        "via_drill": rules.VIA_DRILL,
        "wire_width": _WIRE_MILS,
        "bus_width": 2 * _WIRE_MILS,
    }
    limits = {
        "min_clearance": rules.CLEARANCE,
        "min_track_width": rules.TRACK,
        "min_via_diameter": rules.VIA,
        "min_via_annular_width": round((rules.VIA - rules.VIA_DRILL) / 2, 3),
        "min_through_hole_diameter": rules.VIA_DRILL,
        "min_hole_to_hole": _HOLE_TO_HOLE,
        "min_hole_clearance": _COPPER_TO_HOLE,
        "min_copper_edge_clearance": rules.EDGE_CLEARANCE,
        "min_silk_clearance": _SILK_CLEARANCE,
        "min_text_height": rules.TEXT_HEIGHT,
        "min_text_thickness": rules.TEXT_STROKE,
    }
    settings = {
        "meta": {"filename": f"{NAME}.kicad_pro", "version": 3},
        "board": {"design_settings": {"meta": {"version": 2}, "rules": limits}},
        "net_settings": {
            "meta": {"version": 4},
            "classes": [
                signals,
                {**signals, "name": "Power", "priority": 0, "track_width": rules.WIDE_TRACK},
            ],
            "netclass_patterns": [
                {"netclass": "Power", "pattern": net} for net in sorted(supplies)
            ],
        },
    }
    return json.dumps(settings, indent=2) + "\n"


def library_tables() -> dict[str, str]:
    """Return the two files that point KiCad to the project's own symbols and footprints."""
    tables = {}
    for kind, path in (("fp", FOOTPRINT_FOLDER), ("sym", SYMBOL_FILE)):
        fields = {"name": LIBRARY, "type": "KiCad", "uri": f"${{KIPRJMOD}}/{path}"}
        tables[f"{kind}-lib-table"] = file_text(
            [
                f"{kind}_lib_table",
                ["version", 7],
                ["lib", *([key, Quoted(text)] for key, text in fields.items())],
            ]
        )
    return tables
