"""What leaves Hopwire for a board house: the bill of materials and the KiCad project."""
