"""An edge spec as a networkx graph, and that graph as a model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import networkx as nx

from mdpspec.build.edge_names import Names
from mdpspec.build.edge_policies import check_policies, choices_of
from mdpspec.build.header import Header
from mdpspec.diagnostics import Diagnostic, SpecError
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.graph import SPAN, read_graph
from mdpspec.model.graph_view import criterion_attributes
from mdpspec.model.model import Model
from mdpspec.syntax import tree

Kind = TypeVar("Kind")


def build_edges(spec: tree.Spec, header: Header) -> Model:
    drawing = _Drawing(spec, header)
    policies = _all(spec, tree.Policy)
    check_policies(policies, drawing.states, drawing.actions)
    found = [*header.diagnostics, *header.unused(), *drawing.unused_actions()]
    model = read_graph(drawing.graph, CriterionChoice(), header.source, header.limits, found)
    return replace(
        model, policies={each.name.text: partial(choices_of, model, each) for each in policies}
    )


def _all(spec: tree.Spec, kind: type[Kind]) -> list[Kind]:
    return [statement for statement in spec.statements if type(statement) is kind]


class _Drawing:
    """Draws the graph. Each mistake is reported once, and then patched so as to cause no more."""

    def __init__(self, spec: tree.Spec, header: Header) -> None:
        self.header = header
        self.found = header.diagnostics
        states = (name for line in _all(spec, tree.States) for name in line.names)
        actions = (name for line in _all(spec, tree.Actions) for name in line.names)
        self.states = Names("state", states, self.found)
        self.actions = Names("action", actions, self.found)
        self.graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        self.offered: set[str] = set()
        self._terminals: dict[str, float] = {}
        self._starts: list[tuple[tree.Start, list[str]]] = []
        self._edges: list[tuple[tree.Edge, list[str], str, str]] = []

        for statement in spec.statements:
            if isinstance(statement, tree.Edge):
                self._name_edge(statement)
            elif isinstance(statement, tree.Terminal):
                self._name_terminals(statement)
            elif isinstance(statement, tree.Start):
                self._starts.append((statement, list(map(self.states.use, statement.states))))
        self._draw_states()
        self._draw_starts()
        self._draw_edges()
        self.graph.graph.update(criterion_attributes(header.criterion or Criterion()))
        self.graph.graph["actions"] = list(self.actions.places)

    def unused_actions(self) -> Iterator[Diagnostic]:
        for action in self.actions.declared - self.offered:
            message, span = f"No state offers `{action}`.", self.actions.places[action]
            hint = "Give it an edge, or remove it."
            yield Diagnostic("unused-action", message, span, hint, severity="warning")

    def _name_edge(self, edge: tree.Edge) -> None:
        sources = list(map(self.states.use, edge.sources))
        target = self.states.use(edge.target)
        if edge.action is None:
            self.actions.places.setdefault(target, edge.target.span)
        action = target if edge.action is None else self.actions.use(edge.action)
        self.offered.add(action)
        self._edges.append((edge, sources, action, target))

    def _name_terminals(self, line: tree.Terminal) -> None:
        value = self._reward(line)
        for name in line.states:
            if self._terminals.setdefault(self.states.use(name), value) != value:
                message = f"`{name.text}` is made terminal twice, with different values."
                self.found.append(Diagnostic("duplicate-name", message, name.span, "Keep one."))

    def _reward(self, line: tree.Edge | tree.Terminal) -> float:
        reward = line.reward and self.header.number(line.reward, is_chance=False)
        cost = line.cost and self.header.number(line.cost, is_chance=False)
        return (reward or 0.0) - (cost or 0.0)

    def _draw_states(self) -> None:
        declared = self.states.declared
        for state, span in self.states.places.items():
            attributes: dict[str, Any] = {SPAN: span}
            if state in self._terminals:
                attributes.update(terminal=True, terminal_reward=self._terminals[state])
            elif not declared or state in declared:
                attributes.update(terminal=False)
            self.graph.add_node(state, **attributes)

    def _draw_starts(self) -> None:
        bare = [line for line, _ in self._starts if line.probability is None]
        if 0 < len(bare) < len(self._starts):
            message = "This `start` has no `prob`, but another has."
            hint = "Give every `start` a `prob`, or none to make the states equally likely."
            self.found.append(Diagnostic("start-mixed", message, bare[0].span, hint))
            return
        listed = sum(len(states) for _, states in self._starts)
        chances = [
            1 / listed if line.probability is None else self.header.number(line.probability)
            for line, _ in self._starts
        ]
        if None in chances:
            return
        for (line, states), chance in zip(self._starts, chances, strict=True):
            if chance is not None and chance < 0:
                message = f"The start probability of `{states[0]}` is {chance:.12g}."
                hint = "A probability lies between 0 and 1."
                self.found.append(Diagnostic("probability-range", message, line.span, hint))
                return
        for (line, states), chance in zip(self._starts, chances, strict=True):
            self.graph.graph.setdefault(SPAN, line.span)
            for node in map(self.graph.nodes.__getitem__, states):
                node["start"] = node.get("start", 0.0) + chance

    def _draw_edges(self) -> None:
        acting = [state for state in self.states.places if state not in self._terminals]
        self._refuse_too_many(len(acting))
        unsure = set()
        for edge, sources, action, target in self._edges:
            chance = 1.0 if edge.probability is None else self.header.number(edge.probability)
            reward = self._reward(edge)
            attributes = {
                "action": action,
                "probability": chance,
                "weight": reward,
                SPAN: edge.span,
            }
            for source in sources or acting:
                self.graph.add_edge(source, target, None, **attributes)
                if chance is None:
                    unsure.add((source, action))
        self._share_evenly(unsure)

    def _refuse_too_many(self, acting: int) -> None:
        count = sum(len(sources) or acting for _, sources, _, _ in self._edges)
        if count > self.header.limits.graph_edges:
            widest = max(self._edges, key=lambda entry: len(entry[1]) or acting)[0]
            cause = f"With one for each state that a line names, the spec has {count:,} edges."
            refusal = self.header.limits.refusal("graph_edges", cause, widest.span)
            raise SpecError([*self.found, refusal], self.header.source)

    def _share_evenly(self, unsure: set[tuple[str, str]]) -> None:
        """Where a probability could not be worked out, its total must not be blamed as well."""
        choices = defaultdict(list)
        for source, _, edge in self.graph.out_edges({source for source, _ in unsure}, data=True):
            choices[source, edge["action"]].append(edge)
        for choice in unsure:
            for edge in choices[choice]:
                edge["probability"] = 1 / len(choices[choice])
