"""A model as the undiscounted solvers reshape it, with the uncertainty of each reward."""

from dataclasses import dataclass, replace

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices, starts_of
from mdpspec.model.criterion import Criterion
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.restrict import restricted
from mdpspec.solvers.rounding import ROUNDOFF

# Allows for the operations that made a reward, such as 0.1 * 3, and for writing it in binary.
REWARD_ROUNDING = 4 * ROUNDOFF


@dataclass
class Grade:
    """How fine the factors of a policy's equations must be. What one needed, the next may too."""

    level: int = 0


@dataclass(frozen=True, eq=False)
class Process:
    """`model` pays only at its choices, and has the total criterion."""

    model: Model
    errors: Floats  # how far each choice's reward may be from the one meant
    origins: Indices  # the user's choice that each stands for, or -1
    grade: Grade  # shared by all that are made from one model

    @staticmethod
    def of(model: Model) -> "Process":
        """A mean reward that is within its rounding of 0, as a fair bet's is, becomes 0."""
        rewards, sizes = model.expected_rewards, np.abs(model.choice_rewards)
        errors = REWARD_ROUNDING * sizes
        if len(model.outcome_rewards):
            sizes += expected(model, np.zeros(model.state_count), np.abs(model.outcome_rewards))
            errors = (REWARD_ROUNDING + _rounding_of_a_mean(model)) * sizes
        is_zero = np.abs(rewards) <= errors
        plain = replace(
            model,
            criterion=Criterion(),
            choice_rewards=np.where(is_zero, 0.0, rewards),
            outcome_rewards=np.zeros(0),
            terminal_values=model.terminal_values * (not model.criterion.average),
        )
        origins = np.arange(model.choice_count, dtype=np.int32)
        return Process(plain, np.where(is_zero, 0.0, errors), origins, Grade())

    @property
    def rewards(self) -> Floats:
        return self.model.choice_rewards

    def paying(
        self, rewards: Floats, errors: Floats | None = None, endings: Floats | None = None
    ) -> "Process":
        """The same moves with other rewards. `endings` are the values of the terminal states."""
        endings = np.zeros(self.model.state_count) if endings is None else endings
        model = replace(self.model, choice_rewards=rewards, terminal_values=endings)
        errors = np.zeros(len(rewards)) if errors is None else errors
        return replace(self, model=model, errors=errors)

    def offering(self, allowed: Flags) -> "Process":
        """Only these choices. A state that loses all of its own becomes terminal."""
        if allowed.all():
            return self
        model, kept = self.model, np.flatnonzero(allowed)
        fewer = replace(
            model,
            choice_starts=starts_of(allowed.astype(np.int32))[model.choice_starts],
            choice_actions=model.choice_actions[kept],
            choice_rewards=model.choice_rewards[kept],
            choice_nodes=model.choice_nodes[kept],
        )
        return Process(fewer, self.errors[kept], self.origins[kept], self.grade)

    def following(self, choices: Indices) -> "Process":
        """Only these choices, and only the chance nodes that they need."""
        taken = choices[choices >= 0]
        return Process(
            restricted(self.model, choices), self.errors[taken], self.origins[taken], self.grade
        )

    def original(self, choices: Indices) -> Indices:
        """A policy of this process as the user's choices."""
        return np.append(self.origins, np.int32(-1))[choices]

    def adopted(self, originals: Indices) -> Indices:
        """The user's choices as a policy of this process; -1 where it offers none of them."""
        most = max(self.origins.max(initial=0), originals.max(initial=0))
        taken = np.flatnonzero(flags_at(originals, most + 2)[self.origins])
        choices = np.full(self.model.state_count, -1, np.int32)
        choices[self.model.choice_states[taken]] = taken
        return choices


def _rounding_of_a_mean(model: Model) -> float:
    widest, layers = int(np.diff(model.outcome_starts).max()), len(model.layer_starts) - 1
    return ROUNDOFF * layers * (2 * widest + 3)


def at(numbers: Floats, choices: Indices) -> Floats:
    """For each state the number of its choice, and 0 if it has none."""
    return np.where(choices >= 0, numbers[choices], 0.0) if len(numbers) else np.zeros(len(choices))
