"""Graph analysis, against its definitions worked out with networkx."""

import networkx as nx
import numpy as np

from mdpspec.model.criterion import Criterion
from mdpspec.solvers.graphs.ends import end_components
from mdpspec.solvers.graphs.sure import surely_reaching
from tests.random_models import dense, random_model


def supports(model):
    return [set(np.flatnonzero(row).tolist()) for row in dense(model)[0]]


def digraph(model, successors, choices):
    graph = nx.empty_graph(model.state_count, nx.DiGraph)
    graph.add_edges_from((model.choice_states[c], t) for c in choices for t in successors[c])
    return graph


def plain_end_components(model):
    successors, kept = supports(model), set(range(model.choice_count))
    while True:
        parts = list(nx.strongly_connected_components(digraph(model, successors, kept)))
        part_of = {state: part for part in parts for state in part}
        inside = {c for c in kept if successors[c] <= part_of[model.choice_states[c]]}
        if inside == kept:
            return {frozenset(part_of[model.choice_states[c]]) for c in kept}, kept
        kept = inside


def sparse_model(seed):
    return random_model(seed, Criterion(), states=5 + seed % 30, actions=4, layers=1 + seed % 3)


def test_end_components_match_their_definition():
    for seed in range(150):
        model = sparse_model(seed)
        found = end_components(model)
        parts = {frozenset(np.flatnonzero(found.labels == k).tolist()) for k in range(found.count)}
        assert (parts, set(np.flatnonzero(found.inside).tolist())) == plain_end_components(model)


def test_sure_arrival_matches_the_nested_fixed_point():
    for seed in range(150):
        model = sparse_model(seed)
        goals = np.random.default_rng(seed).random(model.state_count) < 0.3
        successors, safe, last = supports(model), set(range(model.state_count)), None
        while safe != last:
            kept = [c for c in range(model.choice_count) if successors[c] <= safe]
            graph, last = digraph(model, successors, kept), safe
            safe = {s for g in np.flatnonzero(goals) for s in {g, *nx.ancestors(graph, g)}}
        assert set(np.flatnonzero(surely_reaching(model, goals))) == safe
