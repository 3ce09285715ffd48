"""The devices that circuits are made of, one to a file.

A device's file holds its pins, its named parameters, its SPICE text, its equations for the fast
engine, its fault modes and its text for the bill of materials. `catalog` finds every such file, so
nothing else needs to be told of a new one. docs/architecture.md has an example.
"""
