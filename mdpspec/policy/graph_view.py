"""A policy as a networkx graph."""

from __future__ import annotations

from dataclasses import replace

import networkx as nx
import numpy as np

from mdpspec.model.arrays import starts_of
from mdpspec.model.graph_view import to_networkx
from mdpspec.policy.solution import Solution


def policy_graph(solution: Solution) -> nx.MultiDiGraph[str]:
    model = solution.model
    # A random policy has no one choice in a state, and may take any.
    kept = (solution.choices < 0)[model.choice_states]
    kept[solution.choices[solution.choices >= 0]] = True
    graph = to_networkx(
        replace(
            model,
            choice_starts=starts_of(kept.view(np.uint8))[model.choice_starts],
            choice_actions=model.choice_actions[kept],
            choice_rewards=model.choice_rewards[kept],
            choice_nodes=model.choice_nodes[kept],
        )
    )
    for state, attributes in enumerate(graph.nodes.values()):
        attributes["value"] = solution.state_values.item(state)
        attributes["action"] = solution.policy.item_of(state)
    return graph
