import networkx as nx
import numpy as np
import pytest

import mdpspec
from mdpspec.model.criterion import Criterion
from mdpspec.model.flatten import flatten, outcomes_of
from tests.random_models import dense, random_model


def test_a_plain_weighted_graph_is_a_shortest_path_problem():
    graph = nx.gnp_random_graph(30, 0.15, seed=1, directed=True)
    rng = np.random.default_rng(1)
    for *_, edge in graph.edges(data=True):
        edge["weight"] = -rng.integers(1, 10)
    graph.remove_edges_from(list(graph.out_edges(0)))
    lengths = nx.shortest_path_length(graph, target=0, weight=lambda _, __, edge: -edge["weight"])
    solution = mdpspec.solve(mdpspec.from_networkx(graph, discount=1))
    assert {node: -solution.values[node] for node in lengths} == pytest.approx(lengths)
    assert all(graph.has_edge(node, int(solution.policy[node])) for node in lengths if node)


def test_a_graph_that_holds_its_discount_is_solved_as_it_is():
    graph = nx.Graph([("a", "b", {"weight": 3})], discount=0.5)
    assert dict(mdpspec.solve(graph).values) == pytest.approx({"a": 6, "b": 6})


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("layers", [1, 3])
def test_flattening_and_the_graph_keep_the_process(seed, layers):
    model = random_model(seed, Criterion(0.5, horizon=3, minimize=True), layers=layers)
    again = mdpspec.from_networkx(model.to_networkx())
    for other in (flatten(model), again):
        assert other.is_flat
        assert other.criterion == model.criterion
        for got, wanted in zip(dense(other), dense(model), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-12)
    np.testing.assert_array_equal(again.final_values, model.final_values)
    np.testing.assert_allclose(again.start_probabilities, model.start_probabilities)
    mean = sum(each.probability * each.reward for each in outcomes_of(model, 0))
    assert mean == pytest.approx(dense(model)[1][0])


def test_a_graph_too_large_is_refused_with_its_size():
    model = mdpspec.load(mdpspec.example("rooms"))
    small = mdpspec.from_networkx(model.to_networkx(), limits=mdpspec.Limits(graph_edges=12))
    with pytest.raises(mdpspec.SpecError, match="13 edges"):
        small.to_networkx()


@pytest.mark.parametrize(
    ("edges", "words"),
    [
        ([("a", "a", {"weight": "much"})], "`weight` of the edge from `a` to `a` is 'much'"),
        ([("a", "a", {"reward": float("nan")})], "reward of `a` in `a` is nan"),
        ([("a", "a", {"probability": 0.5})], "add up to 0.5"),
        ([("a", "a", {"reward": 1, "weight": 2})], "set both"),
        ([(1, "1", {})], "would both be the state `1`"),
        ([], "no states"),
    ],
)
def test_mistakes_are_told_in_the_graphs_own_terms(edges, words):
    with pytest.raises(mdpspec.SpecError, match=words):
        mdpspec.from_networkx(nx.DiGraph(edges), discount=0.9)


def test_rewards_under_another_name_are_warned_of():
    graph = nx.DiGraph([("a", "b", {"length": 3, "action": None, "label": "road"})])
    model = mdpspec.from_networkx(graph, discount=1)
    assert model.action_names == ["b"]
    assert ["`length`" in each.message for each in model.warnings] == [True]
    graph.edges["a", "b"]["cost"] = 3
    assert mdpspec.from_networkx(graph, discount=1).warnings == ()
