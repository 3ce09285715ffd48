"""Optimisation problems, their energy functions and their files."""
