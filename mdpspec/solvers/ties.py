"""Which actions are best up to rounding, and which of those a policy takes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.lookahead import Lookahead
from mdpspec.solvers.rounding import UNDERFLOW
from mdpspec.solvers.slices import in_slices, unsigned

TIE_WIDTH = 2.0**-45  # relative to the sizes of the two values; about 3e-14


@dataclass(frozen=True, eq=False)
class Ranking:
    """The outcome of one lookahead in each state. A terminal state keeps its value, exactly."""

    values: Floats  # that of the best choice
    errors: Floats  # how far rounding may have moved `values`
    leads: Floats  # at least how far the best choice is ahead of the next; infinite without one
    tied: Flags  # the choices that are as good as the best, itself included
    choices: Indices  # the first of them


@kernel
def _rank(
    starts: Unsigned,
    choice_values: Floats,
    sizes: Floats,
    rounding: float,
    widest: float,
    values: Floats,
    errors: Floats,
    leads: Floats,
    tied: Flags,
    choices: Indices,
    first: int,
    last: int,
) -> None:
    for state in range(first, last):
        if starts[state] == starts[state + 1]:
            values_error, lead, taken = 0.0, np.inf, -1
        else:
            best = starts[state]
            value = choice_values[best]
            for choice in range(starts[state], starts[state + 1]):
                if choice_values[choice] > value:
                    best, value = choice, choice_values[choice]
            size, rival, taken = sizes[best], -np.inf, best
            for choice in range(starts[state], starts[state + 1]):
                gap = value - choice_values[choice]
                if gap <= min(widest, TIE_WIDTH * max(size, sizes[choice])) + UNDERFLOW:
                    tied[choice], taken = True, min(taken, choice)
                if choice != best:
                    rival = max(rival, rounding * sizes[choice] - gap)
            values[state] = value
            values_error, lead = max(rounding * size, rival) + UNDERFLOW, -rival - rounding * size
        errors[state], leads[state], choices[state] = values_error, lead, taken


def rank(model: Model, lookahead: Lookahead, widest: float = np.inf) -> Ranking:
    """Compare the choices of each state. Values further apart than `widest` never tie."""
    count = model.state_count
    ranking = Ranking(
        values=model.terminal_values.copy(),
        errors=np.empty(count),
        leads=np.empty(count),
        tied=np.zeros(model.choice_count, np.bool_),
        choices=np.empty(count, np.int32),
    )
    rank_states = partial(
        _rank,
        unsigned(model.choice_starts),
        lookahead.choice_values,
        lookahead.sizes,
        lookahead.rounding,
        float(widest),
        *vars(ranking).values(),
    )
    in_slices(rank_states, model.choice_starts, 0, count)
    return ranking
