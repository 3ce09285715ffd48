"""Engines turn a circuit into a trace. They know nothing of faults or problems."""
