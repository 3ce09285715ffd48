"""The printed board: where its parts go, its tracks and its ground plane, and its file."""
