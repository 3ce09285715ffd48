"""Decks that Hopwire wrote, as a designer might have redrawn them or got them wrong."""

import re
from itertools import count
from typing import NamedTuple

import hopwire as hw


def imported(write, text, like, tuning=None, **keys):
    """The circuit of a netlist's text, for the problem and the level of a compiled circuit."""
    hardware = {key: keys.pop(key) for key in ("series", "inputs") if key in keys}
    if "inputs" in hardware:
        keys["inputs"] = keys.pop("lines")
    netlist = {"file": write("board.cir", text), "high": like.v_ref, **keys}
    return hw.build(like.problem, hw.Hardware(netlist=netlist, **hardware), tuning)


def top_level(deck):
    """Split a deck into the lines of its parts, and all the others but the title and the end."""
    parts, others, depth = [], [], 0
    for line in deck.splitlines()[1:-1]:
        depth += line.startswith(".subckt")
        (parts if line[:1].isalpha() and not depth else others).append(line)
        depth -= line.startswith(".ends")
    return [line.split() for line in parts], others


def joined(parts, others):
    return "\n".join(["A redrawn board", *map(" ".join, parts), *others, ".end", ""])


def disguised(deck, circuit, random):
    """Rename every part, subcircuit and inner node, and shuffle and turn round what can be.

    Returns the text, and the new designator of each old one. Units keep their packages.
    """
    parts, others = top_level(deck)
    outputs = {circuit.nodes[node] for node in circuit.outputs}
    inner = [node for node in circuit.nodes[1:] if node not in outputs]
    nodes = {
        node: f"N{k:03}" for node, k in zip(inner, random.permutation(len(inner)), strict=True)
    }
    subcircuits = {
        line.split()[1]: f"cell{k}" for k, line in enumerate(others) if line.startswith(".subckt")
    }
    numbers, packages, names = iter(random.permutation(len(parts)) + 1), {}, {}
    for words in parts:
        old = words[0].removeprefix("X")
        if unit := re.fullmatch(r"([US]\d+)([A-D])", old):
            new = packages.setdefault(unit[1], f"{old[0]}{next(numbers)}") + unit[2]
        else:
            new = f"{old[0]}{next(numbers)}x"
        if "_" in old:  # an ideal neuron is two amplifiers
            names |= dict(zip(old.split("_"), (f"{new}.amplifier", f"{new}.inverter"), strict=True))
        names[old], words[0] = new, words[0].removesuffix(old) + new
        words[1:] = [nodes.get(word, subcircuits.get(word, word)) for word in words[1:]]
        if words[0][0] == "R" and random.random() < 0.5:
            words[1:3] = words[2], words[1]

    def with_new_subcircuits(line):
        first, *words = line.split(" ")
        if first in (".subckt", ".ends"):
            words[0] = subcircuits[words[0]]
        elif first.startswith("X"):
            words[-1] = subcircuits[words[-1]]
        return " ".join([first, *words])

    shuffled = [parts[k] for k in random.permutation(len(parts))]
    others = [with_new_subcircuits(line) for line in others if not line.startswith(".save")]
    return joined(shuffled, others), names | packages


class Seeded(NamedTuple):
    kind: str
    text: str
    name: str
    ends: frozenset


KINDS = "20%", "tenfold", "missing", "polarity", "wire"


def with_a_mistake(deck, kind, random):
    """Get one part wrong, each as likely as any other that can be."""
    parts, others = top_level(deck)
    saved = " ".join(line for line in others if line.startswith(".save"))
    nodes = re.findall(r"v\((\w+)\)", saved)
    suitable = [words for words in parts if _can_have(kind, words, nodes)]
    words = suitable[random.integers(len(suitable))]
    name, a, b = words[:3]
    if kind in ("20%", "tenfold"):
        factors = (0.8, 1.2) if kind == "20%" else (0.1, 10)
        words[3] = str(float(words[3]) * random.choice(factors))
    elif kind == "missing":
        parts.remove(words)
    elif kind == "polarity":
        words[1:3] = (a, _inverse(b)) if name[0] == "R" else (b, a)
    else:
        choices = (["0", *nodes][random.integers(len(nodes) + 1)] for _ in count())
        # The references of one sign are one signal, so a move among them is no mistake.
        wrong = next(node for node in choices if _signal(node) not in (_signal(a), _signal(b)))
        words[random.integers(1, 3)] = wrong
    ends = frozenset(map(_signal, (a, b)))
    return Seeded(kind, joined(parts, others), name.removeprefix("X"), ends)


def _can_have(kind, words, nodes):
    is_resistor = words[0][0] == "R"
    if kind == "polarity":
        return (
            _inverse(words[2]) in nodes
            if is_resistor
            else words[0][0] == "D" or words[-1] == "opamp"
        )
    return is_resistor or (words[0][0] == "C" and kind in ("20%", "tenfold"))


def _signal(node):
    return re.sub(r"^(ref_pos|ref_neg)\d+$", r"\1", node)


def _inverse(node):
    if node.startswith("ref_"):
        return "ref_neg" if "pos" in node else "ref_pos"
    return {"v": "n", "n": "v"}.get(node[0], "?") + node[1:]


def is_found(seeded, comparison):
    """Whether the part is among the first three that are named. A missing one has its nodes."""
    named = comparison.finding().parts[:3]
    if seeded.kind != "missing":
        return seeded.name in named
    return any(frozenset(map(_signal, name.split("→"))) == seeded.ends for name in named)
