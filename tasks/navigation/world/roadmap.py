"""The ways by which people get from place to place in a building."""

import math
from typing import NamedTuple

import numpy as np

from navsim import Array

from ..geometry.compiled import compiled, inlined

NO_WAY = -1
UNLINKED = 1e6  # the length between two nodes that do not see each other


class Roadmap(NamedTuple):
    """A graph of straight, free walks.

    Attributes:
        points: Each node's x and y.
        destinations: The number of nodes, from the first on, that people may make for.
        lengths: The length of the straight walk between each two nodes, or UNLINKED.
        distances: The length of the shortest way between each two, or UNLINKED.
    """

    points: Array
    destinations: int
    lengths: Array
    distances: Array


@compiled
def no_links(nodes: int) -> Array:
    """Return the `lengths` of a roadmap in which no two nodes are joined yet."""
    return np.full((nodes, nodes), UNLINKED, np.float32)


@compiled
def shortest_distances(lengths: Array) -> Array:
    """Return a roadmap's `distances`, by Floyd and Warshall's method."""
    distances = lengths.copy()
    np.fill_diagonal(distances, 0)
    from_via = np.empty(len(distances), distances.dtype)
    for via in range(len(distances)):
        from_via[:] = distances[via]  # a copy, so that the inner loop can take several at once
        for start in range(len(distances)):
            row = distances[start]
            to_via = row[via]
            for end in range(len(row)):
                row[end] = min(row[end], to_via + from_via[end])
    return distances


@inlined
def next_node(lengths: Array, distances: Array, node: int, destination: int) -> int:
    """Return the next node on the shortest way, or NO_WAY if there is none or it has ended."""
    best = NO_WAY
    least = UNLINKED
    if node != destination:
        for other in range(len(lengths)):
            way = lengths[node, other] + distances[destination, other]
            if way < least:
                best = other
                least = way
    return best


@compiled
def link(lengths: Array, points: Array, a: int, b: int) -> None:
    """Join two nodes."""
    apart = math.hypot(points[a, 0] - points[b, 0], points[a, 1] - points[b, 1])
    lengths[a, b] = lengths[b, a] = max(apart, 0.01)  # or a way could go round for nothing
