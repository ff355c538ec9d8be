"""What the methods share: a model made ready for sweeps, and the values and policy so far."""

from functools import cached_property

import numpy as np

from mdpspec import progress
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.approach import steps_to
from mdpspec.solvers.backup import Backup
from mdpspec.solvers.chain import Chain, policy_rewards
from mdpspec.solvers.linear import solve_chain
from mdpspec.solvers.nodes import in_one_layer
from mdpspec.solvers.rounding import ROUNDOFF, require_in_range

# A method gives up after this much work, which is minutes. Both are counted in outcomes visited.
MOST_WORK = 5e10
COST_OF_AN_ITERATION = 1_000_000
FEWEST_ITERATIONS_ALLOWED = 2_000


class Search:
    """Nothing here is proved; `check` judges what it finds."""

    def __init__(self, model: Model, values: Floats, choices: Indices, iterations: int = 0) -> None:
        self.model, self.values, self.choices = model, values, choices
        self.iterations = iterations
        self.changed = model.state_count  # how many choices the last iteration changed
        self.order = np.arange(model.state_count, dtype=np.uint32)

    @cached_property
    def backup(self) -> Backup:
        return Backup(self.model)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.model, self.order)

    def release(self) -> None:
        """Let go of the working arrays, which are made again when needed."""
        for name in ("backup", "chain"):
            vars(self).pop(name, None)

    @property
    def is_exhausted(self) -> bool:
        allowed = MOST_WORK / (self.model.stored_outcomes + COST_OF_AN_ITERATION)
        return self.iterations >= max(allowed, FEWEST_ITERATIONS_ALLOWED)

    def improve(self, *backward: bool) -> Floats:
        """One iteration: a sweep in each direction given, or else a backup. Returns the moves."""
        values, choices = self.values, self.choices
        if not backward:
            values, choices = self.backup(values, choices)
        for each in backward:
            values, choices = self.backup.sweep(values, choices, self.order, each)
        moves, self.changed = values - self.values, int(np.count_nonzero(choices != self.choices))
        self.values, self.choices = values, choices
        self.iterations += 1
        if self.iterations % 100 == 0 or len(values) > 10_000:
            progress.report(f"Solving: iteration {self.iterations:,}")
        return moves

    def reachable(self, accuracy: float) -> float:
        """The residual to aim for: `accuracy`, unless rounding would hide it."""
        return max(accuracy, 16 * ROUNDOFF * require_in_range(self.values))

    def evaluate(self, accuracy: float, reduction: float = 0.0) -> None:
        """Bring the values to those of the policy, as `solve_chain` describes."""
        self.chain.follow(self.choices)
        rewards = policy_rewards(self.model, self.choices)
        self.values = solve_chain(self.chain, rewards, self.values, accuracy, reduction)

    def sweep_policy(self, times: int, *backward: bool) -> None:
        """Plain sweeps, which leave each value with an error in proportion to its own size."""
        self.chain.follow(self.choices)
        constants = policy_rewards(self.model, self.choices) * self.chain.scales
        values = self.chain.new_values()
        values[: len(constants)] = self.values
        for _ in range(times):
            self.chain.sweep(constants, values, *backward)
        self.values = values[: len(constants)]

    def merge_layers(self) -> None:
        """A sweep sees fresh values only through a choice's own node."""
        if (merged := in_one_layer(self.model)) is not self.model:
            self.model = merged
            self.release()

    def reorder(self) -> None:
        """Sweep outwards from where episodes end, or else from the best state."""
        model = self.model
        goals = model.is_terminal if model.is_terminal.any() else self.values == self.values.max()
        steps = steps_to(model, goals, np.ones(model.choice_count, np.bool_))[: model.state_count]
        unreached_last = steps.view(np.uint32)
        self.order = np.argsort(unreached_last, kind="stable").astype(np.uint32)
        self.release()


class Headway:
    """Tells when iterations have stopped helping: values no higher, and residuals no lower."""

    def __init__(self) -> None:
        self.stalls = 0
        self._highest, self._least = -np.inf, np.inf

    def record(self, values: Floats, residual: float) -> None:
        total = float(values.sum())
        self.stalls = 0 if total > self._highest or residual < self._least else self.stalls + 1
        self._highest, self._least = max(self._highest, total), min(self._least, residual)
