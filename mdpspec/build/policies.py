"""A named policy of a rule spec, as the choice that it makes in each state."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mdpspec.build.exploring.faults import explained, values_of
from mdpspec.build.exploring.naming import action_of, words_of
from mdpspec.build.exploring.registers import evaluated
from mdpspec.build.header import Header
from mdpspec.build.lowering.rules import PolicyLine, Rules, lower
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Diagnostic, SpecError
from mdpspec.model.arrays import Floats, Indices, owners_of
from mdpspec.model.model import Model
from mdpspec.model.names import VariableStates
from mdpspec.model.options import LoadOptions
from mdpspec.syntax import tree

MOST_OFFERS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class NamedPolicy:
    """Holds the spec rather than its terms, which are too deep to pickle."""

    policy: tree.Policy
    spec: tree.Spec
    options: LoadOptions
    model: Model
    labels: Floats  # of the model's actions

    def __call__(self) -> Indices:
        model = self.model
        assert isinstance(model.states, VariableStates)
        rules = lower(Header(self.spec, model.source, self.options))
        lines = rules.policies[self.policy.name.text]
        words = words_of(rules.layout, model.states)
        choices = np.full(model.state_count, -1, np.int32)
        mistakes: dict[tuple[float, float], Diagnostic] = {}
        for run, values in evaluated(
            _terms(rules.context.graph, lines, self.labels.shape[1]), words
        ):
            starts = model.choice_starts[run.start : run.stop + 1]
            owners = owners_of(starts)
            offered = self.labels[model.choice_actions[starts[0] : starts[-1]]]
            matches = np.flatnonzero((offered == values[2:].T[owners]).all(axis=1))
            choices[run.start + owners[matches]] = starts[0] + matches
            wrong = np.flatnonzero(
                ((choices[run] < 0) | (values[0] != 0)) & ~model.is_terminal[run]
            )
            for place in wrong[np.unique(values[:2, wrong], axis=1, return_index=True)[1]].tolist():
                state, found = run.start + place, values[:, place].tolist()
                if (found[0], found[1]) not in mistakes:
                    mistakes[found[0], found[1]] = self._mistake(
                        rules, lines, state, words[state], found
                    )
        if mistakes:
            raise SpecError(mistakes.values(), model.source)
        return choices

    def _mistake(
        self,
        rules: Rules,
        lines: Sequence[PolicyLine],
        state: int,
        words: Floats,
        found: list[float],
    ) -> Diagnostic:
        fault, line, *label = found
        model, name = self.model, self.policy.name
        where = f"In `{model.states[state]}`"
        if fault:
            return explained(rules.context, fault, partial(values_of, words=words), where)
        if line < 0:
            message = f"{where}, no line of the policy `{name.text}` applies."
            return Diagnostic(
                "policy-incomplete", message, name.span, "End it with a line that has no `when`."
            )
        action = action_of(rules, label)
        message = f"{where}, the policy `{name.text}` takes `{action}`, which is not offered."
        offers = model.choices_of(state)
        listed = ", ".join(map(model.action_name, offers[:MOST_OFFERS_SHOWN]))
        hint = f"That state offers: {listed}{', ...' if len(offers) > MOST_OFFERS_SHOWN else '.'}"
        return Diagnostic("policy-action", message, lines[int(line)].node.span, hint)


def _terms(graph: Graph, lines: Sequence[PolicyLine], width: int) -> list[Term]:
    """The fault, the line that applies or -1, and the label that it takes."""
    chosen = [graph.zero, *[graph.constant(-1)] * (1 + width)]
    for number, line in reversed([*enumerate(lines)]):
        arguments = [argument.term for argument in line.arguments]
        own = [
            graph.first(*(argument.fault for argument in line.arguments)),
            *map(graph.constant, (number, line.action)),
            *arguments,
            *[graph.zero] * (width - 1 - len(arguments)),
        ]
        chosen = [
            graph.select(line.condition.term, *pair) for pair in zip(own, chosen, strict=True)
        ]
        chosen[0] = graph.first(line.condition.fault, chosen[0])
    return chosen
