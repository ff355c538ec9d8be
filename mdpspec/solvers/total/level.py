"""Find the choices that pay, on every outcome, just the value that they give up."""

from itertools import pairwise

import numpy as np

from mdpspec.model.arrays import Flags, Floats
from mdpspec.model.model import Model

WIDEST_MISS = 2.0**-43  # as a share of the most that the choice may pay


def level_choices(model: Model, values: Floats) -> Flags:
    """Rewards for coming closer are such. Their sum depends only on where a path ends, so their
    rounding does not add up however long it is. No outcome is too rare to be looked at.
    """
    own, zeros = values[model.choice_states], np.zeros(model.state_count)
    misses = [_extremes(model, values, pick) - own for pick in (np.minimum, np.maximum)]
    payments = [_extremes(model, zeros, pick) for pick in (np.minimum, np.maximum)]
    is_level: Flags = np.abs(misses).max(axis=0) <= WIDEST_MISS * np.abs(payments).max(axis=0)
    return is_level


def _extremes(model: Model, values: Floats, pick: np.ufunc) -> Floats:
    """For each choice, the least or the most of a step's reward plus the value after it."""
    values = np.append(values, np.empty(model.node_count))
    nodes = values[model.state_count :]
    for last, first in pairwise(model.layer_starts[::-1]):
        starts = model.outcome_starts[first : last + 1]
        outcomes = slice(starts[0], starts[-1])
        paid = model.outcome_rewards[outcomes] if len(model.outcome_rewards) else 0.0
        totals = paid + values[model.outcome_targets[outcomes]]
        nodes[first:last] = pick.reduceat(totals, starts[:-1] - starts[0])
    return model.choice_rewards + nodes[model.choice_nodes]
