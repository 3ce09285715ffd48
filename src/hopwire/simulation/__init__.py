"""Run a circuit in an engine, and say beforehand how long that may take."""
