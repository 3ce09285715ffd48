"""Choose among valid vectors: first to detect the most failure rate, then to tell parts apart."""

from collections.abc import Sequence

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.safety.tester import Lot, Tester
from hopwire.safety.vectors import Vector

_FEW_FAULTS = 200
"""Once no more than this many faults are undetected, every vector is tried on each of them."""
_WORTH_A_VECTOR = 0.01
"""Until then, vectors are taken in their order, if they detect this share of what is left."""
_LEAST_INFORMATION = 1e-3
"""A vector must tell this much about which part has failed, in nats, to be added for diagnosis."""


def for_detection(
    tester: Tester, pool: Sequence[Vector], lot: Lot, fit: Floats, most: int
) -> list[int]:
    """Return the vectors that detect the most of a lot's `fit`."""
    chosen: list[int] = []
    hurried, detected = tester.hurried(), np.zeros(len(lot), bool)
    for index, vector in enumerate(pool):
        left = np.flatnonzero(~detected)
        if len(left) <= _FEW_FAULTS or len(chosen) >= most // 2:
            break
        found = left[hurried.detects(lot[left], [vector]).found]
        if fit[found].sum() >= _WORTH_A_VECTOR * fit[left].sum():
            chosen.append(index)
            detected[found] = True

    left = np.flatnonzero(~detected)
    finds, is_slow = np.zeros((2, len(pool), len(lot)), bool)
    for index in np.setdiff1d(np.arange(len(pool)), chosen):
        finds[index, left], is_slow[index, left] = hurried.detects(lot[left], [pool[index]])
    while len(chosen) < most and (gains := finds @ (fit * ~detected)).any():
        chosen.append(int(gains.argmax()))
        detected |= finds[chosen[-1]]

    # Boards that oscillate take long, so each is run only until some vector has detected it.
    left = np.flatnonzero(~detected & is_slow.any(axis=0))
    left = left[~tester.detects(lot[left], [pool[index] for index in chosen]).found]
    for index in np.setdiff1d(np.arange(len(pool)), chosen).tolist():
        due = left[is_slow[index, left]]
        if (
            len(chosen) < most
            and (found := due[tester.detects(lot[due], [pool[index]]).found]).size
        ):
            chosen.append(index)
            left = np.setdiff1d(left, found)
    return chosen or [0]


def for_diagnosis(
    tester: Tester, pool: Sequence[Vector], chosen: Sequence[int], lot: Lot, fit: Floats, most: int
) -> list[int]:
    """Return more vectors, up to `most` in all, that best tell which part of a board has failed."""
    if len(chosen) >= min(most, len(pool)) or not len(lot):
        return []
    part, group = tester.universe.part[lot.faults[:, 0]], np.zeros(len(lot), int)
    share = fit / fit.sum()

    def symptoms(index: int) -> Ints:
        """Number the ways in which the boards that still look alike miss a vector's limits."""
        vector, unclear = pool[index], np.flatnonzero(_is_ambiguous(group, part))
        found = np.zeros(len(lot), int)
        if unclear.size:
            readings = tester.response(lot[unclear], vector.applied).readings
            found[unclear] = _classes(np.hstack([readings < vector.low, readings > vector.high]))
        return found

    for index in chosen:
        group = _joint(group, symptoms(index))
    others = {index: symptoms(index) for index in range(len(pool)) if index not in chosen}
    added: list[int] = []
    while others and len(chosen) + len(added) < most:
        doubts = {k: _doubt(_joint(group, found), part, share) for k, found in others.items()}
        best = min(doubts, key=doubts.__getitem__)
        if _doubt(group, part, share) - doubts[best] < _LEAST_INFORMATION:
            break
        added.append(best)
        group = _joint(group, others.pop(best))
    return added


def _classes(rows: Ints | Bools) -> Ints:
    """Give equal rows the same number."""
    return np.asarray(np.unique(rows, axis=0, return_inverse=True)[1]).ravel()


def _joint(one: Ints, other: Ints) -> Ints:
    return _classes(np.column_stack([one, other]))


def _is_ambiguous(group: Ints, part: Ints) -> Bools:
    """Tell for each board whether its group has faults of more than one part."""
    groups_of_pairs = np.unique(np.column_stack([group, part]), axis=0)[:, 0]
    return np.asarray(np.bincount(groups_of_pairs)[group] > 1)


def _doubt(group: Ints, part: Ints, share: Floats) -> float:
    """Return the entropy of the failed part, once its board's group is known."""
    both = _joint(group, part)
    chance_in_group = np.bincount(both, share)[both] / np.bincount(group, share)[group]
    return float(-share @ np.log(chance_in_group))
