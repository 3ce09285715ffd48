"""Readers of problem files. Their errors name the line; the caller adds the file."""
