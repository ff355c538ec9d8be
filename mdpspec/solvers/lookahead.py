"""One step of lookahead, with a bound on its rounding: the ground of every proof.

It reads the model's own arrays and shares no code with the iterations that it judges.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.rounding import ROUNDOFF
from mdpspec.solvers.slices import in_slices, unsigned


@dataclass(frozen=True, eq=False)
class Lookahead:
    """Each choice's value is within `rounding * size + UNDERFLOW` of the exact one.

    Exact means in real arithmetic, with the probabilities of each node scaled to total 1.
    """

    choice_values: Floats
    sizes: Floats  # the same sums with every term made positive, so that nothing cancels
    rounding: float


@kernel
def _weigh_layer(
    starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    rewards: Floats,
    is_plain: bool,
    state_count: int,
    values: Floats,
    sizes: Floats,
    first: int,
    last: int,
) -> float:
    """Fill in these nodes, and return the most that one adds to the relative error."""
    rounding = 0.0
    for node in range(np.uint32(first), np.uint32(last)):
        mean = size = total = 0.0
        if is_plain:  # the same sums as below, at twice the speed
            for outcome in range(starts[node], starts[node + 1]):
                term = probabilities[outcome] * values[targets[outcome]]
                mean, size, total = mean + term, size + abs(term), total + probabilities[outcome]
        else:
            for outcome in range(starts[node], starts[node + 1]):
                target, probability = targets[outcome], probabilities[outcome]
                reward = rewards[outcome] if len(rewards) else 0.0
                later_size = abs(values[target]) if target < state_count else sizes[target]
                mean += probability * (reward + values[target])
                size += probability * (abs(reward) + later_size)
                total += probability
        values[state_count + node], sizes[state_count + node] = mean, size
        width = starts[node + 1] - starts[node]
        rounding = max(rounding, 2 * ROUNDOFF * width + abs(total - 1))
    return rounding


@kernel
def _weigh_choices(
    nodes: Unsigned,
    rewards: Floats,
    node_values: Floats,
    node_sizes: Floats,
    values: Floats,
    sizes: Floats,
) -> None:
    for choice in range(len(nodes)):
        values[choice] = rewards[choice] + node_values[nodes[choice]]
        sizes[choice] = abs(rewards[choice]) + node_sizes[nodes[choice]]


def look_ahead(model: Model, state_values: Floats) -> Lookahead:
    """The value of each choice, if the states are worth these finite values afterwards."""
    count = model.state_count
    values, sizes = np.empty(count + model.node_count), np.empty(count + model.node_count)
    np.multiply(state_values, model.criterion.discount, out=values[:count])
    weigh_layer = partial(
        _weigh_layer,
        unsigned(model.outcome_starts),
        unsigned(model.outcome_targets),
        model.outcome_probabilities,
        model.outcome_rewards,
        len(model.layer_starts) <= 2 and not len(model.outcome_rewards),
        count,
        values,
        sizes,
    )
    # One each for reading the discount, applying it, adding the reward, and using the bound.
    rounding = 4 * ROUNDOFF
    for first, last in reversed(list(pairwise(model.layer_starts.tolist()))):
        rounding += max(in_slices(weigh_layer, model.outcome_starts, first, last))
    nodes = values[count:], sizes[count:]
    choices = nodes if model.is_flat else np.empty((2, model.choice_count))
    _weigh_choices(unsigned(model.choice_nodes), model.choice_rewards, *nodes, *choices)
    return Lookahead(choices[0], choices[1], float(rounding) * 1.01)
