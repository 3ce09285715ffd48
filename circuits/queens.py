"""N queens, as an energy. docs/own-energy.md explains it."""

import hopwire as hw


class Queens(hw.WrittenProblem):
    def __init__(self, n=5):
        self.shape = n, n

    def terms(self, V, A=1.0, B=1.0):
        rows = hw.constraint("one in each row", (V.sum(1) - 1) ** 2)
        columns = hw.constraint("one in each column", (V.sum(0) - 1) ** 2)
        slants = [W.diagonal(k).sum() for W in (V, V[::-1]) for k in range(1 - len(V), len(V))]
        attacks = hw.constraint("no shared diagonal", sum(s**2 - s for s in slants))
        return A / 2 * (rows + columns) + B / 4 * attacks
