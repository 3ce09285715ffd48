"""The headers through which a board meets its supplies and its host."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from hopwire.circuits.circuit import Circuit
from hopwire.devices.roles import Role
from hopwire.exports import footprints
from hopwire.exports.components import GROUND_NET, Component, Connector, Kind

_MOST_SIGNALS = 36
"""With a pair of ground pins at each end, that fills a ribbon cable of 40 wires."""


def connectors(circuit: Circuit) -> tuple[Connector, ...]:
    """Return a board's headers, which are numbered from J1 in this order."""
    sources = circuit.sources
    high = [name for name, volts in circuit.rails.items() if volts > 0]
    low = [name for name, volts in circuit.rails.items() if volts < 0]
    logic = _names(circuit, sources.node[sources.rows(Role.RESET, Role.DISABLE)])
    inputs = _names(circuit, [*circuit.converters.node, *sources.node[sources.rows(Role.INPUT)]])

    # The pins read the same from both ends, so a plug that is turned round reverses no supply.
    to_the_middle = [*low, GROUND_NET, *high]
    headers = [("power", 1, [*to_the_middle, *reversed(to_the_middle[:-1])])]
    if logic:
        headers.append(("reset", 1, [*logic, GROUND_NET]))
    headers += [("inputs", 2, nets) for nets in _between_grounds(inputs)]
    headers += [("outputs", 2, nets) for nets in _between_grounds(_names(circuit, circuit.outputs))]
    return tuple(
        Connector(
            purpose,
            Component(
                designator=f"J{number}",
                kind=Kind.CONNECTOR,
                value=purpose,
                footprint=footprints.header(columns, len(nets) // columns),
                nets=tuple(nets),
            ),
        )
        for number, (purpose, columns, nets) in enumerate(headers, start=1)
    )


def _names(circuit: Circuit, nodes: Iterable[int]) -> list[str]:
    return [circuit.nodes[node] for node in nodes]


def _between_grounds(signals: Sequence[str]) -> Iterator[list[str]]:
    """Share signals among as few two-row headers as will do."""
    if not signals:
        return
    each = ceil(len(signals) / ceil(len(signals) / _MOST_SIGNALS))
    for first in range(0, len(signals), each):
        own = signals[first : first + each]
        yield [GROUND_NET, GROUND_NET, *own, *[GROUND_NET] * (2 + len(own) % 2)]
