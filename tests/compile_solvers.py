"""Compile the fast engine on two cores, so that no worker of the tests has to wait for it."""

from multiprocessing import get_context

import numpy as np

import hopwire as hw


def explicit_solver():
    for problem in (hw.Assignment.random(3), hw.TSP.random(4)):  # in singles, and in doubles
        hw.simulate(hw.build(problem), engine="fast")


def other_solvers():
    hardware = hw.Hardware(amplifier="opamp", stray="1pF")
    small = hw.build(hw.Assignment.random(2), hardware)
    for fine in (False, True):  # in singles, and in doubles
        hw.simulate(small, engine="fast", fine=fine)
    network = hw.Network([hw.Layer([[1.0]], [0.0], "relu")], np.ones((1, 1)))
    circuit = hw.build(network, hardware)
    for board in (circuit, hw.inject(circuit, hw.Short("D1"))):  # explicit, and implicit
        hw.simulate(board, engine="fast")


if __name__ == "__main__":
    with get_context("spawn").Pool(2) as pool:
        for job in [pool.apply_async(work) for work in (explicit_solver, other_solvers)]:
            job.get()
