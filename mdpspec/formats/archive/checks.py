"""All that `Model` promises of its arrays. Kernels index with them unchecked."""

from collections.abc import Iterator, Sequence

import numpy as np

from mdpspec.formats.common import Numbers
from mdpspec.model.arrays import Floats, Indices, owners_of
from mdpspec.model.model import Model
from mdpspec.model.names import ListedStates, VariableStates

# A model's probabilities are already rescaled, so only rounding may be left.
ROUNDING = 4 * np.finfo(float).eps

Claims = Iterator[tuple[object, str]]  # whether each holds, and the fault if it does not


def first_fault(model: Model, policies: Sequence[Indices]) -> str | None:
    """Each check relies on those before it, so none runs after the first fault."""
    checks = [
        _sizes(model),
        _indices(model),
        _numbers(model),
        _names(model),
        _policies(model, policies),
    ]
    return next((fault for check in checks for holds, fault in check if not holds), None)


def _are_starts(starts: Indices, total: int) -> bool:
    return bool(
        len(starts) and starts[0] == 0 and starts[-1] == total and np.all(starts[1:] >= starts[:-1])
    )


def _are_below(numbers: Numbers, stop: int) -> bool:
    return not len(numbers) or (int(numbers.min()) >= 0 and int(numbers.max()) < stop)


def _sizes(model: Model) -> Claims:
    outcomes = len(model.outcome_targets)
    totals = {
        "choice_starts": model.choice_count,
        "outcome_starts": outcomes,
        "layer_starts": model.node_count,
    }
    for name, total in totals.items():
        yield _are_starts(getattr(model, name), total), f"`{name}` does not rise from 0 to {total}"
    yield model.state_count > 0, "it has no states"
    yield np.diff(model.outcome_starts).all(), "a chance node has no outcomes"
    for size, names in [
        (model.choice_count, ["choice_rewards", "choice_nodes"]),
        (outcomes, ["outcome_probabilities"]),
        (outcomes if len(model.outcome_rewards) else 0, ["outcome_rewards"]),
        (model.state_count, ["states", "start_probabilities", "terminal_values", "final_values"]),
    ]:
        for name in names:
            yield len(getattr(model, name)) == size, f"`{name}` does not have {size} entries"


def _indices(model: Model) -> Claims:
    count, targets = model.state_count, model.outcome_targets
    stops = {
        "choice_actions": len(model.actions),
        "choice_nodes": model.node_count,
        "outcome_targets": count + model.node_count,
    }
    for name, stop in stops.items():
        yield _are_below(getattr(model, name), stop), f"`{name}` has a number that is out of range"
    onward = np.flatnonzero(targets >= count)
    layers = np.searchsorted(model.outcome_starts[model.layer_starts], onward, side="right")
    yield (
        np.all(targets[onward] - count >= model.layer_starts[layers]),
        "a chance node leads backwards",
    )
    pairs = owners_of(model.choice_starts) * np.int64(len(model.actions)) + model.choice_actions
    yield np.diff(np.sort(pairs, kind="stable")).all(), "a state offers an action twice"


def _total_one(chances: Floats, starts: Indices) -> bool:
    totals = np.add.reduceat(chances, starts[:-1])
    return bool(np.all(np.abs(totals - 1) <= ROUNDING * (np.diff(starts) + 4)))


def _numbers(model: Model) -> Claims:
    for name in ("choice_rewards", "outcome_rewards", "terminal_values", "final_values"):
        yield np.isfinite(getattr(model, name)).all(), f"`{name}` has a number that is not finite"
    chances, start = model.outcome_probabilities, model.start_probabilities
    yield np.all((chances > 0) & (chances < 2)), "an outcome's probability is out of range"
    yield _total_one(chances, model.outcome_starts), "a chance node's probabilities do not total 1"
    yield np.all((start >= 0) & (start < 2)), "a start probability is out of range"
    yield _total_one(start, np.array([0, len(start)], np.int32)), "the start does not total 1"
    is_fit = model.terminal_values == model.final_values * model.is_terminal
    yield is_fit.all(), "`terminal_values` do not match the terminal states"


def _names(model: Model) -> Claims:
    states = model.states
    if isinstance(states, ListedStates):
        yield len(set(states)) == len(states), "two states have one name"
    if isinstance(states, VariableStates):
        is_tied = np.ones(max(states.row_count - 1, 0), bool)
        for slot, domain in zip(states.positions, states.slot_domains, strict=True):
            yield len(slot) == states.row_count, "the variables differ in length"
            yield _are_below(slot, len(domain)), "a variable lies outside its domain"
            yield not np.any(is_tied & (slot[1:] < slot[:-1])), "the states are out of order"
            is_tied &= slot[1:] == slot[:-1]
        yield not is_tied.any(), "two states have one name"


def _policies(model: Model, policies: Sequence[Indices]) -> Claims:
    for choices in policies:
        yield len(choices) == model.state_count, "a policy does not cover the states"
        is_offered = (model.choice_starts[:-1] <= choices) & (choices < model.choice_starts[1:])
        yield (
            np.where(model.is_terminal, choices == -1, is_offered).all(),
            "a policy takes a choice that is not offered",
        )
