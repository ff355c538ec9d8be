"""The gain and bias of a policy that never ends, from its tours between visits to one state."""

import numpy as np

from mdpspec.model.arrays import Floats, Indices, entries_of
from mdpspec.solvers.graphs.ends import Components, bests
from mdpspec.solvers.rounding import largest
from mdpspec.solvers.undiscounted.equations import Equations
from mdpspec.solvers.undiscounted.factors import LEAST_LEAK
from mdpspec.solvers.undiscounted.moves import Moves
from mdpspec.solvers.undiscounted.process import Grade

LONGEST_TRUSTED_WAY_HOME = 1e9


class Tours(Equations):
    """For a chain that never stops, with one closed class in each group. `totals` are what a state
    collects until it is at home; a rarely visited home would leave no digit of the bias.
    """

    _leak = LEAST_LEAK

    def __init__(self, moves: Moves, groups: Components, classes: Components, grade: Grade) -> None:
        self._whole, self._labels = moves, np.full(moves.size, -1, np.int32)
        self._labels[: len(groups.labels)] = groups.labels
        for _ in range(moves.depth):  # a node is in the group that it leads to
            nodes = slice(len(groups.labels), moves.size)
            self._labels[nodes] = self._labels[moves.columns[moves.starts[nodes]]]
        self._is_whole = groups.count == 1 and groups.labels.min() == 0
        self._stays = moves.per_visit(moves.is_acting.astype(np.float64))
        homes = moves.homes(classes)
        self._settle(homes[np.argsort(groups.labels[homes])], grade)
        if self.is_direct and largest(self._steps) > LONGEST_TRUSTED_WAY_HOME:
            self._settle(self._busiest(groups), grade)

    def _settle(self, homes: Indices, grade: Grade) -> None:
        self.homes, starts = homes, self._whole.starts
        self._entries = entries_of(starts, homes)
        self._owners = np.repeat(np.arange(len(homes)), starts[homes + 1] - starts[homes])
        super().__init__(self._whole.stopping_at(homes), grade)

    def _busiest(self, groups: Components) -> Indices:
        """Where a tour spends most time. A walk misses that behind a rare enough move."""
        times = np.zeros(len(groups.labels))
        for state in groups.members:
            alone = self._stays * (np.arange(len(self._stays)) == state)
            times[state] = self._toured(alone)[1][groups.labels[state]]
        return groups.members[bests(groups.labels[groups.members], times[groups.members])]

    def evaluate(
        self, rewards: Floats, start: Floats | None = None, reduction: float = 0
    ) -> tuple[Floats, Floats]:
        """The gain of each group, and the bias of each state, which is 0 at home."""
        given = self._whole.per_visit(rewards)
        if self.is_direct:
            found = self._invert(given)
            residual = given - self._apply(found)
            refined = found + self._invert(residual)
            if largest(given - self._apply(refined)) <= largest(residual):
                found = refined
        else:
            found = np.zeros(len(given)) if start is None else self._guess(given, start)
            found = self._iterate(self._apply, self._invert, given, found, reduction)
        gains, found[self.homes] = found[self.homes], 0.0
        return gains, found[: len(rewards)]

    def _guess(self, given: Floats, biases: Floats) -> Floats:
        found = self._whole.with_nodes(biases) - self._spread(biases[self.homes])
        found[self.homes] = (given - self._whole.drops(found))[self.homes] / self._stays[self.homes]
        return found

    def _factor(self) -> None:
        super()._factor()
        self._steps, self._lengths = self._toured(self._stays)

    def _toured(self, given: Floats) -> tuple[Floats, Floats]:
        """What each row collects on its way home, and each home on a whole tour."""
        at_home, moves = given[self.homes], self._whole
        given[self.homes] = 0.0
        totals, given[self.homes] = self._inverse(given), at_home
        later = moves.weights[self._entries] * totals[moves.columns[self._entries]]
        return totals, at_home + np.bincount(self._owners, later, len(self.homes))

    def _spread(self, numbers: Floats) -> Floats:
        return numbers if self._is_whole else np.append(numbers, 0.0).take(self._labels)

    def _apply(self, unknowns: Floats) -> Floats:
        """The unknowns are the biases, with each gain in the place of its home's."""
        gains, unknowns[self.homes] = unknowns[self.homes], 0.0
        image, unknowns[self.homes] = self._whole.drops(unknowns), gains
        image += self._stays * self._spread(gains)
        return image

    def _invert(self, given: Floats) -> Floats:
        totals, sums = self._toured(given)
        gains = sums / self._lengths
        totals -= self._steps * self._spread(gains)
        totals[self.homes] = gains
        return totals
