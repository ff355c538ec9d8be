"""A rule spec as a model: lower it, cut it at its draws, find its states, and fill the arrays."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mdpspec.build import machine as op
from mdpspec.build.exploring.faults import faults_of
from mdpspec.build.exploring.naming import action_of, declared_order, sorted_states, states_of
from mdpspec.build.exploring.plan import Plan
from mdpspec.build.exploring.recording import recorded
from mdpspec.build.exploring.registers import evaluated
from mdpspec.build.exploring.shortcuts import without_sure_nodes
from mdpspec.build.exploring.survey import survey
from mdpspec.build.header import Header
from mdpspec.build.lowering.rules import Rules, lower
from mdpspec.build.policies import NamedPolicy
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Diagnostic, SpecError
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.model import Model
from mdpspec.model.options import LoadOptions
from mdpspec.syntax import tree

AT_ONCE = 2**18


def build_rules(header: Header, spec: tree.Spec, options: LoadOptions) -> Model:
    rules = lower(header)
    assert header.criterion is not None
    plan = Plan(rules, exact_zeros=header.criterion.kind == "total")
    words, choice_count, counts = _reachable(header, plan)
    record, layer_starts, labels = recorded(plan, words, choice_count, counts)
    labels = _renumber_actions(rules, labels, record.choice_actions)
    choice_starts = np.searchsorted(
        record.choice_states, np.arange(len(words) + 1, dtype=np.int32)
    ).astype(np.int32)
    record = record._replace(choice_states=choice_starts[:0])
    record, layer_starts = without_sure_nodes(record, layer_starts)
    _refuse_overflow(header, record)
    terminal_values = _state_values(rules.terminal_value, words)
    is_same = rules.final_value is rules.terminal_value or header.criterion.horizon is None
    model = Model(
        criterion=header.criterion,
        states=states_of(rules.layout, words),
        actions=[action_of(rules, label) for label in labels.tolist()],
        choice_starts=choice_starts,
        choice_actions=record.choice_actions,
        choice_rewards=record.choice_rewards,
        choice_nodes=record.choice_nodes,
        outcome_starts=record.outcome_starts,
        outcome_targets=record.outcome_targets,
        outcome_probabilities=record.outcome_probabilities,
        outcome_rewards=record.outcome_rewards if record.outcome_rewards.any() else np.zeros(0),
        layer_starts=layer_starts,
        start_probabilities=_start_probabilities(record.start_weights, choice_starts),
        terminal_values=terminal_values,
        final_values=terminal_values if is_same else _state_values(rules.final_value, words),
        source=header.source,
        limits=header.limits,
        warnings=(*rules.warnings, *_never_offered(rules, labels)),
    )
    named = header.definitions.all(tree.Policy)
    policies = {each.name.text: NamedPolicy(each, spec, options, model, labels) for each in named}
    return replace(model, policies=policies)


def _reachable(header: Header, plan: Plan) -> tuple[Floats, int, op.Longs]:
    """The sorted states, the number of choices, and the size of each table."""
    search, refusal = survey(plan)
    mistakes = faults_of(search) + ([refusal] if refusal else [])
    if not mistakes and not search.state_count:
        span = next((line.span for line in header.definitions.all(tree.StartWhen)), None)
        message = "No combination of the start values passes `start when`."
        hint = "Loosen the condition; a variable without `=` or `~` may start at any value."
        mistakes.append(Diagnostic("no-start", message, span, hint))
    if mistakes:
        raise SpecError(mistakes, header.source)
    return sorted_states(search.states), int(search.tally[op.CHOICES]), search.tables


def _renumber_actions(rules: Rules, labels: Floats, choice_actions: Indices) -> Floats:
    order = declared_order(rules, labels)
    if (np.diff(order) < 0).any():
        numbers = np.argsort(order).astype(np.int32)
        for first in range(0, len(choice_actions), AT_ONCE):
            run = choice_actions[first : first + AT_ONCE]
            run[:] = numbers[run]
    return labels[order]


def _refuse_overflow(header: Header, record: op.Record) -> None:
    for rewards in (record.choice_rewards, record.outcome_rewards):
        if not np.isfinite([rewards.min(initial=0), rewards.max(initial=0)]).all():
            message = "The rewards of one step add up to more than a number can hold."
            raise SpecError(
                [Diagnostic("not-finite", message, hint="Use a larger unit.")], header.source
            )


def _state_values(term: Term, words: Floats) -> Floats:
    values = np.zeros(len(words))
    for run, (found,) in evaluated([term], words) if term.size else ():
        values[run] = found + 0.0
    return values


def _start_probabilities(weights: Floats, choice_starts: Indices) -> Floats:
    """An episode begins in a terminal state only if it has no other to begin in."""
    starts = np.flatnonzero(weights)
    terminal = starts[choice_starts[starts] == choice_starts[starts + 1]]
    if len(terminal) < len(starts):
        weights[terminal] = 0
    weights[starts] /= weights[starts].sum()
    return weights


def _never_offered(rules: Rules, labels: Floats) -> Iterator[Diagnostic]:
    offered = set(labels[:, 0].tolist())
    for number, action in enumerate(rules.actions):
        if number not in offered:
            message = f"No state offers `{action.name.text}`."
            hint = "Check its `when` and the domains of its parameters, or remove it."
            yield Diagnostic("unused-action", message, action.name.span, hint, severity="warning")
