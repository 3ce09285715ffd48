"""What a netlist's voltage sources do in a transient."""

import re
from math import inf
from typing import NamedTuple

from hopwire.devices.spice import Pulse
from hopwire.vendors.netlists.hierarchy import Element
from hopwire.vendors.netlists.words import split
from hopwire.vendors.notes import note

_WAVEFORM = re.compile(r"(?i)\b(pulse|pwl|sine?|exp|sffm|am|trnoise|trrandom)\b ?(.*)")
_SMALL_SIGNAL = re.compile(r"(?i)\bac\b.*")
_EDGE_SHARE = 0.1
"""An edge counts as a step if it takes no more than this share of the time up to its end."""


class Corner(NamedTuple):
    """A point of a waveform that is straight between its points."""

    time: float
    volts: float


def corners(source: Element) -> list[Corner] | None:
    """Return the waveform of a steady, piecewise linear or pulsed source, or else None."""
    text = " ".join(source.words[2:])
    waveform = _WAVEFORM.search(text)
    if waveform is None:
        words = [word for word in split(_SMALL_SIGNAL.sub("", text)) if word.lower() != "dc"]
        if len(words) > 1:
            return None
        return [Corner(0.0, source.number(words[0] if words else source.parameters.get("dc", "0")))]

    shape, arguments = waveform[1].lower(), split(waveform[2])
    if arguments and arguments[0].startswith("("):
        arguments = [arguments[0][1:-1]]
    if shape not in ("pulse", "pwl"):
        return None
    numbers = [source.number(word) for word in split(" ".join(arguments), " ,")]
    if shape == "pulse":
        return _first_pulse(source, numbers)
    if not numbers or len(numbers) % 2:
        return None
    return list(map(Corner, numbers[::2], numbers[1::2]))


def _first_pulse(source: Element, numbers: list[float]) -> list[Corner] | None:
    if len(numbers) < 2:
        return None
    idle, active, delay, rise, fall, width, period = [*numbers, 0, 0, 0, 0, 0][:7]
    found = [Corner(delay, idle), Corner(delay + rise, active)]
    if width:
        found += [Corner(delay + rise + width, active), Corner(delay + rise + width + fall, idle)]
    if period:
        note(f"{source.statement.place}: {source.name} gives only its first pulse, for one answer")
    return found


def as_pulse(waveform: list[Corner]) -> tuple[float, Pulse] | None:
    """Return the volts and the pulse of a waveform that steps up from 0 V once, and maybe back."""
    levels = {volts for _, volts in waveform}
    if len(levels) == 1:
        return waveform[0].volts, Pulse()
    if len(levels) > 2 or 0 not in levels:
        return None
    (level,) = levels - {0}
    held = [index for index, corner in enumerate(waveform) if corner.volts == level]
    first, last = held[0], held[-1]
    if len(held) != last - first + 1:
        return None

    rise = waveform[max(first - 1, 0)].time, waveform[first].time
    fall = waveform[last].time, waveform[min(last + 1, len(waveform) - 1)].time
    on, off = rise[0] if first else 0.0, fall[1] if last + 1 < len(waveform) else inf
    length = rise[1] if off == inf else off
    if max(rise[1] - rise[0], fall[1] - fall[0]) > _EDGE_SHARE * length or not 0 <= on < off:
        return None
    return level, Pulse(on, off)
