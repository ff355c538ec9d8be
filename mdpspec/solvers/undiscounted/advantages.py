"""What each choice adds to a vector of values: reward, plus mean next value, less present value.

The sum runs over differences of values, never the values themselves. So its rounding error is in
proportion to one step, not to the total, and a chance of 1e-20 still counts beside a chance of 1.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Unsigned
from mdpspec.solvers.rounding import ROUNDOFF
from mdpspec.solvers.slices import in_slices, unsigned
from mdpspec.solvers.ties import TIE_WIDTH
from mdpspec.solvers.undiscounted.process import Process

# A node's mean is an anchor, the value of a likely state, plus an offset.
ANCHOR, OFFSET, ERROR, SIZE = range(4)


class Advantages(NamedTuple):
    amounts: Floats
    errors: Floats  # a bound on the rounding of each amount, with the uncertainty of its reward
    widths: Floats  # how far an amount may be off if the values are rounded too


@kernel
def _average_nodes(
    starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    values: Floats,
    nodes: Floats,
    first: int,
    last: int,
) -> None:
    count = len(values)
    for node in range(first, last):
        likeliest, most = np.int64(0), 0.0
        for outcome in range(starts[node], starts[node + 1]):
            if probabilities[outcome] > most:
                likeliest, most = np.int64(targets[outcome]), probabilities[outcome]
        anchor = values[likeliest] if likeliest < count else nodes[likeliest - count, ANCHOR]
        offset = spread = error = size = 0.0
        for outcome in range(starts[node], starts[node + 1]):
            target, chance = targets[outcome], probabilities[outcome]
            if target < count:
                value = values[target]
            else:
                later = np.int64(target) - count
                value = nodes[later, ANCHOR]
                offset += chance * nodes[later, OFFSET]
                spread += chance * abs(nodes[later, OFFSET])
                error += chance * nodes[later, ERROR]
                size += chance * nodes[later, SIZE]
            offset += chance * (value - anchor)
            spread += chance * abs(value - anchor)
            size += chance * max(abs(value), abs(anchor)) * (value != anchor)
        # The sum rounds, and the probabilities may miss a total of 1 by as much again.
        error += ROUNDOFF * (3 * np.int64(starts[node + 1] - starts[node]) + 4) * spread
        nodes[node, ANCHOR], nodes[node, OFFSET] = anchor, offset
        nodes[node, ERROR], nodes[node, SIZE] = error, size


@kernel
def _compare(
    starts: Unsigned,
    choice_nodes: Unsigned,
    rewards: Floats,
    reward_errors: Floats,
    values: Floats,
    nodes: Floats,
    amounts: Floats,
    errors: Floats,
    widths: Floats,
    first: int,
    last: int,
) -> None:
    for state in range(first, last):
        value = values[state]
        for choice in range(starts[state], starts[state + 1]):
            node, reward = choice_nodes[choice], rewards[choice]
            anchor, offset = nodes[node, ANCHOR], nodes[node, OFFSET]
            amounts[choice] = reward + (anchor - value) + offset
            spread = abs(reward) + abs(anchor - value) + abs(offset)
            errors[choice] = reward_errors[choice] + nodes[node, ERROR] + 5 * ROUNDOFF * spread
            size = nodes[node, SIZE] + max(abs(anchor), abs(value)) * (anchor != value)
            widths[choice] = errors[choice] + TIE_WIDTH / 4 * (abs(reward) + size)


def advantages(process: Process, values: Floats) -> Advantages:
    model = process.model
    nodes = np.empty((model.node_count, 4))
    outcomes = unsigned(model.outcome_starts), unsigned(model.outcome_targets)
    average = partial(_average_nodes, *outcomes, model.outcome_probabilities, values, nodes)
    for last, first in pairwise(model.layer_starts[::-1].tolist()):
        in_slices(average, model.outcome_starts, first, last)
    found = Advantages(*(np.empty(model.choice_count) for _ in Advantages._fields))
    choices = unsigned(model.choice_starts), unsigned(model.choice_nodes)
    compare = partial(_compare, *choices, process.rewards, process.errors, values, nodes, *found)
    in_slices(compare, model.choice_starts, 0, model.state_count)
    return found
