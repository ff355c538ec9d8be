"""Solve for the long-run average, and prove the answer an end component at a time."""

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.graphs.ends import Components, end_components
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.rounding import largest
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.gains import Gains, best_gains
from mdpspec.solvers.undiscounted.guess import trusted
from mdpspec.solvers.undiscounted.long_run import Destinations, Shift, best_biases
from mdpspec.solvers.undiscounted.process import Process, at
from mdpspec.solvers.undiscounted.proof import attainable, concluded, floor
from mdpspec.solvers.undiscounted.search import Search


@np.errstate(over="ignore", invalid="ignore", divide="ignore")  # the checks catch what overflows
def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    """Of the policies with the best gain, this finds one with the best bias."""
    process, search = Process.of(model), Search(method, trusted(model, guess))
    wanted, none = tolerance / 8, np.zeros(model.state_count)
    ends = end_components(process.model)
    found, potentials = _gains(process, ends, search, wanted)
    destinations = Destinations(process, ends, found.gains, found.errors(), search)
    touring = _touring(model, found, wanted)
    touring &= ends.spread(destinations.staying)[model.choice_states]
    shift = Shift(destinations.gains, none, destinations.keeping, touring, potentials, none)
    settled = best_biases(process, shift, search)
    policy = settled.policy(widest=wanted)
    choices = settled.process.original(policy.choices)

    lows = _lows(process, found, destinations.gains, choices, policy.is_resting, wanted)
    gains, error_bound, loss_bound = concluded(destinations.gains, lows, destinations.highs(wanted))
    changes = advantages(process.paying(np.zeros(model.choice_count)), gains).amounts
    return Answer(
        choices=choices,
        state_values=gains,
        choice_values=gains[model.choice_states] + changes,
        state_biases=settled.values + 0.0,
        tied=flags_at(settled.process.origins[policy.tied], model.choice_count),
        error_bound=error_bound,
        loss_bound=loss_bound,
        tolerance=attainable(tolerance, largest(process.rewards), error_bound, loss_bound),
        work=search.work,
    )


def _gains(
    process: Process, ends: Components, search: Search, wanted: float
) -> tuple[Gains, Floats]:
    """Large biases are too coarse to prove a gain. Then their advantages serve as the rewards of
    a second solve, which has the same gains and tiny biases. Also returns the sum of both.
    """
    first = best_gains(process, ends, search)
    if largest(first.errors()) <= wanted:
        return first, first.biases
    amounts, errors, _ = advantages(process, first.biases)
    again = Search(guess=first.process.original(first.choices))
    second = best_gains(process.paying(amounts, errors), ends, again)
    return second, first.biases + second.biases


def _touring(model: Model, found: Gains, widest: float) -> Flags:
    """The choices that are as good as the best policy of their end component."""
    amounts, _, widths = advantages(found.process, found.biases)
    owners = found.process.model.choice_states
    gaps = at(amounts, found.choices)[owners] - amounts
    is_tied = gaps <= np.minimum(widths + at(widths, found.choices)[owners], widest)
    return flags_at(found.process.origins[is_tied], model.choice_count)


def _lows(
    process: Process, found: Gains, gains: Floats, choices: Indices, resting: Flags, wanted: float
) -> Floats:
    """What to add to the gains to reach the policy's own, or less. It ends up `resting`."""
    model, stopping = process.model, np.where(resting, np.int32(-1), choices)
    taken = found.process.adopted(np.where(resting, choices, np.int32(-1)))
    earned = np.where(resting, found.ends.spread(found.bounds(taken[resting])[0]), 0.0)
    lows = float(earned[resting | model.is_terminal].min()) - gains
    if lows.min() >= -wanted:
        return lows
    values = np.where(stopping < 0, earned, gains)
    offsets = floor(process.paying(np.zeros(model.choice_count)), values, stopping, wanted)
    return np.maximum(lows, offsets + (values - gains))
