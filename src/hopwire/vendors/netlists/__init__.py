"""A user's own SPICE netlist, read into tables of parts. `reader.py` is the way in."""
