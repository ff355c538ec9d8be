"""Which states and choices are worth an infinity, and the best total of the others."""

from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.expectation import expected
from mdpspec.solvers.backup import first_choices
from mdpspec.solvers.graphs.ends import Components, end_components
from mdpspec.solvers.graphs.graph import may_enter
from mdpspec.solvers.graphs.reach import may_reach, toward
from mdpspec.solvers.graphs.sure import surely_reaching
from mdpspec.solvers.rounding import largest
from mdpspec.solvers.total.cycles import Cycles, balance_of
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.gains import best_gains
from mdpspec.solvers.undiscounted.long_run import Destinations, Shift, best_biases, loops_of
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.search import Search
from mdpspec.solvers.undiscounted.settling import Settled, settle

WIDEST_EVEN_LOTTERY = 1e-9  # as a share of the largest gain


@dataclass(frozen=True, eq=False)
class Prospects:
    """Signs are those of the best gain: 0 where the total is finite."""

    state_signs: Floats
    choice_signs: Floats
    endless: Indices  # what to do where `settled` offers no choice
    settled: Settled
    is_proved: bool = True
    is_rounded: bool = False  # whether an endless gain and an endless loss were taken to cancel


def prospects(process: Process, cycles: Cycles, search: Search) -> Prospects:
    model, every = process.model, np.ones(len(process.rewards), np.bool_)
    earning = cycles.earning >= 0
    havens = model.is_terminal | earning | (cycles.even.labels >= 0)
    is_safe, is_hopeful = surely_reaching(model, havens), may_reach(model, earning, every)
    risky, promising = may_enter(model, ~is_safe), may_enter(model, is_hopeful)
    if np.any(risky & promising):
        return _weighed(process, cycles, is_safe, is_hopeful, search)
    signs = is_hopeful.astype(np.float64) - ~is_safe
    endless = np.where(earning, cycles.earning, toward(model, earning, promising))
    if not is_safe.all():  # all is lost there, but a chance to get out is still the best to take
        endless = np.where(is_safe, endless, toward(model, is_safe, every))
        endless = np.where(endless < 0, first_choices(model), endless)
    kept = (signs == 0)[model.choice_states] & ~risky
    even = cycles.even.only(model, ~cycles.even.holding(signs != 0))
    loops = loops_of(Components(even.labels, even.inside[kept]), cycles.potentials, cycles.drifts)
    settled = settle(process.offering(kept), loops, search)
    return Prospects(signs, promising.astype(np.float64) - risky, endless, settled)


def _weighed(
    process: Process, cycles: Cycles, is_safe: Flags, is_hopeful: Flags, search: Search
) -> Prospects:
    """Some choice may lead to an endless gain or to an endless loss, so their sizes matter."""
    model, owners = process.model, process.model.choice_states
    ends = end_components(model)
    found = best_gains(process, ends, Search())
    balance = balance_of(found, model.choice_count)
    is_even = ends.holding(cycles.even.labels >= 0)
    end_gains, end_errors = found.gains * ~is_even, balance.errors * ~is_even
    destinations = Destinations(process, ends, end_gains, end_errors, search)
    errors = np.maximum(np.abs(destinations.highs(0.0)), np.abs(destinations.lows(0.0)))

    signs = _signs(destinations.gains, errors)
    signs[~is_hopeful] = np.where(is_safe, 0.0, -1.0)[~is_hopeful]
    signs[may_reach(model, cycles.earning >= 0, ~may_enter(model, ~is_safe))] = 1.0
    gains, errors = destinations.gains * (signs != 0), errors * (is_hopeful | ~is_safe)
    rising, falling = may_enter(model, signs > 0), may_enter(model, signs < 0)
    means = expected(model, gains)
    doubts = expected(model, errors) + advantages(process.paying(0 * means), gains).errors
    choice_signs = np.where(rising & falling, _signs(means, doubts), 1.0 * rising - falling)

    is_finite = signs == 0
    keeping = np.where(is_finite[owners], choice_signs >= 0, destinations.keeping)
    touring = balance.tight & ends.spread(destinations.staying)[owners]
    errors_left = errors * ~is_finite
    shift = Shift(gains, errors_left, keeping, touring, found.biases, balance.drifts)
    cancelling = rising & falling & (choice_signs == 0)
    doubt = max(largest(doubts[cancelling]), largest(errors[is_finite]))
    return Prospects(
        signs,
        choice_signs,
        first_choices(model),
        best_biases(process, shift, search),
        is_proved=doubt <= WIDEST_EVEN_LOTTERY * largest(gains) and not balance.is_doubtful.any(),
        is_rounded=bool(cancelling.any()),
    )


def _signs(numbers: Floats, errors: Floats) -> Floats:
    return np.where(np.abs(numbers) > errors, np.sign(numbers), 0.0)
