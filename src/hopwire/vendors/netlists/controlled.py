"""Controlled voltage sources as amplifiers. They are known by what they do, however it is spelt."""

import re
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from hopwire.arrays import Floats
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.inverter import GAIN as INVERTER_GAIN
from hopwire.devices.inverter import Inverter
from hopwire.devices.model import AmplifierModel
from hopwire.devices.sigmoid import Sigmoid, steepness
from hopwire.devices.vendor import Behavioural
from hopwire.errors import InputError
from hopwire.vendors.netlists.boxes import boxed
from hopwire.vendors.netlists.drawn import DrawnPart
from hopwire.vendors.netlists.expressions import VOLTAGE
from hopwire.vendors.netlists.hierarchy import GROUND_NAME, Element

Transfer = Callable[[Floats], Floats]

_FAR_VOLTS = 1e4
_PROBES = np.concatenate(
    [-np.geomspace(_FAR_VOLTS, 1e-9, 200), np.geomspace(1e-9, _FAR_VOLTS, 200)]
)
_ALIKE = 1e-8
"""Two transfer functions are the same within this share."""
_DIGITS = 10
"""A figure that is found by a search is rounded to these, as a deck's are."""


def amplifier(element: Element) -> list[DrawnPart] | None:
    """Return an E or a B source as an amplifier, if it sets a node by at most two voltages."""
    out, reference = element.nodes(2)
    if reference != GROUND_NAME or out == GROUND_NAME:
        return None
    if element.letter == "e" and len(element.words) == 5 and not element.parameters:
        plus, minus = element.nodes(4)[2:]
        if "(" in element.words[2] or plus == minus:
            return None
        return _linear(element, out, plus, minus, element.number(element.words[4]))

    text = element.parameters.get("v" if element.letter == "b" else "value")
    if text is None or len(element.words) > 2 or len(element.parameters) > 1:
        return None
    node = element.within.node
    pairs = {(node(plus), node(minus or GROUND_NAME)) for plus, minus in VOLTAGE.findall(text)}
    if len(pairs) == 1 and (known := _by_its_transfer(element, text, out, *pairs.pop())):
        return known
    return _behavioural(element, text)


def _linear(
    element: Element, out: str, plus: str, minus: str, gain: float
) -> list[DrawnPart] | None:
    if gain < 0:
        plus, minus, gain = minus, plus, -gain
    if plus == GROUND_NAME and gain == -INVERTER_GAIN:
        return [_part(element, Inverter(), plus=minus, out=out)]
    if not gain:
        return None
    return [_part(element, IdealOpAmp(gain), plus=plus, minus=minus, out=out)]


def _by_its_transfer(
    element: Element, text: str, out: str, plus: str, minus: str
) -> list[DrawnPart] | None:
    def transfer(volts: Floats) -> Floats:
        values = element.within.scope.values(VOLTAGE.sub("input_volts", text), input_volts=volts)
        return np.broadcast_to(np.asarray(values, float), np.shape(volts))

    try:
        outputs = transfer(_PROBES)
    except InputError:  # ngspice may know what it uses
        return None
    if not np.isfinite(outputs).all():
        return None
    gain = _rounded(outputs[-1] / _PROBES[-1])
    if np.allclose(outputs, gain * _PROBES, rtol=_ALIKE, atol=0):
        return _linear(element, out, plus, minus, gain)
    sigmoid = _sigmoid(transfer) if minus == GROUND_NAME else None
    return [_part(element, sigmoid, plus=plus, out=out)] if sigmoid else None


def _sigmoid(transfer: Transfer) -> Sigmoid | None:
    """Return the sigmoid from 0 V up that a function is, if it is one."""
    ends = transfer(np.array([-_FAR_VOLTS, _FAR_VOLTS]))
    swing = float(ends.max())
    if swing <= 0 or abs(ends.min()) > _ALIKE * swing:
        return None

    def input_at(share: float) -> float:
        def excess(volts: float) -> float:
            return float(transfer(np.array(volts))) - share * swing

        return float(brentq(excess, -_FAR_VOLTS, _FAR_VOLTS, xtol=1e-18, maxiter=500, disp=False))

    # The argument of the logistic function is 0 at one half, and 1 at this share.
    threshold = input_at(0.5)
    width = input_at(1 / (1 + np.exp(-1))) - threshold
    if not width:
        return None
    is_centred = abs(threshold) < _ALIKE * abs(width)
    gain = 1 / (width * steepness(1, swing))
    found = Sigmoid(_rounded(gain), 0.0 if is_centred else _rounded(threshold), _rounded(swing))

    volts = np.append(_PROBES, threshold + width * np.linspace(-20, 20, 161))
    logistic = swing / 2 * (1 + np.tanh((volts - threshold) / width / 2))
    return found if np.allclose(transfer(volts), logistic, rtol=0, atol=_ALIKE * swing) else None


def _behavioural(element: Element, text: str) -> list[DrawnPart] | None:
    """Keep the line as it is, but as an amplifier, so that it has an amplifier's faults."""
    if re.search(r"(?i)\b(i ?\(|time\b)", text):
        return None
    box = boxed([element])
    if not 1 <= len(box.nodes[1:]) <= 2:
        return None
    pins = dict(zip(("out", "plus", "minus"), box.nodes, strict=False))
    return [_part(element, Behavioural.of(box.subcircuit, pins=tuple(pins)), **pins)]


def _part(element: Element, model: AmplifierModel, **pins: str) -> DrawnPart:
    return DrawnPart(Amplifiers, element.name, element.statement.place, pins, model=model)


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
