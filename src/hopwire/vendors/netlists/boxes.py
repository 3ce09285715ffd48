"""Elements that are no known part, as a subcircuit that holds all that they need."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import sha256

from hopwire.devices.spice import number
from hopwire.devices.vendor import Subcircuit
from hopwire.engines.ngspice import process
from hopwire.errors import InputError, at
from hopwire.netlist.deck import flags
from hopwire.vendors.bench import is_solver_trouble, modes_for
from hopwire.vendors.netlists.drawn import DrawnBox
from hopwire.vendors.netlists.expressions import NAME, VOLTAGE, Scope
from hopwire.vendors.netlists.hierarchy import GROUND_NAME, Element, ModelCard
from hopwire.vendors.netlists.primitives import model_card

_TERMINALS = {"k": 0, "j": 3, "z": 3, "s": 4, "t": 4}
"""How many nodes an element has, where that is not two, and does not depend on the rest of it."""
_WITH_A_MODEL = "djmqswz"
_POLYNOMIAL = re.compile(r"(?i)poly ?\( ?(\d{1,2}) ?\)")
_BRACED = re.compile(r"\{[^{}]*\}")
_DIGEST_LENGTH = 10
_LOAD_SECONDS = 20


def boxed(elements: Sequence[Element]) -> DrawnBox:
    """Return a box of some elements of one instance. Their lines go into it as they are."""
    instance = elements[0].within
    pins: dict[str, bool] = {}
    definitions: dict[str, None] = {}
    for element in elements:
        with at(element.statement.place):
            for word, conducts in _nodes(element):
                if instance.node(word) != GROUND_NAME or word.lower() in instance.ports:
                    pins[word.lower()] = pins.get(word.lower(), False) or conducts
            definitions |= dict.fromkeys(_card_text(card) for card in _cards(element))
            definitions |= dict.fromkeys(
                _definitions(element.statement.text, instance.scope, set())
            )

    body = "\n".join([*definitions, *(element.statement.text for element in elements)])
    name = "box_" + sha256(f"{list(pins)} {body}".encode()).hexdigest()[:_DIGEST_LENGTH]
    text = f".subckt {name} {' '.join(pins)}\n{body}\n.ends\n"
    with at(elements[0].statement.place):
        mode = _mode_that_loads(name, text, len(pins))
    return DrawnBox(
        names=tuple(element.name for element in elements),
        place=elements[0].statement.place,
        subcircuit=Subcircuit(name, name, text, tuple(pins), mode),
        nodes=tuple(map(instance.node, pins)),
        conducting=tuple(instance.node(pin) for pin, conducts in pins.items() if conducts),
    )


def _nodes(element: Element) -> Iterator[tuple[str, bool]]:
    """Yield each word that is a node, and whether the element may take a steady current there."""
    letter, words = element.letter, element.words
    count = _TERMINALS.get(letter, 2)
    if letter in "mq":
        count = words.index(_model_word(element))
    element.nodes(count)
    gates = {"m": [1], "s": [2, 3]}.get(letter, [])
    yield from ((word, place not in gates) for place, word in enumerate(words[:count]))

    rest = " ".join(words[2:])
    if letter in "eg" and (polynomial := _POLYNOMIAL.match(rest)):
        sensed = re.findall(r"[^\s(),]+", rest[polynomial.end() :])[: 2 * int(polynomial[1])]
        yield from ((word, False) for word in sensed)
    elif letter in "eg" and not re.match(r"(?i)value|table|laplace", rest):
        yield from ((word, False) for word in re.findall(r"[^\s(),]+", rest)[:2])
    for pair in VOLTAGE.findall(element.statement.text):
        yield from ((word, False) for word in pair if word)


def _model_word(element: Element) -> str:
    card = model_card(element, element.words[3:6])
    return next(word for word in element.words[3:] if word.lower() == card.name.lower())


def _cards(element: Element) -> list[ModelCard]:
    """Return the models that an element names, with any that those are made from."""
    models = element.within.models
    words = element.words[_TERMINALS.get(element.letter, 3 if element.letter in "mq" else 2) :]
    if element.letter in _WITH_A_MODEL:
        model_card(element, words)
    cards = [models[word.lower()] for word in words if word.lower() in models]
    bases = (re.findall(r"ako: ?(\S+)", card.statement.text.lower()) for card in cards)
    return [*(models[name] for names in bases for name in names if name in models), *cards]


def _card_text(card: ModelCard) -> str:
    return _BRACED.sub(lambda braced: number(card.scope.number(braced[0])), card.statement.text)


def _definitions(text: str, scope: Scope, seen: set[str]) -> Iterator[str]:
    """Yield the value of each parameter that a text may use, and each function that it may call."""
    for name in NAME.findall(VOLTAGE.sub("", text).lower()):
        if name in seen or name == "pi":
            continue
        seen.add(name)
        if function := scope.function(name):
            yield from _definitions(function.body, scope, seen)
            body = function.body.strip("'\"{} ")
            yield f".func {name}({', '.join(function.arguments)}) {{{body}}}"
        elif scope.has_parameter(name):
            yield f".param {name}={number(scope.parameter(name))}"


@lru_cache(maxsize=64)
def _mode_that_loads(name: str, text: str, pins: int) -> str:
    """Return the dialect in which ngspice can read a box, or raise `InputError`."""
    nodes = [f"pin{k}" for k in range(pins + 1)]
    loads = "".join(f"R{node} {node} 0 1k\n" for node in nodes)
    deck = (
        f"Hopwire load test\n{text}Xbox {' '.join(nodes[1:])} {name}\n{loads}"
        ".options num_threads=1 filetype=binary\n.tran 1n 2n uic\n.end\n"
    )
    complaints = []
    for mode in modes_for(text):
        options = flags([Subcircuit(name, name, text, (), mode)])
        try:
            process.run(process.Job(deck, [], 2e-9, _LOAD_SECONDS, options, suits_klu=False))
        except process.Rejected as rejection:
            if not is_solver_trouble(rejection):
                complaints.append(str(rejection))
                continue
        return mode
    raise InputError(
        f"ngspice cannot read this, or another such line of its subcircuit ({complaints[0]}); "
        "write it as ngspice takes it"
    )
