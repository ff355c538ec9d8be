"""How near to optimal counts as optimal."""

import numpy as np

from mdpspec.model.model import Model

DEFAULT_TOLERANCE = 1e-6


def default_tolerance(model: Model) -> float:
    """1e-6, times the largest reward or terminal value if that is below 1."""
    endings = model.final_values if model.criterion.kind == "horizon" else model.terminal_values
    paid = [model.choice_rewards, model.outcome_rewards]
    if not model.criterion.average:
        paid.append(endings)
    largest = max(max(np.max(each, initial=0.0), -np.min(each, initial=0.0)) for each in paid)
    return DEFAULT_TOLERANCE * float(min(largest, 1.0) or 1.0)
