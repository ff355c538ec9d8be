"""`Evaluation`: a given policy's own values, set beside the best."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpspec.diagnostics import counted
from mdpspec.model.arrays import Flags, Floats
from mdpspec.policy.policy import ByState
from mdpspec.policy.regret import gaps
from mdpspec.policy.solution import Solution


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Solution):
    """Values and Q-values are the policy's own, and `error_bound` is measured from those."""

    name: str
    best: Solution
    choice_weights: Floats | None  # if it draws its actions; `choices` then has -1 for a draw
    differing: Flags  # the states where the policy's action is worse than the best one

    @cached_property
    def state_losses(self) -> Floats:
        lost = self.model.criterion.sign * gaps(self.best.state_values, self.state_values)
        return np.where(lost > self.tolerance, lost, 0.0)

    @cached_property
    def losses(self) -> ByState[float]:
        """How much worse than the best the policy does from each state."""
        return ByState(self.model.states, self.state_losses.item)

    @cached_property
    def start_loss(self) -> float:
        if self.drawn_start_value is not None and self.start_value != self.best.start_value:
            lost = self.model.criterion.sign * (self.best.start_value - self.start_value)
            return lost if lost > self.tolerance else 0.0
        weights = self.model.start_probabilities
        return float(weights[weights > 0] @ self.state_losses[weights > 0])

    @property
    def relative_loss(self) -> float | None:
        """`start_loss` as a share of the best; None unless both values are positive amounts."""
        best, own = self.best.start_value, self.start_value
        if self.tolerance < best < math.inf and 0 <= own < math.inf:
            return self.start_loss / best
        return None

    @property
    def differences(self) -> list[str]:
        """The states where another action is better. A tie is no difference."""
        flags = self.differing.tolist()
        return [name for name, differs in zip(self.model.states, flags, strict=True) if differs]

    @property
    def verdict(self) -> str:
        subject = "The policy" if self.name == "given" else f"`{self.name}`"
        count = int(np.count_nonzero(self.differing))
        acting = counted(int(np.count_nonzero(~self.model.is_terminal)), "state")
        differs = f"differs in {count:,} of {acting}"
        if self.optimal and self.start_loss > 0:  # each start is as infinite, but not their draw
            return f"{subject} matches the best in each state, but overall {self._comparison()}."
        if self.optimal:
            aside = f", though it {differs}" if count else ""
            return f"{subject} is as good as the best{aside}."
        if self.start_loss > 0:
            return f"{subject} {self._comparison()}, and {differs}."
        if self.state_losses.any():
            return f"{subject} is as good as the best from the start only, and {differs}."
        return f"{subject} shows no loss, but is not proved optimal."

    @property
    def percent_lost(self) -> str | None:
        if self.relative_loss is None:
            return None
        return f"{np.format_float_positional(100 * self.relative_loss, 3, False, False, '-')}%"

    def _comparison(self) -> str:
        amount = "infinitely" if math.isinf(self.start_loss) else f"{self.start_loss:.6g}"
        amount = self.percent_lost or amount
        if self.model.criterion.minimize:
            return f"costs {amount} more than the best"
        return f"earns {amount} less than the best"

    def facts(self) -> dict[str, Any]:
        """What the policy file of an evaluation holds beyond that of a solution."""
        return {
            "policy": self.name,
            "verdict": self.verdict,
            "best_start_value": self.best.start_value,
            "start_loss": self.start_loss,
            "relative_loss": self.relative_loss,
            "differences": self.differences,
        }

    def __repr__(self) -> str:
        return f"<Evaluation: start value {self.start_value:.6g}. {self.verdict}>"
