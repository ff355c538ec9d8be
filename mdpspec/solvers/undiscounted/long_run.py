"""The best gain of every state, from those of the end components, and then the best bias."""

from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Flags, Floats
from mdpspec.solvers.graphs.ends import Components, end_components
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.rounding import ROUNDOFF
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.merging import Loops, merged
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.proof import ceiling, floor
from mdpspec.solvers.undiscounted.search import Search
from mdpspec.solvers.undiscounted.settling import Settled, settle
from mdpspec.solvers.undiscounted.stopping import solve_stopping


class Destinations:
    """Which end component to end up in, when each is worth its gain and a terminal state 0."""

    def __init__(
        self, process: Process, ends: Components, gains: Floats, errors: Floats, search: Search
    ) -> None:
        model, self._count = process.model, process.model.state_count
        self._ends = np.append(gains, [0.0] * int(model.is_terminal.any()))
        self._errors = np.append(errors, [0.0] * int(model.is_terminal.any()))
        if self._ends.min() == self._ends.max():
            self._merged = None
            self.gains: Floats = np.full(self._count, self._ends[0])
            self.keeping = np.ones(model.choice_count, np.bool_)
            self.staying = np.ones(ends.count, np.bool_)
            return
        loops = Loops(ends, np.zeros(self._count), np.zeros(ends.count))
        self._merged = merged(process.paying(np.zeros(model.choice_count)), loops, gains, errors)
        smaller = self._merged.process
        self._choices, self._values = solve_stopping(self._merged, search)
        # Any rounding between the members of a component would hide a tiny chance of leaving it.
        self._values[ends.members] = self._values[ends.firsts[ends.labels[ends.members]]]
        amounts, _, widths = advantages(smaller, self._values)
        tied = (amounts >= -widths) | flags_at(self._choices, len(amounts))
        self.gains = self._values[: self._count]
        self.keeping = ends.inside | flags_at(self._merged.sources[tied], model.choice_count)
        self.staying = tied[self._merged.stays]

    def highs(self, wanted: float) -> Floats:
        """What to add to each state's gain to reach the optimum or more."""
        highs = float(np.max(self._ends + self._errors)) - self.gains
        if self._merged is None or highs.max() <= wanted:
            return highs
        offsets = ceiling(self._merged.process, self._values, self._choices, wanted)[0]
        return np.minimum(highs, offsets[: self._count])

    def lows(self, wanted: float) -> Floats:
        """What to add to each state's gain to reach the optimum or less."""
        lows = float(np.min(self._ends - self._errors)) - self.gains
        if self._merged is None:
            return lows
        offsets = floor(self._merged.process, self._values, self._choices, wanted)
        return np.maximum(lows, offsets[: self._count])


@dataclass(frozen=True, eq=False)
class Shift:
    """What is left to decide once the gains are known."""

    gains: Floats
    errors: Floats  # of each state's gain
    keeping: Flags  # the choices that keep the best gain
    touring: Flags  # those that a policy of the best gain may take again and again
    potentials: Floats
    drifts: Floats  # how far each state's potential may be off


def best_biases(process: Process, shift: Shift, search: Search) -> Settled:
    """With its gain taken from each reward, the bias is a total."""
    touring = process.offering(shift.touring & shift.keeping)
    ends = end_components(touring.model)
    # Where every state tours into the same loop, no other choice can raise a bias.
    is_decided = ends.count == 1 and not touring.model.is_terminal.any()
    kept = touring if is_decided else process.offering(shift.keeping)
    owners = kept.model.choice_states
    rewards = kept.rewards - shift.gains[owners]
    errors = kept.errors + shift.errors[owners] + 2 * ROUNDOFF * np.abs(rewards)
    inside = flags_at(touring.origins[ends.inside], len(process.rewards))[kept.origins]
    loops = loops_of(Components(ends.labels, inside), shift.potentials, shift.drifts)
    return settle(kept.paying(rewards, errors, kept.model.terminal_values), loops, search)


def loops_of(ends: Components, potentials: Floats, drifts: Floats) -> Loops:
    widest = np.zeros(ends.count)
    np.maximum.at(widest, ends.labels[ends.members], 2 * drifts[ends.members])
    return Loops(ends, np.where(ends.labels >= 0, potentials, 0.0), widest)
