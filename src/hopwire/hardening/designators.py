"""Keep the designators that a design uses as keys on their parts, when its circuit changes.

Adding a part shifts the designators after it. So does a new weight that needs a resistor where the
old one needed none, or the reverse.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.identities import successors
from hopwire.circuits.places import locate
from hopwire.circuits.populations import POPULATIONS, tables_of
from hopwire.circuits.ratings import RATING_KEYS, as_bought

_Value = TypeVar("_Value")

_SPLITTING_PASSES = ("parallel", "in_series")
"""In the order of `with_redundancy`. The keys of each name the resistors as it finds them."""
_CAMPAIGN_TABLES = ("tolerance", "rates")
"""Their keys name the parts of the finished circuit."""


def renumbered(old: Study, new: Study) -> Study:
    """Return `new`, a changed copy of `old`, with each designator key moved to follow its part.

    A part that has been split or copied hands its key to all that stand for it. The key of a part
    that no longer exists is dropped.
    """
    for index, name in enumerate(_SPLITTING_PASSES):
        counts = getattr(new.hardware, name)
        if _has_designators(counts):
            still_to_come = _SPLITTING_PASSES[index:]
            before, after = _without(old, still_to_come), _without(new, still_to_come)
            new = with_hardware(new, **{name: _moved(counts, before, after)})
    for name in _CAMPAIGN_TABLES:
        values = getattr(new.campaign, name)
        if _has_designators(values):
            new = with_campaign(new, **{name: _moved(values, old.circuit(), new.circuit())})
    for name in RATING_KEYS.values():
        values = getattr(new.hardware, name)
        if _has_designators(values):
            before, after = as_bought(old.circuit()), as_bought(new.circuit())
            new = with_hardware(new, **{name: _moved(values, before, after)})
    return new


def names_parts(study: Study) -> bool:
    """Tell whether any of a study's tables has a designator as a key."""
    of_hardware = (*_SPLITTING_PASSES, *RATING_KEYS.values())
    tables = [getattr(study.hardware, name) for name in of_hardware]
    tables += [getattr(study.campaign, name) for name in _CAMPAIGN_TABLES]
    return any(map(_has_designators, tables))


def with_hardware(study: Study, **keys: Any) -> Study:
    """Return the study with other values for some keys of its hardware."""
    return replace(study, hardware=study.hardware.model_copy(update=keys))


def with_campaign(study: Study, **keys: Any) -> Study:
    """Return the study with other values for some keys of its campaign."""
    return replace(study, campaign=study.campaign.model_copy(update=keys))


def _has_designators(table: Mapping[str, object]) -> bool:
    return any(key not in POPULATIONS for key in table)


def _without(study: Study, passes: tuple[str, ...]) -> Circuit:
    """Build a study's circuit without some of the splitting passes."""
    return with_hardware(study, **{name: {} for name in passes}).circuit()


def _moved(table: Mapping[str, _Value], old: Circuit, new: Circuit) -> dict[str, _Value]:
    moved = {}
    for key, value in table.items():
        if key in POPULATIONS:
            moved[key] = value
            continue
        site = locate(old, key, tables_of(key))
        names = [successor.designator(new) for successor in successors(site, old, new)]
        if names == [site.designator(old)]:
            moved[key] = value  # It keeps the user's spelling, so that it is no change.
        else:
            moved.update(dict.fromkeys(names, value))
    return moved
