"""A model that Storm has built, as one of ours. Nothing here imports stormpy."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mdpspec.diagnostics import Source, UsageError, did_you_mean
from mdpspec.formats.common import POMDP_NOTE, criterion_for, failure, refuse_above, unused_name
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.arrays import Floats, Indices, entries_of, owners_of, starts_of
from mdpspec.model.assemble import Frame, Transitions, assemble
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.names import Action, ListedStates, NumberedStates, States, written

KINDS = {"MDP", "DTMC", "POMDP"}


def from_storm(
    built: Any,
    *,
    reward: str | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """Read a sparse MDP or DTMC from `stormpy.build_model`, with its states in Storm's order.

    `reward` names a reward model, if there are several; with `minimize` it holds costs. States and
    actions take their names from state valuations and choice labels, where those were built.
    """
    if not getattr(built, "is_sparse_model", False):
        raise UsageError(f"Expected a sparse model from stormpy, not {type(built).__name__}.")
    source = Source("<storm>")
    criterion = criterion_for(
        CriterionChoice(discount, horizon, average), source, minimize=minimize
    )
    return read_built(built, reward, criterion, source, limits)


def read_built(
    built: Any, reward: str | None, criterion: Criterion, source: Source, limits: Limits
) -> Model:
    kind = built.model_type.name
    if kind not in KINDS or built.supports_parameters or built.supports_uncertainty:
        what = f"a {kind}" if kind not in KINDS else "a model with parameters or intervals"
        raise failure(source, "model-kind", f"This is {what}; mdpspec reads MDPs and DTMCs.")
    size = built.nr_transitions
    refuse_above(limits, "outcomes", size, f"The model has {size:,} transitions.", source)
    matrix, count = built.transition_matrix, built.nr_states
    choice_starts = np.array(
        [*map(matrix.get_row_group_start, range(count)), matrix.nr_rows], np.int32
    )
    owners = owners_of(choice_starts)
    rewards = criterion.sign * _rewards(built, reward, owners, source) + 0.0
    action_names, actions = _actions(built, choice_starts)
    start = np.zeros(count)
    start[built.initial_states if built.labeling.contains_label("init") else []] = 1
    frame = Frame(
        criterion=criterion,
        states=_states(built),
        actions=list(map(Action, action_names)),
        start_probabilities=start / start.sum() if start.any() else None,
        source=source,
        limits=limits,
        notes=(POMDP_NOTE,) if kind == "POMDP" else (),
    )
    starts, targets, chances = _entries(matrix)
    order = np.lexsort((actions, owners))
    entries = entries_of(starts, order)
    transitions = Transitions(
        choice_states=owners,
        choice_actions=actions[order],
        choice_rewards=rewards[order],
        outcome_starts=starts_of(np.diff(starts)[order]),
        targets=targets[entries],
        probabilities=chances[entries],
    )
    return assemble(frame, transitions)


def _entries(matrix: Any) -> tuple[Indices, Indices, Floats]:
    lengths = np.fromiter(map(len, map(matrix.get_row, range(matrix.nr_rows))), np.int64)
    pairs = ((entry.column, float(entry.value)) for entry in matrix)
    entries = np.fromiter(pairs, [("target", np.int32), ("chance", float)], int(lengths.sum()))
    return starts_of(lengths), entries["target"], entries["chance"]


def _rewards(built: Any, name: str | None, owners: Indices, source: Source) -> Floats:
    models = built.reward_models
    listed = ", ".join(f"`{each}`" for each in sorted(models))
    if not models:
        raise failure(source, "no-reward", "The model has no rewards.", "Add a reward model.")
    if name is None and len(models) > 1:
        message = f"The model has several reward models: {listed}."
        raise failure(
            source, "no-reward", message, "Choose one with `--reward NAME`, or `reward=`."
        )
    if name is not None and name not in models:
        hint = did_you_mean(name, models, f"It has: {listed}.")
        raise UsageError(f"The model has no reward model `{name}`. {hint}")
    chosen = next(iter(models.values())) if name is None else models[name]
    rewards = np.zeros(len(owners))
    if chosen.has_state_rewards:
        rewards += np.fromiter(map(float, chosen.state_rewards), float)[owners]
    if chosen.has_state_action_rewards:
        rewards += np.fromiter(map(float, chosen.state_action_rewards), float)
    if chosen.has_transition_rewards:
        for row in range(len(owners)):
            paid = {
                each.column: float(each.value) for each in chosen.transition_rewards.get_row(row)
            }
            moves = built.transition_matrix.get_row(row)
            rewards[row] += sum(float(each.value) * paid.get(each.column, 0) for each in moves)
    return rewards


def _states(built: Any) -> States:
    if built.has_state_valuations():
        valuations = built.state_valuations
        # Real variables are never part of a state: JANI keeps its rewards in them.
        variables = [
            each for each in valuations.get_all_variables() if not each.has_rational_type()
        ]
        variables.sort(key=lambda variable: variable.name)
        columns = [
            _assignments(each.name, valuations.get_values_states(each)) for each in variables
        ]
        columns = [each for each in columns if not _is_only_location(each)]
        names = list(map(", ".join, zip(*columns, strict=True)))
        if len(set(names)) == built.nr_states:
            return ListedStates(names)
    return NumberedStates(built.nr_states)


def _is_only_location(assignments: list[str]) -> bool:
    """Storm adds a variable for the location of each JANI automaton, even if it has just one."""
    return assignments[0].startswith("_loc_") and len(set(assignments)) == 1


def _assignments(name: str, values: Sequence[Any]) -> list[str]:
    texts = {value: f"{name}={written(value)}" for value in set(values)}
    return [texts[value] for value in values]


def _actions(built: Any, starts: Indices) -> tuple[list[str], Indices]:
    """A choice is named by its label, or its place in the state. A repeated label gets a count."""
    labels = np.full(starts[-1], "", object)
    for label in sorted(built.choice_labeling.get_labels()) if built.has_choice_labeling() else ():
        own = list(built.choice_labeling.get_choices(label))
        labels[own] = [f"{other}+{label}" if other else label for other in labels[own]]
    numbers: dict[str, int] = {}
    actions = []
    for first, stop in pairwise(starts.tolist()):
        taken: set[str] = set()
        for place, label in enumerate(labels[first:stop].tolist()):
            name = unused_name(label or str(place), taken)
            taken.add(name)
            actions.append(numbers.setdefault(name, len(numbers)))
    return list(numbers), np.array(actions, np.int32)
