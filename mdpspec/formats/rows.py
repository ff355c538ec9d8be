"""A matrix with one row a choice, as a model; and the checks on callers' arrays."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mdpspec.diagnostics import Source, UsageError, counted
from mdpspec.formats.common import Numbers, idle_notes, refuse_above
from mdpspec.limits import LARGEST_INDEX, Limits
from mdpspec.model.arrays import Flags, Floats, owners_of
from mdpspec.model.assemble import Frame, Transitions, assemble
from mdpspec.model.criterion import Criterion
from mdpspec.model.model import Model
from mdpspec.model.names import Action, ListedStates, NumberedStates, composed

SOURCE = Source("<arrays>")


class Rows(NamedTuple):
    states: Numbers
    actions: Numbers
    chances: Any  # in compressed rows
    rewards: Any  # one for each row, or a matrix shaped like `chances`
    place: Callable[[int], str]


class Naming(NamedTuple):
    states: Sequence[object] | None
    actions: Sequence[object] | None
    start: ArrayLike | None
    notes: tuple[str, ...] = ()


def floats(value: Any, name: str) -> Floats:
    with suppress(ValueError, TypeError):
        array = np.asarray(value)
        if array.dtype == object:  # pymdptoolbox keeps its matrices in such arrays
            return np.array(array.tolist(), np.float64)
        if array.dtype.kind in "biuf":
            return array.astype(np.float64, copy=False)
    raise UsageError(f"`{name}` must be an array of real numbers, with rows of equal length.")


def real_array(value: Any, name: str) -> Any:
    """A sparse array as it is, and anything else as dense floats."""
    is_sparse: bool = sparse.issparse(value)
    return value if is_sparse and value.dtype.kind in "biuf" else floats(value, name)


def wholes(value: ArrayLike, name: str, count: int, stop: int = LARGEST_INDEX) -> Numbers:
    numbers = floats(value, name)
    if numbers.shape != (count,):
        raise UsageError(
            f"`{name}` must have shape ({count},), one for each row, not {numbers.shape}."
        )
    for row in np.flatnonzero(
        ~((numbers >= 0) & (numbers < stop) & (numbers == np.floor(numbers)))
    ):
        raise UsageError(
            f"`{name}[{row}]` is {numbers[row]:g}, not a whole number from 0 to {stop - 1}."
        )
    return numbers.astype(np.int64)


def matrix(value: Any, name: str) -> Any:
    array = real_array(value, name)
    if array.ndim != 2:
        raise UsageError(f"`{name}` must be a matrix, not of shape {array.shape}.")
    return sparse.csr_array(array, dtype=np.float64)


def assemble_rows(rows: Rows, criterion: Criterion, naming: Naming, limits: Limits) -> Model:
    count = rows.chances.shape[1]
    refuse_above(limits, "states", count, f"The model has {count:,} states.", SOURCE)
    states = (
        NumberedStates(count)
        if naming.states is None
        else ListedStates(_names(naming.states, "states", count, count))
    )
    actions, rows = _actions(rows, naming.actions)
    transitions = _transitions(rows, criterion.sign)
    frame = Frame(
        criterion=criterion,
        states=states,
        actions=actions,
        start_probabilities=_start(naming.start, count),
        source=SOURCE,
        limits=limits,
        notes=(*naming.notes, *_void_notes(rows), *idle_notes(states, transitions.choice_states)),
    )
    return assemble(frame, transitions)


def _names(given: Sequence[object], noun: str, least: int, most: float) -> list[str]:
    names = list(map(composed, given))
    if not least <= len(names) <= most:
        raise UsageError(f"`{noun}` must have {counted(least, 'name')}, not {len(names):,}.")
    for name, uses in Counter(names).items():
        if uses > 1:
            raise UsageError(f"`{noun}` has the name `{name}` twice.")
    return names


def _actions(rows: Rows, given: Sequence[object] | None) -> tuple[list[Action], Rows]:
    count = int(rows.actions.max(initial=-1)) + 1
    if given is not None:
        return list(map(Action, _names(given, "actions", count, np.inf))), rows
    if count <= len(rows.actions):
        return [Action(str(number)) for number in range(count)], rows
    used, actions = np.unique(rows.actions, return_inverse=True)
    return [Action(str(number)) for number in used.tolist()], rows._replace(actions=actions)


def _start(start: ArrayLike | None, count: int) -> Floats | None:
    chances = None if start is None else floats(start, "start")
    if chances is not None and chances.shape != (count,):
        raise UsageError(f"`start` must have shape ({count},), a probability for each state.")
    return chances


def _transitions(rows: Rows, sign: float) -> Transitions:
    is_by_outcome = rows.rewards.ndim == 2
    paid = np.zeros(len(rows.states)) if is_by_outcome else sign * rows.rewards + 0.0
    kept = _offered_in_order(rows, paid)
    is_whole = len(kept) == len(paid) and np.all(kept[1:] > kept[:-1])
    chances = rows.chances if is_whole else rows.chances[kept]
    later = np.zeros(0)
    if is_by_outcome and chances.nnz:
        table = matrix(rows.rewards, "rewards") if sparse.issparse(rows.rewards) else rows.rewards
        later = sign * table[kept[owners_of(chances.indptr)], chances.indices] + 0.0
    return Transitions(
        choice_states=rows.states[kept],
        choice_actions=rows.actions[kept],
        choice_rewards=paid[kept],
        outcome_starts=chances.indptr,
        targets=chances.indices,
        probabilities=chances.data,
        rewards=later,
        choice_place=lambda choice: rows.place(int(kept[choice])),
        outcome_place=lambda outcome: rows.place(
            int(kept[np.searchsorted(chances.indptr, outcome, "right") - 1])
        ),
    )


def _offered_in_order(rows: Rows, rewards: Floats) -> Numbers:
    pairs = rows.states * (int(rows.actions.max(initial=0)) + 1) + rows.actions
    order = np.argsort(pairs, kind="stable")
    for rank in np.flatnonzero(np.diff(pairs[order]) == 0):
        first, second = (rows.place(int(row)) for row in order[rank : rank + 2])
        raise UsageError(f"One state and action have both {first} and {second}.")
    is_offered: Flags = ~_is_void(rows) & (rewards != -np.inf)
    return order[is_offered[order]]


def _is_void(rows: Rows) -> Flags:
    is_empty: Flags = np.diff(rows.chances.indptr) == 0
    return is_empty if rows.rewards.ndim == 2 else is_empty & (rows.rewards == 0)


def _void_notes(rows: Rows) -> Iterator[str]:
    if len(void := np.flatnonzero(_is_void(rows))):
        count, first = counted(len(void), "row"), rows.place(int(void[0]))
        yield f"Taken as unavailable, for being all 0: {count}, starting with {first}."
