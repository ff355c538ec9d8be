"""The best total where the best gain is 0 in every state, and a policy that earns it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.graphs.reach import first_of, toward
from mdpspec.solvers.rounding import ROUNDOFF
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.gains import best_gains
from mdpspec.solvers.undiscounted.merging import Loops, Merged, merged
from mdpspec.solvers.undiscounted.process import Process, at
from mdpspec.solvers.undiscounted.proof import ceiling, floor
from mdpspec.solvers.undiscounted.search import Search
from mdpspec.solvers.undiscounted.stopping import solve_stopping


@dataclass(frozen=True, eq=False)
class Rest:
    """The best way to stay in each loop for ever. It ends, on average, at the lowest potential."""

    choices: Indices  # in the states that it keeps visiting; -1 elsewhere
    prizes: Floats
    errors: Floats


@dataclass(frozen=True, eq=False)
class Policy:
    choices: Indices
    tied: Flags
    is_resting: Flags  # the states that the policy keeps visiting


class Proved(NamedTuple):
    policy: Policy
    lows: Floats  # what to add to the values to reach what the policy earns, or less
    highs: Floats  # what to add to reach the optimum, or more

    @property
    def gap(self) -> float:
        return float(np.max(self.highs - self.lows))


@dataclass(frozen=True, eq=False)
class Settled:
    """`loops` hold every cycle of `process` that does not lose."""

    process: Process
    loops: Loops
    rest: Rest
    merged: Merged
    merged_choices: Indices
    merged_values: Floats

    @property
    def values(self) -> Floats:
        return self.merged_values[: self.process.model.state_count]

    def policy(self, widest: float = np.inf) -> Policy:
        """Among the choices that tie, to within `widest` at most, those that make progress."""
        process, choices = self.merged.process, self.merged_choices
        amounts, _, widths = advantages(process, self.merged_values)
        owners = process.model.choice_states
        gaps = at(amounts, choices)[owners] - amounts
        return self._policy_of(gaps <= np.minimum(widths + at(widths, choices)[owners], widest))

    def _policy_of(self, merged_tied: Flags) -> Policy:
        model, ends = self.process.model, self.loops.ends
        tied = ends.inside | flags_at(self.merged.sources[merged_tied], model.choice_count)
        choices = toward(model, model.is_terminal, tied)
        is_stuck = (choices < 0) & ~model.is_terminal
        resting = is_stuck & (self.rest.choices >= 0) & ends.spread(merged_tied[self.merged.stays])
        if is_stuck.any():
            later = np.where(resting, self.rest.choices, toward(model, resting, tied))
            choices = np.where(is_stuck, later, choices)
        return Policy(choices, tied, resting)

    def proved(self, tolerance: float, level: Flags | None = None) -> Proved:
        """`level` marks those of the user's choices whose advantage is known to be exactly 0."""
        wanted, count = tolerance / 4, self.process.model.state_count
        problem = _levelled(self.merged.process, self.merged_values, level)
        highs, raised = ceiling(*problem, self.merged_choices, wanted)
        found = self._floored(self.policy(), highs[:count], wanted, level)
        if not found.gap <= tolerance / 2:
            # What looks like a tie for one step can add up over very many.
            strict = self._policy_of(flags_at(raised, len(self.merged.sources)))
            if not np.array_equal(strict.choices, found.policy.choices):
                other = self._floored(strict, highs[:count], wanted, level)
                return other if other.gap < found.gap / 2 else found
        return found

    def _floored(self, policy: Policy, highs: Floats, wanted: float, level: Flags | None) -> Proved:
        resting, ends, potentials = policy.is_resting, self.loops.ends, self.loops.potentials
        prizes = ends.spread(self.rest.prizes)
        errors = ends.spread(self.rest.errors) + 4 * ROUNDOFF * (abs(potentials) + abs(prizes))
        values = np.where(resting, potentials + prizes - errors, self.values)
        choices = np.where(resting, np.int32(-1), policy.choices)
        if level is not None and resting.any():
            level = None  # the values of the resting states are no longer those that it is about
        lows = floor(*_levelled(self.process, values, level), choices, wanted)
        return Proved(policy, lows + (values - self.values), highs)


def _levelled(process: Process, values: Floats, level: Flags | None) -> tuple[Process, Floats]:
    """A problem and its values that need the same offsets, with nothing paid at level choices."""
    if level is None:
        return process, values
    amounts, errors, _ = advantages(process, values)
    counts = ~np.append(level, False)[process.origins]
    return process.paying(amounts * counts, errors * counts), np.zeros(len(values))


def settle(process: Process, loops: Loops, search: Search) -> Settled:
    rest = _best_rest(process, loops)
    smaller = merged(process, loops, rest.prizes, rest.errors)
    return Settled(process, loops, rest, smaller, *solve_stopping(smaller, search))


def _best_rest(process: Process, loops: Loops) -> Rest:
    model, ends = process.model, loops.ends
    firsts = first_of(model, ends.inside)
    heights = loops.potentials[ends.firsts]
    if np.array_equal(loops.potentials, ends.spread(heights)):
        return Rest(firsts, -heights, loops.drifts)
    depths = process.paying(-loops.potentials[model.choice_states])
    found = best_gains(depths, ends, Search(guess=process.original(firsts)))
    choices = np.where(found.is_recurrent, found.process.original(found.choices), np.int32(-1))
    return Rest(process.adopted(choices), found.gains, found.errors() + loops.drifts)
