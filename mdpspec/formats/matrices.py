"""Arrays in pymdptoolbox's and QuantEcon's layouts, dense or sparse, both ways."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse as scipy_sparse

from mdpspec.diagnostics import UsageError
from mdpspec.formats import encodings
from mdpspec.formats.common import Numbers, counting, criterion_for, refuse_above
from mdpspec.formats.rows import SOURCE, Naming, Rows, assemble_rows, matrix, real_array, wholes
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.arrays import Floats, owners_of
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.model import Model

LAYOUTS = {"toolbox": "(A, S, S)", "quantecon": "(S, A, S)"}


class Pairs(NamedTuple):
    """One row a choice, in the order of the arguments of `from_pairs`."""

    state_of_row: Numbers
    transitions: scipy_sparse.csr_array
    rewards: Floats
    action_of_row: Numbers


def from_pairs(
    state_of_row: ArrayLike,
    transitions: Any,
    rewards: Any,
    action_of_row: ArrayLike | None = None,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool = False,
    states: Sequence[object] | None = None,
    actions: Sequence[object] | None = None,
    start: ArrayLike | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """A model from one row of `transitions`, shaped (L, S), for each pair of a state and an action.

    `rewards` is (L,), or (L, S) for a reward on each outcome; with `minimize` it holds costs. By
    default a state's actions are numbered in the order of its rows. A state without is terminal.
    """
    criterion = criterion_for(
        CriterionChoice(discount, horizon, average), SOURCE, minimize=minimize
    )
    chances = matrix(transitions, "transitions")
    count = chances.shape[0]
    paid = real_array(rewards, "rewards")
    if paid.shape not in {(count,), chances.shape}:
        raise UsageError(
            f"`rewards` must have shape ({count},) or {chances.shape}, not {paid.shape}."
        )
    owners = wholes(state_of_row, "state_of_row", count, stop=chances.shape[1])
    chosen = (
        _ranks(owners) if action_of_row is None else wholes(action_of_row, "action_of_row", count)
    )
    rows = Rows(owners, chosen, chances, paid, lambda row: f"row {row} of `transitions`")
    return assemble_rows(rows, criterion, Naming(states, actions, start), limits)


def _ranks(owners: Numbers) -> Numbers:
    """For each row, how many rows above it have the same state."""
    ranks = np.empty_like(owners)
    ranks[np.argsort(owners, kind="stable")] = counting(np.bincount(owners))
    return ranks


def from_arrays(
    transitions: Any,
    rewards: Any,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    minimize: bool = False,
    layout: str | None = None,
    states: Sequence[object] | None = None,
    actions: Sequence[object] | None = None,
    start: ArrayLike | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """A model from `transitions` shaped (A, S, S), or a list of A matrices that may be sparse.

    QuantEcon's (S, A, S) is told by its shape; where S equals A, say `layout="quantecon"`.
    `rewards` is (S, A), (S,), or shaped like `transitions`; with `minimize` it holds costs.
    An action is unavailable where its reward is -inf (its cost inf), or its row and reward are 0.
    """
    criterion = criterion_for(
        CriterionChoice(discount, horizon, average), SOURCE, minimize=minimize
    )
    chances, shape = _stacked(transitions, "transitions")
    by_state = _is_by_state(shape, layout)
    outer, inner = np.divmod(np.arange(chances.shape[0]), max(shape[1], 1))
    owners, chosen = (outer, inner) if by_state else (inner, outer)
    table_shape = (shape[2], shape[1 if by_state else 0])
    paid = _row_rewards(rewards, shape, table_shape, owners, chosen)
    rows = Rows(
        owners, chosen, chances, paid, lambda row: f"`transitions[{outer[row]}][{inner[row]}]`"
    )
    is_cube = layout is None and shape[0] == shape[1] > 1 and not _is_list_of_sparse(transitions)
    notes = ("There are as many actions as states: `transitions` is read as (A, S, S).",) * is_cube
    return assemble_rows(rows, criterion, Naming(states, actions, start, notes), limits)


def _is_by_state(shape: tuple[int, ...], layout: str | None) -> bool:
    fits = {"toolbox": shape[1] == shape[2], "quantecon": shape[0] == shape[2]}
    wanted = list(LAYOUTS) if layout is None else [_checked(layout)]
    if not any(fits[each] for each in wanted):
        shapes = " or ".join(LAYOUTS[each] for each in wanted)
        raise UsageError(f"`transitions` must have shape {shapes}, not {shape}.")
    return next(each for each in wanted if fits[each]) == "quantecon"


def _checked(layout: str) -> str:
    if layout not in LAYOUTS:
        raise UsageError(f"`layout` must be `toolbox` or `quantecon`, not {layout!r}.")
    return layout


def _is_list_of_sparse(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1
    )
    return is_list and any(map(scipy_sparse.issparse, value))


def _stacked(value: Any, name: str) -> tuple[Any, tuple[int, ...]]:
    """A stack of matrices as one sparse matrix, and the shape of the stack."""
    if _is_list_of_sparse(value):
        parts = [matrix(part, name) for part in value]
        if len({part.shape for part in parts}) > 1:
            raise UsageError(f"The matrices in `{name}` differ in shape.")
        return scipy_sparse.vstack(parts, format="csr"), (len(parts), *parts[0].shape)
    stack = real_array(value, name)
    if stack.ndim != 3:
        hint = "For one row a pair of a state and an action, use `from_pairs`."
        raise UsageError(f"`{name}` must have three dimensions, not shape {stack.shape}. {hint}")
    outer, inner, width = stack.shape
    return matrix(stack.reshape((outer * inner, width)), name), stack.shape


def _row_rewards(
    rewards: Any,
    shape: tuple[int, ...],
    table_shape: tuple[int, int],
    owners: Numbers,
    chosen: Numbers,
) -> Any:
    """One for each row, or a matrix with one for each outcome."""
    if _is_list_of_sparse(rewards):
        paid, found = _stacked(rewards, "rewards")
    else:
        paid = real_array(rewards, "rewards")
        found = paid.shape
    if found == shape:
        return paid.reshape((len(owners), shape[2]))
    if found in {table_shape, table_shape[:1]}:
        return _dense(paid)[(owners, chosen)[: len(found)]]
    raise UsageError(
        f"`rewards` must have shape {table_shape}, {table_shape[:1]} or {shape}, not {found}."
    )


def _dense(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else array.toarray()


def to_pairs(model: Model) -> Pairs:
    """QuantEcon's sparse form, with the model's own numbers for states and actions.

    Rewards are expected rewards; a cost is a negative one. A terminal state loops to itself at the
    reward that is worth its value. Under total reward none is, so it pays into an added last state.
    """
    flat = encodings.exportable(model)
    if model.criterion.kind == "total":
        flat = encodings.paid_out(flat)
    flat = encodings.merged(encodings.absorbing(flat))
    rows = (flat.outcome_probabilities, flat.outcome_targets, flat.outcome_starts)
    chances = scipy_sparse.csr_array(rows, shape=(flat.choice_count, flat.state_count), copy=True)
    return Pairs(
        owners_of(flat.choice_starts),
        chances,
        flat.expected_rewards.copy(),
        flat.choice_actions.copy(),
    )


def to_arrays(model: Model, *, layout: str = "toolbox", sparse: bool = False) -> tuple[Any, Floats]:
    """`transitions`, and `rewards` shaped (S, A), as in `to_pairs`.

    An unavailable action stays where it is, for a reward of -inf. With `sparse`, `transitions`
    is a list of A matrices.
    """
    if _checked(layout) == "quantecon" and sparse:
        raise UsageError("QuantEcon's sparse layout has one row a pair: use `to_pairs`.")
    action_count = max(len(model.actions), 1)
    size = model.state_count * action_count * (1 if sparse else model.state_count)
    cause = f"These arrays would have {size:,} entries; `to_pairs` makes smaller ones."
    refuse_above(model.limits, "outcomes", size, cause, model.source)
    pairs = to_pairs(model)
    row_count, count = pairs.transitions.shape
    rewards = np.full((count, action_count), -np.inf)
    rewards[pairs.state_of_row, pairs.action_of_row] = pairs.rewards
    rows = np.tile(row_count + np.arange(count), (action_count, 1))
    rows[pairs.action_of_row, pairs.state_of_row] = np.arange(row_count)
    with_loops = scipy_sparse.vstack(
        [pairs.transitions, scipy_sparse.eye_array(count)], format="csr"
    )
    if sparse:  # pymdptoolbox needs the older matrix class
        return [scipy_sparse.csr_matrix(with_loops[own]) for own in rows], rewards
    rows = rows.T if layout == "quantecon" else rows
    return with_loops[rows.ravel()].toarray().reshape((*rows.shape, count)), rewards
