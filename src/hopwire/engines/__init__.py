"""The engines, which turn a netlist, a stimulus and an analysis into waveforms.

They know nothing of problems, neurons, faults or scores. Each solver either solves a netlist
correctly, or declines it so that the next solver gets it. ngspice is the last.
"""
