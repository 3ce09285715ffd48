"""The stack-up, the grid and the design rules, in millimetres.

Every track and via lies on one grid, whose pitch keeps them clear of one another:

- Tracks on neighbouring lines are 0.43 mm apart, and a track is 0.23 mm from a via beside it.
- Vias lie only where both coordinates are even, so the plane keeps a web between any two.
- Wide tracks keep to even lines, where no other net's via can be beside them.
"""

GRID = 0.635
"""Half the pitch of a SOIC's pins."""

CLEARANCE = 0.15
TRACK = 0.2
RAIL = 0.8
"""The rails that run under the packages."""
SPINE = 1.6
"""The tracks that feed those."""
WIDE_TRACK = 0.5
"""Any other track of a supply, below the top layer."""
PAD_TRACK = 0.3
"""A track of a supply or of ground on the top layer, where it must pass between pads."""
VIA, VIA_DRILL = 0.6, 0.3
PLANE_CLEARANCE = 0.2
EDGE_CLEARANCE = 0.5
SPOKE = 0.4
"""What joins a header's ground pin to the plane, so that it can be soldered by hand."""

TEXT_HEIGHT, TEXT_WIDTH, TEXT_STROKE = 1.0, 0.8, 0.15

TOP, INNER, BOTTOM = range(3)
SIGNAL_LAYERS = "F.Cu", "In2.Cu", "B.Cu"
PLANE_LAYER = "In1.Cu"

THICKNESS = 1.6
COPPER, PREPREG = 0.035, 0.2
CORE = THICKNESS - 4 * COPPER - 2 * PREPREG
PERMITTIVITY = 4.5
