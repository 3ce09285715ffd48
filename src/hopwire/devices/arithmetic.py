"""The functions that a device's equations use beyond operators, `min`, `max`, `abs` and `isnan`.

The fast engine works on several boards at once, whose numbers may fall on different sides of any
test. Equations therefore choose with `where`, and never with `if`. These are the plain forms, and
the engine has compiled ones that give the same to 1e-9.
"""

import math


def where(condition: bool, if_true: float, if_false: float) -> float:
    """Return one of two numbers. Both are worked out, so neither may overflow."""
    return if_true if condition else if_false


def exp(x: float) -> float:
    """Return e to the power `x`, which must be within ±700."""
    return math.exp(x)


def log(x: float) -> float:
    """Return the natural logarithm of a positive number."""
    return math.log(x)
