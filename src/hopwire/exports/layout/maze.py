"""The cheapest path through the routing grid, by A* search.

The grid's arrays are indexed by layer, row and column. A *node* is an index into them when they
are flat.
"""

import heapq
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.exports.layout.rules import TOP
from hopwire.jit import compiled

FREE, BLOCKED = -1, -2
"""A node that is neither belongs to a net, and has its number."""

_STEP_COSTS = ((4, 5), (3, 9), (9, 3))
"""On each layer, those of a step across and of a step down. Each buried layer has its direction."""
_LEAST_STEP = 3
_BEND, _VIA = 4, 24
_WIDE_ON_TOP = 12
"""A supply's track is narrow on the top layer, so each step there costs this much more."""
_STEPS = ((1, 0), (-1, 0), (0, 1), (0, -1))


class Maze(NamedTuple):
    """The grid, and the notes that a search keeps in it."""

    owner: Ints
    takes_via: Bools
    """By row and column."""
    users: Ints
    """How many other nets pass through each node at present."""
    history: Ints
    """What each node costs for having been fought over."""
    is_goal: Bools
    cost: Ints
    parent: Ints
    search: Ints
    """The number of the last search that reached each node, so that none need clear the notes."""


class Request(NamedTuple):
    """One connection. It ends at any goal, or below the top layer if it is only `to_plane`."""

    number: int
    net: int
    is_wide: bool
    to_plane: bool
    row: int
    column: int
    """These two say where the nearest goal is."""
    pressure: int
    """What a node costs for each other net in it."""


@compiled
def cheapest_path(maze: Maze, starts: Ints, request: Request) -> Ints:
    """Return the nodes from a goal back to one of `starts`, or none if there is no way."""
    layers, height, width = maze.owner.shape
    area = height * width
    owner, users, history = maze.owner.ravel(), maze.users.ravel(), maze.history.ravel()
    cost, parent, search = maze.cost, maze.parent, maze.search
    queue = [(0, 0, int(start)) for start in starts]
    for start in starts:
        cost[start], parent[start], search[start] = 0, start, request.number

    def reach(node: int, before: int, so_far: int) -> None:
        if search[node] != request.number or so_far < cost[node]:
            cost[node], parent[node], search[node] = so_far, before, request.number
            row, column = divmod(node % area, width)
            ahead = _LEAST_STEP * (abs(row - request.row) + abs(column - request.column))
            heapq.heappush(queue, (so_far + ahead, so_far, node))

    while queue:
        _, so_far, node = heapq.heappop(queue)
        if so_far > cost[node]:
            continue
        layer, place = divmod(node, area)
        if maze.is_goal[node] or (request.to_plane and layer != TOP):
            path = [node]
            while parent[path[-1]] != path[-1]:
                path.append(parent[path[-1]])
            return np.array(path)

        row, column = divmod(place, width)
        came_by = node - parent[node]
        for across, down in _STEPS:  # the rim is blocked, so no step leaves the grid
            step = across + down * width
            if owner[node + step] != FREE and owner[node + step] != request.net:
                continue
            if request.is_wide and layer != TOP and (column if down else row) % 2:
                continue
            price = _STEP_COSTS[layer][abs(down)] + history[node + step]
            price += request.pressure * users[node + step]
            if came_by != step and 0 < abs(came_by) < area:
                price += _BEND
            if request.is_wide and layer == TOP:
                price += _WIDE_ON_TOP
            reach(node + step, node, so_far + price)

        if maze.takes_via[row, column]:
            price = _VIA
            for other in range(place, layers * area, area):
                price += history[other] + request.pressure * users[other]
            for other in range(place, layers * area, area):
                if other != node:
                    reach(other, node, so_far + price)
    return np.empty(0, np.int64)
