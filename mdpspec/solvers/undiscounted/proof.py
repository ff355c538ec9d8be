"""Bounds on the values of a stopping problem, however those values were found.

If no choice has a positive advantage over a vector, no policy that ends earns more than it. The
search for such a vector is not trusted: a bound stands only once that inequality has been checked
at every choice, with all rounding counted against it.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mdpspec.model.arrays import Floats, Indices
from mdpspec.solvers.backup import first_choices
from mdpspec.solvers.graphs.reach import first_best, may_reach
from mdpspec.solvers.rounding import ROUNDOFF, largest
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.equations import MOST_DENSE_UNKNOWNS
from mdpspec.solvers.undiscounted.process import Process, at
from mdpspec.solvers.undiscounted.search import Search
from mdpspec.solvers.undiscounted.stopping import rising

MOST_CANDIDATES = 60
USELESS_BOUND = 1e3  # times the largest value
COARSE_BITS = 42
MOST_CLIMBS, MOST_CLIMBING_WORK = 2_000, 200_000_000
LEAST_SLACK = 1e-6  # much is quick to solve for, but little gives a tighter bound
SLACK_A_RESIDUAL = 1e-5
# No tolerance is widened beyond this share of the largest value.
WIDEST_TOLERANCE = 2.0**-36


def ceiling(
    process: Process, values: Floats, choices: Indices, wanted: float
) -> tuple[Floats, Indices]:
    """What to add to `values` to reach the optimum or more: infinite where nothing is proved.

    `choices` must end. Also returns a policy that comes about as high as the bound.
    """
    offsets, raised = np.full(len(values), np.inf), choices
    for found, policy in _ceilings(process, values, choices):
        if found.max() < offsets.max():
            raised = policy
        offsets = np.minimum(offsets, found)
        if offsets.max() <= wanted:
            break
    return offsets, raised


def _ceilings(
    process: Process, values: Floats, choices: Indices
) -> Iterator[tuple[Floats, Indices]]:
    """Proved offsets by ever more costly means."""
    if process.model.state_count > MOST_DENSE_UNKNOWNS:
        yield _stretched(process, values, choices), choices
    loose, raised = _solved(process, values, choices, share=1.0)
    yield loose, raised
    tight, raised = _solved(process, values, choices, share=LEAST_SLACK)
    yield tight, raised
    owes_to_slack = not 0.9 * loose.max() < tight.max() < np.inf
    if owes_to_slack and tight.max() > WIDEST_TOLERANCE / 4 * largest(values):
        yield _climbed(process, values, tight.max()), choices


def floor(process: Process, values: Floats, choices: Indices, wanted: float) -> Floats:
    """What to add to `values` to reach what the policy earns, or less.

    A state whose choice is -1 stops there, and is worth its entry in `values`.
    """
    chain = process.following(choices)
    stops = chain.model.is_terminal
    if not may_reach(chain.model, stops, np.ones(len(chain.rewards), np.bool_)).all():
        return np.full(len(values), -np.inf)
    opposite = chain.paying(-chain.rewards, chain.errors, np.where(stops, -values, 0.0))
    return -ceiling(opposite, -values, first_choices(chain.model), wanted)[0]


def _stretched(process: Process, values: Floats, choices: Indices) -> Floats:
    """Where every step pays with one sign, the values count the steps left, and need no solve."""
    paid = process.rewards[choices[choices >= 0]]
    if not (np.all(paid < 0) or np.all(paid > 0)):
        return np.full(len(values), np.inf)
    amounts, errors, _ = advantages(process, values)
    distances = np.abs(values - (values.max() if np.all(paid < 0) else values.min()))
    share = 2 * np.max(amounts + errors, initial=0.0) / np.abs(paid).min(initial=np.inf)
    offsets = np.where(process.model.is_terminal, 0.0, share * distances)
    return _checked(process.paying(amounts + errors), offsets)


def _checked(excess: Process, offsets: Floats) -> Floats:
    """The offsets if they cancel the excess advantage of every choice; otherwise infinities."""
    amounts, errors, _ = advantages(excess, offsets)
    if np.all(amounts + errors <= 0):
        return offsets + 4 * ROUNDOFF * np.abs(offsets)
    return np.full(len(offsets), np.inf)


def _solved(
    process: Process, values: Floats, choices: Indices, share: float
) -> tuple[Floats, Indices]:
    """The offsets are the values of a problem that pays each advantage, and a little slack."""
    amounts, errors, _ = advantages(process, values)
    slack = share * max(
        largest(at(errors, choices)), SLACK_A_RESIDUAL * largest(at(amounts, choices))
    )
    excess = process.paying(amounts + errors)
    generous = process.paying(excess.rewards + errors + slack)
    for raised, offsets in islice(rising(generous, choices, Search(), True), MOST_CANDIDATES):
        if not largest(offsets) <= USELESS_BOUND * (largest(values) + largest(process.rewards)):
            break
        offsets = _checked(excess, np.where(process.model.is_terminal, 0.0, offsets))
        if np.isfinite(offsets).all():
            return offsets, raised
    return np.full(len(values), np.inf), choices


def _climbed(process: Process, values: Floats, to_beat: float) -> Floats:
    """Raise the values on a coarse grid until no choice has an advantage, or that is no use.

    Slack adds up without end where a policy can linger on a plateau of nearly equal values. Here
    they become exactly equal, and a move among them has no rounding to allow for.
    """
    model = process.model
    heights = np.where(model.is_terminal, values, _coarse(values))
    for _ in range(min(MOST_CLIMBS, MOST_CLIMBING_WORK // max(model.stored_outcomes, 1))):
        amounts, errors, _ = advantages(process, heights)
        worst = first_best(model, np.where(amounts + errors <= 0, -np.inf, amounts + errors))
        if np.all(amounts + errors <= 0):
            return (heights - values) + 2 * ROUNDOFF * np.abs(heights - values)
        raised = _coarse(heights + at(amounts + errors, worst))
        least = heights + np.abs(np.spacing(heights)) * 2.0 ** (53 - COARSE_BITS)
        heights = np.where(worst >= 0, np.maximum(raised, least), heights)
        if np.max(heights - values) > to_beat:
            break
    return np.full(len(values), np.inf)


def _coarse(numbers: Floats) -> Floats:
    """Without their last bits, numbers that differ only by rounding become equal."""
    fractions, exponents = np.frexp(numbers)
    coarse: Floats = np.ldexp(np.round(np.ldexp(fractions, COARSE_BITS)), exponents - COARSE_BITS)
    return coarse


def concluded(
    values: Floats, lows: Floats, highs: Floats
) -> tuple[Floats, float | None, float | None]:
    """Values within their bounds, their error bound and the loss bound, from both offsets."""
    if not (np.isfinite(lows).all() and np.isfinite(highs).all()):
        return values, None, None
    shifts = np.where((lows <= 0) & (highs >= 0), 0.0, (lows + highs) / 2)
    rounding = 2 * ROUNDOFF * (np.abs(values) + np.abs(lows) + np.abs(highs))
    error = largest(np.maximum(highs - shifts, shifts - lows) + rounding)
    return values + shifts, error, largest(highs - lows + rounding)


def attainable(tolerance: float, scale: float, *bounds: float | None) -> float:
    """The tolerance, widened to the bounds if only the last digits of `scale` stand between."""
    reached = max(bound or 0.0 for bound in bounds)
    return max(tolerance, min(reached, WIDEST_TOLERANCE * scale))
