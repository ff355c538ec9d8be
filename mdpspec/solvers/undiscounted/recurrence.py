"""The long-run mean of a policy that never ends, from its tours between visits to one state."""

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.expectation import expected
from mdpspec.solvers.backup import first_choices
from mdpspec.solvers.graphs.ends import Components
from mdpspec.solvers.rounding import ROUNDOFF, largest
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.equations import Equations
from mdpspec.solvers.undiscounted.process import Process

MOST_REFINEMENTS = 8
REDUCTION = 1e-6
SHORTEST_WALK, MOST_DOUBLINGS = 16, 7
MULTIPLIER, MODULUS = 48_271, 2**31 - 1  # of the minimal standard generator


@kernel
def _walk(
    nodes: Indices,
    starts: Indices,
    targets: Indices,
    probabilities: Floats,
    sizes: Indices,
    places: Indices,
) -> None:
    """Move each of `places` along the chain, until the walk comes back to it after long."""
    draw = 1
    for group in range(len(places)):
        state, steps = places[group], max(np.int64(sizes[group]), SHORTEST_WALK)
        for _ in range(MOST_DOUBLINGS if sizes[group] > 1 else 0):
            places[group], has_returned = state, False
            for step in range(steps):
                state = len(nodes) + nodes[state]
                while state >= len(nodes):
                    draw = draw * MULTIPLIER % MODULUS
                    left, outcome = draw / MODULUS, starts[state - len(nodes)]
                    last = starts[state - len(nodes) + 1] - 1
                    while outcome < last and left > probabilities[outcome]:
                        left -= probabilities[outcome]
                        outcome += 1
                    state = targets[outcome]
                if state == places[group] and 2 * step > steps:
                    has_returned = True
                    break
            if has_returned:
                break
            steps *= 2


class Tours:
    """`chain` has one choice in each state of `groups`, and one closed class in each group.

    Tours start from a state that is visited often: from a rare one they would be so long that
    no digit of the bias survived.
    """

    def __init__(self, chain: Process, groups: Components, classes: Components) -> None:
        self._chain, self._groups = chain, groups
        model, places = chain.model, classes.firsts.copy()
        choices = first_choices(model)
        sizes = np.bincount(classes.labels[classes.members]).astype(np.int32)
        outcomes = model.outcome_starts, model.outcome_targets, model.outcome_probabilities
        _walk(np.append(model.choice_nodes, np.int32(-1))[choices], *outcomes, sizes, places)
        self.homes = places[np.argsort(groups.labels[places])]
        self._home_choices = choices[self.homes]
        choices[self.homes] = -1
        self._is_away = choices >= 0
        self._equations = Equations(model, choices)
        self.is_direct = self._equations.is_direct
        self._steps, self._lengths = self.totals(np.ones(model.choice_count))

    def totals(self, rewards: Floats) -> tuple[Floats, Floats]:
        """What each state collects on its way home, and each home on a whole tour."""
        model = self._chain.model
        paid = np.zeros(model.state_count)
        paid[model.choice_states] = rewards
        totals = self._equations.totals(paid * self._is_away, reduction=REDUCTION)
        return totals, (rewards + expected(model, totals))[self._home_choices]

    def means(self, rewards: Floats) -> Floats:
        return self.totals(rewards)[1] / self._lengths

    def evaluate(self, biases: Floats, is_rough: bool = False) -> tuple[Floats, Floats]:
        """The gain of each group and the bias of each state, 0 at home, refined from `biases`."""
        groups, owners = self._groups, self._chain.model.choice_states
        gains = np.zeros(groups.count)
        biases = biases - groups.spread(biases[self.homes])
        if self.is_direct:
            biases[:] = 0.0
        last = np.inf
        for _ in range(1 if is_rough else MOST_REFINEMENTS):
            amounts = advantages(self._chain, biases).amounts
            if last == np.inf and not self.is_direct:
                gains = amounts[self._home_choices]
            residuals = amounts - gains[groups.labels[owners]]
            size = largest(residuals)
            if not size < last / 4 or (last < np.inf and size <= 2 * ROUNDOFF * largest(biases)):
                break
            totals, sums = self.totals(residuals)
            gains = gains + sums / self._lengths
            biases += totals - groups.spread(sums / self._lengths) * self._steps
            last = size
        return gains, biases
