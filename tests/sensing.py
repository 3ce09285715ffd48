"""ngspice's own currents: a run's deck again, with a source of 0 V in series with every part."""

import re
from dataclasses import replace

import numpy as np

import hopwire as hw
from hopwire.engines.ngspice import process
from hopwire.netlist.deck import flags

PART = re.compile(r"[XB]?(?P<name>[RCDSUV]\d+[A-D]?)(?:_(?P<inverter>U\d+))?")
HELD_OR_OPEN = re.compile(r"V(?P<name>U\d+[A-D]?)")


def with_senses(deck, circuit):
    """Return a deck that saves the current of each part, and the vector of each designator."""
    outputs = {
        circuit.amplifiers.designator(row): circuit.nodes[node]
        for row, node in enumerate(circuit.amplifiers.out)
    }
    outputs |= {f"V{row + 1}": circuit.nodes[node] for row, node in enumerate(circuit.sources.node)}
    lines, vectors, depth = [], {}, 0
    for line in deck.splitlines():
        words = line.split() or [""]
        depth += (words[0].lower() == ".subckt") - (words[0].lower() == ".ends")
        part = not depth and (PART.fullmatch(words[0]) or HELD_OR_OPEN.fullmatch(words[0]))
        for name in filter(None, part.groupdict().values()) if part else ():
            inside = f"sensed_{name}"
            if name in outputs:
                pin = len(words) - 1 - words[::-1].index(outputs[name])
                lines.append(f"Vsense{name} {inside} {words[pin]} 0")
            else:
                pin = 1
                lines.append(f"Vsense{name} {words[pin]} {inside} 0")
            words[pin], vectors[name] = inside, f"i(vsense{name.lower()})"
        if words[0] == ".end":
            lines += [f".save {vector}" for vector in vectors.values()]
        lines.append(" ".join(words) if part else line)
    return "\n".join(lines) + "\n", vectors


def converged(deck, stop):
    """Return a deck with short steps, whose reset ends as sharply as the fast engine's."""
    first = float(re.search(r"(?m)^\.tran (\S+)", deck)[1])
    deck = re.sub(r"(?m)^\.tran .*", f".tran {first / 1000} {stop} 0 {stop / 2000} uic", deck)
    deck = re.sub(
        r"( 0 PWL\(0 \S+) \S+ (\S+) (\S+) 0\)",
        lambda edge: f"{edge[1]} {edge[3]} {edge[2]} {float(edge[3]) * (1 + 1e-5)} 0)",
        deck,
    )
    return deck.replace("trtol=1 chgtol=1e-10", "trtol=0.01 chgtol=1e-10")


def sensed(trace, until=None):
    """Return the trace of that deck's run, and its currents. It is converged `until` a time."""
    circuit, stop = trace.circuit, until or trace.time[-1]
    deck, vectors = with_senses(trace.deck or hw.deck(circuit, trace.settings), circuit)
    # With a source behind a gain of 1e8, ngspice does not converge to the nanovolt.
    deck = deck.replace("vntol=1e-09 abstol=1e-12", "vntol=1e-6 abstol=1e-7")
    if until:
        deck = converged(deck, until)
    nodes = [f"v({node})" for node in circuit.nodes[1:]]
    job = process.Job(
        deck=deck,
        vectors=[*nodes, *vectors.values()],
        stop=stop,
        time_limit=60,
        flags=flags(circuit.amplifiers.imported),
        max_steps=10**6,
        suits_klu=False,
    )
    run = process.run(job)
    volts = np.pad(run.values[:, : len(nodes)], ((0, 0), (1, 0)))
    amps = dict(zip(vectors, run.values[:, len(nodes) :].T, strict=True))
    return replace(trace, engine="ngspice", time=run.time, volts=volts), amps
