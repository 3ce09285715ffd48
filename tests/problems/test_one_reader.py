"""One table, saved in many ways, gives every reader the same values or an `InputError`."""

import csv
import io
import random

import pytest

import hopwire as hw
from hopwire.networks.patterns import read_patterns

WAYS = 150
NAMES = ["São Paulo", "New Town", "Mill #2", "c"]


def read_costs(path):
    return hw.Assignment.read(path).costs.tolist()


def read_cities(path):
    return hw.TSP.read(path).coordinates.tolist()


def read_loads(path):
    return hw.Allocation.read(path, hw.Processors(capacity=1e6)).loads.tolist()


def read_edges(path):
    graph = hw.MaxCut.read(path).graph
    return len(graph.labels), graph.weight.tolist()


def read_entries(path):
    problem = hw.Qubo.read(path)
    return problem.linear.tolist(), problem.quadratic.data.tolist()


def read_labelled(path):
    values, labels, _ = read_patterns(path)
    return values.tolist(), labels


X, Y = [1.5, 20, 1200.25, 4], [7, -0.125, 3, 2500]
XY = [list(pair) for pair in zip(X, Y, strict=True)]
RING = [NAMES, NAMES[1:] + NAMES[:1]]

TABLES = {
    "costs": (read_costs, ["who", "mill", "lathe"], [NAMES, X, Y], XY),
    "bare costs": (read_costs, None, [X, Y], XY),
    "cities": (read_cities, ["city", "x", "y"], [NAMES, X, Y], XY),
    "loads": (read_loads, ["task", "load"], [NAMES, X], X),
    "edges": (read_edges, ["source", "target", "weight"], [*RING, Y], (4, Y)),
    "bare edges": (read_edges, None, [[1, 2, 3, 4], [2, 3, 4, 1], Y], (4, Y)),
    "unweighted edges": (read_edges, ["from", "to"], RING, (4, [1] * 4)),
    "entries": (read_entries, ["i", "j", "value"], [[0, 1, 2, 0], [0, 1, 2, 2], X], (X[:3], [4])),
    "patterns": (read_labelled, ["a", "b", "label"], [X, Y, NAMES], (XY, NAMES)),
}
NAMED_COLUMNS = ("cities", "loads", "edges", "unweighted edges", "entries")


def spelled(cell, chance, decimal, thousands):
    if isinstance(cell, str):
        return cell.replace(" ", chance.choice(" \u00a0"))
    return f"{cell:,}".translate({ord("."): decimal, ord(","): thousands})


def saved(header, columns, chance, may_shuffle):
    """Return the bytes of the table, with random separators, marks, titles and remarks."""
    separator = chance.choice(",;\t| ")
    decimal, thousands = chance.choice([(".", ""), (",", ""), (".", ","), (",", "."), (",", "'")])
    rows = [
        [spelled(cell, chance, decimal, thousands) for cell in row]
        for row in zip(*columns, strict=True)
    ]
    remarks = ["new", "see below", "fine", "fine"]
    if header:
        rows.insert(0, [chance.choice([str.upper, str.title, str])(name) for name in header])
        remarks.insert(0, "Remarks")
    if may_shuffle:
        order = chance.sample(range(len(columns)), len(columns))
        rows = [[row[k] for k in order] for row in rows]
    if chance.random() < 0.3:
        rows = [[*row, remark] for row, remark in zip(rows, remarks, strict=True)]
    if separator != " " and chance.random() < 0.3:
        rows = [[*row, ""] for row in rows]
    text = io.StringIO()
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    lines = text.getvalue().splitlines()
    for extra in ("", "# checked, 3 May", separator * 2):
        if chance.random() < 0.3:
            lines.insert(chance.randrange(len(lines) + 1), extra)
    title = chance.choice([[], ["Measurements"], ["Results of the second spring batch", ""]])
    ending = chance.choice(["\n", "\r\n", "\r"])
    return ending.join(title + lines).encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_never_misread_and_seldom_refused(write, name):
    read, header, columns, expected = TABLES[name]
    refused = 0
    for seed in range(WAYS):
        content = saved(header, columns, random.Random(seed), name in NAMED_COLUMNS)
        try:
            assert read(write("t.csv", content)) == expected, f"seed {seed}: {content!r}"
        except hw.InputError:
            refused += 1
    assert refused <= WAYS / 20
