"""The proof of an answer, from the Bellman residual of its values. See docs/proofs.md."""

from dataclasses import dataclass, replace

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.approach import with_progress
from mdpspec.solvers.lookahead import Lookahead, look_ahead
from mdpspec.solvers.rounding import ROUNDOFF, UNDERFLOW, complement, rounded_up
from mdpspec.solvers.ties import rank


@dataclass(frozen=True, eq=False, kw_only=True)
class Proof:
    """What one lookahead from some values shows, however they were found."""

    lookahead: Lookahead
    values: Floats  # one backup on from those that were checked
    choices: Indices
    tied: Flags
    error_bound: float
    loss_bound: float

    leads: Floats  # how far each state's best choice is ahead of the next
    noise: Floats  # how much of its value may be rounding
    moving: Flags  # where the backup changed more than that

    def meets(self, tolerance: float) -> bool:
        return max(self.error_bound, self.loss_bound) <= tolerance

    def open_calls(self) -> Flags:
        """The states where more work might turn an arrow or reveal a tie."""
        return self.moving & (self.leads <= 2 * self.error_bound)


def check(model: Model, values: Floats, tie_loss: float, sizes: Floats | None = None) -> Proof:
    """If a backup moves every value by between `low` and `high`, all later ones together move it
    by `discount / (1 - discount)` times that. The same holds for a policy's own backup.

    Ties may cost `tie_loss` in all. `sizes` replace the choices' own in judging them.
    """
    discount, stopping = model.criterion.discount, complement(model.criterion.discount)
    lookahead = look_ahead(model, values)
    ranking = ties = rank(model, lookahead, tie_loss * stopping)
    if sizes is not None:
        ties = rank(model, replace(lookahead, sizes=sizes), tie_loss * stopping)
    choices = with_progress(model, ties.choices, ties.tied, model.is_terminal)

    moves = ranking.values - values
    lengths = np.abs(moves)
    doubts = ranking.errors + 2 * ROUNDOFF * lengths
    low, high = float((moves - doubts).min()), float((moves + doubts).max())
    rounding = float(ranking.errors.max())
    shortfall = rounding + _shortfall(lookahead, ranking.values, choices)
    return Proof(
        lookahead=lookahead,
        values=ranking.values,
        choices=choices,
        tied=ties.tied,
        error_bound=rounded_up(rounding + discount * max(high, -low) / stopping),
        loss_bound=rounded_up((discount * (high - low) + shortfall) / stopping),
        leads=ties.leads,
        noise=ties.errors,
        moving=lengths > ties.errors,
    )


def _shortfall(lookahead: Lookahead, best: Floats, choices: Indices) -> float:
    """The most by which the exact value of a policy's choice lies below `best`."""
    acting = choices >= 0
    taken = choices[acting]
    gaps = best[acting] - lookahead.choice_values.take(taken)
    gaps += lookahead.rounding * lookahead.sizes.take(taken)
    return float(gaps.max(initial=0.0)) + UNDERFLOW
