"""SPICE's own elements as Hopwire's parts. Each function gives None for any other element."""

import re
from collections.abc import Mapping
from math import inf

from hopwire.devices.capacitor import Capacitors
from hopwire.devices.diode import SIGNAL_DIODE, DiodeModel, Diodes
from hopwire.devices.ratings import as_plain_name
from hopwire.devices.resistor import Resistors
from hopwire.devices.source import Sources
from hopwire.devices.spice import Pulse
from hopwire.devices.switch import Switches
from hopwire.errors import InputError, suggest
from hopwire.vendors.netlists.drawn import DrawnPart
from hopwire.vendors.netlists.hierarchy import GROUND_NAME, Element, ModelCard
from hopwire.vendors.netlists.sources import as_pulse, corners
from hopwire.vendors.notes import note

_REMARKS = {"tol", "pwr", "mfg", "pn", "type", "v", "irms", "ipk", "iave", "vpk", "noisy", "ac"}
"""Parameters that LTspice and ngspice keep for a part's data, and that change no transient."""
_DRIFT = {"tc", "tc1", "tc2"}
_LEAST_OHMS, _MOST_OHMS = 1e-3, 1e12
"""A link of 0 Ω becomes the first, as in ngspice. Outside these, that gives wrong voltages."""
_MOST_FARADS = 1e3
_MILLI_OR_MEGA = re.compile(r"[\d.]+M(?![eE][gG]|[iI][lL])\w*")

_DIODE_KEYS = {
    *("is", "n", "rs", "eg", "xti", "cjo", "m", "vj", "fc", "tt", "bv", "ibv", "nbv"),
    *("ikf", "ikr", "isr", "nr", "kf", "af", "trs", "trs1", "tbv1"),
}
_DIODE_ALIASES = {"cj0": "cjo", "cj": "cjo", "mj": "m", "pb": "vj", "js": "is", "ik": "ikf"}
_NO_LEAK_OHMS = 1e11


def resistor(element: Element) -> list[DrawnPart] | None:
    """Return a resistor of a fixed value."""
    (a, b), text = element.nodes(2), _main_value(element, "r")
    if text is None or not _has_only(element, "r", "m", *_DRIFT):
        return None
    if _MILLI_OR_MEGA.fullmatch(text):
        raise InputError(
            f"in SPICE, {text:.40} is milliohms; write Meg for megohms, or else a small m"
        )
    if _DRIFT & element.parameters.keys():
        note(f"{element.statement.place}: its tc is left out; hardware.tempco takes its place")
    ohms = element.number(text) / _copies(element)
    if not 0 <= ohms <= _MOST_OHMS:
        raise InputError(f"{element.name} has {ohms:g} Ω; use 0 to {_MOST_OHMS:g}")
    return [_resistor(element, element.name, a, b, ohms)]


def capacitor(element: Element) -> list[DrawnPart] | None:
    """Return a capacitor of a fixed value, with any series resistance that LTspice gives it."""
    (a, b), text = element.nodes(2), _main_value(element, "c")
    if text is None or not _has_only(element, "c", "m", "ic", "rser"):
        return None
    farads, initial = element.number(text) * _copies(element), element.parameters.get("ic")
    if not 0 < farads <= _MOST_FARADS:
        raise InputError(f"{element.name} has {farads:g} F; give it a value above 0, or remove it")
    a, series = _behind_resistance(element, a)
    part = DrawnPart(
        Capacitors,
        element.name,
        element.statement.place,
        pins={"a": a, "b": b},
        values={"value": farads},
        initial=None if initial is None else element.number(initial),
    )
    return [part, *series]


def source(element: Element) -> list[DrawnPart] | None:
    """Return a source between a node and ground that is steady, or gives one pulse."""
    (plus, minus), waveform = element.nodes(2), corners(element)
    shape = as_pulse(waveform) if waveform else None
    if shape is None or (plus == GROUND_NAME) == (minus == GROUND_NAME):
        return None
    if not _has_only(element, "dc", "rser"):
        return None
    (volts, pulse), is_turned = shape, plus == GROUND_NAME
    node, series = _behind_resistance(element, minus if is_turned else plus)
    part = DrawnPart(
        Sources,
        element.name,
        element.statement.place,
        pins={"node": node},
        values={"value": -volts if is_turned else volts},
        pulse=None if pulse == Pulse() else pulse,
    )
    return [part, *series]


def diode(element: Element) -> list[DrawnPart] | None:
    """Return a junction diode. A 1N4148 needs no ``.model``."""
    anode, cathode = element.nodes(2)
    if len(element.words) > 3 or not _has_only(element):
        return None
    name = "".join(element.words[2:]).lower()
    if name not in element.within.models and name == SIGNAL_DIODE.name.lower():
        model: DiodeModel | None = SIGNAL_DIODE
    else:
        model = _diode_model(model_card(element, element.words[2:]))
    if model is None:
        return None
    pins, place = {"anode": anode, "cathode": cathode}, element.statement.place
    return [DrawnPart(Diodes, element.name, place, pins, {"value": model.series_ohms}, model)]


def switch(element: Element, closing_volts: Mapping[str, float]) -> list[DrawnPart] | None:
    """Return a switch that is open at 0 V, and that its node's `closing_volts` close."""
    a, b, control, reference = element.nodes(4)
    card = model_card(element, element.words[4:5])
    if card.kind != "sw" or reference != GROUND_NAME or control not in closing_volts:
        return None
    figures = {"ron": 1.0, "roff": inf, "vt": 0.0, "vh": 0.0}
    if not card.parameters.keys() <= figures.keys():
        return None
    figures |= {name: card.scope.number(text) for name, text in card.parameters.items()}
    if not abs(figures["vh"]) < figures["vt"] < closing_volts[control] - abs(figures["vh"]):
        return None
    pins, ohms = {"a": a, "b": b, "control": control}, max(figures["ron"], _LEAST_OHMS)
    parts = [DrawnPart(Switches, element.name, element.statement.place, pins, {"value": ohms})]
    if figures["roff"] < _NO_LEAK_OHMS:
        name = f"{element.name}.Roff"
        parts.append(_resistor(element, name, a, b, figures["roff"], is_bought=False))
    return parts


def model_card(element: Element, words: list[str]) -> ModelCard:
    """Return the model that the first of some words to name one does, or raise `InputError`."""
    models = element.within.models
    for word in words:
        if word.lower() in models:
            return models[word.lower()]
    if not words:
        raise InputError(f"{element.name} names no model; complete the line")
    otherwise = "add its .model, or copy its library into the netlist's folder and include it"
    remedy = suggest(words[-1], [card.name for card in models.values()], otherwise)
    raise InputError(f"the model {words[-1]!r:.40} of {element.name} is unknown; {remedy}")


def _diode_model(card: ModelCard) -> DiodeModel | None:
    texts = {_DIODE_ALIASES.get(key, key): text for key, text in card.parameters.items()}
    if card.kind != "d" or not texts.keys() <= _DIODE_KEYS | _REMARKS:
        return None
    figures = {key.upper(): card.scope.number(texts[key]) for key in texts.keys() & _DIODE_KEYS}
    if figures == dict(SIGNAL_DIODE.card):
        return SIGNAL_DIODE
    model = DiodeModel(as_plain_name(card.name), tuple(sorted(figures.items())))
    if min(model["IS"], model["N"]) <= 0 or model["CJO"] < 0:
        raise InputError(f"the model {card.name!r:.40} has no diode's IS, N or CJO; correct it")
    return model


def _main_value(element: Element, key: str) -> str | None:
    """Return the text of a passive part's value, or None if it has a model or is not constant."""
    texts = [*element.words[2:], *filter(None, [element.parameters.get(key)])]
    if not texts and not element.parameters:
        raise InputError(f"{element.name} has no value; complete the line")
    if len(texts) != 1 or texts[0].lower() in element.within.models:
        return None
    return None if re.search(r"(?i)\b([vi] ?\(|time\b)", texts[0]) else texts[0]


def _has_only(element: Element, *keys: str) -> bool:
    """Tell whether any other parameters of an element are remarks, or are 0."""
    others = element.parameters.keys() - {*keys, *_REMARKS}
    return all(element.parameters[key] == "0" for key in others)


def _copies(element: Element) -> float:
    copies = element.number(element.parameters.get("m", "1"))
    if copies <= 0:
        raise InputError(f"{element.name} has m={copies:g}; give a count above 0")
    return copies


def _behind_resistance(element: Element, node: str) -> tuple[str, list[DrawnPart]]:
    """Return the node that is left for a part behind its ``Rser``, and that resistance."""
    ohms = element.number(element.parameters.get("rser", "0"))
    if ohms <= 0:
        return node, []
    inner = f"{element.name.lower()}.inside"
    return inner, [_resistor(element, f"{element.name}.Rser", node, inner, ohms, is_bought=False)]


def _resistor(
    element: Element, name: str, a: str, b: str, ohms: float, is_bought: bool = True
) -> DrawnPart:
    pins, values = {"a": a, "b": b}, {"value": min(max(ohms, _LEAST_OHMS), _MOST_OHMS)}
    return DrawnPart(Resistors, name, element.statement.place, pins, values, is_bought=is_bought)
