"""Advantages to twice the usual precision, from Knuth's exact sum and Dekker's exact product.

A model whose rewards are the advantages over some values has the same best policies, and its
values are what those lack. They are small numbers, so solving it wins back lost digits.
"""

from dataclasses import replace

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.lookahead import Lookahead
from mdpspec.solvers.rounding import ROUNDOFF, UNDERFLOW, reading_error
from mdpspec.solvers.slices import in_slices

SPLITTER = 2.0**27 + 1


@kernel
def _sum(left: float, right: float) -> tuple[float, float]:
    """The rounded sum, and what rounding took from it."""
    total = left + right
    share = total - left
    return total, (left - (total - share)) + (right - share)


@kernel
def _product(left: float, right: float) -> tuple[float, float]:
    """The rounded product, and what rounding took from it."""
    left_high = SPLITTER * left - (SPLITTER * left - left)
    right_high = SPLITTER * right - (SPLITTER * right - right)
    left_low, right_low, total = left - left_high, right - right_high, left * right
    rest = left_high * right_high - total + left_high * right_low + left_low * right_high
    return total, rest + left_low * right_low


@kernel
def _discount(values: Floats, discount: float, error: float, highs: Floats, lows: Floats) -> None:
    for state in range(len(values)):
        highs[state], rest = _product(discount, values[state])
        lows[state] = rest + error * values[state]


@kernel
def _average(
    starts: Indices,
    targets: Indices,
    probabilities: Floats,
    rewards: Floats,
    highs: Floats,
    lows: Floats,
    first: int,
    last: int,
) -> None:
    state_count = len(highs) - (len(starts) - 1)
    for node in range(first, last):
        high = low = total = total_low = 0.0
        for outcome in range(starts[node], starts[node + 1]):
            target, probability = targets[outcome], probabilities[outcome]
            value, value_low = _sum(highs[target], rewards[outcome] if len(rewards) else 0.0)
            term, term_low = _product(probability, value)
            high, carry = _sum(high, term)
            low += carry + term_low + probability * (value_low + lows[target])
            total, carry = _sum(total, probability)
            total_low += carry
        excess = (total - 1) + total_low
        highs[state_count + node] = high
        lows[state_count + node] = (low - high * excess) / total


@kernel
def _subtract(
    starts: Indices,
    nodes: Indices,
    rewards: Floats,
    values: Floats,
    highs: Floats,
    lows: Floats,
    advantages: Floats,
) -> None:
    for state in range(len(values)):
        for choice in range(starts[state], starts[state + 1]):
            node = len(values) + nodes[choice]
            rise, low = _sum(highs[node], -values[state])
            high, carry = _sum(rise, rewards[choice])
            advantages[choice] = high + (low + carry + lows[node])


def shaped(model: Model, values: Floats, lookahead: Lookahead) -> tuple[Model, float]:
    """The model of what `values` lack, and how far its rewards may be off beyond their last digit.

    `lookahead` is from these values, or from any that are close to them.
    """
    discount = float(model.criterion.discount)
    highs, lows = np.empty((2, model.state_count + model.node_count))
    _discount(values, discount, reading_error(discount), highs, lows)
    outcomes = (model.outcome_targets, model.outcome_probabilities, model.outcome_rewards)

    def average(first: int, last: int) -> None:
        _average(model.outcome_starts, *outcomes, highs, lows, first, last)

    bounds = model.layer_starts.tolist()
    for layer in reversed(range(len(bounds) - 1)):
        in_slices(average, model.outcome_starts, bounds[layer], bounds[layer + 1])
    advantages = np.empty(model.choice_count)
    choices = model.choice_starts, model.choice_nodes, model.choice_rewards
    _subtract(*choices, values, highs, lows, advantages)

    errors = 16 * lookahead.rounding**2 * (lookahead.sizes + np.abs(values)[model.choice_states])
    error = errors.max(initial=0.0, where=errors > ROUNDOFF * np.abs(advantages))
    nothing = np.zeros(model.state_count)
    remainder = replace(
        model, choice_rewards=advantages, outcome_rewards=nothing[:0], terminal_values=nothing
    )
    return remainder, float(error) + UNDERFLOW
