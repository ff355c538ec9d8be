"""What a learner knows at one moment: its table, and the greedy policy of that table."""

from dataclasses import dataclass, replace

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Estimate
from mdpspec.solvers.approach import with_progress
from mdpspec.solvers.learning.free_loops import pays_nothing
from mdpspec.solvers.lookahead import Lookahead
from mdpspec.solvers.ties import rank


@dataclass(frozen=True, eq=False, kw_only=True)
class Checkpoint(Estimate):
    tied: Flags
    updates: int
    episodes: int | None = None
    mean_return: float | None = None  # of the episodes since the last checkpoint
    trace: tuple[str, ...] = ()


def greedy(model: Model, table: Floats, updates: int) -> Checkpoint:
    """Take the first of the best actions in each state."""
    ranking = rank(model, Lookahead(choice_values=table, sizes=np.abs(table), rounding=0.0))
    return Checkpoint(
        choices=ranking.choices,
        state_values=ranking.values,
        choice_values=table,
        tied=ranking.tied,
        updates=updates,
    )


def progressing(model: Model, learned: Checkpoint) -> Checkpoint:
    """At discount 1 a value is earned only by moving on, so ties are broken towards an end.

    Where there is none to reach, they go to a state that pays something, or that is worth 0.
    """
    if model.criterion.kind != "total":
        return learned
    from mdpspec.solvers.graphs.reach import first_of

    paying = first_of(model, learned.tied & ~pays_nothing(model))
    choices = np.where(paying >= 0, paying, learned.choices)
    for goals in model.is_terminal, model.is_terminal | (paying >= 0) | (learned.state_values == 0):
        choices = with_progress(model, choices, learned.tied, goals)
    return replace(learned, choices=choices)


def blank_schedule(model: Model) -> Unsigned:
    most = int(np.diff(model.choice_starts).max())
    shape = model.criterion.horizon or 1, model.state_count
    return np.zeros(shape, np.min_scalar_type(max(most - 1, 0)))


def with_gains(model: Model, relative: Checkpoint, gains: Floats) -> Checkpoint:
    """Report long-run averages, given those of states and nodes; the table becomes the bias."""
    values = np.where(model.is_terminal, 0.0, relative.state_values)
    return replace(
        relative,
        state_values=gains[: model.state_count],
        choice_values=gains[model.state_count :][model.choice_nodes],
        state_biases=values - values.mean(),
    )
