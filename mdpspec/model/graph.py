"""A networkx graph as a model. Edge specs and users' own graphs both come this way."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from mdpspec.diagnostics import Diagnostic, Source, SpecError, UsageError, counted
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.arrays import Floats
from mdpspec.model.assemble import assemble_edges
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.graph_schema import EDGES, GRAPH, NODES, EdgeData, GraphData, NodeData, validated
from mdpspec.model.model import Model
from mdpspec.model.names import Action, ListedStates, composed
from mdpspec.model.transitions import Frame, Place
from mdpspec.model.validation import fault, terminal_notes

# Under this attribute, a graph made from a spec says where in the text each part stands.
SPAN = "mdpspec_span"


def from_networkx(
    graph: nx.Graph[Any],
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """Read a graph whose nodes are states and whose edges are outcomes.

    An edge may have `action` (default: its target's name), `probability` (default 1), and `reward`,
    `weight` or `cost`. A node may have `terminal` (default: whether no edge leaves it),
    `terminal_reward`, `final_reward` and `start`. The graph may have `discount`, `horizon`,
    `average`, `minimize`, and `actions` in order. An undirected edge goes both ways.
    """
    if not isinstance(graph, nx.Graph):
        raise UsageError(f"Expected a networkx graph, not {type(graph).__name__}.")
    asked = CriterionChoice(discount, horizon, average)
    return read_graph(graph, asked, Source("<graph>"), limits)


def read_graph(
    graph: nx.Graph[Any],
    asked: CriterionChoice,
    source: Source,
    limits: Limits,
    earlier: Sequence[Diagnostic] = (),
) -> Model:
    """`from_networkx`, for a graph from `source` in which the `earlier` mistakes were found."""
    graph = graph if graph.is_directed() else graph.to_directed(as_view=True)
    found = list(earlier)
    names = [composed(node) for node in graph]
    numbers = {node: state for state, node in enumerate(graph)}
    sources, targets, attributes = _edge_columns(graph, numbers)

    def edge_words(edge: int) -> str:
        return f"the edge from `{names[sources[edge]]}` to `{names[targets[edge]]}`"

    settings = validated(GRAPH, [graph.graph], lambda _: "the graph", found)
    nodes = validated(NODES, list(graph.nodes.values()), lambda at: f"`{names[at]}`", found)
    edges = validated(EDGES, attributes, edge_words, found)
    found += _clashes(graph, names)
    if settings is None or nodes is None or edges is None:
        raise SpecError(found, source)

    def edge_place(edge: int) -> Place:
        return attributes[edge].get(SPAN) or edge_words(edge)

    labels = [
        names[target] if edge.get("action") is None else composed(edge["action"])
        for edge, target in zip(edges, targets, strict=True)
    ]
    order = dict.fromkeys([*map(composed, settings[0].get("actions", ())), *labels])
    actions = {label: action for action, label in enumerate(order)}
    found += _disagreements(edges, edge_words)
    found += _unread_rewards(attributes)
    idle = np.bincount(np.array(sources, np.int64), minlength=len(names)) == 0
    spans = [node.get(SPAN) for node in graph.nodes.values()]
    frame = Frame(
        criterion=_criterion(asked, settings[0], found),
        states=ListedStates(names),
        actions=[Action(label) for label in actions],
        terminal=np.array([node.get("terminal", idle[at]) for at, node in enumerate(nodes)], bool),
        terminal_values=np.array([node.get("terminal_reward", 0.0) for node in nodes]),
        final_values=np.array([node.get("final_reward", 0.0) for node in nodes]),
        start_probabilities=_start(list(graph.nodes.values()), nodes),
        source=source,
        limits=limits,
        notes=terminal_notes(
            [names[at] for at in np.flatnonzero(idle) if "terminal" not in nodes[at]]
        ),
        diagnostics=found,
        state_place=spans.__getitem__,
        start_place=graph.graph.get(SPAN),
    )
    return assemble_edges(
        frame,
        sources=sources,
        actions=[actions[label] for label in labels],
        targets=targets,
        probabilities=[edge.get("probability", 1.0) for edge in edges],
        rewards=list(map(_reward, edges)),
        places=edge_place,
    )


def _edge_columns(
    graph: nx.Graph[Any], numbers: dict[Hashable, int]
) -> tuple[list[int], list[int], list[dict[str, Any]]]:
    edges = list(iter(graph.edges(data=True)))  # a view would walk the graph to tell its length
    return (
        [numbers[edge[0]] for edge in edges],
        [numbers[edge[1]] for edge in edges],
        [edge[2] for edge in edges],
    )


def _clashes(graph: nx.Graph[Any], names: list[str]) -> Iterator[Diagnostic]:
    owners: dict[str, Hashable] = {}
    for node, name in zip(graph, names, strict=True):
        if owners.setdefault(name, node) is not node:
            message = f"The nodes {owners[name]!r} and {node!r} would both be the state `{name}`."
            yield fault("duplicate-name", None, message, "Rename one of them.")


def _reward(edge: EdgeData) -> float:
    if "reward" in edge or "cost" in edge:
        return edge.get("reward", 0.0) - edge.get("cost", 0.0)
    return edge.get("weight", 0.0)


def _unread_rewards(attributes: list[dict[str, Any]]) -> list[Diagnostic]:
    """Under a name such as `length` or `rewards`, they would leave every policy optimal."""
    if any(name in edge for edge in attributes for name in ("reward", "weight", "cost")):
        return []
    numeric = {name for edge in attributes for name in edge if isinstance(edge[name], Real)}
    unread = sorted(map(str, numeric - {"action", "probability", "prob"}))
    if not unread:
        return []
    message = f"No edge has a `reward`, `weight` or `cost`, and `{unread[0]}` is not read as one."
    hint = "If it is one of these, rename it."
    return [Diagnostic("no-rewards", message, None, hint, severity="warning")]


def _disagreements(edges: list[EdgeData], words: Callable[[int], str]) -> list[Diagnostic]:
    """Either might be the one that was edited, so neither is trusted."""
    torn = [
        at
        for at, edge in enumerate(edges)
        if "reward" in edge and "weight" in edge and edge["reward"] != edge["weight"]
    ]
    if not torn:
        return []
    edge = edges[torn[0]]
    message = (
        f"The `reward` of {words(torn[0])} is {edge['reward']:g}, but its `weight` is "
        f"{edge['weight']:g}. They differ on {counted(len(torn), 'edge')} in all."
    )
    return [fault("reward-twice", None, message, "Both name the reward: set both, or delete one.")]


def _criterion(asked: CriterionChoice, settings: GraphData, found: list[Diagnostic]) -> Criterion:
    try:
        stated = CriterionChoice(
            settings.get("discount"), settings.get("horizon"), settings.get("average", False)
        )
    except UsageError as error:
        found.append(fault("criterion-range", "the graph's attributes", str(error)))
        return Criterion()
    criterion = asked.over(stated, settings.get("minimize", False))
    if criterion is None:
        message = "The graph has no `discount`, `horizon` or `average`."
        hint = "Give one: `from_networkx(graph, discount=0.9)`, or `--discount 0.9` for a file."
        found.append(fault("no-criterion", None, message, hint))
    return criterion or Criterion()


def _start(given: list[dict[str, Any]], nodes: list[NodeData]) -> Floats | None:
    """`start` is a probability, or true on each of several equally likely states."""
    if not any("start" in node for node in nodes):
        return None
    chances = np.array([node.get("start", 0.0) for node in nodes])
    only_marked = all(isinstance(node.get("start", False), bool | np.bool_) for node in given)
    return chances / chances.sum() if only_marked and chances.any() else chances
