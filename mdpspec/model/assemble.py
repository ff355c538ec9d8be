"""From plain transitions to a `Model`: the one road, and the one validation, for every source."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mdpspec.diagnostics import SpecError, raise_errors
from mdpspec.model.arrays import Floats, starts_of
from mdpspec.model.model import Model
from mdpspec.model.transitions import Frame, Place, Transitions
from mdpspec.model.validation import check_shape, check_transitions

__all__ = ["Frame", "Place", "Transitions", "assemble", "assemble_edges"]


def assemble_edges(
    frame: Frame,
    *,
    sources: ArrayLike,
    actions: ArrayLike,
    targets: ArrayLike,
    probabilities: ArrayLike,
    rewards: ArrayLike,
    places: Callable[[int], Place] = lambda _: None,
) -> Model:
    """One entry an edge, in any order; `places` says where an entry came from.

    States and actions are numbers into `frame.states` and `frame.actions`.
    """
    action_count = max(len(frame.actions), 1)
    pairs = np.asarray(sources, np.int64) * action_count + np.asarray(actions, np.int64)
    order = np.argsort(pairs, kind="stable")
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    transitions = Transitions(
        choice_states=pairs[firsts] // action_count,
        choice_actions=pairs[firsts] % action_count,
        choice_rewards=np.zeros(len(firsts)),
        outcome_starts=np.append(firsts, len(pairs)),
        targets=np.asarray(targets, np.int64)[order],
        probabilities=np.asarray(probabilities, np.float64)[order],
        rewards=np.asarray(rewards, np.float64)[order],
        outcome_place=lambda outcome: places(int(order[outcome])),
    )
    return assemble(frame, transitions)


def assemble(frame: Frame, transitions: Transitions) -> Model:
    """Validate, rescale the probabilities, and drop the outcomes that cannot happen.

    The model shares no array with the caller. Raises `SpecError` with every mistake.
    """
    if faults := list(check_shape(frame, transitions)):
        raise SpecError([*frame.diagnostics, *faults], frame.source)
    faults = list(check_transitions(frame, transitions))
    warnings = raise_errors([*frame.diagnostics, *faults], frame.source)

    count, choices = len(frame.states), len(transitions.choice_states)
    offered = np.bincount(transitions.choice_states, minlength=count)
    terminal_values = np.where(offered == 0, _or_zeros(frame.terminal_values, count), 0.0)
    outcomes = _paid_early(_possible(transitions))
    return Model(
        criterion=frame.criterion,
        states=frame.states,
        actions=frame.actions,
        choice_starts=starts_of(offered),
        choice_actions=outcomes.choice_actions.astype(np.int32),
        choice_rewards=outcomes.choice_rewards.astype(np.float64),
        choice_nodes=np.arange(choices, dtype=np.int32),
        outcome_starts=outcomes.outcome_starts.astype(np.int32),
        outcome_targets=outcomes.targets.astype(np.int32),
        outcome_probabilities=outcomes.probabilities,
        outcome_rewards=outcomes.rewards.astype(np.float64),
        layer_starts=np.array([0, choices], np.int32),
        start_probabilities=_start(frame.start_probabilities, offered),
        terminal_values=terminal_values,
        final_values=np.where(offered == 0, terminal_values, _or_zeros(frame.final_values, count)),
        source=frame.source,
        limits=frame.limits,
        warnings=warnings,
        notes=frame.notes,
    )


def _possible(transitions: Transitions) -> Transitions:
    starts = transitions.outcome_starts
    probabilities = np.repeat(transitions.totals, np.diff(starts))
    np.divide(transitions.probabilities, probabilities, out=probabilities)
    kept = probabilities > 0
    if kept.all():
        return replace(transitions, probabilities=probabilities)
    return replace(
        transitions,
        outcome_starts=starts_of(kept.view(np.uint8))[starts],
        targets=transitions.targets[kept],
        probabilities=probabilities[kept],
        rewards=transitions.rewards[kept] if len(transitions.rewards) else transitions.rewards,
    )


def _paid_early(transitions: Transitions) -> Transitions:
    """Where no reward depends on the outcome, let the choices pay: it is exact, and smaller."""
    rewards, starts = transitions.rewards, transitions.outcome_starts
    if not len(rewards):
        return transitions
    firsts = rewards[starts[:-1]]
    if np.any(rewards != np.repeat(firsts, np.diff(starts))):
        return transitions
    paid = transitions.choice_rewards + firsts
    return replace(transitions, choice_rewards=paid, rewards=np.zeros(0))


def _or_zeros(values: Floats | None, count: int) -> Floats:
    return np.zeros(count) if values is None else values


def _start(stated: Floats | None, offered: NDArray[np.intp]) -> Floats:
    acting = offered > 0
    weights = (acting if acting.any() else ~acting) if stated is None else stated
    return weights.astype(np.float64) / float(weights.sum())
