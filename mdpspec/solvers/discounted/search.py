"""What the methods share: a model made ready for sweeps, and the values and policy so far."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mdpspec import progress
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.approach import steps_to
from mdpspec.solvers.backup import Backup
from mdpspec.solvers.chain import Chain, policy_rewards
from mdpspec.solvers.linear import MOST_STEPS, solve_chain
from mdpspec.solvers.rearrange import in_one_layer, renumbered
from mdpspec.solvers.rounding import ROUNDOFF, require_in_range
from mdpspec.solvers.slices import unsigned

BOTH_WAYS = (False, True)

# A method gives up after this much work, which is minutes. Both are counted in outcomes visited.
MOST_WORK = 5e10
COST_OF_AN_ITERATION = 1_000_000
FEWEST_ITERATIONS_ALLOWED = 2_000


class Search:
    """Nothing here is proved; `check` judges what it finds.

    `model`, `values` and `choices` are those of a working copy, which may be renumbered.
    """

    def __init__(self, model: Model, values: Floats, choices: Indices) -> None:
        self.model, self.values, self.choices = model, values, choices
        self.iterations = 0
        self.changed = model.state_count  # how many choices the last iteration changed
        self._origins: tuple[Indices, Indices] | None = None  # of the states and of the choices

    @cached_property
    def backup(self) -> Backup:
        return Backup(self.model)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.model)

    @property
    def is_exhausted(self) -> bool:
        allowed = MOST_WORK / (self.model.stored_outcomes + COST_OF_AN_ITERATION)
        return self.iterations >= max(allowed, FEWEST_ITERATIONS_ALLOWED)

    def found_values(self) -> Floats:
        """In the order of the model as it was given."""
        if self._origins is None:
            return self.values
        values = np.empty_like(self.values)
        values[self._origins[0]] = self.values
        return values

    def restart(self, shaped: Model) -> None:
        """Keep the policy, and solve for rewards that are advantages, starting from 0."""
        rewards = shaped.choice_rewards
        self.values = np.zeros(shaped.state_count)
        self.model = replace(
            self.model,
            choice_rewards=rewards if self._origins is None else rewards[self._origins[1]],
            outcome_rewards=shaped.outcome_rewards,
            terminal_values=shaped.terminal_values,
        )
        self.forget("backup")

    def forget(self, *parts: str) -> None:
        """Let go of working arrays, which are made again when needed."""
        for part in parts:
            vars(self).pop(part, None)

    def improve(self, *backward: bool) -> Floats:
        """One iteration: a sweep in each direction given, or else a backup. Returns the moves."""
        values, choices = self.values, self.choices
        if not backward:
            values, choices = self.backup(values, choices)
        for each in backward:
            values, choices = self.backup.sweep(values, choices, backward=each)
        moves, self.changed = values - self.values, int(np.count_nonzero(choices != self.choices))
        self.values, self.choices = values, choices
        self.iterations += 1
        if self.iterations % 100 == 0 or len(values) > 10_000:
            progress.report(f"Solving: iteration {self.iterations:,}")
        return moves

    def reachable(self, accuracy: float) -> float:
        """The residual to aim for: `accuracy`, unless rounding would hide it."""
        return max(accuracy, 16 * ROUNDOFF * require_in_range(self.values))

    def evaluate(
        self, accuracy: float, reduction: float = 0.0, most_steps: int = MOST_STEPS
    ) -> bool:
        """Solve for the policy's values as `solve_chain` does, and say if the steps sufficed."""
        chain, rewards = self.chain, policy_rewards(self.model, self.choices)
        chain.follow(self.choices)
        self.values = solve_chain(chain, rewards, self.values, accuracy, reduction, most_steps)
        return not chain.experience.unrewarded_steps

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
            self.forget("backup", "chain")

    def renumber(self) -> None:
        """Number the states outwards from where episodes end, or else from the best one; once."""
        if self._origins is not None:
            return
        self.forget("backup", "chain")
        old, goals = self.model, self.model.is_terminal.copy()
        goals[self.values.argmax()] |= not goals.any()
        steps = steps_to(old, goals, np.ones(old.choice_count, np.bool_))[: old.state_count]
        order = np.argsort(unsigned(steps), kind="stable").astype(np.int32)  # the unreached last
        self.model, origins = renumbered(old, order)
        offsets = (self.choices - old.choice_starts[:-1])[order]
        self.choices = np.where(self.model.is_terminal, -1, self.model.choice_starts[:-1] + offsets)
        self.values, self._origins = self.values[order], (order, origins)
