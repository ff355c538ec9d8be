"""Rewriting a model for a format that lacks a feature, so that every optimal value is kept.

Each function takes a flat model and returns one, and adds to its `notes` what it changed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mdpspec.diagnostics import SpecError
from mdpspec.formats.common import Edges, Numbers, refuse_above, unused_name
from mdpspec.model.arrays import Flags, Floats, Indices, entries_of, owners_of
from mdpspec.model.assemble import Frame, assemble_edges
from mdpspec.model.flatten import flatten
from mdpspec.model.model import Model
from mdpspec.model.names import END, Action, ListedStates


def exportable(model: Model) -> Model:
    """Flat, and with `notes` cleared for what the export has to say."""
    return replace(flatten(model), notes=())


def noted(model: Model, note: str) -> Model:
    return replace(model, notes=(*model.notes, note))


def edges_of(model: Model) -> Edges:
    choices = owners_of(model.outcome_starts)
    later = model.outcome_rewards if len(model.outcome_rewards) else 0.0
    return Edges(
        model.choice_states[choices],
        model.choice_actions[choices],
        model.outcome_targets,
        model.outcome_probabilities,
        model.choice_rewards[choices] + later,
    )


def _joined(parts: Iterable[Edges]) -> Edges:
    return Edges(*map(np.concatenate, zip(*parts, strict=True)))


def _sure_edges(
    sources: Numbers, action: int, targets: Numbers | int, rewards: Floats | float
) -> Edges:
    count = len(sources)
    return Edges(sources, *(np.full(count, column) for column in (action, targets, 1.0, rewards)))


def _rebuilt(
    model: Model, edges: Edges, added: Sequence[str] = (), terminal_values: Floats | None = None
) -> Model:
    frame = Frame(
        criterion=model.criterion,
        states=ListedStates([*model.states, *added]) if added else model.states,
        actions=model.actions,
        terminal_values=terminal_values,
        start_probabilities=np.pad(model.start_probabilities, (0, len(added))),
        source=model.source,
        limits=model.limits,
        notes=model.notes,
    )
    return assemble_edges(frame, **edges._asdict())


def unrolled(model: Model, lacking: Flags) -> Model:
    """Put the steps left into the state, if a horizon pays final values in the `lacking` states."""
    horizon, count = model.criterion.horizon, model.state_count
    if horizon is None or not model.final_values[lacking].any():
        return model
    cause = f"This format holds no final values, so each of {horizon:,} steps needs its own states."
    for limit, size in [("states", count), ("outcomes", len(model.outcome_targets))]:
        refuse_above(model.limits, limit, size * (horizon + 1), cause, model.source)
    names, edges = list(model.states), edges_of(model)
    mark = " @"
    while any(mark in name for name in names):
        mark += "@"
    shifts = np.arange(horizon)[:, None] * count
    steps = edges.at(np.tile(np.arange(len(edges.targets)), horizon))._replace(
        sources=(edges.sources + shifts).ravel(), targets=(edges.targets + count + shifts).ravel()
    )
    added = [f"{name}{mark}{step}" for step in range(1, horizon + 1) for name in names]
    note = (
        f"This format holds no final values, so the horizon is built in: `{added[0]}` is "
        f"`{names[0]}` after 1 step. Solve it with no horizon."
    )
    endless = replace(noted(model, note), criterion=replace(model.criterion, horizon=None))
    return _rebuilt(endless, steps, added, np.tile(model.final_values, horizon + 1))


def paid_out(model: Model, also: Flags | None = None, action: str | None = None) -> Model:
    """Let terminal states that have a value, and those in `also`, take one step that pays it."""
    values = model.terminal_values * (not model.criterion.average)
    states = np.flatnonzero((values != 0) | (False if also is None else also))
    if not len(states):
        return model
    end = unused_name(END, set(map(str.casefold, model.states)))
    note = f"Terminal states pay their value in a last step, to the added state `{end}`."
    model, number = _offering(noted(model, note), action)
    last_steps = _sure_edges(states, number, model.state_count, values[states])
    return _rebuilt(model, _joined([edges_of(model), last_steps]), [end])


def _offering(model: Model, action: str | None) -> tuple[Model, int]:
    """The number of an action for added steps: the one with this name, or else the first."""
    names = model.action_names
    if action is None and names:
        return model, 0
    name = action or "stay"
    if name in names:
        return model, names.index(name)
    return replace(model, actions=[*model.actions, Action(name)]), len(names)


def absorbing(model: Model) -> Model:
    """Let terminal states loop for ever, at the steady reward that is worth their value."""
    states = np.flatnonzero(model.is_terminal)
    if not len(states):
        return model
    rewards = model.terminal_values[states] * (1 - model.criterion.discount)
    note = "This format has no terminal states: they loop to themselves instead."
    model, number = _offering(noted(model, note), None)
    return _rebuilt(model, _joined([edges_of(model), _sure_edges(states, number, states, rewards)]))


def without_terminals(model: Model) -> Model:
    """For files, which may be solved at another discount: the loops pay nothing."""
    return absorbing(paid_out(unrolled(model, np.ones(model.state_count, bool))))


def completed(model: Model) -> Model:
    """Offer every action in every state. One that was not offered repeats the state's first."""
    count, action_count = model.state_count, len(model.actions)
    if model.choice_count == count * action_count:
        return model
    cause = "This format needs every action in every state, which makes the model too large."
    refuse_above(model.limits, "choices", count * action_count, cause, model.source)
    choices = np.repeat(model.choice_starts[:-1], action_count)
    offered = model.choice_states * action_count + model.choice_actions
    choices[offered] = np.arange(model.choice_count)
    lengths = np.diff(model.outcome_starts)[choices]
    refuse_above(model.limits, "outcomes", int(lengths.sum(dtype=np.int64)), cause, model.source)
    entries = entries_of(model.outcome_starts, choices)
    edges = edges_of(model).at(entries)
    actions = np.repeat(np.arange(len(choices)) % action_count, lengths)
    note = (
        "This format offers every action everywhere: an unavailable one acts as the state's first."
    )
    return _rebuilt(noted(model, note), edges._replace(actions=actions))


def merged(model: Model) -> Model:
    """Give each choice one outcome a target, in order of target, with their mean reward."""
    keys = owners_of(model.outcome_starts) * np.int64(model.state_count) + model.outcome_targets
    if np.all(keys[1:] > keys[:-1]):
        return model
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    edges = edges_of(model)
    kept = edges.at(firsts)
    chances = np.bincount(groups, edges.probabilities).astype(float)
    surplus = np.bincount(groups, edges.probabilities * (edges.rewards - kept.rewards[groups]))
    kept = kept._replace(probabilities=chances, rewards=kept.rewards + surplus / chances)
    return _rebuilt(model, kept, terminal_values=model.terminal_values)


def criterion_flags(model: Model) -> str:
    """The options that give this model's criterion."""
    criterion = model.criterion
    if criterion.average:
        return "--average"
    horizon = "" if criterion.horizon is None else f" --horizon {criterion.horizon}"
    return f"--discount {criterion.discount!r}".removesuffix(".0") + horizon


def has_plain_start(model: Model) -> bool:
    """Whether an episode starts in any state that acts, equally likely."""
    acts = ~model.is_terminal
    return np.allclose(model.start_probabilities * acts.sum(), acts, rtol=1e-14, atol=0)


def named_policies(model: Model) -> tuple[dict[str, Indices], tuple[str, ...]]:
    """The choices of each named policy, and a note on each that cannot be followed."""
    policies, notes = {}, []
    for name, choices in model.policies.items():
        try:
            policies[name] = choices()
        except SpecError as error:
            notes.append(f"The policy `{name}` is left out. {error.diagnostics[0].message}")
    return policies, tuple(notes)
