"""The best long-run average within each end component, by the choices that stay in it."""

from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.solvers.backup import Backup
from mdpspec.solvers.graphs.ends import Components, closed_classes
from mdpspec.solvers.graphs.reach import arriving, first_best
from mdpspec.solvers.rounding import ROUNDOFF, largest, require_in_range
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.recurrence import Tours
from mdpspec.solvers.undiscounted.search import MOST_EVALUATIONS, Search, improved

# Sweeps go only this share of the way, so that they settle on a periodic model too.
DAMPING = 0.9


@dataclass(frozen=True, eq=False)
class Gains:
    """A best policy of `process`, with one closed class in each of `ends`."""

    process: Process
    ends: Components
    choices: Indices
    gains: Floats  # of each component
    biases: Floats  # of each state, 0 in one state of each class
    is_recurrent: Flags
    tours: Tours

    def bounds(self, taken: Indices) -> tuple[Floats, Floats]:
        """In each component, the least that a class of the choices `taken` gains, and the most
        that any policy does. Biases cancel in the long run, so each gain is a mean of advantages.
        """
        amounts, errors, _ = advantages(self.process, self.biases)
        labels = self.ends.labels[self.process.model.choice_states]
        lows, highs = np.full(self.ends.count, np.inf), np.full(self.ends.count, -np.inf)
        np.minimum.at(lows, labels[taken], amounts[taken] - errors[taken])
        np.maximum.at(highs, labels, amounts + errors)
        return lows, highs

    def errors(self) -> Floats:
        """How far each gain may be from the optimum."""
        lows, highs = self.bounds(self.choices[self.is_recurrent])
        return np.maximum(highs - self.gains, self.gains - lows)


def best_gains(process: Process, ends: Components, search: Search) -> Gains:
    """Howard's policy iteration, which keeps the best class whenever a policy has several."""
    process = process.offering(ends.inside)
    has_options = bool(np.diff(process.model.choice_starts).max() > 1)
    choices, biases = _first_policy(process, ends, search, has_options)
    is_rough, tried = has_options, set()
    for _ in range(MOST_EVALUATIONS):
        tried.add(hash(choices.tobytes()))
        choices, classes, tours = _with_one_class(process, ends, choices)
        tried.add(hash(choices.tobytes()))
        while True:
            is_rough &= not tours.is_direct
            gains, biases = tours.evaluate(biases, is_rough)
            found = Gains(process, ends, choices, gains, biases, classes.labels >= 0, tours)
            better = _better(found, search) if has_options else choices
            if hash(better.tobytes()) not in tried or not is_rough:
                break
            is_rough, tried = False, {hash(choices.tobytes())}
        if hash(better.tobytes()) in tried:
            break
        search.count_improvement()
        choices = better
    require_in_range(found.biases)
    return found


def _first_policy(
    process: Process, ends: Components, search: Search, has_options: bool
) -> tuple[Indices, Floats]:
    choices, biases = first_best(process.model, process.rewards), np.zeros(len(ends.labels))
    if search.guess is not None:
        guessed = process.adopted(search.guess)
        return np.where(guessed >= 0, guessed, choices), biases
    if has_options and search.most_sweeps:
        biases = _swept(process, ends, biases, choices, search)
        choices = improved(process, biases, choices)
    return choices, biases


def _with_one_class(
    process: Process, ends: Components, choices: Indices
) -> tuple[Indices, Components, Tours]:
    chain = process.following(choices)
    classes = closed_classes(chain.model)
    if classes.count > ends.count:
        closed = chain.offering(classes.inside)
        gains, labels = Tours(closed, classes, classes).means(closed.rewards), ends.labels
        order = np.lexsort((classes.firsts, -gains, labels[classes.firsts]))
        is_best = np.zeros(classes.count, np.bool_)
        is_best[order[np.diff(labels[classes.firsts[order]], prepend=-1) > 0]] = True
        choices = arriving(process.model, choices, classes.spread(is_best))
        chain = process.following(choices)
        classes = closed_classes(chain.model)
    return choices, classes, Tours(chain, ends, classes)


def _better(found: Gains, search: Search) -> Indices:
    process, biases = found.process, found.biases
    least = 0.0 if found.tours.is_direct else 16 * ROUNDOFF * largest(biases)
    better = improved(process, biases, found.choices, least)
    if np.array_equal(better, found.choices) or not search.most_sweeps:
        return better
    swept = improved(process, _swept(process, found.ends, biases, better, search), better, least)
    return better if np.array_equal(swept, found.choices) else swept


def _swept(
    process: Process, ends: Components, biases: Floats, choices: Indices, search: Search
) -> Floats:
    """Relative value iteration. From a policy's biases it never leads to a lower gain."""
    backup = Backup(process.model)
    for _ in range(search.most_sweeps):
        best, choices = backup(biases, choices)
        search.sweeps += 1
        steps = best - biases
        steps -= ends.spread(steps[ends.firsts])
        biases = biases + DAMPING * steps
        if not largest(steps) > 16 * ROUNDOFF * largest(best):
            break
    return biases
