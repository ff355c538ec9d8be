"""Sort the end components into those that gain, those that break even, and those that lose."""

from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.expectation import expected
from mdpspec.solvers.graphs.ends import Components, end_components
from mdpspec.solvers.graphs.graph import flags_at, owning
from mdpspec.solvers.graphs.reach import first_best, first_of, toward
from mdpspec.solvers.rounding import largest
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.equations import MOST_DENSE_UNKNOWNS
from mdpspec.solvers.undiscounted.gains import Gains, best_gains, swept
from mdpspec.solvers.undiscounted.process import Process, at
from mdpspec.solvers.undiscounted.search import Search

SCREENING_SWEEPS = (4, 12, 32, 80)
DOUBT_REDUCTION = 1e-6
WIDEST_DRIFT = 1e-8  # as a share of the largest reward


@dataclass(frozen=True, eq=False)
class Cycles:
    earning: Indices  # choices that gain for ever, in a closed set of states; -1 elsewhere
    even: Components  # those that break even, and are in no end component that gains
    potentials: Floats
    drifts: Floats  # how far each state's potential may be off
    is_proved: bool = True
    is_rounded: bool = False  # whether rewards of both signs were taken to cancel


@dataclass(frozen=True, eq=False)
class Balance:
    """What rounding leaves certain of the best gains within end components."""

    errors: Floats  # of each component's gain
    drifts: Floats  # of each state's bias
    tight: Flags  # the user's choices that may be as good as the best
    is_doubtful: Flags  # the components where more than rounding is in doubt


def survey(process: Process, search: Search) -> Cycles:
    """The graph decides wherever rewards have one sign, so that no chance is too small to count."""
    model, rewards = process.model, process.rewards
    none = np.zeros(model.state_count)
    earning, tight = np.full(model.state_count, -1, np.int32), rewards == 0
    if not np.any(rewards > 0):
        return Cycles(earning, end_components(model, tight), none, none)
    ends = end_components(model)
    is_paid = ends.inside & (rewards > 0)
    if is_paid.any():
        earning = _earning_without_loss(process, ends.inside & (rewards >= 0))
    is_gaining = ends.holding(earning >= 0)
    tight &= ends.inside & ~ends.spread(is_gaining)[model.choice_states]
    mixed = ends.only(model, ends.holding(owning(model, is_paid)) & ~is_gaining)
    if mixed.count and model.state_count > MOST_DENSE_UNKNOWNS:
        mixed, earning, tight = _screened(process, mixed, earning, tight, search)
    if not mixed.count:
        return Cycles(earning, end_components(model, tight), none, none)
    return _survey_mixed(process, best_gains(process, mixed, Search()), earning, tight)


def _screened(
    process: Process, mixed: Components, earning: Indices, tight: Flags, search: Search
) -> tuple[Components, Indices, Flags]:
    """A few sweeps show the sign of most gains, at far less cost than finding the gains."""
    model, potentials = process.model, np.zeros(process.model.state_count)
    for count in SCREENING_SWEEPS:
        potentials = swept(process.offering(mixed.inside), mixed, potentials, count, search)
        amounts, errors, _ = advantages(process, potentials)
        rising = first_of(model, end_components(model, mixed.inside & (amounts > errors)).inside)
        earning = np.where(rising >= 0, rising, earning)
        is_gaining = mixed.holding(rising >= 0)
        tight = tight & ~mixed.spread(is_gaining)[model.choice_states]
        is_open = mixed.holding(owning(model, mixed.inside & (amounts >= -errors)))
        mixed = mixed.only(model, is_open & ~is_gaining)
        if not mixed.count:
            break
    return mixed, earning, tight


def _earning_without_loss(process: Process, harmless: Flags) -> Indices:
    """In each end component of harmless choices, head for one that pays."""
    model = process.model
    inside = end_components(model, harmless).inside
    paying = first_best(model, np.where(inside & (process.rewards > 0), process.rewards, -np.inf))
    return np.where(paying >= 0, paying, toward(model, paying >= 0, inside))


def _survey_mixed(process: Process, found: Gains, earning: Indices, tight: Flags) -> Cycles:
    model, mixed = process.model, found.ends
    balance = balance_of(found, model.choice_count)
    lows, highs = found.bounds(found.choices[found.is_recurrent])
    # A gain that comes from very rare moves is too small for those bounds, but not for its errors.
    is_gaining, is_losing = (lows > 0) | (found.gains > balance.errors), highs < 0
    is_clear = is_losing | (lows > 0) | (is_gaining & found.tours.is_direct)
    is_even = ~is_losing & ~is_gaining & (np.abs(found.gains) <= balance.errors)
    earning = np.where(mixed.spread(is_gaining), found.process.original(found.choices), earning)
    tight = np.where(
        mixed.inside, balance.tight & mixed.spread(is_even)[model.choice_states], tight
    )
    # A loop of costs alone loses, even if they vanish in the rounding of large rewards nearby.
    costly = end_components(model, tight & (process.rewards <= 0)).inside & (process.rewards < 0)
    even = end_components(model, tight & ~costly)
    return Cycles(
        earning,
        even,
        found.biases,
        balance.drifts,
        is_proved=bool(np.all(is_clear | ~balance.is_doubtful)),
        is_rounded=bool(np.any(process.rewards[even.inside])),
    )


def balance_of(found: Gains, choice_count: int) -> Balance:
    """Residuals add up along the way home, and average out over a tour."""
    process, ends, owners = found.process, found.ends, found.process.model.choice_states
    amounts, errors, roundings = advantages(process, found.biases)
    amounts -= ends.spread(found.gains)[owners]
    doubts = 2 * at(np.abs(amounts) + errors, found.choices)
    gain_errors = np.abs(found.tours.evaluate(doubts, reduction=DOUBT_REDUCTION)[0])
    doubts += ends.spread(gain_errors)
    doubts[found.tours.homes] = 0.0
    drifts = np.abs(found.tours.totals(doubts, reduction=DOUBT_REDUCTION))
    widths = errors + (ends.spread(gain_errors) + drifts)[owners] + expected(process.model, drifts)
    is_taken = flags_at(found.choices, len(amounts))
    is_tight = is_taken | (amounts >= -widths)
    is_better = ~is_taken & (amounts > widths + 2 * roundings)
    widest = WIDEST_DRIFT * largest(process.rewards)
    is_vague = ~(drifts + ends.spread(gain_errors) <= widest)
    if is_vague.any() and found.tours.is_direct and np.isfinite(widths).all():
        # A vague bias is harmless off the best cycles, if it leaves no other choice undecided.
        is_undecided = owning(process.model, is_tight & ~is_taken & (widths > widest))
        is_toured = end_components(process.model, is_tight).labels >= 0
        is_vague &= is_toured | ends.spread(ends.holding(is_undecided))
    return Balance(
        gain_errors,
        drifts,
        flags_at(process.origins[is_tight], choice_count),
        ends.holding(is_vague | owning(process.model, is_better)),
    )
