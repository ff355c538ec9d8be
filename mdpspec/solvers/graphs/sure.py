"""The states from which some policy reaches a goal with probability 1."""

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Indices, owners_of
from mdpspec.model.model import Model
from mdpspec.solvers.graphs.ends import end_components, incoming_edges
from mdpspec.solvers.graphs.graph import graph_of
from mdpspec.solvers.graphs.reach import may_reach


@kernel
def _doom(
    sources: Indices,
    incoming_starts: Indices,
    incoming: Indices,
    spare: Indices,
    doomed: Indices,
) -> None:
    """Spread doom backwards: a vertex falls once `spare` of its edges lead to fallen ones."""
    stack = np.empty(len(spare), np.int32)
    height = len(doomed)
    stack[:height] = doomed
    while height:
        height -= 1
        vertex = stack[height]
        for place in range(incoming_starts[vertex], incoming_starts[vertex + 1]):
            source = sources[incoming[place]]
            spare[source] -= 1
            if spare[source] == 0:
                stack[height] = source
                height += 1


def surely_reaching(model: Model, goals: Flags) -> Flags:
    """With each end component merged into one state, no policy can loop. So a state misses the
    goals only if every way out of it may lead to a state that does.
    """
    hopeful = may_reach(model, goals, np.ones(model.choice_count, np.bool_))
    if hopeful.all() or not (hopeful & ~goals).any():
        return hopeful
    is_undecided = (hopeful & ~goals)[model.choice_states]
    ends = end_components(model, is_undecided)
    graph = graph_of(model)
    merged = np.arange(len(graph.starts) - 1, dtype=np.int32)
    merged[ends.members] = ends.firsts[ends.labels[ends.members]]
    counted = np.append(is_undecided & ~ends.inside, np.ones(len(model.outcome_targets), np.bool_))
    sources, targets = merged[owners_of(graph.starts)[counted]], merged[graph.targets[counted]]
    spare = np.bincount(sources, minlength=len(merged)).astype(np.int32)
    spare[model.state_count :] = 1
    lost = np.flatnonzero(~hopeful).astype(np.int32)
    _doom(sources, *incoming_edges(targets, len(merged)), spare, lost)
    return goals | (spare[merged[: model.state_count]] > 0)
