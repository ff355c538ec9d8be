"""Whether to start from a policy that another method found."""

import numpy as np

from mdpspec.model.arrays import Indices
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Estimate
from mdpspec.solvers.rounding import largest
from mdpspec.solvers.undiscounted.equations import MOST_DENSE_UNKNOWNS
from mdpspec.solvers.undiscounted.process import at

WIDEST_RESIDUAL = 1e-4  # as a share of the largest reward or terminal value


def trusted(model: Model, guess: Estimate | None) -> Indices | None:
    """In a large model a half-learned policy wanders for so long that it costs more to evaluate
    than a fresh start does. So there the guess's values must fit its choices.
    """
    if guess is None:
        return None
    values = guess.state_biases if model.criterion.average else guess.state_values
    if values is None or model.state_count <= MOST_DENSE_UNKNOWNS:
        return guess.choices
    is_judged = np.isfinite(values) & (guess.choices >= 0)
    values = np.where(np.isfinite(values), values, 0.0)
    residuals = at(model.expected_rewards + expected(model, values), guess.choices) - values
    if model.criterion.average:
        residuals -= guess.state_values
    scale = max(largest(model.expected_rewards), largest(model.terminal_values))
    return guess.choices if largest(residuals[is_judged]) <= WIDEST_RESIDUAL * scale else None
