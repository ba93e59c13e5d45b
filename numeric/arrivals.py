"""Exact nearest neighbours among the points that had arrived by a given time.

Snowballing asks for each pair's neighbours among the pairs labelled before it. That order is known
from the start, so one k-d tree over all the points, which knows the earliest arrival under each
branch, answers every query at once and in parallel. No tree is rebuilt as the labelled set grows.
"""

from typing import NamedTuple

import numpy as np

from medkin.reasoning.kernels import Floats, Ints, in_blocks, inlined, kernel

LEAF = 64


class Tree(NamedTuple):
    """A complete binary tree: node n has children 2n and 2n + 1. A point's row is its arrival."""

    axes: Floats  # a row per axis, with the points in leaf order
    arrival: Ints  # of the points in leaf order; ascending within a leaf
    starts: Ints  # of each node's points
    stops: Ints
    earliest: Ints
    boxes: Floats  # node, low or high, axis


def build_tree(points: Floats) -> Tree:
    levels = (max(1, len(points) - 1) // LEAF).bit_length()
    return Tree(*_build(np.ascontiguousarray(points, np.float32), 1 << levels))


def nearest_before(tree: Tree, queries: Floats, limits: Ints, k: int) -> tuple[Ints, Floats]:
    """Each query's `k` nearest among the first `limits[q]` points, and their squared distances.

    Of points equally near, the earlier wins. Queries that lie close together run fastest in a row.
    """
    queries = np.ascontiguousarray(queries, np.float32)
    found, squares = np.empty((len(queries), k), np.int32), np.empty((len(queries), k), np.float32)
    in_blocks(
        lambda a, b: _search(tree, queries[a:b], limits[a:b], found[a:b], squares[a:b]),
        len(queries),
        1 << 12,
    )
    return found, squares


@kernel
def _build(points: Floats, leaves: int) -> tuple[Floats, Ints, Ints, Ints, Ints, Floats]:
    count, width = points.shape
    arrival = np.arange(count).astype(np.int32)
    axes = points.T.copy()
    starts, stops = np.zeros(2 * leaves, np.int64), np.full(2 * leaves, count)
    earliest, boxes = np.zeros(2 * leaves, np.int32), np.zeros((2 * leaves, 2, width), np.float32)
    for node in range(1, 2 * leaves):
        start, stop = starts[node], stops[node]
        earliest[node] = arrival[start]
        widest, most = 0, -1.0
        for axis in range(width):
            values = axes[axis, start:stop]
            low = high = values[0]
            total = squares = 0.0
            for value in values:
                low, high = min(low, value), max(high, value)
                total, squares = total + value, squares + np.float64(value) * value
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            if squares - total * total / len(values) > most:
                widest, most = axis, squares - total * total / len(values)
        if node >= leaves:
            continue
        # A stable split keeps each side in order of arrival, even among equal points.
        values, half = axes[widest, start:stop], (stop - start) // 2
        median = np.partition(values, half)[half]
        ties = half - (values < median).sum()
        order, left, right = np.empty(len(values), np.int64), 0, half
        for at, value in enumerate(values):
            lower = value < median or (value == median and ties > 0)
            ties -= value == median
            order[left if lower else right] = at
            left, right = left + lower, right + (not lower)
        arrival[start:stop] = arrival[start:stop][order]
        for axis in range(width):
            axes[axis, start:stop] = axes[axis, start:stop][order]
        starts[2 * node], stops[2 * node] = start, start + half
        starts[2 * node + 1], stops[2 * node + 1] = start + half, stop
    return axes, arrival, starts, stops, earliest, boxes


@inlined
def _gap(boxes: Floats, node: int, queries: Floats, query: int) -> np.float32:
    square = np.float32(0)
    for axis in range(queries.shape[1]):
        value = queries[query, axis]
        step = max(boxes[node, 0, axis] - value, value - boxes[node, 1, axis], np.float32(0))
        square += step * step
    return square


@kernel
def _search(tree: Tree, queries: Floats, limits: Ints, found: Ints, squares: Floats) -> None:
    axes, arrival, starts, stops, earliest, boxes = tree
    leaves, last = len(starts) // 2, found.shape[1] - 1
    pending, gaps = np.empty(64, np.int64), np.empty(64, np.float32)
    leaf = np.empty(LEAF + 1, np.float32)
    for query in range(len(queries)):
        limit = limits[query]
        found[query], squares[query] = limit, np.inf
        worst, latest = np.float32(np.inf), limit
        pending[0], gaps[0], top = 1, 0, 1
        while top:
            top -= 1
            node, gap = pending[top], gaps[top]
            if gap > worst or earliest[node] >= (latest if gap == worst else limit):
                continue
            if node < leaves:
                left, right = (
                    _gap(boxes, 2 * node, queries, query),
                    _gap(boxes, 2 * node + 1, queries, query),
                )
                near = int(right < left)
                pending[top], gaps[top] = 2 * node + 1 - near, max(left, right)
                pending[top + 1], gaps[top + 1] = 2 * node + near, min(left, right)
                top += 2
                continue
            start, size = np.uint64(starts[node]), np.uint64(stops[node] - starts[node])
            leaf[:] = 0
            for axis in range(len(axes)):
                value = queries[query, axis]
                for at in range(size):
                    leaf[at] += (axes[axis, start + at] - value) ** 2
            for at in range(size):
                square, point = leaf[at], arrival[start + at]
                if point >= limit:
                    break
                if square > worst or (square == worst and point > latest):
                    continue
                rank = last
                while rank and (squares[query, rank - 1], found[query, rank - 1]) > (square, point):
                    squares[query, rank] = squares[query, rank - 1]
                    found[query, rank] = found[query, rank - 1]
                    rank -= 1
                squares[query, rank], found[query, rank] = square, point
                worst, latest = squares[query, last], found[query, last]
