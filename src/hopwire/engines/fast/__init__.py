"""The fast engine: compiled solvers of the same netlist that ngspice gets.

`explicit` takes circuits whose ideal amplifiers can be worked out one after another, and never
factors a matrix. `implicit` takes every other. What neither can solve goes to ngspice.
"""
