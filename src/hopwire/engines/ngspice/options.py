"""Solver options, and the order in which to try them."""

from hopwire.circuits.circuit import Circuit

Options = dict[str, float | str]


def ladder(circuit: Circuit) -> dict[str, Options]:
    """Named sets of options, the first choice first."""
    if circuit.opamp or circuit.imported or circuit.feeds_forward:
        # Tighter steps would follow each amplifier's own nanoseconds, at a hundred times the cost.
        usual: Options = {"reltol": 1e-3, "vntol": 1e-6, "abstol": 1e-9, "itl4": 100}
        gear: Options = {**usual, "method": "gear"}
        loose: Options = {"reltol": 5e-3, "vntol": 1e-4, "rshunt": 1e10}
        return {
            "gear": {**gear, "trtol": 1, "chgtol": 1e-10},
            "trapezoidal": usual,
            "forgiving": {**gear, **loose},
            "loosest": {**usual, **loose},
        }
    # A step's error is reltol × trtol. Start noise is amplified a thousandfold, and errors with it.
    accurate: Options = {"reltol": 1e-3, "vntol": 1e-9, "abstol": 1e-12, "chgtol": 1e-20}
    accurate["trtol"] = 3e-4 if circuit.noise_driven else 3e-2
    return {
        "trapezoidal": accurate,
        "gear": {**accurate, "method": "gear", "itl4": 100},
        "forgiving": {**accurate, "vntol": 1e-6, "abstol": 1e-9, "rshunt": 1e12, "itl4": 200},
    }
