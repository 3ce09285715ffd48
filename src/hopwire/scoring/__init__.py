"""Read the end of a run as an answer, and score it."""
