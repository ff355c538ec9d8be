"""The proof of an answer, from the Bellman residual of its values."""

from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.solvers.lookahead import Lookahead, look_ahead
from mdpspec.solvers.rounding import complement, rounded_up
from mdpspec.solvers.ties import Ranking, rank


@dataclass(frozen=True, eq=False)
class Proof:
    """What one lookahead from some values shows, however they were found."""

    lookahead: Lookahead
    ranking: Ranking
    error_bound: float  # of `ranking.values`
    loss_bound: float  # of any policy of tied choices


def check(model: Model, values: Floats, tolerance: float) -> Proof:
    """If a backup moves each value by `low` to `high`, all later ones together move it by
    `discount / (1 - discount)` times that at most. The same holds for a policy's own backup.
    """
    discount, stopping = model.criterion.discount, complement(model.criterion.discount)
    lookahead = look_ahead(model, values)
    ranking = rank(model, lookahead, widest=tolerance * stopping / 4)
    residuals = ranking.values - values
    spread = ranking.errors + rounded_up(1) * np.abs(residuals) - np.abs(residuals)
    low, high = (residuals - spread).min(), (residuals + spread).max()
    error = rounded_up(ranking.errors.max() + discount * max(high, -low) / stopping)
    tied = np.flatnonzero(ranking.tied)
    owners = model.choice_states[tied]
    gaps = ranking.values[owners] - lookahead.choice_values[tied]
    shortfall = np.max(gaps + lookahead.rounding * lookahead.sizes[tied], initial=0.0)
    loss = rounded_up((discount * (high - low) + shortfall + ranking.errors.max()) / stopping)
    return Proof(lookahead, ranking, error, loss)
