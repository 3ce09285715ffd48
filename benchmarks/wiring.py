"""The bus against the crossbar in ngspice, with ideal parts: the same answers, and the time.

Usage: python benchmarks/wiring.py
"""

from time import perf_counter

import hopwire as hw


def run(problem, wiring):
    circuit = hw.build(problem, hw.Hardware(wiring=wiring))
    start = perf_counter()
    trace = hw.simulate(circuit)
    return perf_counter() - start, hw.evaluate(problem, trace)


same = 0
for instance in range(50):
    bus, crossbar = (run(hw.Assignment.random(8, 1, instance), w)[1] for w in ("bus", "crossbar"))
    same += bus.valid and bus.solution == crossbar.solution
print(f"The same valid solution on {same} of 50 random 8 × 8 assignments", flush=True)

bus, crossbar = (run(hw.Assignment.random(20), wiring)[0] for wiring in ("bus", "crossbar"))
print(f"At n = 20 the bus is {crossbar / bus:.0f} times as fast")
