"""A model as a networkx graph, in the form that `from_networkx` reads."""

from __future__ import annotations

from typing import Any

import networkx as nx

from mdpspec.model.arrays import owners_of
from mdpspec.model.criterion import Criterion
from mdpspec.model.flatten import flatten
from mdpspec.model.model import Model


def to_networkx(model: Model) -> nx.MultiDiGraph[str]:
    flat = flatten(model, limit="graph_edges")
    graph: nx.MultiDiGraph[str] = nx.MultiDiGraph(**criterion_attributes(model.criterion))
    graph.graph["actions"] = list(model.action_names)
    names = list(model.states)
    graph.add_nodes_from(
        (name, _state_attributes(model, state)) for state, name in enumerate(names)
    )
    choices = owners_of(flat.outcome_starts)
    rewards = flat.choice_rewards[choices] + (
        flat.outcome_rewards if len(flat.outcome_rewards) else 0
    )
    for state, action, target, probability, reward in zip(
        flat.choice_states[choices].tolist(),
        flat.choice_actions[choices].tolist(),
        flat.outcome_targets.tolist(),
        flat.outcome_probabilities.tolist(),
        rewards.tolist(),
        strict=True,
    ):
        graph.add_edge(
            names[state],
            names[target],
            action=model.action_names[action],
            probability=probability,
            reward=reward,
            weight=reward,
        )
    return graph


def criterion_attributes(criterion: Criterion) -> dict[str, Any]:
    stated: dict[str, Any] = (
        {"average": True} if criterion.average else {"discount": criterion.discount}
    )
    if criterion.horizon is not None:
        stated["horizon"] = criterion.horizon
    return {**stated, "minimize": criterion.minimize}


def _state_attributes(model: Model, state: int) -> dict[str, Any]:
    attributes = {
        "terminal": bool(model.is_terminal[state]),
        "start": model.start_probabilities.item(state),
    }
    if value := model.final_values.item(state):
        attributes["terminal_reward" if attributes["terminal"] else "final_reward"] = value
    return attributes
