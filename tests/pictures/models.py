"""Models that the tests of pictures share."""

from functools import cache

import networkx as nx

import mdpspec

AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    "=1+1",
    "a\\N",
    "$x$",
    "$\\frac$",
    "[bold]",
    "&lt;",
    '"q\\',
    "<b>",
    "_hidden",
    "изношен",
    "廃棄",
]


@cache
def solved(name, **params):
    return mdpspec.solve(mdpspec.load(mdpspec.example(name), params=params), "exact")


def solved_text(text):
    return mdpspec.solve(mdpspec.loads(text), "exact")


@cache
def awkward():
    """A chain in which each name is a state's, and that of its action."""
    graph = nx.path_graph(AWKWARD_NAMES, nx.DiGraph)
    for state, _, edge in graph.edges(data=True):
        edge.update(action=state, reward=1)
    graph.nodes[AWKWARD_NAMES[0]]["start"] = 1
    return mdpspec.solve(mdpspec.from_networkx(graph, discount=0.5), "exact")


@cache
def half_learned(name):
    solution = mdpspec.solve(mdpspec.load(mdpspec.example(name)), "q-learning", episodes=2)
    assert not solution.optimal
    return solution


def corridor(length):
    return solved_text(
        f"discount 0.9\nvar cell in 0..{length - 1} = 0\nterminal when cell == {length - 1}\n"
        "action walk:\n    cost 1\n    cell' = cell + 1\naction wait: cost 2\n"
    )
