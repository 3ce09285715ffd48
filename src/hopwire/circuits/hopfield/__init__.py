"""Hopfield circuits, whose outputs settle at a minimum of a quadratic energy."""
