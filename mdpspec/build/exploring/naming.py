"""From the words and labels of the search to the names of states and actions, and back."""

from collections.abc import Sequence

import numpy as np

from mdpspec.build.lowering.domains import StateLayout
from mdpspec.build.lowering.rules import Rules
from mdpspec.build.lowering.values import NUMBER
from mdpspec.build.machine import LOOKUP
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.names import Action, VariableStates


def sorted_states(words: Floats) -> Floats:
    if words.shape[1] == 1:
        return np.sort(words, axis=0)
    return words[np.lexsort(words.T[::-1])]


def states_of(layout: StateLayout, words: Floats) -> VariableStates:
    packing = layout.packing
    has_end = packing.sizes[0] > 1 and bool(words[-1, 0] >= packing.strides[0])
    positions = []
    for column, digits in zip(words[: len(words) - has_end].T, packing.words, strict=True):
        whole = column.astype(np.int64)
        for digit in filter(None, digits):
            size, stride = packing.sizes[digit], packing.strides[digit]
            places = (whole - layout.slots[digit - 1].first) // stride % size
            positions.append(places.astype(np.min_scalar_type(size - 1)))
    return VariableStates([domain.variable for domain in layout.domains], positions, has_end)


def words_of(layout: StateLayout, states: VariableStates) -> Floats:
    """Without `end`."""
    packing = layout.packing
    words = np.zeros((states.row_count, len(packing.words)))
    for column, digits in zip(words.T, packing.words, strict=True):
        for digit in filter(None, digits):
            places = states.positions[digit - 1].astype(np.int64) + layout.slots[digit - 1].first
            column += places * packing.strides[digit]
    return words


def action_of(rules: Rules, label: Sequence[float]) -> Action:
    """A label is the number of an action, then its arguments."""
    number = int(label[0])
    kinds = [argument.kind for argument in rules.chains[number].arguments]
    arguments = map(rules.context.plain, kinds, label[1:])
    return Action(rules.actions[number].name.text, tuple(arguments))


def declared_order(rules: Rules, labels: Floats) -> Indices:
    """The labels by action, then by arguments: numbers rising, and the others as first met."""
    keys = labels.copy()
    for number, chain in enumerate(rules.chains):
        for column, argument in enumerate(chain.arguments, 1):
            rows = np.flatnonzero(labels[:, 0] == number)
            if argument.term.operation == LOOKUP:
                ranks = {value: rank for rank, value in reversed([*enumerate(argument.term.table)])}
                keys[rows, column] = [ranks[value] for value in labels[rows, column].tolist()]
            elif argument.kind != NUMBER and argument.term.operands:
                _, firsts, inverse = np.unique(
                    labels[rows, column], return_index=True, return_inverse=True
                )
                keys[rows, column] = firsts[inverse]
    return np.lexsort(keys.T[::-1]).astype(np.int32)
