"""A board as a KiCad schematic, with its own symbols and SPICE models."""
