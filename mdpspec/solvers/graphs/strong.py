"""Strongly connected components, by Tarjan's search with a stack of its own."""

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Indices
from mdpspec.solvers.graphs.graph import Graph

NONE = -1


@kernel
def _label(starts: Indices, targets: Indices, is_open: Flags, roots: Indices) -> Indices:
    count = len(starts) - 1
    labels = np.full(count, NONE, np.int32)
    lowest = np.zeros(count, np.int32)  # 1 + the deepest place in `waiting` that a vertex reaches
    waiting = np.empty(count, np.int32)
    path, edges = np.empty(count, np.int32), np.empty(count, np.int32)
    height = label = 0
    for root in roots:
        if lowest[root]:
            continue
        depth, height = 0, 1
        path[0], edges[0], waiting[0], lowest[root] = root, starts[root], root, 1
        while depth >= 0:
            vertex, edge = path[depth], edges[depth]
            while edge < starts[vertex + 1]:
                target = targets[edge]
                if is_open[edge] and labels[target] == NONE:
                    if not lowest[target]:
                        break
                    lowest[vertex] = min(lowest[vertex], lowest[target])
                edge += 1
            if edge < starts[vertex + 1]:
                target, edges[depth] = targets[edge], edge
                depth += 1
                path[depth], edges[depth], waiting[height] = target, starts[target], target
                height += 1
                lowest[target] = height
                continue
            depth -= 1
            if waiting[lowest[vertex] - 1] == vertex:
                while height >= lowest[vertex]:
                    height -= 1
                    labels[waiting[height]] = label
                label += 1
    return labels


def strong_components(graph: Graph, is_open: Flags, roots: Flags) -> Indices:
    """A label for each vertex that open edges reach from a root, and `NONE` for the others."""
    return _label(*graph, is_open, np.flatnonzero(roots).astype(np.int32))
