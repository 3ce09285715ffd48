"""Readers of the files that hold problems and patterns.

Their errors name the line, and the caller adds the name of the file.
"""
