"""The best long-run average within each end component, by the choices that stay in it."""

from dataclasses import dataclass, replace

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.solvers.backup import Backup, first_choices
from mdpspec.solvers.graphs.ends import Components, bests
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.graphs.reach import arriving, first_best, toward
from mdpspec.solvers.rounding import ROUNDOFF, largest, require_in_range
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.moves import Moves
from mdpspec.solvers.undiscounted.process import Process, at
from mdpspec.solvers.undiscounted.search import (
    MOST_EVALUATIONS,
    ROUGH,
    Search,
    has_options,
    improved,
)
from mdpspec.solvers.undiscounted.tours import Tours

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
    choices, biases = _first_policy(process, ends, search)
    is_rough, tried = has_options(process.model), set()
    found = _evaluated(process, ends, choices, biases, is_rough)
    for _ in range(MOST_EVALUATIONS):
        tried |= {hash(choices.tobytes()), hash(found.choices.tobytes())}
        choices = _better(found, search)
        if hash(choices.tobytes()) not in tried:
            search.count_improvement()
            found = _evaluated(process, ends, choices, found.biases, is_rough)
        elif is_rough and not found.tours.is_direct:
            gains, biases = found.tours.evaluate(at(process.rewards, found.choices), found.biases)
            found = replace(found, gains=gains, biases=biases)
            choices, is_rough, tried = found.choices, False, set()
        else:
            break
    require_in_range(found.biases)
    return found


def _first_policy(process: Process, ends: Components, search: Search) -> tuple[Indices, Floats]:
    choices, biases = first_best(process.model, process.rewards), np.zeros(len(ends.labels))
    if search.guess is not None:
        guessed = process.adopted(search.guess)
        return np.where(guessed >= 0, guessed, choices), biases
    if not has_options(process.model):
        return choices, biases
    biases = swept(process, ends, biases, search.most_sweeps, search)
    choices = improved(process, biases, choices)
    # A greedy policy can all but trap itself far from the best place, and is then slow to evaluate.
    scores = (biases + at(process.rewards, choices))[ends.members]
    goals = flags_at(ends.members[bests(ends.labels[ends.members], scores)], len(choices))
    heading = toward(process.model, goals, np.ones(len(process.rewards), np.bool_))
    return np.where(goals, choices, heading), biases


def _evaluated(
    process: Process,
    ends: Components,
    choices: Indices,
    biases: Floats,
    is_rough: bool,
) -> Gains:
    moves = Moves.of(process.model, choices)
    classes = moves.closed_classes()
    if classes.count > ends.count:
        best = _best_classes(process, ends, choices, classes)
        choices = arriving(process.model, choices, best)
        moves = Moves.of(process.model, choices)
        classes = moves.closed_classes()
    tours = Tours(moves, ends, classes, process.grade)
    gains, biases = tours.evaluate(at(process.rewards, choices), biases, ROUGH * is_rough)
    return Gains(process, ends, choices, gains, biases, classes.inside, tours)


def _best_classes(
    process: Process, ends: Components, choices: Indices, classes: Components
) -> Flags:
    """The states of the first class of the highest gain, in each component."""
    closed = np.where(classes.inside, choices, np.int32(-1))
    tours = Tours(Moves.of(process.model, closed), classes, classes, process.grade)
    gains = tours.evaluate(at(process.rewards, closed))[0]
    return classes.spread(flags_at(bests(ends.labels[classes.firsts], gains), classes.count))


def _better(found: Gains, search: Search) -> Indices:
    process, biases = found.process, found.biases
    least = found.tours.noise(biases)
    better = improved(process, biases, found.choices, least)
    if np.array_equal(better, found.choices) or not search.most_sweeps:
        return better
    biases = swept(process, found.ends, biases, search.most_sweeps, search)
    further = improved(process, biases, better, least)
    return better if np.array_equal(further, found.choices) else further


def swept(process: Process, ends: Components, biases: Floats, count: int, search: Search) -> Floats:
    """Relative value iteration. From a policy's biases it never leads to a lower gain."""
    backup, choices = Backup(process.model), first_choices(process.model)
    for _ in range(count):
        best, choices = backup(biases, choices)
        search.sweeps += 1
        steps = best - biases
        steps -= ends.spread(steps[ends.firsts])
        biases = biases + DAMPING * steps
        if not largest(steps) > 16 * ROUNDOFF * largest(best):
            break
    return biases
